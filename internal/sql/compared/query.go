package compared

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/warehouse"
)

// Result is what a query does with the text of its tables.
type Result struct {
	Comparisons []Comparison
	// Yields has, for each column of the query's result, the columns whose values it can have. After them come the
	// constants that it can have in their place, each as the Column of an operand with no Table.
	Yields [][]Operand
}

// Find follows the text of the tables, which it takes by name, through a query.
func Find(q *Query, tables map[string]warehouse.Schema) (r Result) {
	f := finder{tables: tables, outermost: q}
	for _, c := range f.query(q, nil) {
		yields := slices.Clone(c.operands)
		for _, text := range c.constants {
			if len(c.operands) > 0 {
				yields = append(yields, Operand{ColumnRef: warehouse.ColumnRef{Column: text}})
			}
		}
		r.Yields = append(r.Yields, yields)
	}
	r.Comparisons = f.found
	return r
}

type finder struct {
	tables    map[string]warehouse.Schema
	found     []Comparison
	mentions  int
	outermost *Query
	// extremes are the arguments of min and max, in the query that is being read.
	extremes []value
}

// column is one of a FROM or of a result. Table is its qualifier.
type column struct {
	value
	table, name string
}

func valuesOf(columns []column) (values []value) {
	for _, c := range columns {
		values = append(values, c.value)
	}
	return values
}

// scope is what names mean in one query, which may stand in an outer one.
type scope struct {
	outer                *scope
	defined              map[string][]column
	from, items, aliases []column
}

// find gives every column that a name could mean at the nearest level, as both sides of a USING are.
func (s *scope) find(name []string) value {
	for ; s != nil && len(name) <= 2; s = s.outer {
		for _, columns := range [][]column{s.from, s.items, s.aliases} {
			var found []value
			for _, c := range columns {
				if c.name == name[len(name)-1] && (len(name) == 1 || c.table == name[0]) {
					found = append(found, c.value)
				}
			}
			if len(found) == 1 {
				return found[0]
			} else if len(found) > 1 {
				return either(found...)
			}
		}
	}
	return value{}
}

func (f *finder) query(q *Query, outer *scope) []column {
	in := &scope{outer: outer, defined: map[string][]column{}}
	outside := f.extremes
	f.extremes = nil
	for _, t := range q.With {
		in.defined[t.Alias] = f.table(t, in)
	}
	for i, branch := range q.Branches {
		columns := f.query(branch, in)
		if i == 0 {
			in.items = columns
		}
		for at := range min(len(columns), len(in.items)) {
			in.items[at].value = either(in.items[at].value, columns[at].value)
		}
	}
	for _, t := range q.From {
		f.join(q, in, f.table(t, in))
	}
	for _, named := range q.Aliases {
		in.aliases = append(in.aliases, f.item(named, in, nil)...)
	}
	for _, item := range q.Items {
		in.items = append(in.items, f.item(item, in, q.Using)...)
	}
	f.each(q.Others, in)
	if q.Distinct {
		f.group(valuesOf(in.items))
	}
	groups := f.keys(q.Groups, in, true)
	for i := range groups {
		if q.Subtotals {
			groups[i] = either(groups[i]) // No other column then keeps its values apart.
		}
	}
	f.group(groups)
	f.order(f.keys(q.Order, in, q.ColumnsFirst), q == f.outermost && !q.Limited)
	f.sortExtremes(groups)
	f.extremes = outside
	return in.items
}

// table returns the columns of a new mention of a table or a subquery.
func (f *finder) table(t Table, in *scope) (columns []column) {
	defined := false
	for s := in; s != nil && !defined; s = s.outer {
		columns, defined = s.defined[t.Name]
	}
	if t.Query != nil {
		columns = f.query(t.Query, in)
	} else if !defined {
		for _, c := range f.tables[t.Name] {
			own := Operand{ColumnRef: warehouse.ColumnRef{Table: t.Name, Column: c.Name}, Row: "."}
			columns = append(columns, column{value: value{operands: []Operand{own}}, name: c.Name})
		}
	}
	f.mentions++
	columns = slices.Clone(columns)
	for i := range columns {
		c := &columns[i]
		if c.table = cmp.Or(t.Alias, t.Name); i < len(t.Columns) {
			c.name = t.Columns[i]
		}
		if c.plain() {
			c.operands = []Operand{{ColumnRef: c.operands[0].ColumnRef, Row: c.operands[0].Row + strconv.Itoa(f.mentions) + "."}}
		}
	}
	return columns
}

// join adds a table's columns to a FROM, and compares those that are matched by name.
func (f *finder) join(q *Query, in *scope, columns []column) {
	var pairs []pair
	for _, right := range columns {
		if !q.Natural && !slices.Contains(q.Using, right.name) {
			continue
		}
		for _, left := range in.from {
			if left.name == right.name {
				pairs = append(pairs, pair{left.value, right.value})
			}
		}
	}
	f.equate(pairs)
	in.from = append(in.from, columns...)
}

func (f *finder) item(e Expr, in *scope, using []string) (columns []column) {
	if e.Op != Star {
		made, values := column{name: e.Alias}, f.expression(e, in)
		if made.value = either(values...); len(values) == 1 {
			made.value = values[0]
		}
		if made.name == "" && e.Column != nil {
			made.name = e.Column[len(e.Column)-1]
		}
		return []column{made}
	}
	for _, c := range f.star(e, in) {
		if !slices.Contains(using, c.name) || !slices.ContainsFunc(columns, func(other column) bool { return other.name == c.name }) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (f *finder) star(e Expr, in *scope) (columns []column) {
	for _, c := range in.from {
		if len(e.Column) > 0 && c.table != e.Column[0] || slices.Contains(e.Except, c.name) {
			continue
		}
		if at := slices.IndexFunc(e.Args, func(other Expr) bool { return other.Alias == c.name }); at >= 0 {
			c.value = either(f.expression(e.Args[at], in)...)
		}
		columns = append(columns, column{value: c.value, name: c.name})
	}
	return columns
}

// keys resolves the terms of a GROUP BY or an ORDER BY, in which a number or an alias means an item, and a star all.
func (f *finder) keys(terms []Expr, in *scope, columnsFirst bool) (keys []value) {
	for _, e := range terms {
		switch {
		case e.Value.Type().Kind == warehouse.Integer:
			if at := e.Value.Int(); 0 < at && at <= int64(len(in.items)) {
				keys = append(keys, in.items[at-1].value)
			}
		case e.Op == Star:
			keys = append(keys, valuesOf(in.items)...)
		case len(e.Column) == 1 && !columnsFirst:
			keys = append(keys, (&scope{outer: in, items: in.items}).find(e.Column))
		default:
			keys = append(keys, f.expression(e, in)...)
		}
	}
	return keys
}
