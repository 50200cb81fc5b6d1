package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

type typedSource struct {
	expr.Source
	// tables has more than one for a stack.
	tables    []input
	ownKeys   bool
	parent    string
	join      Join
	condition written
	// facts are by column, and name some of the hidden columns.
	facts  map[string]meta.ColumnFacts
	hidden warehouse.Schema
	// stackedIDs has, for each table of a stack, its columns that fill the hidden ones.
	stackedIDs []map[string]string
	// binding, if set, names rows to read in place of the tables'.
	binding string
	// sampled is set if only the first rows are read.
	sampled bool
}

// input is a table, with the field that names it.
type input struct {
	table
	field string
}

// counterpart returns t's column for one of the first table of a stack. It goes by the heading, since two
// tables can have one name for different headings, such as "Growth %" and "Growth $".
func (t input) counterpart(c warehouse.Column) (warehouse.Column, bool) {
	heading := named(c).Written()
	if at := t.Columns.Index(c.Name); at >= 0 && named(t.Columns[at]).Written() == heading {
		return t.Columns[at], true
	}
	found := naming.FindDeclared(t.Columns, named, naming.Named{Name: heading})
	if len(found) != 1 {
		return warehouse.Column{}, false
	}
	return t.Columns[found[0]], true
}

// columnOf returns the column of t, one of the source's tables, that a compiled reference reads.
func (s typedSource) columnOf(t input, name string) warehouse.Column {
	c, _ := t.counterpart(s.Columns[s.Columns.Index(name)])
	return c
}

func (q *compiler) input(field, name string) (input, bool) {
	if strings.TrimSpace(name) == "" {
		q.faults.Add(field, "a table is required")
		return input{}, false
	}
	table, err := q.lookup(name)
	q.faults.Merge(field, err)
	return input{table, field}, err == nil
}

func (q *compiler) addSources(sources []Source) {
	if len(sources) == 0 || len(sources) > maxSources {
		q.faults.Add("sources", "there must be from 1 to %d sources", maxSources)
		q.unknown = []string{""}
		return
	}
	typed, rooted := make([]typedSource, len(sources)), false
	for i, s := range sources {
		field := fault.Index("sources", i)
		typed[i] = q.source(field, s)
		if alias := typed[i].Alias; alias != "" && position(typed[:i], alias) >= 0 {
			q.faults.Add(field+".alias", "the alias %s is used twice", alias)
			q.unknown = append(q.unknown, alias)
		}
		switch {
		case s.Parent == "" && rooted:
			q.faults.Add(field+".parent", "only the root has no parent: name the source that this one joins")
		case s.Parent == "" && (s.Join != "" || s.Condition != ""):
			q.faults.Add(field+".parent", "the root has no join or condition; any other source needs a parent")
		case s.Parent != "" && !slices.Contains([]Join{Inner, Left, Right, Full}, typed[i].join):
			q.faults.Add(field+".join", "must be inner, left, right or full")
		}
		rooted = rooted || s.Parent == ""
	}
	if !rooted {
		q.faults.Add("sources", "one source must be the root, with no parent")
	}
	for _, i := range q.joinOrder(typed) {
		q.sources = append(q.sources, typed[i])
		if field := fault.Index("sources", i) + ".condition"; typed[i].parent != "" {
			q.sources[len(q.sources)-1].condition = q.condition(field, q.typeExpr(field, sources[i].Condition))
		}
	}
}

func (q *compiler) source(field string, s Source) typedSource {
	typed := typedSource{parent: naming.Name(s.Parent), join: Join(strings.ToLower(string(s.Join))), ownKeys: s.OwnKeys}
	typed.Alias = naming.Name(cmp.Or(s.Alias, s.Table))
	if s.Alias != "" {
		_, err := naming.Declared("alias", s.Alias)
		q.faults.Merge(field, err)
	}
	top, ok := q.input(field+".table", s.Table)
	if !ok {
		q.unknown = append(q.unknown, typed.Alias)
	}
	typed.tables, typed.Columns = []input{top}, slices.Clone(top.Columns)
	if len(s.Stack) > maxStacked {
		q.faults.Add(field+".stack", "a stack has at most %d tables", maxStacked)
		return typed
	}
	for i, name := range s.Stack {
		switch t, ok := q.input(fault.Index(field+".stack", i), name); {
		case !ok:
		case slices.ContainsFunc(typed.tables, func(other input) bool { return other.Name == t.Name }):
			q.faults.Add(t.field, "%s is in this source twice, so each of its rows would be", t.Name)
		default:
			typed.stack(t)
		}
	}
	typed.stackFacts()
	return typed
}

// joinOrder keeps the written order, except that a source waits for its parent. Those that never
// reach the root come last, so that their conditions are checked too.
func (q *compiler) joinOrder(sources []typedSource) []int {
	var order []int
	placed := map[string]bool{"": true}
	for i := 0; i < len(sources); i++ {
		if !slices.Contains(order, i) && placed[sources[i].parent] {
			order, placed[sources[i].Alias] = append(order, i), true
			i = -1 // A source that was waiting for this one comes next.
		}
	}
	for i, s := range sources {
		switch field := fault.Index("sources", i) + ".parent"; {
		case slices.Contains(order, i):
			continue
		case position(sources, s.parent) >= 0:
			q.faults.Add(field, "%s does not lead to the root", s.parent)
		default:
			q.faults.Add(field, "there is no source with the alias %s", s.parent)
		}
		order, q.unknown = append(order, i), append(q.unknown, s.Alias)
	}
	return order
}

func position(sources []typedSource, alias string) int {
	return slices.IndexFunc(sources, func(s typedSource) bool { return s.Alias == alias })
}

// positions lists the sources of the columns, in the order of joining.
func (q *compiledQuery) positions(refs []expr.Ref) []int {
	found := mapped(refs, func(ref expr.Ref) int { return position(q.sources, ref.Alias) })
	slices.Sort(found)
	return slices.Compact(found)
}

// used lists the columns of s that any expression reads, but for those of a model's measures.
func (q *compiledQuery) used(s typedSource) warehouse.Schema {
	read := map[expr.Ref]bool{}
	plain := *q
	plain.columns = slices.DeleteFunc(slices.Clone(q.columns), func(c typedColumn) bool { return c.measure })
	for _, e := range plain.expressions() {
		for _, ref := range e.Columns() {
			read[ref] = true
		}
	}
	unread := func(c warehouse.Column) bool { return !read[expr.Ref{Alias: s.Alias, Column: c.Name}] }
	return slices.DeleteFunc(slices.Clone(s.Columns), unread)
}

func isExact(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal
}

// stack adds a table, and widens each exact number to the scale that holds it in all of them.
func (s *typedSource) stack(t input) {
	s.tables = append(s.tables, t)
	for i, c := range s.Columns {
		if other, found := t.counterpart(c); found && other.Type != c.Type && isExact(other.Type) && isExact(c.Type) {
			s.Columns[i].Type = warehouse.Type{Kind: warehouse.Decimal, Scale: max(other.Type.Scale, c.Type.Scale)}
		}
	}
}

// stacked reads a column of the source from one of its tables.
func (s typedSource) stacked(t input, c warehouse.Column) (*expr.Expr, error) {
	own, found := t.counterpart(c)
	text := `"` + own.Name + `"`
	switch {
	case !found:
		return nil, fmt.Errorf("%s has no column %s, which is read from %s", t.Name, named(c).Written(), s.Alias)
	case own.Type == c.Type:
	case isExact(own.Type) && isExact(c.Type):
		text = "CAST(" + text + " AS " + c.Type.String() + ")"
	default:
		return nil, fmt.Errorf("%s is %s in %s, and %s in %s: stack a view that casts it",
			c.Name, own.Type, t.Name, c.Type, s.tables[0].Name)
	}
	return expr.Compile(text, []expr.Source{{Alias: t.Name, Columns: t.Columns}})
}

func (q *compiler) checkStacks() {
	for _, s := range q.sources {
		if len(s.tables) == 1 {
			continue
		}
		used := q.used(s)
		for _, t := range s.tables {
			for _, c := range used {
				_, err := s.stacked(t, c)
				q.faults.Merge(t.field, err)
			}
		}
	}
}
