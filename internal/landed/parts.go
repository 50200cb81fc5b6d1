package landed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

func landParts(ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt, parts []*part) (runs []catalog.Run, _ error) {
	var landed []string
	for _, p := range parts {
		run, err := extension.Of(cat).Land(ctx, attempt, Origin, p.ref.Name, p.LoadOptions, p.fill)
		if err != nil && len(runs) > 0 {
			return runs, fmt.Errorf("imported %s, and then stopped at %s: %w", strings.Join(landed, ", "), p.ref.Name, err)
		}
		if err != nil {
			return nil, InFile(p.ref.Name, err)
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

type part struct {
	ref catalog.Ref
	landing
}

// checkParts reads through the sheets whose tables are left to make.
func checkParts(ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt, sheets []string, whole landing) ([]*part, error) {
	var parts []*part
	var columns warehouse.Schema
	for i := attempt.Made; i < len(sheets); i++ {
		p := &part{catalog.Ref{Space: attempt.Space, Name: attempt.Tables[i]}, whole}
		p.Read.Sheet = sheets[i]
		if err := p.checkAhead(ctx, cat, attempt.Who); err != nil {
			return nil, err
		}
		parts, columns = append(parts, p), append(columns, p.table.Schema...)
	}
	if attempt.Made > 0 {
		return parts, nil // An earlier attempt has seen the whole file.
	}
	parts[0].table.Guesses = append(parts[0].table.Guesses, whole.skipped...)
	return parts, CheckTypes(whole.Read.Types, columns)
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
