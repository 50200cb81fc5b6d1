package grain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// The kinds of [Part.Summary].
const (
	Average       = "an average"
	Median        = "a median"
	Deviation     = "a standard deviation"
	DistinctCount = "a distinct count"
	Ratio         = "a ratio"
)

// These have functions by their names on either engine, in lower case. They are never changed.
var (
	sums   = strings.Fields("sum fsum kahan_sum sumkahan sumwithoverflow")
	counts = strings.Fields("count count_star count_if")
	// summaries are the aggregates whose results cannot be added up, by the starts of their names.
	summaries = [][2]string{
		{"avg", Average}, {"favg", Average}, {"mean", Average}, {"wavg", Average}, {"weighted_avg", Average},
		{"median", Median}, {"quantile", Median}, {"approx_quantile", Median},
		{"percentile", Median}, {"stddev", Deviation}, {"var_", Deviation}, {"variance", Deviation},
		{"varpop", Deviation}, {"varsamp", Deviation},
		{"uniq", DistinctCount}, {"approx_count_distinct", DistinctCount},
	}
	// picks are the aggregates that give one of their values.
	picks = strings.Fields("min max any any_value anylast arbitrary first last first_value last_value mode " +
		"arg_max arg_min argmax argmin arg_max_null arg_min_null max_by min_by")
	// otherAggregates are DuckDB's others.
	otherAggregates = strings.Fields(`approx_top_k array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp entropy
		geomean geometric_mean group_concat histogram kurtosis kurtosis_pop list listagg mad product sem
		skewness string_agg`)
	weightedAverages = strings.Fields("wavg weighted_avg avgweighted")
	// lists are the aggregates that collect their values, and ofLists has the aggregate that each function makes of those.
	lists   = strings.Fields("list array_agg grouparray")
	ofLists = map[string]string{"list_sum": "sum", "arraysum": "sum", "list_avg": "avg", "arrayavg": "avg", "list_median": "median"}
	// scalings keep the terms of their first argument.
	scalings = strings.Fields(`round round_even roundbankers floor ceil ceiling trunc truncate nullif
		tonullable assumenotnull materialize identity`)
)

func summaryOf(name string) string {
	at := slices.IndexFunc(summaries, func(s [2]string) bool { return strings.HasPrefix(name, s[0]) })
	if at >= 0 {
		return summaries[at][1]
	}
	return ""
}

func isAggregate(name string) bool {
	known := slices.Contains(slices.Concat(sums, counts, picks, otherAggregates), name)
	return known || querytree.IsAggregate(name) || strings.HasPrefix(name, "regr_") || summaryOf(name) != ""
}

// countsRows tells whether an aggregate's value changes if a row is counted twice.
func countsRows(name string) bool {
	name = querytree.WithoutCombinators(name)
	return slices.Contains(sums, name) || name == "count" || summaryOf(name) != "" && summaryOf(name) != DistinctCount
}

func (e *reader) call(w words) value {
	name, arguments := strings.ToLower(w[0].name()), w[1].parts.items()
	if isAggregate(name) && (name != "any" || e.dialect == warehouse.ClickHouse) || w.index("OVER") >= 0 {
		return e.aggregate(name, w)
	}
	operators := map[string]string{"plus": "+", "add": "+", "minus": "+", "subtract": "+", "multiply": "*", "divide": "/"}
	switch first := append(arguments, nil)[0]; {
	case name == "columns":
		e.lose(w[:1])
	case ofLists[name] != "" && slices.Contains(lists, strings.ToLower(first.at(0).text)) && first.at(1).is("("):
		return e.aggregate(ofLists[name], first)
	case name == "negate":
		return e.value(first).changed()
	case operators[name] == "+" && len(arguments) == 2:
		return e.sum(first, arguments[1])
	case operators[name] != "" && len(arguments) == 2:
		return e.product(first, arguments[1], name == "divide")
	case name == "cast" || name == "try_cast" || strings.HasPrefix(name, "accuratecast"):
		operand := first.before("AS")
		return cast(e.value(operand), w[1].parts.from(len(operand)+1))
	case strings.HasPrefix(name, "todecimal"), strings.HasPrefix(name, "tofloat"),
		strings.HasPrefix(name, "toint"), strings.HasPrefix(name, "touint"):
		return cast(e.value(first), w[:1])
	case slices.Contains(scalings, name):
		e.operands(w[1].parts.from(len(first)))
		return e.value(first).rounded()
	case name == "if" || name == "multiif":
		return e.conditional(arguments)
	case name == "coalesce" || name == "ifnull":
		return e.firstThat(arguments, " IS NOT NULL")
	case name == "greatest" || name == "least":
		return e.firstThat(arguments, " = "+w.sql())
	case name == "abs":
		v := e.value(first)
		return value{kind: v.kind, terms: computed(v).terms}.changed()
	}
	return computed(mapped(arguments, e.value)...).changed()
}

// conditional reads conditions and results by turns.
func (e *reader) conditional(arguments []words) value {
	var conditions []string
	var results, tested []value
	for i, argument := range arguments {
		if i%2 == 1 || i == len(arguments)-1 {
			results = append(results, e.value(argument))
		} else {
			conditions, tested = append(conditions, argument.sql()), append(tested, e.operands(argument)...)
		}
	}
	return choice(results, conditions, tested)
}

// firstThat reads a function that gives the first of its arguments that passes a test.
func (e *reader) firstThat(arguments []words, test string) value {
	results := mapped(arguments, e.value)
	if len(results) == 2 && len(results[1].terms) == 0 && test == " IS NOT NULL" {
		results[0].copies = nil // A row with no value has nothing to count twice.
		return results[0]
	}
	return choice(results, mapped(arguments, func(argument words) string { return "(" + argument.sql() + ")" + test }), nil)
}

// aggregate reads a call of an aggregate or a window function.
func (e *reader) aggregate(name string, w words) value {
	list, over, base := w[1].parts, w.from(len(w.before("OVER"))), querytree.WithoutCombinators(name)
	if w.at(2).is("(") { // The first brackets had parameters.
		list = w[2].parts
	}
	if w.at(2).is("WITHIN") {
		list = w.at(4).parts.from(2).before("ASC", "DESC")
	}
	distinct := list.at(0).is("DISTINCT") || strings.Contains(name[len(base):], "distinct")
	if list.at(0).is("DISTINCT", "ALL") {
		list = list[1:]
	}
	inner := *e
	inner.inAggregate, inner.correlated = len(over) == 0, false
	arguments := list.before("ORDER", "IGNORE", "RESPECT").items()
	var conditions []words
	if at := w.index("FILTER"); at >= 0 {
		condition := w.at(at + 1).parts
		conditions = append(conditions, condition.from(condition.index("WHERE")+1))
	}
	if strings.Contains(name[len(base):], "if") && len(arguments) > 0 {
		conditions, arguments = append(conditions, arguments[len(arguments)-1]), arguments[:len(arguments)-1]
	}
	first := append(arguments, nil)[0]
	argument := inner.value(first)
	if slices.Contains(weightedAverages, base) && len(arguments) == 2 {
		argument = inner.product(first, arguments[1], false)
	}
	inner.operands(slices.Concat(list.from(len(first)), w.at(w.index("FILTER")+1).parts, e.window(over)))
	e.totals, e.sources, e.aggregates, e.grouped = inner.totals, inner.sources, true, e.grouped || len(over) == 0

	terms := argument.terms
	if !inner.correlated { // A probe runs without the outer query.
		terms = where("("+first.sql()+")"+effect(base, argument), terms)
		for _, condition := range conditions {
			terms = where(condition.sql(), terms)
		}
	}
	if countsRows(name) && !distinct {
		e.totals = union(e.totals, []*total{e.totalOf(base, w, over, terms, argument.flag)})
	}
	v := value{kind: warehouse.Float, terms: []term{{owners: []owner{{path: "own"}}}}}
	switch {
	case slices.Contains(counts, base):
		v.kind, v.total = warehouse.Integer, true
	case slices.Contains(sums, base):
		v.kind, v.total = argument.kind, true
		if len(conditions)+len(over) == 0 && !distinct {
			v.formula = argument.formula
		}
	case slices.Contains(picks, base) && len(over) == 0:
		return value{kind: argument.kind, terms: e.ofGroup(argument.changed().terms), flag: argument.flag}
	case summaryOf(base) == "":
		v.kind = 0
	}
	switch summary := summaryOf(base); {
	case summary == DistinctCount || distinct && base == "count":
		v.total = true
		if v = e.ownedAggregate(v, base, w, over, argument.terms, nil); !argument.isKeyOfRowsOnce() || len(over) > 0 {
			v.terms = append(v.terms, e.overlapOf(w, first, conditions))
		}
		return v
	case summary != "":
		v.terms[0].summary = &Part{Summary: summary}
	}
	return e.ownedAggregate(v, base, w, over, argument.terms, terms)
}

// effect is the test that a value passes if it changes an aggregate.
func effect(aggregate string, v value) string {
	if slices.Contains(sums, aggregate) && v.isNumber() {
		return " <> 0"
	}
	return " IS NOT NULL"
}

// window returns the definition of a call's window, with any that it refers to.
func (e *reader) window(over words) words {
	definition := over.from(1)
	if definition.at(0).is("(") {
		definition = definition[0].parts
	}
	for _, named := range slices.Backward(e.clauses["WINDOW"].from(1).items()) {
		if strings.EqualFold(named.at(0).name(), definition.at(0).name()) && len(definition) > 0 {
			definition = slices.Concat(named.at(2).parts, definition[1:])
		}
	}
	return definition
}

// ownedAggregate says which rows an aggregate's result belongs to. A group's belongs to its row, and also to any rows that
// are in several groups. A window's belongs to its partition.
func (e *reader) ownedAggregate(v value, name string, w, over words, all, counted []term) value {
	definition := e.window(over)
	switch adds := v.total && v.terms[0].summary == nil; {
	case len(over) > 0 && !adds && v.terms[0].summary == nil && (definition.index("ORDER") >= 0 || !slices.Contains(picks, name)):
		return value{} // A rank or the like.
	case len(over) > 0:
		var partition []string
		if definition.at(0).is("PARTITION") {
			partition = mapped(definition.from(2).before("ORDER", "ROWS", "RANGE", "GROUPS").items(), words.sql)
		}
		v.terms[0].owners, e.mayRepeat = []owner{sharedBy(partition, describe(all, "its input"), "the window of "+w.written())}, true
	case adds && len(e.clauses["GROUP"]) > 0:
		if e.hasSubtotals() {
			v.terms = append(v.terms, e.subtotalsOf(describe(all, "its input"))...)
		}
		for _, t := range counted {
			if !t.settled() && (t.summary == nil || t.isOverlap()) {
				v.terms = append(v.terms, t.between(func() bool { return (t.provided == nil || t.provided()) && e.inJoinedRowsTwice(t) }))
			}
		}
	}
	return v
}

// describe names the rows that some terms belong to. It names no table upstream, which the reader may have no right to know of.
func describe(terms []term, otherwise string) string {
	if len(terms) == 0 || terms[0].owners[0].part.Repeats {
		return otherwise
	}
	return cmp.Or(terms[0].owners[0].part.Of, otherwise)
}
