package release

import (
	"cmp"
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Sections are this package's parts of a definition file.
func (r *Releases) Sections() []apply.Section {
	nameOf := func(ctx context.Context, e *section.Entry) (string, error) {
		_, name, err := r.core.Access.ResourceDeclared(ctx, KindDataset, e.Space, e.Declared)
		return name, err
	}
	datasets := section.Named(section.Simple("datasets", section.Datasets, r.applyDataset), nameOf)
	section.Open(datasets).Removal = r.removal()
	return []apply.Section{section.Exported(datasets, r.exportDatasets)}
}

func (r *Releases) applyDataset(ctx context.Context, e *section.Entry, file Definition) error {
	saved, err := r.asSaved(ctx, e, file)
	if err != nil {
		return err
	}
	subject := section.Subject[Definition]{File: saved}
	dataset, err := r.Dataset(ctx, e.Who, e.Ref())
	switch {
	case err == nil:
		subject.ReadOnly = !dataset.Access.Includes(access.Edit)
		// Who can read a dataset is kept in its grants, so private cannot drift.
		subject.Stored = &Definition{Name: file.Name, Private: file.Private, Metadata: dataset.Metadata}
		for _, member := range dataset.Members {
			subject.Stored.Members = append(subject.Stored.Members, member.Table)
		}
	case errors.Is(err, catalog.ErrNotFound):
		taken, err := e.Taken(ctx, KindDataset)
		if err != nil {
			return err
		}
		if taken {
			return fault.Conflict("the name %s is taken: choose another", e.Name)
		}
	default:
		return err
	}
	merged, err := section.Reconcile(e, subject)
	if err != nil || merged.Gone {
		return err
	}
	if merged.Save {
		merged.Value.Private = merged.Value.Private && subject.Stored == nil // An existing dataset is made private below.
		saved, err := r.SaveDataset(ctx, e.Who, e.Space, merged.Value)
		if err != nil {
			return err
		}
		e.Change, e.Warnings, e.Unshared = saved.Change, saved.Warnings, saved.Dataset.Unshared
	}
	if subject.Stored != nil && file.Private && merged.Last != nil && !merged.Last.Private {
		if shared, err := r.sharedWithSpace(ctx, e.Ref()); err != nil || !shared {
			return err
		}
		e.Change = catalog.Updated
		revoked, err := r.cat.Revoke(ctx, e.Who, KindDataset, e.Ref(), access.Grant{Space: true})
		e.Unshared = append(e.Unshared, revoked.Unshared...)
		return err
	}
	return nil
}

// asSaved returns a definition with what saving fills in. One that has faults stays as it is, for
// saving to report them.
func (r *Releases) asSaved(ctx context.Context, e *section.Entry, def Definition) (Definition, error) {
	var faults fault.List
	saved := Definition{Name: def.Name, Private: def.Private, Metadata: def.normalize(&faults)}
	if len(faults) > 0 {
		return def, nil
	}
	saved.Label = cmp.Or(def.Label, naming.Label(def.Name, e.Name))
	for _, member := range def.Members {
		table, err := r.cat.Table(ctx, e.Who, catalog.Ref{Space: e.Space, Name: member})
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return def, err
		}
		saved.Members = append(saved.Members, cmp.Or(table.Name, member))
	}
	return saved, nil
}
