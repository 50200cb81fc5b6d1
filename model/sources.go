package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

type plannedSource struct {
	expr.Source
	// tables has more than one for a stack.
	tables    []input
	parent    string
	join      Join
	condition written
}

// input is a table, with the field that names it.
type input struct {
	catalog.Table
	field string
}

func (p *planner) input(field, name string) (input, bool) {
	if strings.TrimSpace(name) == "" {
		p.faults.Add(field, "a table is required")
		return input{}, false
	}
	table, err := p.lookup(name)
	p.faults.Merge(field, err)
	return input{table, field}, err == nil
}

func (p *planner) addSources(sources []Source) {
	if len(sources) == 0 || len(sources) > maxSources {
		p.faults.Add("sources", "there must be from 1 to %d sources", maxSources)
		p.unknown = []string{""}
		return
	}
	planned, rooted := make([]plannedSource, len(sources)), false
	for i, s := range sources {
		field := fault.Index("sources", i)
		planned[i] = p.source(field, s)
		if alias := planned[i].Alias; alias != "" && position(planned[:i], alias) >= 0 {
			p.faults.Add(field+".alias", "the alias %s is used twice", alias)
			p.unknown = append(p.unknown, alias)
		}
		switch {
		case s.Parent == "" && rooted:
			p.faults.Add(field+".parent", "only the root has no parent: name the source that this one joins")
		case s.Parent == "" && (s.Join != "" || s.Condition != ""):
			p.faults.Add(field+".parent", "the root has no join or condition; any other source needs a parent")
		case s.Parent != "" && !slices.Contains([]Join{Inner, Left, Right, Full}, planned[i].join):
			p.faults.Add(field+".join", "must be inner, left, right or full")
		}
		rooted = rooted || s.Parent == ""
	}
	if !rooted {
		p.faults.Add("sources", "one source must be the root, with no parent")
	}
	for _, i := range p.joinOrder(planned) {
		p.sources = append(p.sources, planned[i])
		if field := fault.Index("sources", i) + ".condition"; planned[i].parent != "" {
			p.sources[len(p.sources)-1].condition = p.condition(field, p.compile(field, sources[i].Condition))
		}
	}
}

func (p *planner) source(field string, s Source) plannedSource {
	planned := plannedSource{parent: naming.Name(s.Parent), join: Join(strings.ToLower(string(s.Join)))}
	planned.Alias = naming.Name(cmp.Or(s.Alias, s.Table))
	if s.Alias != "" {
		_, err := naming.Declared("alias", s.Alias)
		p.faults.Merge(field, err)
	}
	top, ok := p.input(field+".table", s.Table)
	if !ok {
		p.unknown = append(p.unknown, planned.Alias)
	}
	planned.tables, planned.Columns = []input{top}, slices.Clone(top.Columns)
	if len(s.Stack) > maxStacked {
		p.faults.Add(field+".stack", "a stack has at most %d tables", maxStacked)
		return planned
	}
	for i, name := range s.Stack {
		switch t, ok := p.input(fault.Index(field+".stack", i), name); {
		case !ok:
		case slices.ContainsFunc(planned.tables, func(other input) bool { return other.Name == t.Name }):
			p.faults.Add(t.field, "%s is in this source twice, so each of its rows would be", t.Name)
		default:
			planned.stack(t)
		}
	}
	return planned
}

// joinOrder keeps the written order, except that a source waits for its parent. Those that never
// reach the root come last, so that their conditions are checked too.
func (p *planner) joinOrder(sources []plannedSource) []int {
	var order []int
	placed := map[string]bool{"": true}
	for i := 0; i < len(sources); i++ {
		if !slices.Contains(order, i) && placed[sources[i].parent] {
			order, placed[sources[i].Alias] = append(order, i), true
			i = -1
		}
	}
	for i, s := range sources {
		switch field := fault.Index("sources", i) + ".parent"; {
		case slices.Contains(order, i):
			continue
		case position(sources, s.parent) >= 0:
			p.faults.Add(field, "%s does not lead to the root", s.parent)
		default:
			p.faults.Add(field, "there is no source with the alias %s", s.parent)
		}
		order, p.unknown = append(order, i), append(p.unknown, s.Alias)
	}
	return order
}

func position(sources []plannedSource, alias string) int {
	return slices.IndexFunc(sources, func(s plannedSource) bool { return s.Alias == alias })
}

// positions lists the sources of the columns, in the order of joining.
func (p *plan) positions(refs []expr.Ref) []int {
	found := make([]int, len(refs))
	for i, ref := range refs {
		found[i] = position(p.sources, ref.Alias)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// used lists the columns of s that the plan reads.
func (p *plan) used(s plannedSource) warehouse.Schema {
	read := map[expr.Ref]bool{}
	for _, e := range p.expressions() {
		for _, ref := range e.Columns() {
			read[ref] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c warehouse.Column) bool { return !read[expr.Ref{Alias: s.Alias, Column: c.Name}] })
}

func isExact(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal
}

// stack adds a table, and widens each exact number to the scale that holds it in all of them.
func (s *plannedSource) stack(t input) {
	s.tables = append(s.tables, t)
	for i, c := range s.Columns {
		if at := t.Columns.Index(c.Name); at >= 0 {
			if other := t.Columns[at].Type; other != c.Type && isExact(other) && isExact(c.Type) {
				s.Columns[i].Type = warehouse.Type{Kind: warehouse.Decimal, Scale: max(other.Scale, c.Type.Scale)}
			}
		}
	}
}

// stacked reads a column of the source from one of its tables.
func (s plannedSource) stacked(t input, c warehouse.Column) (*expr.Expr, error) {
	text := `"` + c.Name + `"`
	switch at := t.Columns.Index(c.Name); {
	case at < 0:
		return nil, fmt.Errorf("%s has no column %s, which is read from %s", t.Name, c.Name, s.Alias)
	case t.Columns[at].Type == c.Type:
	case isExact(t.Columns[at].Type) && isExact(c.Type):
		text = "CAST(" + text + " AS " + c.Type.String() + ")"
	default:
		return nil, fmt.Errorf("%s is %s in %s, and %s in %s: stack a view that casts it", c.Name, t.Columns[at].Type, t.Name, c.Type, s.tables[0].Name)
	}
	return expr.Compile(text, []expr.Source{{Alias: t.Name, Columns: t.Columns}})
}

func (p *planner) checkStacks() {
	for _, s := range p.sources {
		if len(s.tables) == 1 {
			continue
		}
		used := p.used(s)
		for _, t := range s.tables {
			for _, c := range used {
				_, err := s.stacked(t, c)
				p.faults.Merge(t.field, err)
			}
		}
	}
}
