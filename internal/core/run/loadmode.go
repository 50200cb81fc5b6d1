package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// CheckMode refuses a mode that does not exist, and a choice for conflicts that the mode cannot have.
func CheckMode(opts catalogtype.LoadOptions) error {
	switch mode := opts.Mode; {
	case mode != "" && mode != catalogtype.LoadReplace && !Adds(mode):
		return fault.Invalid("mode", "%s is not replace, append or merge", fault.Quote(string(mode)))
	case mode != catalogtype.LoadAppend && opts.Conflicts != catalogtype.RefuseConflicts:
		return fault.Invalid("conflicts", "is for the mode append, or for a managed table")
	}
	return CheckConflicts(opts.Conflicts)
}

// CheckConflicts refuses a choice that does not exist.
func CheckConflicts(c catalogtype.OnConflict) error {
	if c != catalogtype.RefuseConflicts && c != catalogtype.SkipConflicts && c != catalogtype.AcceptConflicts {
		return fault.Invalid("conflicts", "must be skip or accept")
	}
	return nil
}

// Adds tells whether a load in the mode keeps rows that the table has.
func Adds(mode catalogtype.LoadMode) bool {
	return mode == catalogtype.LoadAppend || mode == catalogtype.LoadMerge
}

// addToPrevious turns the output of a load, which has just the new rows, into that of its mode. The
// key is proved for the whole table.
func (e *Executor) addToPrevious(
	ctx context.Context, job *origin.Job, opts catalogtype.LoadOptions, out origin.Output,
) (origin.Output, error) {
	mode := opts.Mode
	if mode == catalogtype.LoadMerge && len(out.Key) == 0 {
		return out, fault.Invalid("key", "a merge goes by the table's key, and %s has none: set key (--key)", job.Table.Name)
	}
	if !Adds(mode) || job.Previous == nil {
		return out, nil
	}
	previous := job.Previous.Stored
	damaged, err := e.versions.DamagedAmong(ctx, []meta.Version{*previous})
	if err != nil {
		return out, err
	}
	if len(damaged) > 0 {
		return out, fault.Damaged("%s is damaged, so no rows can be added to it: restore a backup, or replace its rows", job.Table.Name)
	}
	a := addition{job: job, wh: e.meta.Warehouse, key: out.Key}
	old := warehouse.Stored{Relation: previous.Relation(), Rows: previous.RowCount}
	if a.columns, err = a.commonColumns(ctx, old.Relation, out.Whole().Relation); err != nil {
		return out, err
	}
	if out.Facts.Meanings == nil {
		out.Facts.Meanings = previous.Facts.Meanings
	}
	out.Facts.Widths = previous.Facts.Widths
	if len(a.columns) > len(previous.Columns) && old.Rows > 0 {
		out.Facts.Widths = slices.Concat([]int{len(previous.Columns)}, previous.Facts.Widths)
	}
	added, err := a.conform(ctx, out.Whole())
	if err != nil {
		return out, err
	}
	out.Segments = []warehouse.Stored{added}
	// A version's segments all have its columns, and only a new version can record another key.
	if out.Append = previous.Columns.Equal(a.columns) && slices.Equal(previous.KeyColumns, out.Key); !out.Append {
		if old, err = a.rewrite(ctx, old.Relation); err != nil {
			return out, err
		}
		// One new row would replace all those that share a key which is not theirs.
		if err := job.CheckKey(ctx, old, out.Key); err != nil {
			return out, fmt.Errorf("in the rows that %s has: %w", job.Table.Name, err)
		}
	}
	if mode == catalogtype.LoadMerge {
		return a.merge(ctx, out, old, added)
	}
	if added, err = a.withoutRepeats(ctx, old, added, out.Facts.Widths, opts.Conflicts); err != nil {
		return out, err
	}
	if out.Segments[0] = added; !out.Append {
		out.Segments = []warehouse.Stored{old, added}
	}
	return out, job.CheckAddedKey(ctx, old.Relation, added, out.Key)
}

func isExact(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal
}

// addition adds rows to a table that will have these columns and this key.
type addition struct {
	job     *origin.Job
	wh      *warehouse.Warehouse
	columns warehouse.Schema
	key     []string
}

// commonColumns are the table's columns, as wide as both sides need, and then any that only the new rows have.
// A column that is NULL throughout one side takes the other's type.
func (a addition) commonColumns(ctx context.Context, table, added warehouse.Relation) (warehouse.Schema, error) {
	var faults fault.List
	common := slices.Clone(table.Schema)
	further := slices.DeleteFunc(slices.Clone(added.Schema), func(c warehouse.Column) bool { return table.Schema.Index(c.Name) >= 0 })
	for i, c := range table.Schema {
		at := added.Schema.Index(c.Name)
		if at < 0 {
			// Filling it with NULL would hide a heading that has changed, and a merge would erase its values.
			faults.Add("", "%s", describeLack(c, further))
			continue
		}
		t := added.Schema[at].Type
		if t == c.Type {
			continue
		}
		inTable, err := a.hasValue(ctx, table, c.Name)
		if err != nil {
			return nil, err
		}
		inAdded, err := a.hasValue(ctx, added, c.Name)
		switch {
		case err != nil:
			return nil, err
		case !inAdded:
		case !inTable:
			common[i].Type = t
		case isExact(t) && isExact(c.Type):
			common[i].Type = warehouse.Type{Kind: warehouse.Decimal, Scale: max(t.Scale, c.Type.Scale)}
		default:
			faults.Add("", "the column %s is %s in the table, and %s in the new rows: give it the table's type (--type '%[1]s=%[2]s'), "+
				"which shows any value that does not fit", c.Name, c.Type, t)
		}
	}
	return append(common, further...), faults.Err()
}

// describeLack also gives the headings that are new, since one of them may be the column's with another unit.
func describeLack(c warehouse.Column, further warehouse.Schema) string {
	if len(further) == 0 {
		return fmt.Sprintf("the new rows lack the column %s: add it, even if it is empty", c.Name)
	}
	heading := func(c warehouse.Column) string { return fault.Quote(cmp.Or(c.Label, c.Name)) }
	var others []string
	for _, other := range further[:min(len(further), 5)] {
		others = append(others, heading(other))
	}
	return fmt.Sprintf("the new rows lack the column %s, and have %s instead: "+
		"if the values mean the same, use the table's heading, and otherwise add it as an empty column", heading(c), strings.Join(others, ", "))
}

func (a addition) hasValue(ctx context.Context, rows warehouse.Relation, column string) (bool, error) {
	q := a.wh.Scan(rows)
	q.SQL += " WHERE " + a.wh.Dialect().Quote(column) + " IS NOT NULL LIMIT 1"
	found, err := a.wh.QueryAll(ctx, q)
	return len(found) > 0, err
}

// conform gives new rows the table's columns. Their order alone needs no copy, since they are read by name.
func (a addition) conform(ctx context.Context, rows warehouse.Stored) (warehouse.Stored, error) {
	if ordered, err := rows.Schema.Select(a.columns.Names()...); err != nil || !ordered.Equal(a.columns) {
		return a.rewrite(ctx, rows.Relation)
	}
	rows.Schema = a.columns
	return rows, nil
}

// rewrite copies rows into the table's columns. Values are converted in Go, which refuses one that does not fit.
func (a addition) rewrite(ctx context.Context, r warehouse.Relation) (warehouse.Stored, error) {
	rows, err := a.wh.Query(ctx, a.wh.Scan(r))
	if err != nil {
		return warehouse.Stored{}, err
	}
	defer rows.Close()
	return a.job.Load(ctx, widenedRows{rows, a.columns})
}

// merge leaves out the old rows whose keys are among those added. A row that arrives as it is stays where it is.
func (a addition) merge(ctx context.Context, out origin.Output, old, added warehouse.Stored) (origin.Output, error) {
	sets := compare.NewSets(a.wh, a.job)
	if !out.Append {
		kept, err := sets.Store(ctx, sets.NotMatching(old.Relation, added.Relation, a.key), 0)
		out.Segments = []warehouse.Stored{kept, added}
		return out, err
	}
	matched, err := sets.Store(ctx, sets.Matching(old.Relation, added.Relation, a.key), 0)
	if err != nil {
		return out, err
	}
	out.Segments[0], out.Removed, err = sets.Net(ctx, added, matched)
	out.RemovedBy = a.key
	return out, err
}

// widenedRows has a reader's values in other columns, by name. One that the reader lacks is NULL.
type widenedRows struct {
	rows    warehouse.Reader
	columns warehouse.Schema
}

func (r widenedRows) Schema() warehouse.Schema { return r.columns }

func (r widenedRows) Close() error { return r.rows.Close() }

func (r widenedRows) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.rows.Next(ctx)
	if err != nil {
		return nil, err
	}
	wide := make(warehouse.Batch, len(batch))
	for i := range wide {
		wide[i] = make(warehouse.Row, len(r.columns))
	}
	for j, c := range r.columns {
		at := r.rows.Schema().Index(c.Name)
		if at < 0 {
			continue
		}
		for i, row := range batch {
			if wide[i][j], err = row[at].Convert(c.Type); err != nil {
				return nil, fault.Invalid("", "column %s: %v", c.Name, err)
			}
		}
	}
	return wide, nil
}
