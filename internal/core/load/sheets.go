package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

func (q *Queue) loadParts(ctx context.Context, attempt origin.Attempt, parts []*part) (runs []catalogtype.Run, _ error) {
	var loaded []string
	for _, p := range parts {
		run, err := q.runs.Load(ctx, attempt, Origin, p.ref.Name, p.LoadOptions, p.fill)
		if err != nil && len(runs) > 0 {
			return runs, fmt.Errorf("imported %s, and then stopped at %s: %w", strings.Join(loaded, ", "), p.ref.Name, err)
		}
		if err != nil {
			return nil, InFile(p.ref.Name, err)
		}
		runs, loaded = append(runs, run), append(loaded, run.Table)
	}
	return runs, nil
}

// isSplit tells whether each sheet is a table. The one that is left of several stays so.
func (q *Queue) isSplit(ctx context.Context, who access.Principal, table catalogtype.Ref, sheets []string) bool {
	if len(sheets) != 1 || sheets[0] == "" {
		return len(sheets) > 1
	}
	ref := catalogtype.Ref{Space: table.Space, Name: partName(table, sheets[0])}
	saved, err := q.definitions.Revision(ctx, who, ref, 0)
	var earlier struct{ File warehouse.FileOptions }
	return err == nil && json.Unmarshal(saved.Body, &earlier) == nil && earlier.File.Sheet != ""
}

func partName(table catalogtype.Ref, sheet string) string {
	return naming.Name(table.Name + "_" + tabular.Stem(sheet))
}

func partNames(table catalogtype.Ref, sheets []string) []string {
	names := make([]string, len(sheets))
	for i, sheet := range sheets {
		names[i] = partName(table, sheet)
	}
	return naming.Distinct(names)
}

type part struct {
	ref catalogtype.Ref
	fileLoad
}

// checkParts reads through the sheets whose tables are left to make.
func (q *Queue) checkParts(ctx context.Context, attempt origin.Attempt, sheets []string, whole fileLoad) ([]*part, error) {
	var parts []*part
	var columns warehouse.Schema
	for i := attempt.Made; i < len(sheets); i++ {
		p := &part{catalogtype.Ref{Space: attempt.Space, Name: attempt.Tables[i]}, whole}
		p.Read.Sheet = sheets[i]
		if err := p.checkAhead(ctx, q, attempt.Who); err != nil {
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

// checkAhead finds the faults that fileLoad would, as far as the file decides them.
func (p *part) checkAhead(ctx context.Context, q *Queue, who access.Principal) error {
	t, err := q.definitions.Table(ctx, who, p.ref)
	var saved catalogtype.Revision
	switch {
	case errors.Is(err, fault.ErrNotFound):
		t.Name, err = p.ref.Name, nil
	case err == nil:
		saved, err = q.definitions.Revision(ctx, who, p.ref, 0)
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
