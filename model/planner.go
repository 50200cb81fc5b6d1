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

// planner gathers every fault that it meets.
type planner struct {
	plan
	lookup lookup
	faults fault.List
	// unknown has the aliases of sources that are at fault. Their columns are not reported missing.
	unknown []string
}

// addRows plans what a model and a view have in common.
func (p *planner) addRows(grain string, sources []Source, columns []Column, filters []string) {
	p.faults.Merge("", naming.CheckText("grain", grain, maxGrainBytes))
	p.grain = grain
	p.addSources(sources)
	if len(columns) == 0 {
		p.faults.Add("columns", "at least one column is required")
	}
	for i, c := range columns {
		if column, ok := p.addColumn(fault.Index("columns", i), c); ok && c.Key {
			p.key, p.keyGiven = append(p.key, column.Name), true
		}
	}
	p.addFilters(filters)
}

// compile types an expression against the sources joined so far. Its Expr is nil if it is at fault,
// or reads a source that is.
func (p *planner) compile(field, text string) written {
	scope := make([]expr.Source, len(p.sources))
	for i, s := range p.sources {
		scope[i] = s.Source
	}
	return p.compileIn(scope, p.unknown, field, text)
}

func (p *planner) compileIn(scope []expr.Source, unknown []string, field, text string) written {
	if strings.TrimSpace(text) == "" {
		p.faults.Add(field, "an expression is required")
		return written{}
	}
	e, err := expr.Compile(text, scope)
	if err != nil && mayRead(text, scope, unknown) {
		err = expr.CheckSyntax(text)
	}
	p.faults.Merge(field, err)
	text = strings.TrimSpace(text)
	if lastLine := text[strings.LastIndexByte(text, '\n')+1:]; strings.Contains(lastLine, "--") {
		text += "\n" // What follows in a preview must not be taken into a comment.
	}
	return written{e, text}
}

// mayRead tells whether text could have been meant for one of the unknown sources: it names one,
// or names none of the others.
func mayRead(text string, scope []expr.Source, unknown []string) bool {
	text = strings.ReplaceAll(strings.ToLower(text), `"`, "")
	names := func(alias string) bool { return strings.Contains(text, alias+".") }
	return slices.ContainsFunc(unknown, names) ||
		len(unknown) > 0 && !slices.ContainsFunc(scope, func(s expr.Source) bool { return names(s.Alias) })
}

// condition requires that e is true or false of one row.
func (p *planner) condition(field string, e written) written {
	switch {
	case e.Expr == nil:
	case e.Type().Kind != warehouse.Boolean:
		p.faults.Add(field, "must be true or false, but gives %s", e.Type().Kind)
	case len(e.Aggregates()) > 0:
		p.faults.Add(field, "applies to each row, so it cannot hold an aggregate")
	}
	return e
}

func (p *planner) addFilters(filters []string) {
	if len(filters) > maxFilters {
		p.faults.Add("filters", "there are at most %d filters", maxFilters)
		return
	}
	for i, text := range filters {
		field := fault.Index("filters", i)
		p.filters = append(p.filters, p.condition(field, p.compile(field, text)))
	}
}

func (p *planner) addColumn(field string, c Column) (plannedColumn, bool) {
	name, err := naming.Declared("name", c.Name)
	p.faults.Merge(field, err)
	p.faults.Merge(field, naming.CheckText("label", c.Label, naming.MaxLabelBytes))
	if err == nil && slices.ContainsFunc(p.columns, func(other plannedColumn) bool { return other.Name == name }) {
		p.faults.Add(field+".name", "there is already a column named %s", name)
	}
	column := plannedColumn{
		Column:  warehouse.Column{Name: name, Label: cmp.Or(c.Label, naming.Label(c.Name, name))},
		visible: c.Visible == nil || *c.Visible, repeats: c.Repeats,
	}
	if name != "" || c.Expr != "" {
		column.expr = p.columnExpr(field, name, c)
	}
	if column.expr.Expr != nil {
		column.Type = column.expr.Type()
		if column.Type.Kind == 0 {
			p.faults.Add(field+".expr", "NULL alone has no type: write CAST(NULL AS string), or another type")
		}
		if loose := column.expr.Ungrouped(); column.aggregates() && len(loose) > 0 {
			p.faults.Add(field+".expr", "%s is used beside an aggregate: put it inside one, such as max(%[1]s)", loose[0])
		}
		p.grouped = p.grouped || column.aggregates()
	}
	p.columns = append(p.columns, column)
	return column, column.expr.Expr != nil
}

func (p *planner) columnExpr(field, name string, c Column) written {
	aggregate := strings.ToLower(string(c.Aggregate))
	if aggregate == string(Count) && (c.Expr == "" || c.Expr == "*") {
		return p.compile(field+".expr", "count(*)")
	}
	e := p.compile(field+".expr", cmp.Or(c.Expr, `"`+name+`"`))
	if e.Expr == nil || aggregate == "" {
		return e
	}
	whole, err := e.Aggregate(aggregate)
	if err != nil {
		p.faults.Add(field+".aggregate", "%s", strings.TrimPrefix(err.Error(), "at position 1: "))
	}
	if aggregate == string(CountDistinct) {
		return written{whole, "count(DISTINCT " + e.text + ")"}
	}
	return written{whole, aggregate + "(" + e.text + ")"}
}

func (p *planner) finish(columnsField string) {
	if len(p.columns) > warehouse.MaxColumns {
		p.faults.Add(columnsField, "there are at most %d columns", warehouse.MaxColumns)
	}
	if len(p.columns) > 0 && len(p.schema(true)) == 0 {
		p.faults.Add(columnsField, "at least one column must be visible")
	}
	p.checkStacks()
}
