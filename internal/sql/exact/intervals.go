package exact

import (
	"strconv"
	"strings"
)

// intervalPart is a call such as toIntervalDay(1), which is added or taken away.
type intervalPart struct {
	call *node
	unit unit
	back bool
}

// intervalParts lists the parts of an interval that is written out. It is nil for anything else.
func intervalParts(n *node, back bool) (parts []intervalPart) {
	n = n.bare()
	if name, ok := strings.CutPrefix(n.name(), "tointerval"); ok && units[name].of != "" {
		return []intervalPart{{n, units[name], back}}
	}
	operands := n.row()
	if name := n.name(); name == "plus" || name == "minus" || name == "negate" {
		operands = n.parts
	}
	for i, operand := range operands {
		inner := intervalParts(operand, back != (n.name() == "negate" || n.name() == "minus" && i == 1))
		if inner == nil {
			return nil
		}
		parts = append(parts, inner...)
	}
	return parts
}

// orderInterval shifts a time by all the months of an interval at once, and then by the rest. ClickHouse would go
// part by part as they are written, which ends on another day where a month is short.
func orderInterval(n *node) {
	if len(n.parts) != 2 {
		return
	}
	moment, amount := n.parts[0], n.parts[1]
	if n.name() == "plus" && intervalParts(moment, false) != nil {
		moment, amount = amount, moment
	}
	parts := intervalParts(amount, n.name() == "minus" || n.name() == "subdate")
	if len(parts) < 2 || intervalParts(moment, false) != nil {
		return
	}
	operators := map[bool]string{false: "plus", true: "minus"}
	months := leaf("0")
	for _, part := range parts {
		if part.unit.of == "month" {
			count := callOf("multiply", callOf("toInt64", part.call), leaf(strconv.Itoa(int(part.unit.count))))
			months = callOf(operators[part.back], months, count)
		}
	}
	if months.kind == function {
		moment = callOf("plus", moment, callOf("toIntervalMonth", months))
	}
	for _, part := range parts {
		if part.unit.of != "month" {
			moment = callOf(operators[part.back], moment, part.call)
		}
	}
	*n = *moment
}
