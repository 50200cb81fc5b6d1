package duckdb

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/vintage-data/vintage/internal/sql/lineage"
	"github.com/vintage-data/vintage/warehouse"
)

// Trace resolves the names in the syntax tree as DuckDB's binder would.
func (d *driver) Trace(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Binding) ([]warehouse.Trace, error) {
	statement, err := d.parse(ctx, s)
	if err != nil {
		return nil, err
	}
	t := tracer{tables: tables}
	if traced := t.query(child(statement, "node"), scope{}); !t.lost {
		return traced.traces(), nil
	}
	return nil, nil
}

func (e *encrypted) Trace(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Binding) ([]warehouse.Trace, error) {
	return e.engine.Trace(ctx, s, tables)
}

func (d *reattaching) Trace(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Binding) ([]warehouse.Trace, error) {
	trace := func(ctx context.Context, s warehouse.Statement) ([]warehouse.Trace, error) {
		return d.driver.Trace(ctx, s, tables)
	}
	return fetch(ctx, d, trace, s)
}

type tracer struct {
	tables map[string]warehouse.Binding
	// lost is set on meeting something whose columns cannot be listed, such as PIVOT or COLUMNS.
	lost bool
}

// tracedColumn has its names folded. An expression with no alias has no name.
type tracedColumn struct {
	warehouse.Trace
	table, name string
	// merged is set where USING has put one column in the place of two. Only table.name finds those.
	merged bool
}

type tracedColumns []tracedColumn

func (columns tracedColumns) traces() []warehouse.Trace {
	traces := make([]warehouse.Trace, len(columns))
	for i, c := range columns {
		traces[i] = c.Trace
	}
	return traces
}

// with returns columns of the same names that have other traces.
func (columns tracedColumns) with(traces []warehouse.Trace) tracedColumns {
	changed := make(tracedColumns, len(traces))
	copy(changed, columns)
	for i, trace := range traces {
		changed[i].Trace = trace
	}
	return changed
}

// in tells whether a reference with the table's name finds c, or for "" a reference without one.
func (c tracedColumn) in(table string) bool {
	return table == "" && !c.merged || table != "" && c.table == table
}

func (columns tracedColumns) index(table, name string) int {
	return slices.IndexFunc(columns, func(c tracedColumn) bool { return c.name == name && c.in(table) })
}

// as names a subquery and its first columns. Like DuckDB, it numbers a name that repeats.
func (columns tracedColumns) as(table string, aliases []string) tracedColumns {
	named, taken := slices.Clone(columns), map[string]bool{}
	for i, c := range columns {
		if i < len(aliases) {
			c.name = aliases[i]
		}
		name := c.name
		for n := 1; name != "" && taken[name]; n++ {
			name = c.name + "_" + strconv.Itoa(n)
		}
		named[i], taken[name] = tracedColumn{Trace: c.Trace, table: table, name: name}, true
	}
	return named
}

// scope is what names mean at one place in a query.
type scope struct {
	// defined has the common table expressions, each traced when it is first read.
	defined map[string]func() tracedColumns
	// levels has the columns in sight, the nearest first.
	levels []tracedColumns
}

func (s scope) define(name string, columns func() tracedColumns) scope {
	defined := map[string]func() tracedColumns{}
	maps.Copy(defined, s.defined)
	defined[name] = sync.OnceValue(columns)
	return scope{defined, s.levels}
}

func (s scope) see(nearer ...tracedColumns) scope {
	return scope{s.defined, slices.Concat(nearer, s.levels)}
}

func (t *tracer) query(n node, s scope) tracedColumns {
	for _, entry := range children(child(n, "cte_map"), "map") {
		cte, before := child(entry, "value"), s
		s = s.define(fold(field(entry, "key")), func() tracedColumns {
			return t.query(child(cte, "query_node"), before).as("", names(cte, "aliases"))
		})
	}
	switch field(n, "type") {
	case "SELECT_NODE":
		return t.selection(n, s)
	case "SET_OPERATION_NODE":
		return t.setOperation(n, s)
	case "RECURSIVE_CTE_NODE":
		first := t.query(child(n, "left"), s).as("", names(n, "aliases"))
		rest := t.query(child(n, "right"), s.define(fold(field(n, "cte_name")), func() tracedColumns { return first }))
		return first.with(lineage.Recursive(first.traces(), rest.traces()))
	}
	t.lost = true
	return nil
}

func (t *tracer) setOperation(n node, s scope) tracedColumns {
	var result tracedColumns
	var branches [][]warehouse.Trace
	kind := field(n, "setop_type")
	for i, branch := range children(n, "children") {
		columns := t.query(branch, s)
		switch {
		case kind != "UNION" && kind != "UNION_BY_NAME":
			return columns // INTERSECT and EXCEPT only choose among the first branch's rows.
		case i == 0:
			result = columns
		case kind == "UNION_BY_NAME":
			result, columns = alignByName(result, columns)
			t.lost = t.lost || result.index("", "") >= 0
		}
		branches = append(branches, columns.traces())
	}
	return result.with(lineage.Union(branches...))
}

// alignByName adds to result the columns that only the branch has, and puts the branch's in that order.
func alignByName(result, branch tracedColumns) (widened, aligned tracedColumns) {
	aligned = make(tracedColumns, len(result))
	for _, c := range branch {
		if at := result.index("", c.name); at >= 0 {
			aligned[at] = c
		} else {
			result, aligned = append(slices.Clip(result), c), append(aligned, c)
		}
	}
	return result, aligned
}

func (t *tracer) selection(n node, s scope) tracedColumns {
	from := t.source(child(n, "from_table"), s)
	var columns tracedColumns
	for _, item := range children(n, "select_list") {
		columns = append(columns, t.selectItem(item, from, s.see(from, columns))...)
	}
	return columns
}

// source returns the columns of a FROM clause, or of a part of one.
func (t *tracer) source(n node, s scope) tracedColumns {
	var columns tracedColumns
	var name string
	switch field(n, "type") {
	case "EMPTY":
	case "JOIN":
		return t.join(n, s)
	case "BASE_TABLE":
		name = fold(field(n, "table_name"))
		columns = t.table(name, s)
	case "SUBQUERY":
		columns = t.query(child(child(n, "subquery"), "node"), s)
	case "EXPRESSION_LIST":
		columns = t.values(list(n, "values"), s)
	case "TABLE_FUNCTION":
		name = fold(field(child(n, "function"), "function_name"))
		columns = tracedColumns{{name: name, Trace: lineage.Computed(t.expression(child(n, "function"), s))}}
		if field(n, "with_ordinality") == "WITH_ORDINALITY" {
			columns = append(columns, tracedColumn{name: "ordinality"})
		}
	default:
		t.lost = true
	}
	if alias := field(n, "alias"); alias != "" {
		name = fold(alias)
	}
	return columns.as(name, names(n, "column_name_alias"))
}

func (t *tracer) table(name string, s scope) (columns tracedColumns) {
	if table, bound := t.tables[name]; bound {
		return columns.with(lineage.Table(table)).as("", table.Relation.Schema.Names())
	}
	if s.defined[name] == nil {
		t.lost = true
		return nil
	}
	return s.defined[name]()
}

func (t *tracer) values(rows []any, s scope) (columns tracedColumns) {
	for _, row := range rows {
		cells, _ := row.([]any)
		for i, cell := range cells {
			if i == len(columns) {
				columns = append(columns, tracedColumn{name: "col" + strconv.Itoa(i)})
			}
			columns[i].Trace = lineage.Computed(columns[i].Trace, t.within(cell, s))
		}
	}
	return columns
}

func (t *tracer) join(n node, s scope) tracedColumns {
	left, kind := t.source(child(n, "left"), s), field(n, "join_type")
	if kind == "SEMI" || kind == "ANTI" {
		return left
	}
	right := t.source(child(n, "right"), s.see(left))
	using := names(n, "using_columns")
	if field(n, "ref_type") == "NATURAL" {
		for _, c := range left {
			if c.name != "" && !c.merged && right.index("", c.name) >= 0 {
				using = append(using, c.name)
			}
		}
	}
	for _, name := range using {
		l, r := left.index("", name), right.index("", name)
		if l < 0 || r < 0 {
			t.lost = true
			return nil
		}
		one := tracedColumn{name: name, Trace: left[l].Trace}
		switch kind {
		case "RIGHT":
			one.Trace = right[r].Trace
		case "FULL", "OUTER":
			one.Trace = lineage.Computed(left[l].Trace, right[r].Trace)
		}
		left[l].merged, right[r].merged = true, true
		left = slices.Insert(left, l, one)
	}
	return append(left, right...)
}
