package translate

import (
	"math"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// canonical gives floats that are equal the same bits, by which an engine groups and looks up. ClickHouse would tell -0 from 0,
// and one NaN from another. Floated values are equal if their first 15 digits are.
func (t *translator) canonical(e expr) expr {
	switch {
	case e.constant && isFloat(e) && !e.isNull() && e.value.Float() == 0:
		e.value = warehouse.FloatValue(math.Abs(e.value.Float()))
		return e
	case e.constant || !isFloat(e):
		return e
	}
	same := e
	if e.floated {
		same = t.castInEngine(t.significant(e), e)
	}
	if t.onClickHouse() {
		same = t.call(both("if(isNaN($1), nan, $1 + 0)"), nil, same).like(e)
	}
	same.name, same.label = e.name, e.label
	return same
}

func (t *translator) allCanonical(items []expr) []expr {
	same := make([]expr, len(items))
	for i, e := range items {
		same[i] = t.canonical(e)
	}
	return same
}

// grouping is what the clauses after a GROUP BY may read outside an aggregate.
type grouping struct {
	// keys has each as the engine groups by it, by its plain SQL.
	keys map[string]expr
	// dependents has the SQL of the columns of each table that is grouped by one of its own.
	dependents map[string]bool
}

func (t *translator) newGrouping(sets [][]expr, in *scope) *grouping {
	g := &grouping{keys: map[string]expr{}, dependents: map[string]bool{}}
	for _, key := range slices.Concat(sets...) {
		if _, known := g.keys[key.text]; !known && !key.constant && key.text != "" {
			g.keys[key.text] = t.canonical(key)
			g.keys[asWritten(key)] = g.keys[key.text]
		}
	}
	inEverySet := func(c expr) bool {
		return !slices.ContainsFunc(sets, func(set []expr) bool {
			return !slices.ContainsFunc(set, func(key expr) bool { return key.text == c.text })
		})
	}
	for _, r := range in.relations {
		// Only a stored column, or one that is selected as it is, has a modifier.
		if slices.ContainsFunc(r.columns, func(c expr) bool { return c.modifier != 0 && inEverySet(c) }) {
			for _, c := range r.columns {
				g.dependents[c.text] = true
			}
		}
	}
	return g
}

func (g *grouping) isDependent(column expr) bool {
	return g != nil && g.dependents[column.text] && g.keys[column.text].typ == nil
}

// groupKey finds the key of GROUP BY that an expression is. The engine finds it only if it is written the same.
func (t *translator) groupKey(n *tree.Node, in *scope) (_ expr, found bool) {
	if in.grouping == nil || n.ColumnRef != nil || n.Const != nil || n.SubLink != nil {
		return expr{}, false
	}
	g, inWindowKey := in.grouping, t.inWindowKey
	in.grouping, t.inWindowKey = nil, false
	e := t.expr(n, in)
	in.grouping, t.inWindowKey = g, inWindowKey
	e.text = asWritten(e)
	if _, found = in.grouping.keys[e.text]; !found {
		return expr{}, false
	}
	return t.inGroup(e, in), true
}

// inGroup is the value of a key or a column for a whole group. PostgreSQL takes any column of a table that is grouped by its
// primary key. Here the rows are checked in place of the key, which a view or a live table does not enforce.
func (t *translator) inGroup(e expr, in *scope) expr {
	if in.grouping == nil {
		return e
	}
	if key, found := in.grouping.keys[e.text]; found {
		e.text, e.formula, e.ratio = key.text, nil, nil
		return e
	}
	if !in.grouping.isDependent(e) {
		return e
	}
	apply := func(function string, args ...expr) expr { return t.applyAggregate(function, &tree.Call{}, args, in) }
	least, greatest := t.extreme(apply, "min", e.held()), t.extreme(apply, "max", e.held())
	differ := t.logic("OR", t.compare("<", least, greatest), t.call(both("count($1) BETWEEN 1 AND count(*) - 1"), types.Bool, e.held()))
	message := "column " + fault.Quote(e.name) + " must appear in the GROUP BY clause or be used in an aggregate function"
	e.text = t.guard(check{"$2", sqlstate.Grouping, message}, least, differ).text
	return e
}
