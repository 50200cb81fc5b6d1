package duckdb

import "github.com/vintage-data/vintage/internal/fault"

// DuckDB cuts a value that lies between two decimals to their scale, so that the median of 0.01 and 0.02 is 0.01.
var interpolating = set(`median quantile_cont mad`)

// asFloat has the overloads of a macro that makes a float of any number, and leaves the other types as they are.
var asFloat = []string{
	"(a DOUBLE) AS a", "(a DATE) AS a", "(a TIME) AS a", "(a TIMESTAMP) AS a", "(a TIMESTAMPTZ) AS a", "(a INTERVAL) AS a",
	"(a VARCHAR) AS a", "(a BOOLEAN) AS a",
}

// cutsMedian recognizes such a call in a plan.
func cutsMedian(n node) bool {
	return interpolating[functionOf(n)] && scaleOf(first(n, "arguments")) >= 0
}

// floatMedians has each such function computed in floats, as an average is. A plan does not say which of them has decimals.
func (r *rewriter) floatMedians(statement node) error {
	for _, call := range findAll(statement, func(n node) bool { return interpolating[kindOf(n)] }) {
		operands := operandsIn(call)
		if order := first(child(call, "order_bys"), "orders"); order != nil && kindOf(call) == "quantile_cont" && len(operands) == 1 {
			operands[0] = child(order, "expression") // It has WITHIN GROUP.
		}
		tokens, found := r.tokensOf(operands[0], r.tokens)
		if !found {
			return fault.Invalid("", "DuckDB would round %s of decimals to their scale: cast them to DOUBLE", kindOf(call))
		}
		r.forms[tokens] = "vintage_float(" + operandMark + ")"
	}
	return nil
}
