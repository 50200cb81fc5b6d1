package managed

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Bind gives each source the records of its version, and first ships what the warehouse lacks of them.
func (o managedOrigin) Bind(ctx context.Context, lease *origin.Lease, sources []*origin.Source) error {
	for _, s := range sources {
		v := s.Version
		from, superseded, err := o.snapshotFor(ctx, s.Table.ID, v.Columns, v.Position)
		if err == nil && from.Name != "" {
			err = lease.Use(ctx, from.Name)
		}
		if err != nil {
			return err
		}
		if s.Relation, err = o.recordsAt(ctx, s.Table.ID, v.Columns, from, v.Position); err != nil {
			return err
		}
		if !superseded && from.behind(v.Position, s.Stored.RowCount) {
			if made, err := o.takeSnapshot(ctx, lease, s, s.Relation); err == nil {
				s.Relation = made.relation(v.Columns)
			} else {
				o.log.WarnContext(ctx, "a managed table is read from its log, as no snapshot was made", "table", s.Table.ID, "error", err)
			}
		}
		s.Relation.Schema = v.Columns
	}
	return nil
}

// Since implements [origin.Log]. It takes each record that has a later entry to have changed.
func (o managedOrigin) Since(ctx context.Context, s *origin.Source, position int64) (change origin.Change, _ error) {
	id, v := s.Table.ID, s.Version
	from, _, err := o.snapshotFor(ctx, id, v.Columns, position)
	if err != nil {
		return change, err
	}
	if change.Before, err = o.recordsAt(ctx, id, v.Columns, from, position); err != nil {
		return change, err
	}
	parts, err := o.shippedParts(ctx, id, position, v.Position)
	if err != nil {
		return change, err
	}
	entries := o.entriesOf(parts, v.Columns, position, v.Position)
	change.Added = warehouse.Stored{Relation: o.latest(entries, v.Columns), Rows: v.Position - position}
	change.Removed = change.Added
	change.Removed.Relation = compare.NewSets(o.wh, nil).Matching(change.Before, entries, []string{columnRecord})
	change.Before.Schema, change.Removed.Schema = v.Columns, v.Columns
	return change, nil
}

// recordsAt has the current records as of a position, with their columnRecord.
func (m *Tables) recordsAt(
	ctx context.Context, id string, columns warehouse.Schema, from snapshot, position int64,
) (warehouse.Relation, error) {
	earlier := warehouse.Relation{Schema: withRecord(columns)}
	if from.Position > 0 {
		earlier = from.relation(columns)
	}
	if from.Position == position {
		return earlier, nil
	}
	parts, err := m.shippedParts(ctx, id, from.Position, position)
	if err != nil {
		return earlier, err
	}
	entries := m.entriesOf(parts, columns, from.Position, position)
	records := m.latest(entries, earlier.Schema)
	if from.Position > 0 {
		records = compare.Union(compare.NewSets(m.wh, nil).NotMatching(earlier, entries, []string{columnRecord}), records)
	}
	return records, nil
}

func withRecord(columns warehouse.Schema) warehouse.Schema {
	return append(slices.Clip(columns), warehouse.Column{Name: columnRecord, Type: warehouse.Type{Kind: warehouse.Integer}})
}

// shippedParts returns the parts that hold a log up to a position, once the warehouse has all of that after an earlier one.
func (m *Tables) shippedParts(ctx context.Context, id string, after, position int64) ([]part, error) {
	if position == 0 {
		return nil, nil
	}
	parts, err := m.partsThrough(ctx, id, position)
	if err != nil || m.complete(ctx, parts, after, position) {
		return parts, err
	}
	if err := m.ship(ctx, id, verify); err != nil {
		return nil, err
	}
	return m.partsThrough(ctx, id, position)
}

func (m *Tables) partsThrough(ctx context.Context, id string, position int64) ([]part, error) {
	parts, err := store.Select[part](ctx, m.db, "table_id = ? AND follows < ? ORDER BY revision", id, position)
	if err == nil && len(parts) == 0 {
		err = errGone()
	}
	return parts, err
}

// complete reports whether the warehouse has every entry. It is false after an error, which shipping then reports.
func (m *Tables) complete(ctx context.Context, parts []part, after, position int64) bool {
	for i, p := range parts {
		if p.Name == "" {
			return false
		}
		if last, err := m.copiedThrough(ctx, p, max(p.Follows, after)); err != nil || last < endOf(parts, i, position) {
			return false
		}
	}
	return true
}

// endOf is the last position of parts[i], in a log that reaches position.
func endOf(parts []part, i int, position int64) int64 {
	if i+1 < len(parts) {
		return parts[i+1].Follows
	}
	return max(position, parts[i].Follows)
}

// Current returns the latest records for a stable name. It is nil while any part is missing, as the rest would be wrong.
func (o managedOrigin) Current(ctx context.Context, table catalog.Table) (*warehouse.Relation, error) {
	parts, err := o.parts(ctx, table.ID)
	if len(parts) > 0 && parts[len(parts)-1].Name == "" {
		parts = parts[:len(parts)-1] // It is about to be made, and its entries have not been shipped.
	}
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	for _, p := range parts {
		if exists, err := o.exists(ctx, p); err != nil || !exists {
			return nil, err
		}
	}
	relation := o.latest(o.entriesOf(parts, table.Columns, 0, math.MaxInt64), table.Columns)
	row, err := o.tableRow(ctx, table.ID)
	if err != nil {
		return nil, err
	}
	// ClickHouse reads a table that has lost its parts as empty.
	if row.Shipped > 0 && o.wh.Dialect() == warehouse.ClickHouse {
		const message = "The warehouse does not have the records of this table. Any read through Vintage brings them."
		relation.Query.With = append(relation.Query.With, warehouse.Binding{Name: "first part", Relation: parts[0].relation()})
		relation.Query.SQL += fmt.Sprintf(` AND (SELECT throwIf(ifNull(count(), 0) = 0, '%s') FROM "first part") = 0`, message)
	}
	return &relation, nil
}

// entriesOf has the entries after one position, up to and including another. A column that a part lacks is NULL there.
func (m *Tables) entriesOf(parts []part, columns warehouse.Schema, after, through int64) warehouse.Relation {
	d, q := m.wh.Dialect(), warehouse.Query{Schema: logSchema(columns)}
	if after == through {
		return warehouse.Relation{Schema: q.Schema}
	}
	selects := make([]string, len(parts))
	for i, p := range parts {
		// The space keeps this from being any table's name.
		name := "part " + strconv.Itoa(i)
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: p.relation()})
		list := logSchema(nil).Names()
		for _, c := range columns {
			if p.has(c) {
				list = append(list, d.Quote(c.Name))
			} else {
				list = append(list, d.Null(c.Type)+" AS "+d.Quote(c.Name))
			}
		}
		selects[i] = fmt.Sprintf("SELECT %s FROM %s WHERE %[3]s > %[4]d AND %[3]s <= %[5]d",
			strings.Join(list, ", "), d.Quote(name), columnPosition, after, through)
	}
	q.SQL = strings.Join(selects, " UNION ALL ")
	return warehouse.Relation{Schema: q.Schema, Query: &q}
}

// latest has some columns of each record's last entry, unless that retracts it.
func (m *Tables) latest(entries warehouse.Relation, schema warehouse.Schema) warehouse.Relation {
	ranked := fmt.Sprintf(`SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s DESC) AS %s FROM "log entries"`,
		columnRecord, columnPosition, columnRank)
	columns := m.wh.Dialect().QuoteAll(schema.Names())
	return warehouse.Relation{Schema: schema, Query: &warehouse.Query{
		SQL:  fmt.Sprintf("SELECT %s FROM (%s) WHERE %s = 1 AND NOT %s", columns, ranked, columnRank, columnRetracted),
		With: []warehouse.Binding{{Name: "log entries", Relation: entries}}, Schema: schema,
	}}
}
