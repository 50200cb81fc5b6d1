package managed

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/warehouse"
)

// The columns that the warehouse's copy of a log, and the view of it, have besides those declared.
const (
	columnPosition = "_position"
	// columnRecord is the position at which the record was added.
	columnRecord    = "_record"
	columnRetracted = "_retracted"
	// columnStamp tells an entry from any other that has had its position.
	columnStamp = "_stamp"
	columnRank  = "_rank"
)

// reserved also has the columns that ClickHouse keeps in every table. They are refused on any
// warehouse, since a column that has had a value can never be renamed.
func reserved(name string) bool {
	return slices.Contains([]string{
		columnPosition, columnRecord, columnRetracted, columnStamp, columnRank, "_row_exists", "_block_number", "_block_offset",
	}, name)
}

func logSchema(declared warehouse.Schema) warehouse.Schema {
	return append(warehouse.Schema{
		{Name: columnPosition, Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: columnRecord, Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: columnRetracted, Type: warehouse.Type{Kind: warehouse.Boolean}},
		{Name: columnStamp, Type: warehouse.Type{Kind: warehouse.Integer}},
	}, declared...)
}

func (p part) table() warehouse.Name {
	return warehouse.Name{Schema: pairing.StorageSchema, Table: p.Name}
}

func (p part) relation() warehouse.Relation {
	return warehouse.Relation{Schema: logSchema(p.Columns), Tables: []warehouse.Name{p.table()}}
}

// owner is what the catalog keeps the part's table for.
func (p part) owner() string { return "managed " + p.TableID + " " + strconv.Itoa(p.Revision) }

func (p part) has(c warehouse.Column) bool {
	at := p.Columns.Index(c.Name)
	return at >= 0 && p.Columns[at].Type == c.Type
}

func (o managedOrigin) Bind(ctx context.Context, _ *origin.Lease, sources []*origin.Source) error {
	for _, s := range sources {
		s.Relation = warehouse.Relation{Schema: s.Version.Columns}
		if s.Version.Position == 0 {
			continue
		}
		parts, err := o.partsThrough(ctx, s.Table.ID, s.Version.Position)
		if err != nil {
			return err
		}
		s.Relation = o.current(parts, s.Version.Columns, s.Version.Position)
	}
	return nil
}

// partsThrough returns the parts that hold a log up to a position, once the warehouse has all of that.
func (m *Tables) partsThrough(ctx context.Context, id string, position int64) ([]part, error) {
	needed := func() ([]part, error) {
		parts, err := m.parts(ctx, id)
		if parts = slices.DeleteFunc(parts, func(p part) bool { return p.Follows >= position }); err == nil && len(parts) == 0 {
			err = errGone()
		}
		return parts, err
	}
	if parts, err := needed(); err != nil || m.complete(ctx, parts, position) {
		return parts, err
	}
	if err := m.ship(ctx, id, verify); err != nil {
		return nil, err
	}
	return needed()
}

// complete is false also when the warehouse cannot say, since shipping then finds out why.
func (m *Tables) complete(ctx context.Context, parts []part, position int64) bool {
	for i, p := range parts {
		if p.Name == "" {
			return false
		}
		if held, err := m.held(ctx, p, p.Follows); err != nil || held < endOf(parts, i, position) {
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

// Current is nil while any part is missing, as a view of the others would be wrong.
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
	relation := o.current(parts, table.Columns, 0)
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

// current is the records that stand at a position, or for 0 at the end of the copy. A column that a
// part lacks is NULL there.
func (m *Tables) current(parts []part, schema warehouse.Schema, position int64) warehouse.Relation {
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
		if selects[i] = "SELECT " + strings.Join(list, ", ") + " FROM " + d.Quote(name); position > 0 {
			selects[i] += fmt.Sprintf(" WHERE %s <= %d", columnPosition, position)
		}
	}
	q.SQL = fmt.Sprintf("SELECT %s FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s DESC) AS %s FROM (%s)) WHERE %[4]s = 1 AND NOT %[6]s",
		d.QuoteAll(schema.Names()), columnRecord, columnPosition, columnRank, strings.Join(selects, " UNION ALL "), columnRetracted)
	return warehouse.Relation{Schema: schema, Query: &q}
}
