package grain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// sum reads a + b or a - b.
func (e *reader) sum(left, right words) value {
	a, b := e.value(left), e.value(right)
	if isTime := func(v value) bool { return v.kind == warehouse.Date || v.kind == warehouse.Timestamp }; isTime(a) || isTime(b) {
		return computed(a, b)
	}
	constant := func(v value) bool { return len(v.terms) == 0 }
	v := value{kind: widest(a, b), total: (a.total || constant(a)) && (b.total || constant(b)) && (a.total || b.total)}
	v.flag = (a.flag || constant(a)) && (b.flag || constant(b)) && (a.flag || b.flag)
	// A distance from an average, or from the least of all, belongs to its own row.
	summary := func(v value) bool {
		if len(v.terms) != 1 {
			return false
		}
		o := v.terms[0].owners[0]
		return v.terms[0].summary != nil || !v.total && o.blind && !o.part.Repeats
	}
	if v.terms = added(a.terms, b.terms); summary(a) != summary(b) && !constant(a) && !constant(b) {
		v.terms = computed(a, b).terms
	} else if len(v.terms) > 1 {
		v.terms = added(nonZero(a, left), nonZero(b, right))
	}
	return v.changed()
}

func nonZero(v value, w words) []term {
	if !v.isNumber() {
		return v.terms
	}
	return where("("+w.sql()+") <> 0", v.terms)
}

// product reads a * b or a / b.
func (e *reader) product(left, right words, divides bool) value {
	a, b := e.value(left), e.value(right)
	v := value{kind: widest(a, b), flag: a.flag && b.flag}
	v.total = a.total && len(b.terms) == 0 || b.total && len(a.terms) == 0 && !divides
	switch {
	case divides && a.total && b.total && len(a.terms) > 0 && len(b.terms) > 0 && a.terms[0].paths() == b.terms[0].paths():
		v.terms = []term{{owners: a.terms[0].owners, summary: &Part{Summary: Ratio}}}
	case a.flag && len(b.terms) > 0 && !b.flag:
		v.terms = nonZero(value{kind: a.kind, terms: b.terms}, left)
	case b.flag && len(a.terms) > 0 && !a.flag:
		v.terms = nonZero(value{kind: b.kind, terms: a.terms}, right)
	case divides:
		v.terms = multiplied(a.terms, computed(b).terms)
	default:
		v.terms = multiplied(a.terms, b.terms)
	}
	if divides && b.kind == warehouse.Integer && len(b.terms) > 0 {
		v.terms = mapped(v.terms, func(t term) term {
			t.divisor, t.byCount = fixed("("+right.sql()+")"), b.total
			return t
		})
	}
	if divides && v.kind != 0 {
		v.kind = warehouse.Float
	}
	if v = v.changed(); !divides {
		v.formula = formulaOf(min(a.formula, b.formula) + "*" + max(a.formula, b.formula))
	}
	return v
}

// cast keeps the terms of a number that stays one.
func cast(v value, to words) value {
	name := to.written()
	for _, number := range strings.Fields("int dec num float double real") {
		if name = strings.ToLower(name); strings.Contains(name, number) && !strings.Contains(name, "interval") {
			if !v.isNumber() {
				v.kind = warehouse.Float
			}
			return v.rounded()
		}
	}
	return computed(v)
}

// cases reads what is between CASE and END.
func (e *reader) cases(w words) value {
	subject := w.before("WHEN")
	tested := e.operands(subject)
	arms := w[len(subject):]
	var conditions []string
	var results []words
	for _, arm := range arms.cut(func(i int) bool { return arms[i].is("WHEN", "ELSE") }) {
		if !arm.at(0).is("WHEN") {
			results = append(results, arm.from(1))
			continue
		}
		test := arm[1:].before("THEN")
		tested = append(tested, e.operands(test)...)
		condition := test.sql()
		if len(subject) > 0 {
			condition = "(" + subject.sql() + ") = (" + condition + ")"
		}
		conditions, results = append(conditions, condition), append(results, arm.from(len(test)+2))
	}
	return choice(mapped(results, e.value), conditions, tested)
}

// choice is the result of the first condition that holds. A last result may have none. A choice between 1 and 0 only
// picks rows, but one between amounts belongs to the rows of the values that are tested.
func choice(results []value, conditions []string, tested []value) value {
	v, earlier, varying := value{total: true}, "", 0
	for i, result := range results {
		picked := "CASE" + earlier + " ELSE 1 END = 1"
		if i < len(conditions) {
			picked = "CASE" + earlier + " WHEN " + conditions[i] + " THEN 1 END = 1"
			earlier += " WHEN " + conditions[i] + " THEN 0"
		}
		if v.kind = cmp.Or(v.kind, result.kind); len(result.terms) > 0 {
			v.terms, v.total = added(v.terms, where(picked, result.terms)), v.total && result.total
			v.flag = result.flag && (varying == 0 || v.flag)
			varying++
		}
	}
	if varying == 0 {
		if v.total, v.flag = false, !slices.ContainsFunc(results, func(result value) bool { return result.amount }); !v.flag {
			v.terms = computed(tested...).terms
		} else {
			v.tested = termsTested(tested)
		}
	}
	return v.changed()
}

// termsTested are those of a condition on some values. One on a total or an average is about the row that has that.
func termsTested(values []value) []term {
	var all []term
	for _, v := range values {
		if v.total || slices.ContainsFunc(v.terms, func(t term) bool { return t.summary != nil }) {
			return nil
		}
		all = slices.Concat(all, v.terms, v.tested)
	}
	return computed(value{terms: all}).terms
}
