package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/datapackage"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/landed"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// ImportOptions adjust [Releases.ImportPackage].
type ImportOptions struct {
	// Prefix goes before each table's name.
	Prefix string
	// Private keeps new tables from the rest of their space.
	Private bool
	// Force allows a column in use to be removed or retyped.
	Force bool
}

// ImportPackage makes each file of an export a new version of a landed table, with the same
// columns, key and digest. It checks the whole package before it stores anything. If a load then
// fails, the runs that it returns are those that had succeeded.
func (r *Releases) ImportPackage(ctx context.Context, who access.Principal, space string, files fs.FS, opts ImportOptions) ([]catalog.Run, error) {
	space, err := r.ext.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	p, err := datapackage.Open(files)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(p.Resources))
	for i, resource := range p.Resources {
		names[i] = opts.Prefix + resource.Name
		if err := r.checkTarget(ctx, who, catalog.Ref{Space: space, Name: names[i]}); err != nil {
			return nil, err
		}
	}
	var runs []catalog.Run
	err = r.ext.Announce(ctx, who, space, names, func(ctx context.Context) error {
		if err := r.checkPackage(ctx, p); err != nil {
			return err
		}
		for _, resource := range p.Resources {
			run, err := r.load(ctx, who, space, p, resource, opts)
			if err != nil {
				return fmt.Errorf("%s, after %d of %d tables were imported: %w", resource.Path, len(runs), len(p.Resources), err)
			}
			runs = append(runs, run)
		}
		return nil
	})
	return runs, err
}

func (r *Releases) checkTarget(ctx context.Context, who access.Principal, ref catalog.Ref) error {
	if _, err := naming.Declared("prefix", ref.Name); err != nil {
		return err
	}
	switch t, err := r.cat.Table(ctx, who, ref); {
	case errors.Is(err, catalog.ErrNotFound):
		return nil
	case err != nil:
		return err
	case t.Origin != landed.Origin || t.Buildable || t.State != catalog.Active || !t.Enabled || !t.Access.Includes(access.Edit):
		return fault.Conflict("there is already a table %s, and you cannot import into it: give a prefix", t.Name)
	}
	return nil
}

// checkPackage refuses rows that lack their digest, or that this warehouse cannot hold.
func (r *Releases) checkPackage(ctx context.Context, p *datapackage.Package) error {
	checks, err := verifyPackage(ctx, p, func(row warehouse.Row) (err error) {
		for i := 0; err == nil && i < len(row); i++ {
			err = r.wh.Check(row[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	var faults fault.List
	for _, c := range checks {
		if c.Verdict == Failed {
			faults.Add("", "%s cannot be imported as %s: %s", c.Table, c.Digest, c.Problem)
		}
	}
	return faults.Err()
}

func (r *Releases) load(ctx context.Context, who access.Principal, space string, p *datapackage.Package, resource datapackage.Resource, opts ImportOptions) (catalog.Run, error) {
	rows, err := p.Rows(resource)
	if err != nil {
		return catalog.Run{}, err
	}
	rows = warehouse.Digesting(rows, func(found string, _ int64) error {
		if found != resource.Digest {
			return fault.Invalid("", "the file changed while it was being imported")
		}
		return nil
	})
	return landed.Load(ctx, r.cat, who, catalog.Ref{Space: space, Name: opts.Prefix + resource.Name}, rows, catalog.LoadOptions{
		Label: resource.Title, Description: resource.Description, Private: opts.Private, Force: opts.Force,
		// A package that names no key leaves the one that the table has.
		Key: append([]string(nil), resource.Schema.PrimaryKey...),
	})
}
