package exact

import (
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// standardWindow mends a function that picks a value from another row. ClickHouse skips NULLs in first_value and
// last_value, and where there is no such row it gives a zero, unless the value's type is nullable.
func standardWindow(n *node) {
	name := n.name()
	if n.window == nil || !slices.Contains([]string{"first_value", "last_value", "nth_value", "lag", "lead"}, name) {
		return
	}
	if n.parts[0].name() != "tonullable" {
		n.parts[0] = callOf("toNullable", n.parts[0])
	}
	switch name {
	case "first_value", "last_value":
		if n.window.parts[0].is("OVER") {
			n.window.parts = append([]*node{leaf("RESPECT"), leaf("NULLS")}, n.window.parts...)
		}
	case "lag", "lead":
		if len(n.parts) == 3 && !at(n.parts[2].parts, 0).isDefault {
			// The value stands in for the default until the types of both are known.
			pair := &node{kind: function, text: "tuple", parts: []*node{n.parts[2], n.parts[0]}, isDefault: true}
			n.parts[2] = callOf("tupleElement", pair, leaf("2"))
		}
	}
}

// fitDefault puts the default of lag or lead in the value's place, with the value's type.
func fitDefault(c call) string {
	x := c.arguments[0]
	c.name, c.result, c.arguments = "CAST", c.types[1], []string{x, quote("Nullable(" + c.types[1].name + ")")}
	return "tuple(0, " + keepingValue(c) + ")"
}

// keepingValue is a cast that fails if it would change the value.
func keepingValue(c call) string {
	const problem = "the default of lag or lead does not fit the type of the value: cast both to one type"
	switch from, to, x := c.types[0], c.result, c.arguments[0]; {
	case from.name == "Bool":
		return c.String()
	case from.name == to.name || from.family == null:
	case to.isExact() && to.name != "Bool":
		wide := toDecimal256("toString("+x+")", warehouse.MaxDigits)
		value := wide
		if to.family == integer {
			value = "toInt256(" + wide + ")"
		}
		return c.refusing(fmt.Sprintf("%s OR trunc(%s, %d) != %[2]s", c.unread(wide), wide, to.scale), problem, to.narrow(value))
	case to.isTime() && from.family == text:
		read := "parseDateTime64BestEffortOrNull(" + x + ", 6)"
		return c.refusing(c.unread(read)+" OR "+read+" != "+c.withFirst(read), problem, c.withFirst(read))
	case to.isTime() && from.isTime():
		return c.refusing(x+" != "+c.String(), problem, c.String())
	case to.family == float:
		return cast(c)
	}
	return c.arguments[0] // ClickHouse takes it as it is, or refuses it.
}
