// Package diff finds the rows that differ between two relations, inside the warehouse. It knows
// nothing of the catalog: its callers choose the versions and check access.
//
// Rows are matched by a key, or without one by all the columns that both sides have. Values are
// compared exactly. NULL equals NULL, and 0 differs from -0. Where a column's type has changed, an
// integer or a decimal equals the same number, and any other value differs.
package diff

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// Change is how a row differs.
type Change string

// The changes. Without a key, no row counts as changed.
const (
	Added   Change = "added"
	Removed Change = "removed"
	Changed Change = "changed"
)

// Counts has the number of rows with each change.
type Counts struct {
	Added, Removed, Changed int64
}

// Row is a row that differs. Its cells are by column name.
type Row struct {
	Change Change
	// Count is above 1 where, without a key, several equal rows were added or removed.
	Count int64
	Key   map[string]warehouse.Value
	// From and To hold a removed or added row, or just those cells of a changed one that differ.
	From, To map[string]warehouse.Value
}

// Diff is the comparison of two relations. Each of its methods runs one query.
type Diff struct {
	wh      *warehouse.Warehouse
	sides   [2]warehouse.Relation
	keyed   bool
	columns []pairedColumn
}

// New compares from with to. One of them may be the zero Relation, for a table that does not exist.
// The key may be empty. Otherwise both sides must have its columns, and be unique in them.
func New(wh *warehouse.Warehouse, from, to warehouse.Relation, key []string) *Diff {
	d := &Diff{wh: wh, sides: [2]warehouse.Relation{from, to}, keyed: len(key) > 0}
	at := map[string]int{}
	for side, relation := range d.sides {
		for _, column := range relation.Schema {
			if _, known := at[column.Name]; !known {
				at[column.Name] = len(d.columns)
				groups := !d.keyed || slices.Contains(key, column.Name)
				d.columns = append(d.columns, pairedColumn{name: column.Name, groups: groups})
			}
			d.columns[at[column.Name]].types[side] = column.Type
		}
	}
	if !d.keyed && slices.ContainsFunc(d.columns, pairedColumn.shared) {
		// A group may stand for several rows, which need not agree on the other columns.
		d.columns = slices.DeleteFunc(d.columns, func(p pairedColumn) bool { return !p.shared() })
	}
	return d
}

// Count counts the rows that differ.
func (d *Diff) Count(ctx context.Context) (Counts, error) {
	rows, err := d.wh.QueryAll(ctx, d.countQuery())
	if err != nil {
		return Counts{}, err
	}
	return Counts{Added: rows[0][0].Int(), Removed: rows[0][1].Int(), Changed: rows[0][2].Int()}, nil
}

// Rows returns a page of the rows that differ, in order of the key or else of all columns.
func (d *Diff) Rows(ctx context.Context, offset int64, limit int) ([]Row, error) {
	found, err := d.wh.QueryAll(ctx, d.pageQuery(offset, limit))
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(found))
	for i := range found {
		rows[i] = d.readRow(found[i])
	}
	return rows, nil
}

// readRow reads one row of pageQuery's result.
func (d *Diff) readRow(found warehouse.Row) Row {
	row, keySide := Row{Change: Changed, Count: 1}, 1
	if more := found[1].Int() - found[0].Int(); more > 0 {
		row = Row{Change: Added, Count: more}
	} else if more < 0 {
		row, keySide = Row{Change: Removed, Count: -more}, 0
	}
	set := func(cells *map[string]warehouse.Value, column string, v warehouse.Value) {
		if *cells == nil {
			*cells = map[string]warehouse.Value{}
		}
		(*cells)[column] = v
	}
	for i, p := range d.columns {
		cells := found[2+2*i:]
		if d.keyed && p.groups {
			set(&row.Key, p.name, cells[keySide])
		}
		changed := row.Change == Changed && p.shared() && p.differ(cells[0], cells[1])
		if changed || row.Change == Removed && p.on(0) {
			set(&row.From, p.name, cells[0])
		}
		if changed || row.Change == Added && p.on(1) {
			set(&row.To, p.name, cells[1])
		}
	}
	return row
}
