package clickhouse

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Inspect(ctx context.Context, s warehouse.Statement) (warehouse.Inspection, error) {
	if err := querytree.CheckTokens(s.SQL); err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	// With no passes, nothing is resolved or run. The brackets are those that the SQL will run in.
	root, err := d.explain(ctx, "run_passes = 0", "SELECT * FROM (\n"+s.SQL+"\n)", s.Params)
	if err != nil {
		return warehouse.Inspection{}, err
	}
	found, err := querytree.Inspect(root, false)
	if err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	var tables []string
	for _, name := range found.Tables {
		tables = append(tables, strings.ToLower(name))
	}
	slices.Sort(tables)
	tables = slices.Compact(tables)
	return warehouse.Inspection{Tables: tables, Volatile: found.Volatile, SQL: enclose(s.SQL, found, tables)}, nil
}

func (d *driver) explain(ctx context.Context, options, sql string, params []warehouse.Value) (*querytree.Node, error) {
	var lines []string
	var line string
	err := d.each(ctx, "EXPLAIN QUERY TREE "+options+" "+sql, params, func() { lines = append(lines, line) }, &line)
	if err != nil {
		return nil, err
	}
	return querytree.Parse(lines)
}

// enclose defines each name that the caller will not bind, so that none falls through to the
// server's default database. ClickHouse tells Orders from orders, and looks outwards for a common
// table expression that it meets again while resolving it.
func enclose(sql string, found querytree.Findings, bound []string) string {
	var definitions []string
	for _, name := range found.Tables {
		if lower := strings.ToLower(name); name != lower {
			definitions = append(definitions, dialect.Quote(name)+" AS (SELECT * FROM "+dialect.Quote(lower)+")")
		}
	}
	for _, name := range found.Defined {
		if !slices.Contains(found.Tables, name) && !slices.Contains(bound, name) {
			definitions = append(definitions, dialect.Quote(name)+" AS (SELECT throwIf(1, "+text(name+" is used in its own definition")+"))")
		}
	}
	if len(definitions) == 0 {
		return sql
	}
	return "WITH " + strings.Join(definitions, ", ") + " SELECT * FROM (\n" + sql + "\n)"
}
