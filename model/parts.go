package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/sql/grain"
	"github.com/vintage-data/vintage/warehouse"
)

// maxParts bounds the parts of one term. Beyond it a part is taken to belong to fewer rows, which only refuses more.
const maxParts = 64

// rowID is the column that numbers the rows of a source with no key. No table can have its name.
const rowID = "#id"

// owner is some rows that a value can be a fact of: a source's own, or those behind a part of its column.
type owner struct {
	source int
	// upstream is nil for the source's own rows.
	upstream *meta.Part
}

// part is one term of a value. It is a fact of its owners together, as a line's quantity times its order's
// rate is, and it repeats where several joined rows agree in all of them.
type part struct {
	term   *expr.Expr
	owners []owner
}

func (q *compiledQuery) factsOfRef(ref expr.Ref) meta.ColumnFacts {
	return q.sources[position(q.sources, ref.Alias)].facts[ref.Column]
}

func (q *compiledQuery) isTotal(ref expr.Ref) bool { return q.factsOfRef(ref).Total }

func (q *compiledQuery) isFlag(ref expr.Ref) bool { return q.factsOfRef(ref).Flag }

// withoutFlags leaves out the columns that only pick a term's rows, unless it has no others.
func (q *compiledQuery) withoutFlags(refs []expr.Ref) []expr.Ref {
	if all(refs, q.isFlag) {
		return refs
	}
	return slices.DeleteFunc(refs, q.isFlag)
}

// isRatio tells whether a value divides totals of one source by others.
func (q *compiledQuery) isRatio(value *expr.Expr) bool {
	operands := value.Operands()
	return len(value.Divisors()) > 0 && all(operands, q.isTotal) && len(q.positions(operands)) == 1
}

// ownersOf returns one for each part of a source's column.
func (q *compiledQuery) ownersOf(ref expr.Ref) (owners []owner) {
	source := position(q.sources, ref.Alias)
	facts := q.factsOfRef(ref)
	for i := range facts.Parts {
		owners = append(owners, owner{source, &facts.Parts[i]})
	}
	if facts.Own || len(owners) == 0 {
		owners = append(owners, owner{source: source})
	}
	return owners
}

// key is equal for owners that are the same rows.
func (o owner) key() string {
	if o.upstream == nil {
		return fmt.Sprint(o.source)
	}
	return fmt.Sprint(o.source, o.upstream.IDs, o.upstream.Summary, o.upstream.Of)
}

func keyOf(owners []owner) string {
	return strings.Join(slices.Sorted(slices.Values(mapped(owners, owner.key))), ";")
}

// partsOf splits a value into its parts. A constant has none.
func (q *compiledQuery) partsOf(value *expr.Expr) (parts []part) {
	for _, term := range value.TermsBy(func(ref expr.Ref) string { return keyOf(q.ownersOf(ref)) }) {
		if q.isRatio(term) {
			ratio := &meta.Part{Repeats: true, Summary: grain.Ratio, In: q.name, Cause: "a quotient of totals"}
			parts = append(parts, part{term, []owner{{q.positions(term.Operands())[0], ratio}}})
			continue
		}
		var combinations [][]owner
		seen := map[string]bool{}
		for _, ref := range q.withoutFlags(term.Subjects()) {
			if owners := q.ownersOf(ref); !seen[keyOf(owners)] {
				seen[keyOf(owners)] = true
				combinations = combine(combinations, owners)
			}
		}
		for _, owners := range combinations {
			parts = append(parts, part{term, owners})
		}
	}
	return parts
}

// combine extends each combination with each of the owners, as a product does the terms of its factors.
func combine(combinations [][]owner, owners []owner) (longer [][]owner) {
	if len(combinations)*len(owners) > maxParts {
		return combinations
	}
	if combinations == nil {
		combinations = [][]owner{nil}
	}
	for _, combination := range combinations {
		for _, o := range owners {
			longer = append(longer, append(slices.Clip(combination), o))
		}
	}
	return longer
}

// inherited tells whether p has an owner in a table upstream of the sources.
func (p part) inherited() bool {
	return slices.ContainsFunc(p.owners, func(o owner) bool { return o.upstream != nil })
}

// summary returns the average or the like that p is, if it is a fact of nothing else.
func (p part) summary() *meta.Part {
	if all(p.owners, func(o owner) bool { return o.upstream != nil && o.upstream.Summary != "" }) {
		return p.owners[0].upstream
	}
	return nil
}

// settled tells whether the keys, and what is known of the inputs, show that p never repeats.
func (q *compiledQuery) settled(p part) bool {
	return slices.ContainsFunc(p.owners, func(o owner) bool {
		once := (o.upstream == nil || !o.upstream.Repeats) && q.keysProveOnce(o.source, nil)
		return once && (len(p.owners) == 1 || q.alwaysPresent(o.source))
	})
}

// identity is the values that tell a part's rows apart.
type identity struct {
	ids []*expr.Expr
	// whole is false if some owner's rows cannot be told apart. Rows that agree in the ids may then differ.
	whole bool
	keyed string
}

func (q *compiledQuery) identify(p part) identity {
	found := identity{whole: true}
	var keyed []string
	for _, o := range p.owners {
		s := q.sources[o.source]
		columns, table := []string{rowID}, ""
		switch {
		case o.upstream != nil:
			columns, table = o.upstream.IDs, o.upstream.Keyed
		case q.keyIdentifies(o.source):
			columns, table = s.tables[0].Key, s.tables[0].ID
		}
		stored := slices.Concat(s.Columns, s.hidden, warehouse.Schema{{Name: rowID, Type: integerType}})
		for _, name := range columns {
			found.ids = append(found.ids, expr.ColumnOf(expr.Ref{Alias: s.Alias, Column: name}, stored[stored.Index(name)].Type))
		}
		found.whole, keyed = found.whole && len(columns) > 0, append(keyed, table)
	}
	if !slices.Contains(keyed, "") {
		found.keyed = strings.Join(keyed, ",")
	}
	return found
}

// levelsOf returns the values that tell p's subtotals from the rows that they cover, or nil.
func (q *compiledQuery) levelsOf(p part) (levels []*expr.Expr) {
	at := slices.IndexFunc(p.owners, func(o owner) bool { return o.upstream != nil && len(o.upstream.Levels) > 0 })
	if at < 0 {
		return nil
	}
	s := q.sources[p.owners[at].source]
	for _, l := range p.owners[at].upstream.Levels {
		found, err := slices.Concat(s.Columns, s.hidden).Select(l.Column)
		if err != nil {
			return nil
		}
		template := "a"
		if l.Test != "" {
			template = "CASE WHEN a" + l.Test + " THEN 1 ELSE 0 END"
		}
		if _, err := expr.Compile(template, []expr.Source{{Columns: warehouse.Schema{{Name: "a", Type: found[0].Type}}}}); err != nil {
			return nil
		}
		levels = append(levels, expr.Fill(template, expr.ColumnOf(expr.Ref{Alias: s.Alias, Column: l.Column}, found[0].Type)))
	}
	return levels
}

// isKeyOfRowsOnce tells whether the keys show that no two joined rows have the same value.
func (q *compiledQuery) isKeyOfRowsOnce(value *expr.Expr) bool {
	ref, plain := value.Column()
	if !plain {
		return false
	}
	i := position(q.sources, ref.Alias)
	return len(q.sources[i].tables) == 1 && slices.Equal(q.sources[i].tables[0].Key, []string{ref.Column}) && q.keysProveOnce(i, nil)
}

// apart has, for a product of several owners' values, what tells the rows of each apart. Where each of them repeats, as
// lines and payments do when both are joined to their order, so does the product, although no two rows agree in all.
func (q *compiledQuery) apart(p part) (ids []identity) {
	for _, o := range p.owners {
		if o.upstream == nil || o.upstream.Summary == "" {
			ids = append(ids, q.identify(part{p.term, []owner{o}}))
		}
	}
	if len(ids) < 2 || len(ids) < len(p.owners) {
		return nil
	}
	return ids
}

// keyIdentifies tells whether a source has a key that is never NULL in the joined rows. A rollup's
// can be, unless the join needs it to equal something.
func (q *compiledQuery) keyIdentifies(i int) bool {
	s := q.sources[i]
	if len(s.tables) > 1 || len(s.tables[0].Key) == 0 {
		return false
	}
	joinedByKey := (s.join == Inner || s.join == Left) && q.equatesKey(i, i, func(other int) bool { return other < i })
	return s.tables[0].Origin != OriginRollup || joinedByKey
}

// describePart says which rows p belongs to, and what can repeat them.
func (q *compiledQuery) describePart(p part) meta.Part {
	o := p.owners[0]
	if at := slices.IndexFunc(p.owners, func(o owner) bool { return o.upstream == nil || o.upstream.Summary == "" }); at > 0 {
		o = p.owners[at]
	}
	described := meta.Part{Of: q.sources[o.source].tables[0].Name}
	if o.upstream != nil {
		described = *o.upstream
		described.IDs, described.Keyed, described.Levels = nil, "", nil
	}
	if joins, expected := q.repeatingJoins(o.source); !described.Repeats && joins != "" {
		described.In, described.Cause, described.Expected = q.name, joins, expected
	}
	return described
}

// repeatingJoins describes the joins that the keys do not keep from repeating a source's rows. It is expected
// that they do if one side of such a join is a whole key, and the other side is not all of its own table's.
func (q *compiledQuery) repeatingJoins(source int) (joins string, expected bool) {
	var above, elsewhere []string
	for j := 1; j < len(q.sources); j++ {
		parent := q.parentOf(j)
		toChild := q.equatesKey(j, j, func(other int) bool { return other < j })
		toParent := q.equatesKey(j, parent, func(other int) bool { return other == j })
		switch leadsToSource := slices.Contains(q.path(0, source), j); {
		case leadsToSource && !toParent:
			above, expected = append(above, q.describeJoin(j)), expected || toChild && len(q.sources[parent].tables[0].Key) > 0
		case !leadsToSource && !toChild:
			elsewhere, expected = append(elsewhere, q.describeJoin(j)), expected || toParent && len(q.sources[j].tables[0].Key) > 0
		}
	}
	if len(above) > 0 {
		return strings.Join(above, " or "), expected
	}
	return strings.Join(elsewhere, " or "), expected
}

// counted is the condition under which a term affects an aggregate.
func counted(term *expr.Expr, aggregate Aggregate) *expr.Expr {
	if aggregate == Sum {
		return expr.Fill("a <> 0", term)
	}
	return expr.Fill("a IS NOT NULL", term)
}

// countsRows tells whether an aggregate's value changes if a row is counted twice.
func countsRows(call expr.Call) bool {
	return !slices.Contains([]Aggregate{Min, Max, CountDistinct}, Aggregate(call.Name))
}

func adds(call expr.Call) bool { return Aggregate(call.Name) == Sum || Aggregate(call.Name) == Avg }

func isNumber(t warehouse.Type) bool { return isExact(t) || t.Kind == warehouse.Float }
