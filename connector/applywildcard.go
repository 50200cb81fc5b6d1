package connector

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// applyWildcard merges "*" into each table that it stands for, and saves the whole list.
func (l *exposeList) applyWildcard(ctx context.Context, file Exposure, path string) error {
	e, wildcard := l.entry, wildcardOf(l.entry)
	if file.As != "" || file.Label != "" {
		return fault.Invalid(fault.Path(path, "table"), "* stands for many tables, so it takes no as or label")
	}
	for _, record := range e.Records.Parts(applied.Exposures, wildcard) {
		if err := l.mergeCovered(record.Name, path, file); err != nil {
			return err
		}
	}
	if _, appliedBefore := e.Records.Get(applied.Exposures, wildcard); !appliedBefore || e.Overwrite {
		l.additions = append(l.additions, exposeRequest{file, path})
		e.Records.Put(applied.Record{Section: applied.Exposures, Name: wildcard})
	}
	if err := l.save(ctx); err != nil {
		return err
	}
	if err := l.readKnown(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.known)) {
		e.Parts = append(e.Parts, name)
		if err := l.adopt(name, path, file); err != nil {
			return err
		}
	}
	return l.listUnexposed(ctx)
}

// covered returns the subject for one of the tables that "*" stands for.
func (l *exposeList) covered(name, path string, file Exposure) section.Subject[Exposure] {
	file.Table = l.known[name].def.Table
	return l.subject(name, wildcardOf(l.entry), path, file)
}

// mergeCovered merges "*" into one table. It never undoes a hiding or a narrowing, even when overwriting.
func (l *exposeList) mergeCovered(name, path string, file Exposure) error {
	if l.named[name] || l.known[name].table.State != catalog.Active {
		return nil
	}
	plan, err := l.reconcile(l.covered(name, path, file))
	if err != nil || !plan.Save {
		return err
	}
	l.replace(l.known[name], plan.Value, l.known[name].Wildcard, path)
	return nil
}

// adopt lets "*" stand for a table that no file has named, with the table's own settings as drift.
func (l *exposeList) adopt(name, path string, file Exposure) error {
	e := l.entry
	record, _ := e.Records.Get(applied.Exposures, name)
	switch state := l.known[name].table.State; {
	case l.named[name]:
		return nil
	case state != catalog.Active:
		e.Drift = append(e.Drift, inState(name, state))
		return nil
	case record.Parent != "":
		return nil
	}
	subject, err := l.withoutKept(l.covered(name, path, file))
	if err != nil {
		return err
	}
	err = section.Adopt(e, subject)
	e.Drift = append(e.Drift, l.keptLists(subject, file, l.known[name].def.Exposure)...)
	return err
}

// listUnexposed lists as drift the source's tables that the space has under no name: those that were
// deleted there, and those that the source has gained.
func (l *exposeList) listUnexposed(ctx context.Context) error {
	sources, err := l.presentSources(ctx, l.connection.ID)
	for _, source := range sources {
		switch names := namesOf(l.tables, source.Source); {
		case len(names) == 0:
			l.entry.Drift = append(l.entry.Drift, inState(source.Name, catalog.Hidden))
		case names[0].deleted() && !l.named[names[0].Name]: // Deleted names come last.
			l.entry.Drift = append(l.entry.Drift, inState(names[0].Name, catalog.Deleted))
		}
	}
	return err
}
