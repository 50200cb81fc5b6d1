package translate

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// aggregates are the functions whose arguments are read for each row of a group.
var aggregates = strings.Fields(`count sum avg min max bool_and every bool_or stddev stddev_samp stddev_pop variance var_samp var_pop
	corr covar_pop covar_samp string_agg array_agg percentile_cont percentile_disc`)

// aggregate translates an aggregate or a window function. It reports false for any other.
func (t *translator) aggregate(name string, call *tree.Call, args []expr, in *scope) (_ expr, ok bool) {
	apply := func(function string, args ...expr) expr { return t.applyAggregate(function, call, args, in) }
	for i := 0; call.Over != nil && i < len(args); i++ {
		args[i].formula = nil // The argument of a window must stay as it is, since it can be a key of GROUP BY.
	}
	if call.Distinct {
		args = t.allCanonical(args)
	}
	if call.WithinGroup {
		return t.percentile(name, call, args, in), true
	}
	switch name + "/" + strconv.Itoa(len(args)) {
	case "count/0", "count/1":
		return apply("count", args...).like(expr{typ: types.Int8}), true
	case "sum/1":
		return t.sum(apply, args[0]), true
	case "avg/1":
		return t.average(apply, args[0]), true
	case "min/1", "max/1":
		return t.extreme(apply, name, t.settle(args[0])), true
	case "bool_and/1", "every/1":
		return apply("min", t.coerce(args[0], types.Bool)).like(boolean(true)), true
	case "bool_or/1":
		return apply("max", t.coerce(args[0], types.Bool)).like(boolean(true)), true
	case "stddev/1", "stddev_samp/1", "stddev_pop/1", "variance/1", "var_samp/1", "var_pop/1":
		function := cmp.Or(map[string]string{"stddev": "stddev_samp", "variance": "var_samp"}[name], name)
		if args[0] = t.number(name, args[0]); args[0].typ.Kind == warehouse.Float {
			e := t.aggregated(args[0], true)
			return apply(function, e).like(e), true
		}
		if call.Distinct {
			panic(unsupported("%s of DISTINCT integers or numerics", name))
		}
		return t.deviation(apply, function, t.cast(args[0], types.Numeric)).like(expr{typ: types.Float8, floated: true}), true
	case "corr/2", "covar_pop/2", "covar_samp/2":
		result := apply(name, t.aggregated(args[0], true), t.aggregated(args[1], true)).like(null(types.Float8))
		return t.call(template{"CASE WHEN NOT isnan($1) THEN $1 END", "if(isNaN($1), NULL, $1)"}, types.Float8, result), true
	case "string_agg/2":
		t.requireDuckDB(name)
		return apply(name, t.coerce(args[0], types.Text), text(t.constantText(args[1], ""))).like(text("")), true
	case "array_agg/1":
		t.requireDuckDB(name)
		item := t.settle(args[0])
		return apply(name, item).like(expr{typ: arrayOf(item.typ), scale: item.scale}), true
	case "row_number/0", "rank/0", "dense_rank/0":
		return apply(name).like(null(types.Int8)), true
	case "percent_rank/0", "cume_dist/0":
		return apply(name).like(null(types.Float8)), true
	case "ntile/1":
		return apply(name, t.positive(name, args[0], sqlstate.InvalidNtile)).like(null(types.Int4)), true
	case "first_value/1", "last_value/1", "nth_value/2", "lag/1", "lag/2", "lag/3", "lead/1", "lead/2", "lead/3":
		return t.neighbour(apply, name, args), true
	}
	return expr{}, false
}

func (t *translator) positive(function string, e expr, code sqlstate.Code) expr {
	n := t.constantInt(e, 1)
	if n < 1 {
		panic(fail(code, "argument of %s must be greater than zero", function))
	}
	return integer(n)
}

// applier calls an engine's aggregate with the clauses that the query gave. Its result has no type yet.
type applier func(function string, args ...expr) expr

func (t *translator) applyAggregate(function string, call *tree.Call, args []expr, in *scope) expr {
	suffix := ""
	if call.Filter != nil && t.onClickHouse() {
		if len(args) == 0 {
			args = []expr{integer(1)}
		}
		args[0] = t.call(both("if($1, $2, NULL)"), nil, t.condition(call.Filter, in), args[0])
	} else if call.Filter != nil {
		condition := t.condition(call.Filter, in)
		suffix = " FILTER (WHERE " + t.sql(condition) + ")"
		if len(args) > 0 { // DuckDB computes the argument for every row.
			args[0] = t.call(both("CASE WHEN $1 THEN $2 END"), nil, condition, args[0])
		}
	}
	list := t.list(args, ", ")
	if call.Star && len(args) == 0 {
		list = "*"
	} else if call.Distinct {
		list = "DISTINCT " + list
	}
	if function == "string_agg" || function == "array_agg" {
		list += t.orderBy(call.Order, in, nil)
	}
	if call.Over != nil {
		w := inherit(call.Over, in)
		if w.Name != "" {
			w = in.window(w.Name)
		}
		suffix += " OVER (" + t.window(w, in) + ")"
	}
	return computed(function+"("+list+")"+suffix, nil)
}

// sum of bigints is a numeric, so that dividing it keeps the fraction.
func (t *translator) sum(apply applier, e expr) expr {
	if e.typ == types.Interval {
		return apply("sum", e).like(e)
	}
	if e = t.number("sum", e); isFloat(e) {
		each := t.aggregated(e, false)
		return t.cast(apply("sum", each).like(each), e.typ)
	}
	result := apply("sum", t.nullable(e)).like(e)
	switch {
	case e.typ == types.Int2 || e.typ == types.Int4:
		result.typ = types.Int8
	case isInteger(e.typ):
		result.typ, result.integral = types.Numeric, true
	}
	return result
}

func (t *translator) average(apply applier, e expr) expr {
	if e.typ == types.Interval {
		return t.cast(t.average(apply, expr{text: t.sql(e), typ: types.Int8}), types.Int8).like(e)
	}
	if e = t.number("avg", e); e.typ.Kind == warehouse.Float {
		e = t.aggregated(e, false)
		return apply("avg", e).like(e)
	}
	e = t.cast(e, types.Numeric)
	e = t.rescale(e, e.scale)
	count := t.call(both("nullif($1, 0)"), types.Int8, apply("count", e))
	ratio := []expr{apply("sum", e).like(e), t.cast(count, types.Numeric)}
	result := t.quotient(ratio[0], ratio[1], max(quotientScale, e.scale))
	result.ratio = ratio
	return result
}

// deviation is a variance or a standard deviation of numerics. It subtracts exactly, since floats lose every digit of
// values that are large and close together. A quotient has too many digits for that, and is no more exact than a float.
func (t *translator) deviation(apply applier, function string, e expr) expr {
	if e.rounded || 2*e.scale > warehouse.MaxDigits {
		return apply(function, t.cast(e, types.Float8)).like(null(types.Float8))
	}
	e = t.nullable(t.rescale(e, e.scale))
	square, count := t.arithmetic("*", e, e), apply("count", e).like(expr{typ: types.Int8})
	sum, squares := apply("sum", e).like(e), apply("sum", square).like(square)
	spread := t.arithmetic("-", t.arithmetic("*", count, squares), t.arithmetic("*", sum, sum))
	variance := "$1 / nullif($2 * $2, 0)"
	if strings.HasSuffix(function, "_samp") {
		variance = "$1 / nullif($2 * ($2 - 1), 0)"
	}
	if strings.HasPrefix(function, "stddev") {
		variance = "sqrt(" + variance + ")"
	}
	return t.call(both(variance), types.Float8, t.cast(spread, types.Float8), t.cast(count, types.Float8))
}

func (t *translator) extreme(apply applier, name string, e expr) expr {
	if e.far {
		return expr{text: t.extreme(apply, name, e.held()).text, typ: e.typ, far: true}
	}
	if e.typ.Kind != warehouse.Float || !t.onClickHouse() {
		return apply(name, t.nullable(e)).like(e)
	}
	isNaN, others := t.call(both("isNaN($1)"), nil, e), t.call(both("if(isNaN($1), NULL, $1)"), nil, e)
	return t.call(both("if($1, nan, $2)"), e.typ, apply(name, isNaN), apply(name, others))
}

// nullable makes ClickHouse give NULL, and not zero, where there is no value.
func (t *translator) nullable(e expr) expr {
	if !t.onClickHouse() || e.modifier != 0 {
		return e
	}
	return t.call(both("toNullable($1)"), nil, e).like(e)
}

// neighbour gives the value of another row of a window.
func (t *translator) neighbour(apply applier, name string, args []expr) expr {
	if args[0] = t.settle(args[0]); len(args) == 3 {
		pair := t.branches([]expr{args[0], args[2]})
		args[0], args[2] = pair[0], pair[1]
	}
	if name == "nth_value" {
		args[1] = t.positive(name, args[1], sqlstate.InvalidNthValue)
	} else if len(args) > 1 {
		offset := t.constantInt(args[1], 1)
		if offset < 0 {
			name, offset = map[string]string{"lag": "lead", "lead": "lag"}[name], -offset
		}
		args[1] = integer(offset)
	}
	value := args[0]
	if args[0] = t.nullable(value); !t.onClickHouse() || !strings.HasSuffix(name, "t_value") {
		return apply(name, args...).like(value)
	}
	// ClickHouse's first_value and last_value skip NULL, but not a tuple that holds it.
	return t.call(both("tupleElement($1, 1)"), nil, apply(name, t.call(both("tuple($1)"), nil, args[0]))).like(value)
}

func (t *translator) percentile(name string, call *tree.Call, args []expr, in *scope) expr {
	if name != "percentile_cont" && name != "percentile_disc" || len(args) != 1 || len(call.Order) != 1 {
		panic(noFunction(name, args))
	}
	by, fraction := call.Order[0].SortBy, t.coerce(args[0], types.Float8)
	if fraction.param != 0 {
		fraction = t.cast(integer(0), types.Float8)
	}
	at := requireConstant(fraction).Float()
	if !(0 <= at && at <= 1) {
		panic(fail(sqlstate.OutOfRange, "percentile value %v is not between 0 and 1", at))
	}
	if by.Direction == "SORTBY_DESC" {
		panic(unsupported("a percentile in descending order"))
	}
	value, level := t.expr(by.Node, in), expr{text: strconv.FormatFloat(at, 'f', -1, 64)}
	if name == "percentile_disc" {
		t.requireDuckDB(name)
		return t.applyAggregate("quantile_disc", call, []expr{value, level}, in).like(value)
	}
	if value = t.coerce(value, types.Float8); t.onClickHouse() {
		return t.applyAggregate("quantileExactInclusive("+level.text+")", call, []expr{value}, in).like(value)
	}
	return t.applyAggregate("quantile_cont", call, []expr{value, level}, in).like(value)
}
