package file

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// ImportAll is [Import], except that a workbook or zip with several tables makes one for each, named
// as the table with _ and the sheet's or entry's name. That is so only while no table has the name
// itself.
//
// All of them are read through before any is stored, so a fault in the file changes nothing. Each is
// then a run of its own, and one that fails, on its key for example, leaves those before it.
func ImportAll(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options) ([]catalog.Run, error) {
	_, nameErr := naming.Declared("table", table.Name)
	_, spaceErr := extension.Of(cat).Enter(ctx, who, table.Space)
	if err := cmp.Or(spaceErr, nameErr, tabular.CheckOptions(opts.Read)); err != nil {
		return nil, err
	}
	if _, err := cat.Table(ctx, who, table); opts.Read.Sheet != "" || !errors.Is(err, catalog.ErrNotFound) {
		return one(Import(ctx, cat, who, table, content, opts))
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return nil, inFile(opts.Name, err)
	}
	defer f.Close()
	whole := landing{file: f, Options: opts, skipped: f.Skipped}
	if !isSplit(ctx, cat, who, table, f.Parts()) {
		return one(extension.Of(cat).Land(ctx, who, connector.OriginLanded, table, opts.LoadOptions, whole.fill))
	}
	var runs []catalog.Run
	names := partNames(table, f.Parts())
	for _, name := range names {
		if err := extension.Of(cat).MayLand(ctx, who, connector.OriginLanded, catalog.Ref{Space: table.Space, Name: name}); err != nil {
			return nil, inFile(name, err)
		}
	}
	err = extension.Of(cat).Announce(ctx, who, table.Space, names, func(ctx context.Context) error {
		parts, err := checkParts(ctx, cat, who, table.Space, names, whole)
		if err == nil {
			runs, err = landParts(ctx, cat, who, parts)
		}
		return err
	})
	return runs, err
}

func landParts(ctx context.Context, cat *catalog.Catalog, who access.Principal, parts []*part) (runs []catalog.Run, _ error) {
	var landed []string
	for _, p := range parts {
		run, err := extension.Of(cat).Land(ctx, who, connector.OriginLanded, p.ref, p.LoadOptions, p.fill)
		if err != nil && len(runs) > 0 {
			return runs, fmt.Errorf("imported %s, and then stopped at %s: %w", strings.Join(landed, ", "), p.ref.Name, err)
		}
		if err != nil {
			return nil, inFile(p.ref.Name, err)
		}
		runs, landed = append(runs, run), append(landed, run.Table)
	}
	return runs, nil
}

// isSplit tells whether each sheet is a table. The one that is left of several stays so.
func isSplit(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, sheets []string) bool {
	if len(sheets) != 1 || sheets[0] == "" {
		return len(sheets) > 1
	}
	ref := catalog.Ref{Space: table.Space, Name: partName(table, sheets[0])}
	saved, err := cat.Revision(ctx, who, ref, 0)
	var earlier struct{ File warehouse.FileOptions }
	return err == nil && json.Unmarshal(saved.Body, &earlier) == nil && earlier.File.Sheet != ""
}

func partName(table catalog.Ref, sheet string) string {
	return naming.Name(table.Name + "_" + tabular.Stem(sheet))
}

func partNames(table catalog.Ref, sheets []string) []string {
	names := make([]string, len(sheets))
	for i, sheet := range sheets {
		names[i] = partName(table, sheet)
	}
	return naming.Distinct(names)
}

func one(run catalog.Run, err error) ([]catalog.Run, error) {
	if err != nil {
		return nil, err
	}
	return []catalog.Run{run}, nil
}

type part struct {
	ref catalog.Ref
	landing
}

func checkParts(ctx context.Context, cat *catalog.Catalog, who access.Principal, space string, names []string, whole landing) ([]*part, error) {
	sheets := whole.file.Parts()
	var parts []*part
	var columns warehouse.Schema
	for i, name := range names {
		p := &part{catalog.Ref{Space: space, Name: name}, whole}
		p.Read.Sheet = sheets[i]
		if err := p.checkAhead(ctx, cat, who); err != nil {
			return nil, err
		}
		parts, columns = append(parts, p), append(columns, p.table.Schema...)
	}
	parts[0].table.Guesses = append(parts[0].table.Guesses, whole.skipped...)
	return parts, checkTypes(whole.Read.Types, columns)
}

// checkAhead finds the faults that landing would, as far as the file decides them.
func (p *part) checkAhead(ctx context.Context, cat *catalog.Catalog, who access.Principal) error {
	t, err := cat.Table(ctx, who, p.ref)
	var saved catalog.Revision
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		t.Name, err = p.ref.Name, nil
	case err == nil:
		saved, err = cat.Revision(ctx, who, p.ref, 0)
	}
	if err != nil {
		return err
	}
	if err := p.check(ctx, t, saved.Body); err != nil {
		return p.locate(err)
	}
	// A type is for the tables that have such a column.
	absent := func(name string, _ warehouse.Type) bool { return p.table.Schema.Index(naming.Name(name)) < 0 }
	p.Read.Types = maps.Clone(p.Read.Types)
	maps.DeleteFunc(p.Read.Types, absent)
	maps.DeleteFunc(p.remembered.Types, absent)
	return p.locate(p.table.Check(ctx))
}
