package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/sql/grain"
	"github.com/vintage-data/vintage/warehouse"
)

// sampleLimit keeps the rows that are looked at first. Rows that repeat at all nearly always do among so many.
const sampleLimit = " LIMIT 100000"

// prober runs queries that find a row or none. After an error it finds none, and keeps the error.
type prober struct {
	ctx     context.Context
	wh      *warehouse.Warehouse
	with    []warehouse.Binding
	answers map[string]bool
	err     error
}

func newProber(ctx context.Context, wh *warehouse.Warehouse, with []warehouse.Binding) *prober {
	return &prober{ctx: ctx, wh: wh, with: with, answers: map[string]bool{}}
}

func (p *prober) finds(sql string) bool {
	if _, asked := p.answers[sql]; !asked && p.err == nil {
		var rows []warehouse.Row
		schema := warehouse.Schema{{Name: "found", Type: booleanType}}
		rows, p.err = p.wh.QueryAll(p.ctx, warehouse.Query{SQL: sql + " LIMIT 1", With: p.with, Schema: schema})
		p.answers[sql] = len(rows) > 0
	}
	return p.answers[sql]
}

// joinedRows is the inspector that runs the joins.
type joinedRows struct {
	evaluation
	probe *prober
}

// trackRows is track for the rows that the inputs really give.
func (e evaluation) trackRows(ctx context.Context) (*compiledQuery, meta.Facts, error) {
	rows := joinedRows{e, newProber(ctx, e.wh, e.with)}
	q, facts := e.track(rows)
	return q, facts, rows.probe.err
}

func (r joinedRows) repeats(id identity, condition *expr.Expr) bool {
	selected, _, ids := r.identifiedSQL(id, condition, true)
	if r.grouped {
		selected = "SELECT DISTINCT * FROM (" + selected + ")"
	} else if sample, _, _ := r.sampled().identifiedSQL(id, condition, true); r.anyTwice(sample+sampleLimit, ids) {
		return true
	}
	return r.anyTwice(selected, ids)
}

// sampled is e over the first rows of its root, where those give some of the joined rows and are likely to give any.
// The engine then need not read the other tables whole.
func (e evaluation) sampled() evaluation {
	if len(e.filters) > 0 || slices.ContainsFunc(e.sources, func(s typedSource) bool { return s.join == Right || s.join == Full }) {
		return e
	}
	q := *e.compiledQuery
	q.sources = slices.Clone(q.sources)
	q.sources[0].sampled = true
	e.compiledQuery = &q
	return e
}

func (r joinedRows) onePerGroup(id identity) bool {
	selected, groups, _ := r.identifiedSQL(id, nil, false)
	return !r.anyTwice("SELECT DISTINCT * FROM ("+selected+")", groups)
}

func (r joinedRows) divisorCounts(id identity, divisor *expr.Expr) (some, all bool) {
	id.ids = append(slices.Clip(id.ids), divisor)
	selected, _, ids := r.identifiedSQL(id, expr.Fill("a <> 0", divisor), false)
	having, n := "SELECT true FROM ("+selected+")"+clause("GROUP BY", ids, ", ")+" HAVING ", ids[len(ids)-1]
	some = r.probe.finds(having + "count(*) > 1 AND count(*) = " + n)
	return some, some && !r.probe.finds(having+"count(*) <> "+n)
}

// anyTwice tells whether two rows of a query agree in the columns.
func (r joinedRows) anyTwice(selected string, columns []string) bool {
	return r.probe.finds("SELECT true FROM (" + selected + ")" + clause("GROUP BY", columns, ", ") + " HAVING count(*) > 1")
}

// identifiedSQL selects the grouping and the ids of the joined rows that meet a condition, which may be nil. With
// onlyOwned it leaves out those whose ids are all NULL. It also returns the names of those two sets of columns.
func (e evaluation) identifiedSQL(id identity, condition *expr.Expr, onlyOwned bool) (sql string, groups, ids []string) {
	selected, conditions, owned := []string{`true AS "#counts"`}, []string{`"#counts"`}, []string{}
	if condition != nil {
		selected[0] = condition.SQL(e.target) + ` AS "#counts"`
	}
	for _, c := range e.grouping() {
		selected, groups = append(selected, e.columnSQL(e.target, c)+" AS "+valueOf(c)), append(groups, valueOf(c))
	}
	for i, value := range id.ids {
		name := fmt.Sprintf(`"#id%d"`, i)
		selected, ids, owned = append(selected, value.SQL(e.target)+" AS "+name), append(ids, name), append(owned, name+" IS NOT NULL")
	}
	if onlyOwned && len(ids) > 0 {
		conditions = append(conditions, "("+strings.Join(owned, " OR ")+")")
	}
	from := e.fromSQL(e.target, slices.Concat(id.ids, []*expr.Expr{condition}), anyOrder)
	return "SELECT * FROM (SELECT " + strings.Join(selected, ", ") + "\n" + from + ")" + clause("WHERE", conditions, " AND "), groups, ids
}

// upstreamTotal is one part of an aggregate that a table upstream may have repeated, or already summarised.
type upstreamTotal struct {
	column typedColumn
	call   expr.Call
	part
}

// upstreamTotals lists those that the proof of the definition's own joins does not cover.
func (q *compiledQuery) upstreamTotals() (totals []upstreamTotal) {
	for _, c := range q.columns {
		for _, call := range c.expr.Aggregates() {
			if c.repeats || c.measure || !countsRows(call) || call.Argument == nil {
				continue
			}
			for _, p := range q.partsOf(call.Argument) {
				repeats := slices.ContainsFunc(p.owners, func(o owner) bool { return o.upstream != nil && o.upstream.Repeats })
				if repeats && !q.settled(p) && (adds(call) || p.summary() == nil) {
					totals = append(totals, upstreamTotal{c, call, p})
				}
			}
		}
	}
	return totals
}

// proveUpstream describes how t counts a row of a table upstream twice within an output row, if it does.
func (e evaluation) proveUpstream(ctx context.Context, t upstreamTotal) (problem string, err error) {
	if levels := e.levelsOf(t.part); levels != nil {
		if rows := (joinedRows{e, newProber(ctx, e.wh, e.with)}); rows.onePerGroup(identity{ids: levels}) {
			return "", rows.probe.err
		}
	}
	aggregate := Aggregate(t.call.Name)
	if t.summary() != nil {
		aggregate = Avg // A zero is an average too.
	}
	rows, err := e.firstTwice(ctx, e.identify(t.part), counted(t.term, aggregate))
	if err == nil && len(rows) == 0 {
		for _, id := range slices.Backward(e.apart(t.part)) {
			if rows, err = e.firstTwice(ctx, id, counted(t.term, aggregate)); len(rows) == 0 {
				break
			}
		}
	}
	if err != nil || len(rows) == 0 {
		return "", err
	}
	described := e.describePart(t.part)
	if described.Summary != "" {
		return t.summaryProblem(e.disclose(described)), nil
	}
	times, whole := "more than once", e.identify(t.part).whole
	if whole {
		times = fmt.Sprintf("%d times", rows[0][0].Int())
	}
	return t.repeatProblem(e.disclose(described), times+e.describeGroup(rows[0][1:]), e.sources[t.owners[0].source], whole), nil
}

// firstTwice finds the first output row that has one of some rows several times. It gives how many, and the grouping.
func (e evaluation) firstTwice(ctx context.Context, id identity, condition *expr.Expr) ([]warehouse.Row, error) {
	selected, groups, ids := e.identifiedSQL(id, condition, true)
	by := slices.Concat(groups, ids)
	schema := slices.Concat(warehouse.Schema{{Name: "#rows", Type: integerType}}, mapped(e.grouping(), typedColumn.column))
	return e.wh.QueryAll(ctx, warehouse.Query{
		SQL: "SELECT " + strings.Join(append([]string{"count(*)"}, groups...), ", ") + " FROM (" + selected + ")" +
			clause("GROUP BY", by, ", ") + "\nHAVING count(*) > 1" + clause("ORDER BY", by, ", ") + " LIMIT 1",
		With: e.with, Schema: schema,
	})
}

func (t upstreamTotal) repeatProblem(p meta.Part, times string, source typedSource, measurable bool) string {
	advice := aggregateFirst
	if len(t.call.Argument.TermsBy(expr.Ref.String)) > 1 {
		advice = mixedAdvice
	}
	if ref, plain := t.call.Argument.Column(); plain && len(source.tables) == 1 && source.tables[0].Origin == OriginModel && measurable {
		advice = fmt.Sprintf("give %s the measure {name: %s, expr: %s, aggregate: %s}, which counts each row once, and name that in a rollup",
			source.tables[0].Name, t.column.Name, plainName(ref.Column), t.call.Name)
	}
	return fmt.Sprintf("%s would count a row of %s %s, because of %s in %s: %s, or if that is meant give the column repeats: true",
		t.column.Name, p.Of, times, p.Cause, p.In, advice)
}

func (t upstreamTotal) summaryProblem(p meta.Part) string {
	verb, advice := "add up", "keep a sum and a count there, and write sum(total) / sum(n) here"
	if Aggregate(t.call.Name) == Avg {
		verb = "average"
	}
	if p.Summary == grain.Ratio {
		advice = "keep its two totals there, and write sum(numerator) / sum(denominator) here"
	} else if p.Summary != summaries[Avg] {
		advice = "compute it from the rows that it summarises"
	}
	value := "its argument"
	if subjects := t.term.Subjects(); len(subjects) == 1 {
		value = subjects[0].Column
	}
	return fmt.Sprintf("%s would %s %s, which is %s (%s in %s), and that gives a wrong number: %s, or define it as "+
		"a measure of the model that has those rows. If it is meant, give the column repeats: true",
		t.column.Name, verb, value, p.Summary, p.Cause, p.In, advice)
}

// checkTotals finds what is known before any build. Adding up averages is a fault where a group is sure to be
// able to hold several. A join only may repeat rows, so where the keys say that it will, it earns a warning.
func (q *compiler) checkTotals(disclose func(meta.Part) meta.Part) (warnings []string) {
	for _, t := range q.upstreamTotals() {
		described, source := q.describePart(t.part), q.sources[t.owners[0].source]
		switch {
		case q.groupsByKeyOf(source):
		case described.Summary == grain.DistinctCount && source.tables[0].Origin == OriginDerived: // Its rows may show that it adds up.
		case described.Summary != "" && len(q.sources) == 1 && len(q.filters) == 0 && len(t.term.Columns()) == 1:
			q.faults.Add(t.column.field, "%s", t.summaryProblem(disclose(described)))
		case described.Expected:
			warnings = append(warnings, willFail+t.repeatProblem(disclose(described), "more than once", source, q.identify(t.part).whole))
		}
	}
	return slices.Compact(append(warnings, q.expectedOfJoins()...))
}

// expectedOfJoins warns of each plain total whose rows the definition's own joins will repeat, going by their keys.
func (q *compiledQuery) expectedOfJoins() (warnings []string) {
	for _, c := range q.columns {
		call, isCall := c.expr.Call()
		if !isCall || c.repeats || !countsRows(call) || call.Argument == nil || len(q.filters) > 0 {
			continue
		}
		if ref, plain := call.Argument.Column(); plain {
			source := position(q.sources, ref.Alias)
			joins, expected := q.repeatingJoins(source)
			if expected && !slices.ContainsFunc(q.sources, func(s typedSource) bool { return s.Alias != ref.Alias && q.groupsByKeyOf(s) }) {
				warnings = append(warnings, fmt.Sprintf("%s%s would count a row of %s more than once, because of %s",
					willFail, c.Name, q.sources[source].describe(), joins))
			}
		}
	}
	return warnings
}

const willFail = "a build will fail if the rows repeat as their keys allow: "

// groupsByKeyOf tells whether each output row has at most one row of the source, or may have for all that is known.
func (q *compiledQuery) groupsByKeyOf(s typedSource) bool {
	key := s.tables[0].Key
	if len(key) == 0 {
		key = s.tables[0].facts.Groups
	}
	return all(key, func(name string) bool {
		return slices.ContainsFunc(q.grouping(), func(c typedColumn) bool {
			ref, plain := c.expr.Column()
			return plain && ref == expr.Ref{Alias: s.Alias, Column: name}
		})
	})
}

// concealed is a part for someone who may not see the definition that it comes from.
func concealed(p meta.Part) meta.Part {
	p.Of, p.In, p.Cause = "a table upstream", "a definition that you cannot see", "a join"
	if p.Summary != "" {
		p.Cause = "computed"
	}
	return p
}
