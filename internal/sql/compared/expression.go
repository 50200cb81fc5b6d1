package compared

import (
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// value is what an expression can yield unchanged: the text of columns, and constants.
type value struct {
	operands  []Operand
	constants []string
}

// either merges values. The result is no longer always one column.
func either(values ...value) (merged value) {
	for _, v := range values {
		for _, o := range v.operands {
			if o.Row = ""; !slices.Contains(merged.operands, o) {
				merged.operands = append(merged.operands, o)
			}
		}
		merged.constants = append(merged.constants, v.constants...)
	}
	slices.Sort(merged.constants)
	merged.constants = slices.Compact(merged.constants)
	return merged
}

// eitherRow merges rows column by column.
func eitherRow(rows ...[]value) (merged []value) {
	var columns [][]value
	for _, row := range rows {
		for i, v := range row {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			columns[i] = append(columns[i], v)
		}
	}
	for _, column := range columns {
		merged = append(merged, either(column...))
	}
	return merged
}

// expression notes the comparisons in e, and returns its value, or for a row or a subquery each of its values.
func (f *finder) expression(e Expr, in *scope) []value {
	f.each(e.Others, in)
	switch {
	case e.Query != nil:
		return valuesOf(f.query(e.Query, in))
	case e.Op == And || e.Op == Equal && len(e.Args) == 2:
		f.equate(f.conjunction(e, in))
		return []value{{}}
	case e.Op == Star:
		return valuesOf(f.star(e, in))
	case e.Column != nil:
		return []value{in.find(e.Column)}
	case e.Value.Type().Kind == warehouse.String:
		return []value{{constants: []string{e.Value.String()}}}
	case len(e.Args) == 0:
		return []value{{}}
	case patternReaders[e.Op] != nil && len(e.Args) > 1:
		f.match(e, in)
		return []value{{}}
	}
	args := f.each(e.Args, in)
	if e.Distinct {
		f.group(slices.Concat(args...))
	}
	return f.call(e.Op, args)
}

func (f *finder) each(list []Expr, in *scope) (rows [][]value) {
	for _, e := range list {
		rows = append(rows, f.expression(e, in))
	}
	return rows
}

// call knows the functions of both engines and of the expression language. No name means two things among them.
func (f *finder) call(op string, args [][]value) []value {
	switch all := slices.Concat(args...); op {
	case "=", "<", "<=", ">", ">=":
		f.compare(op, args[0], eitherRow(args[1:]...))
	case "list_contains", "array_contains", "list_has", "has":
		f.compare("=", args[0], eitherRow(args[1:]...))
	case "nullif":
		f.compare("=", args[0], eitherRow(args[1:]...))
		return eitherRow(args[0])
	case Group, "count_distinct", "countdistinct", "uniq", "uniqexact", "uniqcombined", "approx_count_distinct",
		"histogram", "entropy", "list_unique", "arrayuniq":
		f.group(all)
	case "groupuniqarray", "mode", "topk", "approx_top_k", "anyheavy", "list_distinct", "array_distinct", "arraydistinct":
		f.group(all)
		return eitherRow(args[0])
	case Between:
		f.compare(">=", args[0], args[1])
		f.compare("<=", args[0], args[2])
	case Sort: // Rows that tie share a rank and a frame.
		f.group(all)
		f.order(all, false)
	case "min", "max", "median", "quantile", "quantile_disc", "quantile_cont", "percentile_disc", "grouparraysorted":
		f.extremes = append(f.extremes, args[0]...)
		return eitherRow(args[0])
	case "greatest", "least", "list_sort", "array_sort", "list_reverse_sort", "list_min", "list_max",
		"arraysort", "arrayreversesort", "arraymin", "arraymax":
		f.sort(either(all...))
		return eitherRow(args...)
	case "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "arg_min_null", "arg_max_null":
		f.sort(slices.Concat(args[1:]...)...)
		return eitherRow(args[0])
	case "any", "any_value", "anylast", "first", "last", "first_value", "last_value", "nth_value", "lag", "lead",
		"laginframe", "leadinframe", "unnest", "arrayjoin", "tonullable", "assumenotnull", "materialize", "arbitrary",
		"list", "array_agg", "grouparray", "list_extract", "list_element", "array_extract", "arrayelement", "list_first", "list_last",
		"list_slice", "array_slice", "arrayslice", "list_reverse", "arrayreverse", "list_filter", "flatten", "arrayflatten":
		return eitherRow(args[0])
	case Pick, "ifnull", "list_value", "array", "if", "multiif", "case", // A condition has no text to yield.
		"list_concat", "array_concat", "arrayconcat", "list_append", "list_prepend", "arraypushback", "arraypushfront", "arrayfilter":
		return eitherRow(args...)
	case Row, "tuple":
		return all
	}
	return []value{{}}
}

// compare notes a comparison of two rows, column by column.
func (f *finder) compare(op string, left, right []value) {
	for i := range min(len(left), len(right)) {
		a, b := left[i], right[i]
		f.against(a, op, b.constants)
		f.against(b, mirrored[op], a.constants)
		if a.constant() || b.constant() {
			continue
		}
		columns := value{operands: either(a, b).operands}
		f.group([]value{columns})
		if op != "=" {
			f.sort(columns)
		}
	}
}

// mirrored is never changed.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (v value) constant() bool { return len(v.operands) == 0 && len(v.constants) > 0 }

func (f *finder) against(v value, op string, constants []string) {
	if len(constants) > 0 {
		f.add(Comparison{Operands: v.operands, Op: op, Values: constants})
	}
}

// maxWithin bounds the other columns that each column of a wide grouping lists.
const maxWithin = 32

// group notes that rows are told apart by some values together. The constants that a key can yield meet its columns' text.
func (f *finder) group(keys []value) {
	for _, key := range keys {
		f.add(key.within(keys))
	}
}

// within compares the value among the rows that agree on those of the others that are from its own row.
func (v value) within(others []value) Comparison {
	c := Comparison{Operands: v.operands, Values: v.constants}
	for _, other := range others[:min(len(others), maxWithin)] {
		if v.plain() && other.plain() && other.operands[0].Row == v.operands[0].Row && other.operands[0] != v.operands[0] {
			c.Within = append(c.Within, other.operands)
		}
	}
	return c
}

func (v value) plain() bool { return len(v.operands) == 1 && v.operands[0].Row != "" }

func (f *finder) sort(values ...value) {
	for _, v := range values {
		f.order([]value{v}, false)
	}
}

// order notes the keys of an ORDER BY, each of which only breaks the ties of those before it.
func (f *finder) order(keys []value, arranges bool) {
	for i, key := range keys {
		c := key.within(keys[:i])
		c.Sorts, c.Arranges = true, arranges
		f.add(c)
	}
}

// sortExtremes notes a query's min and max, which compare only within a group. One of a group's own keys is a window's.
func (f *finder) sortExtremes(groups []value) {
	for _, v := range f.extremes {
		c := v.within(groups)
		if slices.ContainsFunc(groups, func(key value) bool { return slices.Equal(key.operands, v.operands) }) {
			c.Within = nil
		}
		c.Sorts = true
		f.add(c)
	}
}

// add leaves out what is not text.
func (f *finder) add(c Comparison) {
	c.Operands = slices.DeleteFunc(slices.Clone(c.Operands), func(o Operand) bool {
		schema := f.tables[o.Table]
		return schema[schema.Index(o.Column)].Type.Kind != warehouse.String
	})
	if len(c.Operands) > 0 {
		f.found = append(f.found, c)
	}
}
