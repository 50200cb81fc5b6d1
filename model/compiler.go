package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// compiler checks and types a definition, and gathers every fault that it meets.
type compiler struct {
	compiledQuery
	lookup lookup
	// offered are the measures of the one source, once one has been asked for.
	offered []typedMeasure
	// previous are the columns that the table has now.
	previous warehouse.Schema
	faults   fault.List
	// unknown has the aliases of sources that are at fault. Their columns are not reported missing.
	unknown []string
}

func newCompiler(name string, find lookup, previous warehouse.Schema) *compiler {
	return &compiler{compiledQuery: compiledQuery{name: naming.Name(name)}, lookup: find, previous: previous}
}

// addRows compiles what a model and a view have in common.
func (q *compiler) addRows(grain string, sources []Source, columns []Column, filters []string) {
	q.faults.Merge("", naming.CheckText("grain", grain, maxGrainBytes))
	q.grain = grain
	q.addSources(sources)
	if len(columns) == 0 {
		q.faults.Add("columns", "at least one column is required")
	}
	for i, c := range columns {
		column, ok := q.addColumn(fault.Index("columns", i), c)
		if ok && c.Key {
			q.key, q.keyGiven = append(q.key, column.Name), true
		}
	}
	q.addFilters("filters", filters)
}

// typeExpr types an expression against the sources joined so far. Its Expr is nil if it is at fault,
// or reads a source that is.
func (q *compiler) typeExpr(field, text string) written {
	return q.typeExprIn(mapped(q.sources, func(s typedSource) expr.Source { return s.Source }), q.unknown, field, text)
}

func (q *compiler) typeExprIn(scope []expr.Source, unknown []string, field, text string) written {
	if strings.TrimSpace(text) == "" {
		q.faults.Add(field, "an expression is required")
		return written{}
	}
	e, err := expr.Compile(text, scope)
	if err != nil && mayRead(text, scope, unknown) {
		err = expr.CheckSyntax(text)
	}
	q.faults.Merge(field, err)
	text = strings.TrimSpace(text)
	if lastLine := text[strings.LastIndexByte(text, '\n')+1:]; strings.Contains(lastLine, "--") {
		text += "\n" // What follows in a preview must not be taken into a comment.
	}
	return written{e, text}
}

// mayRead reports whether text could have been meant for one of the unknown sources: it names one,
// or names none of the others.
func mayRead(text string, scope []expr.Source, unknown []string) bool {
	text = strings.ReplaceAll(strings.ToLower(text), `"`, "")
	names := func(alias string) bool { return strings.Contains(text, alias+".") }
	return slices.ContainsFunc(unknown, names) ||
		len(unknown) > 0 && !slices.ContainsFunc(scope, func(s expr.Source) bool { return names(s.Alias) })
}

// condition returns e, and adds a fault unless it is true or false of a single row.
func (q *compiler) condition(field string, e written) written {
	switch {
	case e.Expr == nil:
	case e.Type().Kind != warehouse.Boolean:
		q.faults.Add(field, "must be true or false, but gives %s", e.Type().Kind)
	case len(e.Aggregates()) > 0:
		q.faults.Add(field, "applies to each row, so it cannot hold an aggregate")
	}
	return e
}

func (q *compiler) addFilters(list string, filters []string) {
	if len(filters) > maxFilters {
		q.faults.Add(list, "there are at most %d filters", maxFilters)
		return
	}
	for i, text := range filters {
		field := fault.Index(list, i)
		q.filters = append(q.filters, q.condition(field, q.typeExpr(field, text)))
	}
}

func (q *compiler) addColumn(field string, c Column) (typedColumn, bool) {
	_, err := naming.Declared("name", c.Name)
	name := naming.Kept(q.previous, named, naming.Named{Name: c.Name, Label: c.Label})
	q.faults.Merge(field, err)
	q.faults.Merge(field, naming.CheckText("label", c.Label, naming.MaxLabelBytes))
	if err == nil && slices.ContainsFunc(q.columns, func(other typedColumn) bool { return other.Name == name }) {
		q.faults.Add(field+".name", "there is already a column named %s", name)
	}
	column := typedColumn{
		Column: warehouse.Column{Name: name, Label: cmp.Or(c.Label, naming.Label(c.Name, name))},
		field:  field, visible: c.Visible == nil || *c.Visible, repeats: c.Repeats,
	}
	if name != "" || c.Expr != "" {
		column.expr = q.columnExpr(field, c)
	}
	if column.expr.Expr != nil {
		column.Type = column.expr.Type()
		if column.Type.Kind == 0 {
			q.faults.Add(field+".expr", "NULL alone has no type: write CAST(NULL AS string), or another type")
		}
		if loose := column.expr.Ungrouped(); column.aggregates() && len(loose) > 0 {
			q.faults.Add(field+".expr", "%s is used beside an aggregate: put it inside one, such as max(%[1]s)", loose[0])
		}
		q.grouped = q.grouped || column.aggregates()
	}
	q.columns = append(q.columns, column)
	return column, column.expr.Expr != nil
}

func named(c warehouse.Column) naming.Named { return naming.Named{Name: c.Name, Label: c.Label} }

func (q *compiler) columnExpr(field string, c Column) written {
	aggregate := strings.ToLower(string(c.Aggregate))
	if aggregate == string(Count) && (c.Expr == "" || c.Expr == "*") {
		return q.typeExpr(fault.Path(field, "expr"), "count(*)")
	}
	e := q.typeExpr(fault.Path(field, "expr"), cmp.Or(c.Expr, defaultExpr(c.Name, c.Aggregate)))
	if e.Expr == nil || aggregate == "" {
		return e
	}
	whole, err := e.Aggregate(aggregate)
	if err != nil {
		q.faults.Add(fault.Path(field, "aggregate"), "%s", strings.TrimPrefix(err.Error(), "at position 1: "))
	}
	if aggregate == string(CountDistinct) {
		return written{whole, "count(DISTINCT " + e.text + ")"}
	}
	return written{whole, aggregate + "(" + e.text + ")"}
}

// defaultExpr is what a column or a measure with no expression reads.
func defaultExpr(name string, aggregate Aggregate) string {
	if strings.EqualFold(string(aggregate), string(Count)) {
		return "*"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// addOrder resolves an order by the visible columns.
func (q *compiler) addOrder(order []warehouse.Sort) {
	for i, by := range order {
		field := fault.Index("order", i) + ".column"
		column, err := q.schema(true).Find(by.Column)
		q.faults.Merge(field, err)
		by.Column = column.Name
		if err == nil && slices.ContainsFunc(q.order, func(other warehouse.Sort) bool { return other.Column == by.Column }) {
			q.faults.Add(field, "%s is in the order twice", by.Column)
		}
		q.order = append(q.order, by)
	}
}

// finish makes the checks that need the whole definition.
func (q *compiler) finish(columnsField string) {
	if len(q.columns) > warehouse.MaxColumns {
		q.faults.Add(columnsField, "there are at most %d columns", warehouse.MaxColumns)
	}
	if len(q.columns) > 0 && len(q.schema(true)) == 0 {
		q.faults.Add(columnsField, "at least one column must be visible")
	}
	q.checkStacks()
}
