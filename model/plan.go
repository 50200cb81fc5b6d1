package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/model/expr"
	"github.com/vintage-data/vintage/warehouse"
)

const maxSources = 64

// plan is a model or rollup that has been checked and typed.
type plan struct {
	// sources are in the order of joining, each after its parent.
	sources []plannedSource
	columns []plannedColumn
	filters []*expr.Expr
	grouped bool
	// key is the table's key. It needs no proof if it is the grouping.
	key      []string
	keyGiven bool
	paused   bool
}

type plannedSource struct {
	expr.Source
	table     string
	parent    string
	join      Join
	condition *expr.Expr
}

type plannedColumn struct {
	warehouse.Column
	expr    *expr.Expr
	visible bool
}

func (c plannedColumn) aggregates() bool { return len(c.expr.Aggregates()) > 0 }

// lookup finds a table that a definition reads: as it is defined when saving, and at the version
// being read when building.
type lookup func(name string) (catalog.Table, error)

// planner gathers every fault that it meets.
type planner struct {
	plan
	lookup lookup
	faults fault.List
	// blind is set once a source is at fault, since its columns would all be reported as missing.
	blind bool
}

func planModel(definition json.RawMessage, find lookup) (*plan, error) {
	var m Model
	if err := catalog.Decode(definition, &m); err != nil {
		return nil, err
	}
	p := &planner{lookup: find}
	p.paused = !m.Published
	p.addSources(m.Sources)
	if len(m.Columns) == 0 {
		p.faults.Add("columns", "at least one column is required")
	}
	for i, c := range m.Columns {
		if column, ok := p.addColumn(fault.Index("columns", i), c); ok && c.Key {
			p.key, p.keyGiven = append(p.key, column.Name), true
		}
	}
	p.addFilters(m.Filters)
	return p.finish("columns")
}

func planRollup(definition json.RawMessage, find lookup) (*plan, error) {
	var r Rollup
	if err := catalog.Decode(definition, &r); err != nil {
		return nil, err
	}
	p := &planner{lookup: find}
	source := plannedSource{}
	if table, ok := p.table("model", r.Model); ok {
		source = plannedSource{Source: expr.Source{Alias: table.Name, Columns: table.Columns}, table: table.Name}
	}
	p.sources, p.grouped = []plannedSource{source}, true
	if len(r.Dimensions)+len(r.Measures) == 0 {
		p.faults.Add("measures", "at least one dimension or measure is required")
	}
	for i, c := range r.Dimensions {
		field := fault.Index("dimensions", i)
		if column, ok := p.addColumn(field, c); ok && column.aggregates() {
			p.faults.Add(field, "a dimension cannot aggregate: make it a measure")
		} else {
			p.key = append(p.key, column.Name)
		}
	}
	for i, c := range r.Measures {
		field := fault.Index("measures", i)
		if column, ok := p.addColumn(field, c); ok && !column.aggregates() {
			p.faults.Add(field+".aggregate", "a measure needs an aggregate, such as sum")
		}
	}
	p.addFilters(r.Filters)
	return p.finish("measures")
}

func (p *planner) table(field, name string) (catalog.Table, bool) {
	if strings.TrimSpace(name) == "" {
		p.faults.Add(field, "a table is required")
		p.blind = true
		return catalog.Table{}, false
	}
	table, err := p.lookup(name)
	p.faults.Merge(field, err)
	p.blind = p.blind || err != nil
	return table, err == nil
}

func (p *planner) addSources(sources []Source) {
	if len(sources) == 0 || len(sources) > maxSources {
		p.faults.Add("sources", "there must be from 1 to %d sources", maxSources)
		p.blind = true
		return
	}
	before := len(p.faults)
	planned, roots := make([]plannedSource, len(sources)), 0
	for i, s := range sources {
		field := fault.Index("sources", i)
		table, _ := p.table(field+".table", s.Table)
		alias := naming.Name(cmp.Or(s.Alias, s.Table))
		if slices.ContainsFunc(planned[:i], func(other plannedSource) bool { return other.Alias == alias }) {
			p.faults.Add(field+".alias", "the alias %s is used twice", alias)
		}
		planned[i] = plannedSource{Source: expr.Source{Alias: alias, Columns: table.Columns}, table: table.Name, parent: naming.Name(s.Parent), join: Join(strings.ToLower(string(s.Join)))}
		switch {
		case s.Parent == "" && roots > 0:
			p.faults.Add(field+".parent", "only the root has no parent: name the source that this one joins")
		case s.Parent == "" && (s.Join != "" || s.Condition != ""):
			p.faults.Add(field+".parent", "the root has no join or condition; any other source needs a parent")
		case s.Parent != "" && !slices.Contains([]Join{Inner, Left, Right, Full}, planned[i].join):
			p.faults.Add(field+".join", "must be inner, left, right or full")
		}
		if s.Parent == "" {
			roots++
		}
	}
	if roots == 0 {
		p.faults.Add("sources", "one source must be the root, with no parent")
	}
	order := p.joinOrder(planned)
	p.blind = p.blind || len(order) < len(sources) || len(p.faults) > before && roots != 1
	for _, i := range order {
		p.sources = append(p.sources, planned[i])
		if planned[i].parent != "" {
			p.sources[len(p.sources)-1].condition = p.condition(fault.Index("sources", i)+".condition", sources[i].Condition)
		}
	}
}

// joinOrder keeps the written order, except that a source waits for its parent.
func (p *planner) joinOrder(sources []plannedSource) []int {
	var order []int
	placed := map[string]bool{"": true}
	for {
		next := -1
		for i := len(sources) - 1; i >= 0; i-- {
			if !slices.Contains(order, i) && placed[sources[i].parent] {
				next = i
			}
		}
		if next < 0 {
			break
		}
		order, placed[sources[next].Alias] = append(order, next), true
	}
	for i, s := range sources {
		switch field := fault.Index("sources", i) + ".parent"; {
		case slices.Contains(order, i):
		case slices.ContainsFunc(sources, func(other plannedSource) bool { return other.Alias == s.parent }):
			p.faults.Add(field, "%s does not lead to the root", s.parent)
		default:
			p.faults.Add(field, "there is no source with the alias %s", s.parent)
		}
	}
	return order
}

// compile types an expression against the sources joined so far. It returns nil for one at fault.
func (p *planner) compile(field, text string) *expr.Expr {
	if strings.TrimSpace(text) == "" {
		p.faults.Add(field, "an expression is required")
		return nil
	}
	if p.blind {
		p.faults.Merge(field, expr.CheckSyntax(text))
		return nil
	}
	scope := make([]expr.Source, len(p.sources))
	for i, s := range p.sources {
		scope[i] = s.Source
	}
	e, err := expr.Compile(text, scope)
	p.faults.Merge(field, err)
	return e
}

func (p *planner) condition(field, text string) *expr.Expr {
	e := p.compile(field, text)
	switch {
	case e == nil:
	case e.Type().Kind != warehouse.Boolean:
		p.faults.Add(field, "must be true or false, but gives %s", e.Type().Kind)
	case len(e.Aggregates()) > 0:
		p.faults.Add(field, "applies to each row, so it cannot hold an aggregate")
	}
	return e
}

func (p *planner) addFilters(filters []string) {
	for i, text := range filters {
		p.filters = append(p.filters, p.condition(fault.Index("filters", i), text))
	}
}

func (p *planner) addColumn(field string, c Column) (plannedColumn, bool) {
	name, err := naming.Declared("name", c.Name)
	p.faults.Merge(field, err)
	p.faults.Merge(field, naming.CheckText("label", c.Label, 512))
	if err == nil && slices.ContainsFunc(p.columns, func(other plannedColumn) bool { return other.Name == name }) {
		p.faults.Add(field+".name", "there is already a column named %s", name)
	}
	column := plannedColumn{Column: warehouse.Column{Name: name, Label: cmp.Or(c.Label, naming.Label(c.Name, name))}, visible: c.Visible == nil || *c.Visible}
	text, aggregate := cmp.Or(c.Expr, `"`+name+`"`), string(c.Aggregate)
	if c.Aggregate == Count && (c.Expr == "" || c.Expr == "*") {
		text, aggregate = "count(*)", ""
	}
	if name != "" || c.Expr != "" {
		column.expr = p.compile(field+".expr", text)
	}
	if column.expr != nil && aggregate != "" {
		if column.expr, err = column.expr.Aggregate(aggregate); err != nil {
			p.faults.Add(field+".aggregate", "%s", strings.TrimPrefix(err.Error(), "at position 1: "))
		}
	}
	if column.expr != nil {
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
	return column, column.expr != nil
}

func (p *planner) finish(columnsField string) (*plan, error) {
	if len(p.columns) > warehouse.MaxColumns {
		p.faults.Add(columnsField, "there are at most %d columns", warehouse.MaxColumns)
	}
	if len(p.columns) > 0 && len(p.schema(true)) == 0 {
		p.faults.Add(columnsField, "at least one column must be visible")
	}
	return &p.plan, p.faults.Err()
}

func (p *plan) schema(onlyVisible bool) warehouse.Schema {
	var schema warehouse.Schema
	for _, c := range p.columns {
		if c.visible || !onlyVisible {
			schema = append(schema, c.Column)
		}
	}
	return schema
}

// visibleKey is the key that readers are told of. A key with a hidden column is none to them.
func (p *plan) visibleKey() []string {
	if _, err := p.schema(true).Select(p.key...); err != nil {
		return nil
	}
	return p.key
}
