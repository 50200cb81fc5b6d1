package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// kindPackage is the kind of this package's imports. It is stored.
const kindPackage = "package"

// ImportOptions adjust [Releases.ImportPackage].
type ImportOptions struct {
	// Prefix goes before each table's name.
	Prefix string
	// Private keeps new tables from the rest of their space.
	Private bool
	// Force allows a column in use to be removed or retyped.
	Force bool
}

// ImportPackage makes each table of a Data Package a new version of an imported table. An export gives
// the same columns, key and digest. Another tool's package, of version 1 or 2, is read by its own schemas
// and dialects, and nothing outside files is read.
//
// It checks the whole package before it stores anything. If a load then fails, the runs that it returns
// are those that had succeeded.
func (r *Releases) ImportPackage(
	ctx context.Context, who access.Principal, space string, files fs.FS, opts ImportOptions,
) ([]catalog.Run, error) {
	return r.importPackage(ctx, who, space, files, nil, opts)
}

// ImportZip is [Releases.ImportPackage] for a zipped package, which it keeps in a temporary file.
func (r *Releases) ImportZip(
	ctx context.Context, who access.Principal, space string, zipped io.Reader, opts ImportOptions,
) ([]catalog.Run, error) {
	// Only a member of the space gets to use the disk.
	if _, err := r.core.Access.Enter(ctx, who, space); err != nil {
		return nil, err
	}
	file, err := datapackage.Spool(zipped, "the package")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	files, err := datapackage.Unzip(file, file.Size())
	if err != nil {
		return nil, err
	}
	return r.importPackage(ctx, who, space, files, file.Reader(), opts)
}

// importPackage imports files. If they come from a zip, zipped reads it, and otherwise it is nil.
func (r *Releases) importPackage(
	ctx context.Context, who access.Principal, space string, files fs.FS, zipped io.Reader, opts ImportOptions,
) (runs []catalog.Run, _ error) {
	space, err := r.core.Access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	p, err := datapackage.OpenAny(files)
	if err != nil {
		return nil, err
	}
	imp := load.Import{Space: space, Kind: kindPackage}
	for _, table := range p.TableNames() {
		name := opts.Prefix + table
		if err := r.checkTarget(ctx, who, catalog.Ref{Space: space, Name: name}); err != nil {
			return nil, err
		}
		imp.Tables = append(imp.Tables, name)
	}
	imp.Options, err = json.Marshal(opts)
	if err != nil {
		return nil, err
	}
	imp.Save = func(w io.Writer) error {
		if zipped == nil {
			return datapackage.ToZip(w, r.core.Meta.Now(), p.Copy)
		}
		_, err := io.Copy(w, zipped)
		return err
	}
	imp.Make = func(ctx context.Context, attempt origin.Attempt) (err error) {
		runs, err = r.loadPackage(ctx, attempt, p, opts)
		return err
	}
	if err := r.wh.Ping(ctx); err != nil {
		return nil, err
	}
	err = r.core.Imports.Import(ctx, who, imp)
	return runs, err
}

// resumeImport finishes an interrupted import, from the zip and options that it saved.
func (r *Releases) resumeImport(ctx context.Context, attempt origin.Attempt) error {
	var opts ImportOptions
	if err := json.Unmarshal(attempt.Options, &opts); err != nil {
		return err
	}
	file, err := crypt.NewTemp()
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, attempt.File); err != nil {
		return err
	}
	files, err := datapackage.Unzip(file, file.Size())
	if err != nil {
		return err
	}
	p, err := datapackage.OpenAny(files)
	if err != nil {
		return err
	}
	_, err = r.loadPackage(ctx, attempt, p, opts)
	return err
}

// loadPackage imports the tables that earlier attempts have not.
func (r *Releases) loadPackage(
	ctx context.Context, attempt origin.Attempt, source datapackage.Source, opts ImportOptions,
) (runs []catalog.Run, _ error) {
	p, exported := source.(*datapackage.Package)
	if !exported {
		return r.loadForeign(ctx, attempt, source.(*datapackage.Foreign), opts)
	}
	if err := r.checkPackage(ctx, p); err != nil {
		return nil, err
	}
	for _, resource := range p.Resources[attempt.Made:] {
		run, err := r.load(ctx, attempt, p, resource, opts)
		if err != nil {
			return runs, fmt.Errorf("%s, after %d of %d tables were imported: %w", resource.Path, attempt.Made+len(runs), len(p.Resources), err)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (r *Releases) checkTarget(ctx context.Context, who access.Principal, ref catalog.Ref) error {
	if _, err := naming.Declared("prefix", ref.Name); err != nil {
		return err
	}
	switch t, err := r.core.Definitions.Declared(ctx, who, ref); {
	case errors.Is(err, catalog.ErrNotFound):
		return nil
	case err != nil:
		return err
	case t.Origin != load.Origin || t.Buildable || t.State != catalog.Active || !t.Enabled || !t.Access.Includes(access.Edit):
		return fault.Conflict("there is already a table %s, and you cannot import into it: give a prefix", t.Name)
	}
	return nil
}

// checkPackage refuses rows that do not match their digest, or that this warehouse cannot hold.
func (r *Releases) checkPackage(ctx context.Context, p *datapackage.Package) error {
	checks, err := verifyPackage(ctx, p, r.wh.Check)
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

func (r *Releases) load(
	ctx context.Context, attempt origin.Attempt, p *datapackage.Package, resource datapackage.Resource, opts ImportOptions,
) (catalog.Run, error) {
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
	return r.core.Imports.Rows(ctx, attempt, opts.Prefix+resource.Name, rows, catalog.LoadOptions{
		Label: resource.Title, Description: resource.Description, Private: opts.Private, Force: opts.Force,
		// A package that names no key leaves the one that the table has.
		Key: append([]string(nil), resource.Schema.PrimaryKey...),
	})
}
