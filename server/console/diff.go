package console

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// Each sample is a query, so a diff has a few rows of its first few tables, and links to the rest.
const (
	sampledTables = 10
	sampledRows   = 10
)

// tableChanges is how one member differs, with the start of its rows.
type tableChanges struct {
	release.TableDiff
	Sample changeGrid
	// More says that there are rows beyond the sample.
	More bool
}

// changeGrid is for the template "changes": rows that differ, under the columns that any of them has.
type changeGrid struct {
	Columns warehouse.Schema
	Rows    []changedRow
}

type changedRow struct {
	Change release.Change
	Count  int64
	Cells  []changedCell
}

// changedCell is a key cell, or else has its old and new values. Either of those may be absent.
type changedCell struct {
	Key, From, To *warehouse.Value
	Numeric       bool
}

// Span is from the latest release to now, unless the address says otherwise.
func (v datasetVisit) Span() release.Span {
	return release.Span{From: cmp.Or(v.Query("from"), strconv.Itoa(v.Dataset.Latest)), To: v.Query("to")}
}

func (c *console) showDiff(v datasetVisit) (err error) {
	page := struct {
		datasetVisit
		Releases, Ends []option
		Changed        []tableChanges
		Unchanged      []string
	}{datasetVisit: v}
	if v.Dataset.Latest == 0 {
		return v.show("diff", page)
	}
	if page.Releases, err = v.releaseChoices(); err != nil {
		return err
	}
	page.Ends = append(options("=Now"), page.Releases...)
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return err
	}
	diffs, err := c.Releases.Diff(v.ctx, v.Who, v.ref("dataset"), v.Span())
	if err != nil {
		return err
	}
	for _, diff := range diffs {
		if diff.Change == release.Unchanged {
			page.Unchanged = append(page.Unchanged, diff.Table)
			continue
		}
		changes := tableChanges{TableDiff: diff, More: diff.Withheld == "" && diff.Added+diff.Removed+diff.Changed > 0}
		if changes.More && len(page.Changed) < sampledTables {
			var next string
			if changes.Sample, next, err = v.changedRows(diff.Table, catalog.Paging{Limit: sampledRows}); err != nil {
				return err
			}
			changes.More = next != ""
		}
		page.Changed = append(page.Changed, changes)
	}
	return v.show("diff", page)
}

func (c *console) showRowDiff(v datasetVisit) error {
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return err
	}
	rows, next, err := v.changedRows(v.path("table"), v.paging())
	if err != nil {
		return err
	}
	return v.show("diff-rows", struct {
		datasetVisit
		Table, NextCursor string
		Grid              changeGrid
	}{v, v.path("table"), next, rows})
}

func (v datasetVisit) changedRows(table string, page catalog.Paging) (_ changeGrid, nextCursor string, _ error) {
	rows, err := v.c.Releases.DiffRows(v.ctx, v.Who, v.ref("dataset"), v.Span(), table, page)
	if err != nil {
		return changeGrid{}, "", err
	}
	order, err := v.columnOrder(table)
	return layOutChanges(rows.Items, order), rows.NextCursor, err
}

// columnOrder lists a table's columns at the span's start, at its end, and now, as far as it has any.
func (v datasetVisit) columnOrder(table string) (columns warehouse.Schema, _ error) {
	for _, which := range []string{v.Span().From, v.Span().To} {
		end, err := v.c.Releases.Release(v.ctx, v.Who, v.releaseNamed(which))
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		if at := slices.IndexFunc(end.Members, func(pin release.Pin) bool { return pin.Table == table }); at >= 0 {
			columns = append(columns, end.Members[at].Columns...)
		}
	}
	now, err := v.c.Catalog.Table(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: table})
	if err != nil && !fault.Refused(err) {
		return nil, err
	}
	return append(columns, now.Columns...), nil
}

func layOutChanges(rows []release.RowDiff, order warehouse.Schema) (g changeGrid) {
	used := map[string]warehouse.Value{}
	for _, row := range rows {
		maps.Copy(used, row.Key)
		maps.Copy(used, row.From)
		maps.Copy(used, row.To)
	}
	for _, column := range order {
		if _, ok := used[column.Name]; ok {
			g.Columns = append(g.Columns, column)
			delete(used, column.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		g.Columns = append(g.Columns, warehouse.Column{Name: name})
	}
	for _, row := range rows {
		cells := make([]changedCell, len(g.Columns))
		for i, column := range g.Columns {
			cells[i] = changedCell{cellOf(row.Key, column.Name), cellOf(row.From, column.Name), cellOf(row.To, column.Name), numeric(column.Type)}
		}
		g.Rows = append(g.Rows, changedRow{row.Change, row.Count, cells})
	}
	return g
}

func cellOf(cells map[string]warehouse.Value, column string) *warehouse.Value {
	if value, ok := cells[column]; ok {
		return &value
	}
	return nil
}
