package clickhouse

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/exact"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// Inspect approves the SQL twice: as it was written, and in the form that will run.
func (d *driver) Inspect(ctx context.Context, s warehouse.Statement) (_ warehouse.Inspection, err error) {
	written := exact.Unmark(s.SQL)
	if s.SQL, err = exact.KeepDigits(exact.OrderUnions(written)); err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	root, found, err := d.approve(ctx, s.SQL, s.Params)
	if err != nil {
		return warehouse.Inspection{}, err
	}
	canonical, err := d.canonical(ctx, s, root)
	if err != nil {
		return warehouse.Inspection{}, err
	}
	sql, err := exact.StandardNames(canonical)
	if err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	if sql != canonical {
		if _, found, err = d.approve(ctx, sql, s.Params); err != nil {
			return warehouse.Inspection{}, err
		}
	}
	var tables []string
	for _, name := range found.Tables {
		tables = append(tables, strings.ToLower(name))
	}
	slices.Sort(tables)
	tables = slices.Compact(tables)
	return warehouse.Inspection{
		Tables: tables, Volatile: found.Volatile, SQL: enclose(exact.Mark(sql), found, tables), Written: enclose(written, found, tables),
		Cast: exact.CastOperands(sql),
	}, nil
}

func (d *driver) approve(ctx context.Context, sql string, params []warehouse.Value) (*querytree.Node, querytree.Findings, error) {
	if err := querytree.CheckTokens(sql); err != nil {
		return nil, querytree.Findings{}, fault.Invalid("", "%v", err)
	}
	root, err := d.parse(ctx, sql, params)
	if err != nil {
		return nil, querytree.Findings{}, err
	}
	found, err := querytree.Inspect(root, false)
	if err != nil {
		return nil, found, fault.Invalid("", "%v", err)
	}
	return root, found, nil
}

// parse resolves and runs nothing. The brackets are those that the SQL will run in.
func (d *driver) parse(ctx context.Context, sql string, params []warehouse.Value) (*querytree.Node, error) {
	return d.explain(ctx, "run_passes = 0", "SELECT * FROM (\n"+sql+"\n)", params)
}

func (d *driver) explain(ctx context.Context, options, sql string, params []warehouse.Value) (*querytree.Node, error) {
	return d.explainAs(ctx, reading, options, sql, params)
}

func (d *driver) explainAs(ctx context.Context, m mode, options, sql string, params []warehouse.Value) (*querytree.Node, error) {
	var lines []string
	var line string
	sql = "EXPLAIN QUERY TREE " + options + " " + sql
	sent, id := d.prepare(ctx, m, sql, params)
	if err := d.finish(ctx, id, d.scanAll(sent, sql, func() { lines = append(lines, line) }, []any{&line})); err != nil {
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
