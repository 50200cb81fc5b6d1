package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

const warehouseKindName = "warehouse"

// warehouseKind is for the tables that other tools have put in the catalog's own warehouse.
func warehouseKind(wh *warehouse.Warehouse) Kind {
	return Kind{Name: warehouseKindName, Open: func(s Settings) (Driver, error) {
		if s.URL != "" || s.Secret != "" || s.DB != nil {
			return nil, fault.Invalid("url", "a warehouse connection is to the catalog's own warehouse, so it has no url, secret or database")
		}
		return warehouseDriver{wh}, nil
	}}
}

type warehouseDriver struct{ wh *warehouse.Warehouse }

func (d warehouseDriver) Ping(ctx context.Context) error { return d.wh.Ping(ctx) }

func (warehouseDriver) Close() error { return nil }

func (d warehouseDriver) Discover(ctx context.Context) (tables []SourceTable, err error) {
	objects, err := d.wh.List(ctx, warehouse.Name{})
	if err != nil {
		return nil, err
	}
	plain, err := d.plainTables(ctx)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		table := SourceTable{TableName: TableName{o.Name.Schema, o.Name.Table}, Comment: o.Mark}
		if madeByVintage(table) {
			continue
		}
		schema, err := d.wh.Describe(ctx, warehouse.Query{SQL: "SELECT * FROM " + d.wh.Qualify(o.Name)})
		if fault.Refused(err) {
			continue // A broken view is not listed.
		}
		if err != nil {
			return nil, err
		}
		for _, c := range schema {
			table.Columns = append(table.Columns, SourceColumn{Name: c.Name, Type: c.Type})
		}
		table.Opaque = o.View || d.wh.Dialect() == warehouse.ClickHouse && !plain[d.wh.Qualify(o.Name)]
		tables = append(tables, table)
	}
	return tables, nil
}

// plainTables returns, by qualified name, the ClickHouse tables that show no other's rows: their
// engine stores its own, and no materialized view fills them.
func (d warehouseDriver) plainTables(ctx context.Context) (map[string]bool, error) {
	dialect := d.wh.Dialect()
	if dialect != warehouse.ClickHouse {
		return nil, nil
	}
	rows, err := d.wh.QueryAll(ctx, warehouse.Query{SQL: `
		WITH (SELECT groupArray(replaceAll(create_table_query, char(96), '')) FROM system.tables WHERE engine = 'MaterializedView') AS views
		SELECT database, name, engine FROM system.tables
		WHERE NOT arrayExists(view -> position(view, concat(' TO ', database, '.', name, ' ')) > 0, views)`})
	plain := map[string]bool{}
	for _, row := range rows {
		plain[dialect.Quote(row[0].String())+"."+dialect.Quote(row[1].String())] = querytree.StoresOwnRows(row[2].String())
	}
	return plain, err
}

// Read is for the tables that cannot be read in place.
func (d warehouseDriver) Read(ctx context.Context, r Read) (warehouse.Reader, error) {
	values := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		value := "s." + d.wh.Dialect().Quote(c.Name)
		own := r.Table.Columns[Schema(r.Table.Columns).Index(c.Name)].Type.Kind
		if own == warehouse.Integer && (c.Type.Kind == warehouse.Decimal || c.Type.Kind == warehouse.String) {
			// It may be wider than 64 bits, which is what such an override is for.
			value = "CAST(" + value + " AS " + d.wh.Dialect().TypeName(warehouse.Type{Kind: warehouse.String}) + ")"
		}
		values[i] = value + " AS " + d.wh.Dialect().Quote(c.Name)
	}
	sql := "SELECT " + strings.Join(values, ", ") + " FROM " + qualify(d.wh, r.Table) + " AS s"
	if r.Limit > 0 {
		sql += fmt.Sprintf(" LIMIT %d", r.Limit)
	}
	return d.wh.Query(ctx, warehouse.Query{SQL: sql})
}

func qualify(wh *warehouse.Warehouse, table SourceTable) string {
	return wh.Qualify(warehouse.Name{Schema: table.Schema, Table: table.Name})
}

// bindInPlace gives each table a query over its source, and copies nothing. It declines a group
// that needs a conversion or a count which only a scan checks.
func (g *group) bindInPlace(wh *warehouse.Warehouse) bool {
	needsScan := func(c condition) bool { return !c.pushable() || wh.Check(c.value) != nil }
	for _, r := range g.reads {
		if r.maxRows > 0 || slices.ContainsFunc(r.fields, field.overridden) || slices.ContainsFunc(r.conditions, needsScan) {
			return false
		}
	}
	for _, r := range g.reads {
		schema := r.fields.schema()
		r.Relation = warehouse.Relation{Schema: schema, Query: &warehouse.Query{SQL: r.inPlace(wh), Schema: schema}}
	}
	return true
}

func (r liveRead) inPlace(wh *warehouse.Warehouse) string {
	d := wh.Dialect()
	value := func(f field) string {
		column := "s." + d.Quote(f.source.Name)
		if d == warehouse.ClickHouse && f.Type.Kind == warehouse.Integer {
			// A plain cast would wrap an unsigned number, and one to Nullable would make it NULL.
			column = fmt.Sprintf("if(isNull(%[1]s), NULL, accurateCast(ifNull(%[1]s, 0), 'Int64'))", column)
		}
		return "CAST(" + column + " AS " + d.TypeName(f.Type) + ")"
	}
	// Aliases are by position until the end, since in ClickHouse one hides a column of its name.
	var values, names []string
	for i, f := range r.fields {
		values = append(values, fmt.Sprintf("%s AS vintage_%d", value(f), i))
		names = append(names, fmt.Sprintf("vintage_%d AS %s", i, d.Quote(f.Name)))
	}
	tests := []string{"true"}
	for _, c := range r.conditions {
		tests = append(tests, value(c.field)+" "+c.op+" "+d.Literal(c.value))
	}
	var fence string
	if r.withholds {
		// No engine moves a reader's condition past a limit, to where its error could quote an excluded row.
		fence = " LIMIT 1000000000000000000"
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s AS s WHERE %s%s)",
		strings.Join(names, ", "), strings.Join(values, ", "), qualify(wh, r.table), strings.Join(tests, " AND "), fence)
}
