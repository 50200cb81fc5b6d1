package grain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// maxTerms bounds the terms of a product. Beyond it a term is taken to belong to fewer rows, which only refuses more.
const maxTerms = 64

// value is what is known of an expression or a column.
type value struct {
	// terms add up to it. A constant has none, and nor has a condition.
	terms []term
	// kind is zero if it is not known.
	kind warehouse.Kind
	// copies names the columns that it is a plain copy of, each with the path by which it came.
	copies []string
	// formula is the same for values that are computed alike from the same columns, in any query.
	formula string
	// tested are the terms of the values that a flag's condition reads.
	tested []term
	// total is set for a sum or a count, and flag for a number that only picks rows.
	total, flag bool
	// amount is set for a number that is written out, and is neither 0 nor 1.
	amount bool
	// totals are the aggregates that it is computed from.
	totals []*total
}

func (v value) isNumber() bool {
	return v.kind == warehouse.Integer || v.kind == warehouse.Decimal || v.kind == warehouse.Float
}

// changed is v after something that keeps its terms.
func (v value) changed() value {
	v.copies, v.formula, v.terms = nil, "", mapped(v.terms, func(t term) term {
		t.copied, t.formula = false, ""
		return t
	})
	return v
}

// rounded is v after something that leaves it the same amount.
func (v value) rounded() value {
	formula := v.formula
	v = v.changed()
	v.formula = formula
	return v
}

// term is one part of a value. It belongs to its owners together, as a line's quantity times its order's rate does, and
// is counted twice only where each of them is.
type term struct {
	owners []owner
	// when, if set, is NULL in the rows where the term has no effect.
	when mark
	// divisor, if set, may be the number of rows that the term is spread over. If it is a count, it may be of more
	// rows than a group has.
	divisor mark
	byCount bool
	// provided, if set, must hold for the term to be there at all.
	provided func() bool
	// summary is set for an average or the like.
	summary *Part
	// formula is that of the column that it is in, with its place there. copied says that it is as a table has it.
	formula         string
	copied, negated bool
}

// owner is some rows that a value belongs to.
type owner struct {
	// path tells it from other owners.
	path string
	// mark tells its rows apart. If it is nil, they are the rows of the relation that has the column.
	mark mark
	// ids are the [value.copies] that tell them apart too.
	ids []string
	// laterIDs, if set, gives the ids, which take a probe to find.
	laterIDs func() []string
	// rows, if set, is the same for owners whose marks can be compared in a union.
	rows string
	// levels is set for subtotals. The mark is then their level, and a row counts twice wherever two levels meet.
	levels []Level
	// part describes them, and any repeat that they had in the table.
	part Part
	// causes are what may have repeated them in this SQL.
	causes []string
	// optional says that an outer join may have left them out.
	optional bool
	// blind says that the mark is the same for all rows.
	blind bool
}

// mark writes an expression for a probe, at one place in the SQL.
type mark func(*writer) string

func fixed(sql string) mark { return func(*writer) string { return sql } }

// sharedBy is the owner of a value that is the same wherever some expressions are.
func sharedBy(expressions []string, of, cause string) owner {
	o := owner{path: cause, mark: fixed("1"), part: Part{Of: of}, causes: []string{cause}, blind: len(expressions) == 0}
	if !o.blind {
		o.mark = together(mapped(expressions, fixed)...)
	}
	return o
}

// together differs wherever one of the marks does.
func together(marks ...mark) mark {
	return func(w *writer) string {
		texts := mapped(marks, func(m mark) string { return "coalesce(CAST(" + m(w) + " AS VARCHAR), '#')" })
		return "concat(" + strings.Join(texts, ", '|', ") + ", '')"
	}
}

// either is the first of two marks that is not NULL.
func either(a, b mark) mark {
	if a == nil || b == nil {
		return nil
	}
	return func(w *writer) string { return "coalesce(" + a(w) + ", " + b(w) + ")" }
}

// within is m where when is not NULL.
func within(when, m mark) mark {
	if when == nil {
		return m
	}
	return func(w *writer) string { return "CASE WHEN " + when(w) + " IS NOT NULL THEN " + m(w) + " END" }
}

// blinded is o where nothing tells its rows apart.
func (o owner) blinded() owner {
	return owner{path: "groups/" + o.path, mark: fixed("1"), part: o.part, causes: o.causes, optional: o.optional, blind: true}
}

func (o owner) mayRepeat() bool { return len(o.causes) > 0 || o.part.Repeats }

// settled tells whether the keys show that t never repeats.
func (t term) settled() bool {
	return slices.ContainsFunc(t.owners, func(o owner) bool { return !o.mayRepeat() && (!o.optional || len(t.owners) == 1) })
}

func (t term) paths() string {
	return strings.Join(slices.Sorted(slices.Values(mapped(t.owners, func(o owner) string { return o.path }))), ";")
}

// between is the term of a total of t, for the case that several groups have one of its rows.
func (t term) between(provided func() bool) term {
	return term{owners: []owner{t.owners[0].blinded()}, provided: provided, summary: t.summary}
}

// withOwners returns t with a change made to each owner.
func (t term) withOwners(change func(*owner)) term {
	t.owners = slices.Clone(t.owners)
	for i := range t.owners {
		change(&t.owners[i])
	}
	return t
}

// carried returns t with each of its marks brought to another place. An owner's may be nil.
func (t term) carried(carry func(mark) mark) term {
	t = t.withOwners(func(o *owner) { o.mark = carry(o.mark) })
	if t.when != nil {
		t.when = carry(t.when)
	}
	if t.divisor != nil {
		t.divisor = carry(t.divisor)
	}
	return t
}

// where returns the terms as they are in the rows that meet a condition.
func where(condition string, terms []term) []term {
	return mapped(terms, func(t term) term {
		t.when = within(t.when, fixed("CASE WHEN "+condition+" THEN 1 END"))
		return t
	})
}

func repeatedBy(cause string, terms []term) []term {
	return mapped(terms, func(t term) term {
		return t.withOwners(func(o *owner) { o.causes = union(o.causes, []string{cause}) })
	})
}

// added has the terms of all the lists. Those of the same owners become one.
func added(lists ...[]term) (sum []term) {
	plain := func(t term) bool { return t.divisor == nil && t.provided == nil && t.summary == nil }
	alike := func(s, t term) bool { return s.paths() == t.paths() && s.negated == t.negated }
	for _, t := range slices.Concat(lists...) {
		if at := slices.IndexFunc(sum, func(s term) bool { return plain(s) && plain(t) && alike(s, t) }); at >= 0 {
			sum[at].when = either(sum[at].when, t.when)
		} else {
			sum = append(sum, t)
		}
	}
	return sum
}

// multiplied has a term for each pair of a's and b's.
func multiplied(a, b []term) (product []term) {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	a, b = slices.DeleteFunc(slices.Clone(a), term.isOverlap), slices.DeleteFunc(slices.Clone(b), term.isOverlap)
	if len(a)*len(b) > maxTerms {
		return a
	}
	for _, left := range a {
		for _, right := range b {
			product = append(product, left.times(right))
		}
	}
	return added(product)
}

func (t term) times(other term) term {
	for _, o := range other.owners {
		if !slices.ContainsFunc(t.owners, func(own owner) bool { return own.path == o.path }) {
			t.owners = append(slices.Clip(t.owners), o)
		}
	}
	if other.when != nil {
		t.when = within(t.when, other.when)
	}
	if t.divisor == nil {
		t.divisor, t.byCount = other.divisor, other.byCount
	}
	if first := t.provided; first == nil {
		t.provided = other.provided
	} else if other.provided != nil {
		t.provided = func() bool { return first() && other.provided() }
	}
	if other.summary == nil {
		t.summary = nil // An average times its count adds up.
	}
	return t
}

// computed is a value that is made from others in a way that is not known. It belongs to all their rows together.
func computed(values ...value) (v value) {
	var all []term
	for _, operand := range values {
		if !operand.flag {
			all = append(all, operand.terms...)
		}
	}
	for _, t := range all {
		if t.provided != nil || t.isOverlap() {
			continue
		}
		if t.when = nil; v.terms == nil {
			v.terms = []term{t}
		}
		v.terms[0] = v.terms[0].times(t)
	}
	return v.changed()
}

// widest is the kind of a sum or a product.
func widest(a, b value) warehouse.Kind {
	switch {
	case !a.isNumber() || !b.isNumber():
		return 0
	case a.kind == warehouse.Integer:
		return b.kind
	}
	return cmp.Or(a.kind, b.kind)
}
