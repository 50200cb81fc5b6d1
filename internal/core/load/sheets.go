package load

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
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

// sheetTables names a table for each sheet. A sheet that was imported before keeps its table, wherever it
// now stands. It returns nil for a file of one table, unless that is the one left of several.
func (q *Queue) sheetTables(ctx context.Context, table catalogtype.Ref, sheets []string) (names []string, _ error) {
	earlier, err := q.importedSheets(ctx, table)
	if err != nil {
		return nil, err
	}
	headings := make([]naming.Named, len(sheets))
	for i, sheet := range sheets {
		headings[i].Name = sheetTitle(table, sheet)
	}
	for _, assigned := range naming.Assign(headings, earlier) {
		names = append(names, assigned.Name)
	}
	if len(sheets) == 1 && !slices.ContainsFunc(earlier, func(e naming.Named) bool { return e.Name == names[0] }) {
		return nil, nil
	}
	return names, nil
}

// sheetTitle is the text from which a sheet's table gets its name.
func sheetTitle(table catalogtype.Ref, sheet string) string {
	return table.Name + "_" + tabular.Stem(sheet)
}

// importedSheets lists the tables that earlier imports under this name made of sheets, with their titles as labels.
func (q *Queue) importedSheets(ctx context.Context, table catalogtype.Ref) (sheets []naming.Named, _ error) {
	prefix := func(name string) any {
		return bun.SafeQuery("t.name > ? AND t.name < ?", name+"_", name+"`") // ` follows _.
	}
	rows, err := store.Query[struct{ Name, Definition string }](ctx, q.db, `SELECT t.name, r.definition FROM vintage_tables AS t
		JOIN vintage_revisions AS r ON r.table_id = t.id AND r.number = t.revision
		WHERE t.space = ? AND t.state <> 'deleted' AND t.origin = ? AND (? OR ?) ORDER BY t.name`,
		table.Space, Origin, prefix(naming.Name(table.Name)), prefix(naming.Format1Name(table.Name)))
	for _, row := range rows {
		var saved struct{ File warehouse.FileOptions }
		if json.Unmarshal([]byte(row.Definition), &saved) != nil || saved.File.Sheet == "" {
			continue
		}
		if sheet := (naming.Named{Name: row.Name, Label: sheetTitle(table, saved.File.Sheet)}); sheet.Written() == sheet.Label {
			sheets = append(sheets, sheet)
		}
	}
	return sheets, err
}

type part struct {
	ref catalogtype.Ref
	fileLoad
}

// checkParts reads through the sheets whose tables are left to make.
func (q *Queue) checkParts(ctx context.Context, attempt origin.Attempt, sheets []string, whole fileLoad) ([]*part, error) {
	var parts []*part
	unused := whole.Read
	var columns warehouse.Schema
	for i := attempt.Made; i < len(sheets); i++ {
		p := &part{catalogtype.Ref{Space: attempt.Space, Name: attempt.Tables[i]}, whole}
		p.Read.Sheet = sheets[i]
		if err := p.checkAhead(ctx, q, attempt.Who); err != nil {
			return nil, err
		}
		parts, columns = append(parts, p), append(columns, p.table.Schema...)
		unused = tabular.Absent(unused, p.table.Schema)
	}
	if attempt.Made > 0 {
		return parts, nil // An earlier attempt has seen the whole file.
	}
	parts[0].table.Guesses = append(parts[0].table.Guesses, whole.skipped...)
	return parts, tabular.CheckColumns(unused, columns)
}

// checkAhead finds the faults that fileLoad would, as far as the file decides them.
func (p *part) checkAhead(ctx context.Context, q *Queue, who access.Principal) error {
	if err := q.runs.MayLoad(ctx, who, Origin, p.ref); err != nil {
		return InFile(p.ref.Name, err)
	}
	t, _, err := q.meta.TableDeclared(ctx, p.ref.Space, p.ref.Name)
	var definition json.RawMessage
	if t != nil && t.Revision > 0 {
		definition, err = q.meta.Definition(ctx, t)
	}
	if err != nil {
		return err
	}
	t = cmp.Or(t, &meta.Table{Name: p.ref.Name})
	if err := p.check(ctx, t.Public(access.Edit), t.KnownColumns(), definition); err != nil {
		return p.locate(err)
	}
	// An option for a column is for the tables that have such a column.
	absent := tabular.Absent(p.Read, p.table.Schema)
	p.Read, p.remembered = tabular.Without(p.Read, absent), tabular.Without(p.remembered, absent)
	return p.locate(p.table.Check(ctx))
}
