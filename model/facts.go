package model

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/sql/grain"
	"github.com/vintage-data/vintage/warehouse"
)

// inspector answers what the keys cannot: whether a part's rows really repeat.
type inspector interface {
	// repeats tells whether one of the rows is in several output rows, among those that meet a condition or nil.
	repeats(id identity, condition *expr.Expr) bool
	// divisorCounts tells whether a divisor is the number of joined rows that have the same one of the rows: for
	// some that repeat, and for all.
	divisorCounts(id identity, divisor *expr.Expr) (some, all bool)
	// onePerGroup tells whether each output row has just one of them.
	onePerGroup(id identity) bool
}

// unseen is the inspector for rows that have not been looked at.
type unseen struct{}

func (unseen) repeats(identity, *expr.Expr) bool { return true }
func (unseen) onePerGroup(identity) bool         { return false }

func (unseen) divisorCounts(identity, *expr.Expr) (some, all bool) { return false, false }

// summaries are the aggregates whose results cannot be added up.
var summaries = map[Aggregate]string{
	Avg: grain.Average, Median: grain.Median, Stddev: grain.Deviation, CountDistinct: grain.DistinctCount,
}

// tracker works out the facts of a query's columns. It adds the hidden columns that they need.
type tracker struct {
	compiledQuery
	rows  inspector
	facts meta.Facts
}

// track returns the facts of q's columns, and the query whose result has the hidden columns too.
func (q *compiledQuery) track(rows inspector) (*compiledQuery, meta.Facts) {
	t := &tracker{compiledQuery: *q, rows: rows}
	t.columns = slices.Clone(q.columns)
	t.facts = meta.Facts{Columns: map[string]meta.ColumnFacts{}, Measures: q.storedMeasures(), Rollup: q.canonical()}
	for _, c := range q.columns {
		if !c.visible && !q.measured(c.Name) {
			continue
		}
		if !c.visible {
			t.facts.Hidden = append(t.facts.Hidden, c.Column)
		}
		if facts := t.factsOf(c); facts.Total || facts.Flag || len(facts.Parts) > 0 {
			facts.Own = facts.Own && len(facts.Parts) > 0
			t.facts.Columns[c.Name] = facts
		}
	}
	return &t.compiledQuery, t.facts
}

func (t *tracker) factsOf(c typedColumn) meta.ColumnFacts {
	if c.aggregates() {
		return t.aggregated(c)
	}
	if c.repeats || t.grouped && !isNumber(c.Type) {
		return meta.ColumnFacts{}
	}
	if t.isRatio(c.expr.Expr) {
		return t.summary(grain.Ratio, c)
	}
	facts, operands := t.follow(c.expr.Expr, ""), c.expr.Operands()
	facts.Total = len(operands) > 0 && all(operands, t.isTotal) && isNumber(c.Type)
	ref, plain := c.expr.Column()
	facts.Flag = c.expr.IsFlag() || plain && t.isFlag(ref)
	return facts
}

func (t *tracker) summary(what string, c typedColumn) meta.ColumnFacts {
	t.facts.Groups = mapped(t.grouping(), func(c typedColumn) string { return c.Name })
	return meta.ColumnFacts{Parts: []meta.Part{{Repeats: true, Summary: what, In: t.name, Cause: c.expr.text}}}
}

// aggregated takes each of a column's aggregates for an operand. One that belongs to the output row, as
// sum(quantity) does in max(rate) * sum(quantity), makes its whole term belong there.
func (t *tracker) aggregated(c typedColumn) (facts meta.ColumnFacts) {
	operands := map[expr.Ref]meta.ColumnFacts{}
	over := c.expr.ReplaceCalls(func(call expr.Call) *expr.Expr {
		ref, aggregate, typ := expr.Ref{Column: strconv.Itoa(len(operands))}, Aggregate(call.Name), call.Expr().Type()
		var operand meta.ColumnFacts
		switch meant := c.repeats || c.measure && !call.Once; {
		case aggregate == CountDistinct && t.isKeyOfRowsOnce(call.Argument): // Each value is in one group, so it adds up.
		case summaries[aggregate] != "":
			operand = t.summary(summaries[aggregate], c)
		case call.Argument != nil && !meant && isNumber(typ):
			operand = t.follow(call.Argument, aggregate)
		}
		operand.Total = slices.Contains([]Aggregate{Sum, Count, CountDistinct}, aggregate)
		operands[ref] = operand
		return expr.ColumnOf(ref, typ)
	})
	if !isNumber(c.Type) {
		return facts
	}
	total := func(ref expr.Ref) bool { return operands[ref].Total }
	if slices.ContainsFunc(over.Divisors(), total) {
		return t.summary(grain.Ratio, c)
	}
	for _, term := range over.TermsBy(expr.Ref.String) {
		refs := term.Operands()
		if slices.ContainsFunc(refs, func(ref expr.Ref) bool { return len(operands[ref].Parts) == 0 }) {
			facts.Own = true
			continue
		}
		for _, ref := range refs {
			facts.Parts, facts.Own = append(facts.Parts, operands[ref].Parts...), facts.Own || operands[ref].Own
		}
	}
	facts.Total = all(over.Operands(), total)
	return facts
}

// follow finds the parts of a value that do not belong to one output row. The aggregate is the one that takes
// the value, if any.
func (t *tracker) follow(value *expr.Expr, aggregate Aggregate) (facts meta.ColumnFacts) {
	parts := t.partsOf(value)
	alike := all(parts, func(p part) bool { return keyOf(p.owners) == keyOf(parts[0].owners) })
	if alike && len(parts) > 1 {
		parts = []part{{value, parts[0].owners}}
	}
	for _, p := range parts {
		var condition *expr.Expr
		if t.grouped {
			condition = counted(p.term, aggregate)
		} else if !alike && isNumber(p.term.Type()) {
			condition = counted(p.term, Sum)
		}
		if followed, own := t.followPart(p, condition); own || aggregate == Count && followed.Summary != "" {
			facts.Own = true
		} else {
			facts.Parts = append(facts.Parts, followed)
		}
	}
	return facts
}

// followPart describes a part in the output rows, or says that it belongs to them.
func (t *tracker) followPart(p part, condition *expr.Expr) (followed meta.Part, own bool) {
	id, settled := t.identify(p), t.settled(p)
	followed = t.describePart(p)
	followed.Expected = followed.Expected && !t.grouped // Each of the rows may well be in just one group.
	switch {
	case p.summary() != nil:
		return followed, false
	case settled && (len(p.owners) > 1 || !p.inherited()), t.grouped && len(t.grouping()) == 0:
		return followed, true
	}
	if levels := t.levelsOf(p); levels != nil && (!t.grouped || t.rows.onePerGroup(identity{ids: levels})) {
		for _, level := range levels {
			if t.grouped {
				level = expr.Fill("min(a)", level)
			}
			followed.Levels = append(followed.Levels, meta.Level{Column: t.keep(level)})
		}
		return followed, false
	}
	repeats := func(id identity) bool {
		return len(id.ids) == 0 || t.rows.repeats(id, nil) && (condition == nil || t.rows.repeats(id, condition))
	}
	followed.Repeats = !settled && repeats(id)
	if apart := t.apart(p); !settled && !followed.Repeats && apart != nil && all(apart, repeats) {
		followed.Repeats, id.whole = true, false
	}
	if followed.Repeats && !t.grouped {
		switch share, doubtful := t.isShare(p, t.rows); {
		case share:
			return followed, true
		case doubtful:
			return meta.Part{Repeats: true, Summary: grain.Ratio, In: t.name, Cause: "a quotient"}, false
		}
	}
	switch {
	case !followed.Repeats && (t.grouped || id.keyed == ""):
		return followed, true
	case !id.whole || t.grouped && !t.rows.onePerGroup(id):
		return followed, false
	}
	// Keys are kept even where no row repeats, since a stack may have the same row in another table.
	followed.Keyed = id.keyed
	for _, value := range id.ids {
		if t.grouped {
			value = expr.Fill("min(a)", value)
		} else if condition != nil {
			value = expr.Fill("CASE WHEN b THEN a END", value, condition)
		}
		followed.IDs = append(followed.IDs, t.keep(value))
	}
	return followed, false
}

// isShare tells whether a part that repeats is divided by the number of times that it does, as a fee that is
// spread over an order's lines is. Each joined row then counts. It is in doubt if that holds only in places,
// or might but for a filter. No total of it is then sure to be right.
func (q *compiledQuery) isShare(p part, rows inspector) (share, doubtful bool) {
	id := q.identify(p)
	for _, ref := range p.term.Divisors() {
		columns := q.sources[position(q.sources, ref.Alias)].Columns
		if at := columns.Index(ref.Column); at < 0 || columns[at].Type != integerType || !id.whole {
			continue
		}
		some, all := rows.divisorCounts(id, expr.ColumnOf(ref, integerType))
		if some && all {
			return true, false
		}
		_, blind := rows.(unseen)
		doubtful = doubtful || some || q.isTotal(ref) && !blind
	}
	return false, doubtful
}

// keep returns a stored column that has the value, and adds a hidden one if there is none.
func (t *tracker) keep(value *expr.Expr) string {
	for _, c := range t.columns {
		if stored := c.visible || t.facts.Hidden.Index(c.Name) >= 0; stored && t.alwaysEqual(c.expr.Expr, value) {
			return c.Name
		}
	}
	names := naming.Distinct(append(t.schema(false).Names(), "_source_row"))
	column := warehouse.Column{Name: names[len(names)-1], Type: value.Type()}
	t.columns, t.facts.Hidden = append(t.columns, typedColumn{Column: column, expr: written{Expr: value}}), append(t.facts.Hidden, column)
	return column.Name
}

// stackFacts gives a source the facts of its tables' columns. In a stack, parts that are keyed by the same
// tables become one, so that a row which is in two of the stacked tables is seen to repeat.
func (s *typedSource) stackFacts() {
	if len(s.tables) == 1 {
		s.facts, s.hidden = s.tables[0].facts.Columns, s.tables[0].facts.Hidden
		return
	}
	s.facts, s.stackedIDs = map[string]meta.ColumnFacts{}, make([]map[string]string, len(s.tables))
	for _, c := range s.Columns {
		stacked, at := meta.ColumnFacts{Total: true, Flag: true}, map[string]int{}
		for i, t := range s.tables {
			own, _ := t.counterpart(c)
			facts := t.facts.Columns[own.Name]
			stacked.Own, stacked.Total = stacked.Own || facts.Own || len(facts.Parts) == 0, stacked.Total && facts.Total
			stacked.Flag = stacked.Flag && facts.Flag
			for n, p := range facts.Parts {
				ids, _ := slices.Concat(t.Columns, t.facts.Hidden).Select(p.IDs...)
				shared := cmp.Or(p.Keyed, t.ID) + strconv.Itoa(n) + describeTypes(mapped(ids, unnamed))
				if _, known := at[shared]; !known {
					at[shared], stacked.Parts = len(stacked.Parts), append(stacked.Parts, s.stackPart(p, ids))
				}
				s.readIDs(i, stacked.Parts[at[shared]].IDs, p.IDs)
			}
		}
		s.facts[c.Name] = stacked
	}
}

func unnamed(c warehouse.Column) warehouse.Column { return warehouse.Column{Type: c.Type} }

// stackPart is a part of one table as the stack has it, with hidden columns of its own.
func (s *typedSource) stackPart(p meta.Part, ids warehouse.Schema) meta.Part {
	p.IDs, p.Levels, p.Repeats = nil, nil, true
	for _, id := range ids {
		id.Name = "#stacked" + strconv.Itoa(len(s.hidden))
		s.hidden, p.IDs = append(s.hidden, id), append(p.IDs, id.Name)
	}
	return p
}

// readIDs records which columns of one stacked table fill some hidden columns of the stack.
func (s *typedSource) readIDs(table int, hidden, from []string) {
	if s.stackedIDs[table] == nil {
		s.stackedIDs[table] = map[string]string{}
	}
	for i, name := range hidden {
		s.stackedIDs[table][name] = from[i]
	}
}
