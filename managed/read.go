package managed

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Bind gives each source the records of its version, and first ships what the warehouse lacks of them.
func (o managedOrigin) Bind(ctx context.Context, _ *origin.Lease, sources []*origin.Source) error {
	for _, s := range sources {
		s.Relation = warehouse.Relation{Schema: s.Version.Columns}
		if s.Version.Position == 0 {
			continue
		}
		parts, err := o.shippedParts(ctx, s.Table.ID, s.Version.Position)
		if err != nil {
			return err
		}
		s.Relation = o.recordsAt(parts, s.Version.Columns, s.Version.Position)
	}
	return nil
}

// shippedParts returns the parts that hold a log up to a position, once the warehouse has all of that.
func (m *Tables) shippedParts(ctx context.Context, id string, position int64) ([]part, error) {
	parts, err := m.partsThrough(ctx, id, position)
	if err != nil || m.complete(ctx, parts, position) {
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
func (m *Tables) complete(ctx context.Context, parts []part, position int64) bool {
	for i, p := range parts {
		if p.Name == "" {
			return false
		}
		if last, err := m.copiedThrough(ctx, p, p.Follows); err != nil || last < endOf(parts, i, position) {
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
	relation := o.recordsAt(parts, table.Columns, 0)
	row, err := o.tableRow(ctx, table.ID)
	if err != nil {
		return nil, err
	}
	// ClickHouse reads a table that has lost its parts as empty.
	if row.Shipped > 0 && o.wh.Dialect() == warehouse.ClickHouse {
		const message = "The warehouse does not have the records of this table. Any read through Vintage brings them."
		relation.Query.SQL += fmt.Sprintf(" AND (SELECT throwIf(ifNull(count(), 0) = 0, '%s') FROM %s) = 0",
			message, o.wh.Dialect().Quote(relation.Query.With[0].Name))
	}
	return &relation, nil
}

// recordsAt selects the current records as of a position, or for 0 at the end of the copy. A column that a
// part lacks is NULL there.
func (m *Tables) recordsAt(parts []part, schema warehouse.Schema, position int64) warehouse.Relation {
	d, q := m.wh.Dialect(), warehouse.Query{Schema: schema}
	selects := make([]string, len(parts))
	for i, p := range parts {
		// The space keeps this from being any table's name.
		name := "part " + strconv.Itoa(i)
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: p.relation()})
		list := []string{columnPosition, columnRecord, columnRetracted}
		for _, c := range schema {
			if p.has(c) {
				list = append(list, d.Quote(c.Name))
			} else {
				list = append(list, d.Null(c.Type)+" AS "+d.Quote(c.Name))
			}
		}
		selects[i] = "SELECT " + strings.Join(list, ", ") + " FROM " + d.Quote(name)
		if position > 0 {
			selects[i] += fmt.Sprintf(" WHERE %s <= %d", columnPosition, position)
		}
	}
	ranked := fmt.Sprintf("SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s DESC) AS %s FROM (%s)",
		columnRecord, columnPosition, columnRank, strings.Join(selects, " UNION ALL "))
	q.SQL = fmt.Sprintf("SELECT %s FROM (%s) WHERE %s = 1 AND NOT %s", d.QuoteAll(schema.Names()), ranked, columnRank, columnRetracted)
	return warehouse.Relation{Schema: schema, Query: &q}
}
