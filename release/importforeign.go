package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
)

// noDigests keeps an export whose digests were removed from passing as a verified one.
const noDigests = "read the package as another tool's: it has no digests, so its rows were not verified against a release"

// maxColumnProseBytes bounds the descriptions of all of a table's columns, which must fit in its definition.
const maxColumnProseBytes = 512 << 10

// loadForeign imports the tables of another tool's package that earlier attempts have not.
func (r *Releases) loadForeign(
	ctx context.Context, attempt origin.Attempt, p *datapackage.Foreign, opts ImportOptions,
) (runs []catalog.Run, _ error) {
	resources := p.Resources[attempt.Made:]
	var tables []*datapackage.Table
	defer func() {
		for _, t := range tables {
			_ = t.Close() // It was only read.
		}
	}()
	for i, resource := range resources {
		table, err := r.checkForeign(ctx, attempt.Who, catalog.Ref{Space: attempt.Space, Name: attempt.Tables[attempt.Made+i]}, resource)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	if attempt.Made == 0 { // Otherwise an earlier attempt has checked the whole package.
		if err := datapackage.CheckForeignKeys(ctx, tables); err != nil {
			return nil, err
		}
		tables[0].Notes = slices.Concat([]string{noDigests}, p.Notes, tables[0].Notes)
	}
	for i, resource := range resources {
		run, err := r.loadTable(ctx, attempt, resource, tables[i], opts)
		if err != nil {
			return runs, fmt.Errorf("%s, after %d of %d tables were imported: %w", resource.Name, attempt.Made+i, len(p.Resources), err)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// checkForeign finds the faults that loading a resource into a table would, as far as its rows decide them.
func (r *Releases) checkForeign(
	ctx context.Context, who access.Principal, ref catalog.Ref, resource *datapackage.ForeignResource,
) (*datapackage.Table, error) {
	if err := r.checkTarget(ctx, who, ref); err != nil {
		return nil, err
	}
	existing, _, err := r.core.Meta.TableDeclared(ctx, ref.Space, ref.Name)
	if err != nil {
		return nil, err
	}
	existing = cmp.Or(existing, &meta.Table{})
	table, err := resource.Read(ctx, existing.Columns)
	if err != nil {
		return nil, err
	}
	key := table.Key
	if key == nil {
		// A package that names no key leaves the one that the table has.
		columns := table.Columns.NormalizeAfter(existing.KnownColumns())
		for _, name := range existing.KeyColumns {
			key = append(key, columns.Index(name))
		}
	}
	if i := slices.Index(key, -1); i >= 0 {
		err = fault.Invalid("", "%s lacks %s, which is in the key of the table %s", resource.Name, existing.KeyColumns[i], existing.Name)
	} else {
		err = table.Check(ctx, key, r.wh.Check)
	}
	if err != nil {
		return nil, errors.Join(err, table.Close())
	}
	return table, nil
}

func (r *Releases) loadTable(
	ctx context.Context, attempt origin.Attempt, resource *datapackage.ForeignResource, table *datapackage.Table, opts ImportOptions,
) (catalog.Run, error) {
	// fitting leaves out text that a table cannot have, since the rows matter more.
	fitting := func(field, text string, limit int) string {
		if err := naming.CheckText("", text, limit); err != nil {
			table.Notes = append(table.Notes, fmt.Sprintf("left out the %s, which %v", field, err))
			return ""
		}
		return text
	}
	options := catalog.LoadOptions{
		Label: fitting("title", resource.Title, naming.MaxLabelBytes), Private: opts.Private, Force: opts.Force,
		Description: fitting("description", resource.Description, maxProseBytes),
	}
	room := maxColumnProseBytes
	for i, c := range table.Columns {
		table.Columns[i].Description = fitting("description of "+fault.Quote(c.Name), c.Description, min(maxProseBytes, room))
		room -= len(table.Columns[i].Description)
	}
	if table.Key != nil {
		options.Key = make([]string, len(table.Key))
	}
	fill := func(ctx context.Context, job *origin.Job) (origin.Output, error) {
		// The key is found by position, since the columns get their names only now.
		columns := table.Columns.NormalizeAfter(job.KnownColumns)
		for i, at := range table.Key {
			options.Key[i] = columns[at].Name
		}
		for _, note := range table.Notes {
			job.Warn("%s", note)
		}
		rows := table.Rows(ctx, columns)
		defer rows.Close()
		stored, err := job.Load(ctx, rows)
		if err != nil {
			return origin.Output{}, err
		}
		described, out := slices.Clone(columns), origin.Rows(stored)
		for i, c := range table.Columns {
			described[i].Description = c.Description
		}
		out.Definition, err = define.DescribeLoaded(job.Definition, described)
		return out, err
	}
	return r.core.Runs.Load(ctx, attempt, load.Origin, opts.Prefix+resource.Name, options, fill)
}
