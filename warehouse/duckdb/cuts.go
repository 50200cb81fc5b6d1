package duckdb

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// checkCuts refuses a plan in which DuckDB would drop a fraction or a time of day unasked: from the default of lag or
// lead, which takes the type of the value, or from the count of an INTERVAL.
func (d *driver) checkCuts(ctx context.Context, p plan) error {
	for _, n := range findAll(p.root, func(n node) bool { return field(n, "type") == "WINDOW_LAG" || field(n, "type") == "WINDOW_LEAD" }) {
		if arguments := children(n, "children"); len(arguments) == 3 && cutsDefault(p, arguments[2]) {
			return fault.Invalid("", "DuckDB would round the default of lag or lead to the type of the value: cast the value to the default's type")
		}
	}
	if !strings.Contains(fold(p.sql), "interval") {
		return nil
	}
	statement, err := d.parse(ctx, warehouse.Statement{SQL: p.sql})
	if err != nil {
		return err
	}
	if len(findAll(p.root, cutsCount)) > 0 || len(findAll(statement, cutsConstantCount)) > 0 {
		return fault.Invalid("", "an interval is a whole number: use a smaller unit, or write round(x) or trunc(x) inside it")
	}
	return nil
}

// cutsCount goes by the way that INTERVAL x DAY is parsed: with a call of trunc that stands nowhere in the text.
func cutsCount(n node) bool {
	return functionOf(n) == "trunc" && location(n) == span{} && mayHaveFraction(first(n, "children"))
}

// cutsConstantCount is cutsCount for a syntax tree, since a plan has only the result of a constant.
func cutsConstantCount(n node) bool {
	if field(n, "function_name") != "trunc" || location(n) != (span{}) {
		return false
	}
	has := func(match func(node) bool) bool { return len(findAll(n, match)) > 0 }
	return has(func(part node) bool {
		return field(part, "function_name") == "/" || sqltext.HasFraction(field(child(part, "literal"), "text"))
	}) &&
		!has(func(part node) bool {
			return field(part, "class") == "COLUMN_REF" || location(part) != span{} && rounders[fold(field(part, "function_name"))]
		})
}

func functionOf(n node) string {
	path := list(child(n, "qname"), "path")
	if len(path) == 0 {
		return ""
	}
	name, _ := path[len(path)-1].(string)
	return name
}

// cutsDefault recognizes a cast that DuckDB has added, and that can lose something. Decimals are left to cutsScale.
func cutsDefault(p plan, cast node) bool {
	operand := first(cast, "children")
	if field(cast, "type") != "OPERATOR_CAST" || location(cast) != location(operand) && location(cast) != (span{}) && p.writesCast(cast) {
		return false
	}
	from, to := castTypes(cast)
	switch targetOf(cast) {
	case warehouse.Date:
		return strings.HasPrefix(field(from, "id"), "TIMESTAMP")
	case warehouse.Decimal:
		return (scaleOf(from) < 0 || scaleOf(to) < 0) && mayHaveFraction(operand)
	}
	return false
}

// writesCast tells whether the text has a cast at a node's location.
func (p plan) writesCast(n node) bool {
	written := fold(p.sql[location(n).start:])
	return strings.HasPrefix(written, "cast") || strings.HasPrefix(written, "try_cast") || strings.HasPrefix(written, "::")
}

// mayHaveFraction tells whether an expression of a plan can be a number that is not whole.
func mayHaveFraction(n node) bool {
	t, arguments := child(n, "return_type"), children(n, "children")
	if field(n, "type") == "VALUE_CONSTANT" {
		t = child(child(n, "value"), "type")
		if written, isText := child(n, "value")["value"].(string); isText {
			return sqltext.HasFraction(written)
		}
		digits, known := child(n, "value")["value"].(float64)
		return child(n, "value")["is_null"] != true && (!known || !isWhole(digits, max(0, scaleOf(t))))
	}
	switch name, id := functionOf(n), field(t, "id"); {
	case id != "DOUBLE" && id != "FLOAT" && id != "VARCHAR" && scaleOf(t) <= 0:
		return false
	case field(n, "type") == "OPERATOR_CAST" || name == "-" && len(arguments) == 1:
		return mayHaveFraction(arguments[0])
	default:
		return len(arguments) != 1 || !rounders[name]
	}
}

var rounders = set(`round trunc floor ceil ceiling`)
