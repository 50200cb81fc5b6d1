package querytree

import (
	"strings"

	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/warehouse"
)

// constantOf is NULL unless n is a constant whose value is certain.
func constantOf(n *Node) warehouse.Value {
	if n.kind == "CONSTANT" {
		v, rest := readLiteral(n.literal())
		switch {
		case rest != "":
			return warehouse.Value{}
		case n.typeName() == "Bool" && v.Type().Kind == warehouse.Integer:
			return warehouse.BoolValue(v.Int() != 0)
		}
		return v
	}
	switch name, arguments := n.attribute("function_name"), n.part("ARGUMENTS"); {
	case len(arguments) == 2 && (name == "CAST" || name == "_CAST"):
		return demand.As(constantOf(arguments[0]), castType(constantOf(arguments[1]).String()))
	case len(arguments) != 1 || constantOf(arguments[0]).Type().Kind != warehouse.String:
	case name == "toDate" || name == "toDate32":
		return demand.As(constantOf(arguments[0]), warehouse.Type{Kind: warehouse.Date})
	case name == "toDateTime" && !strings.Contains(constantOf(arguments[0]).String(), "."): // It has no fractions.
		return demand.As(constantOf(arguments[0]), warehouse.Type{Kind: warehouse.Timestamp})
	}
	return warehouse.Value{}
}

// castType is zero unless the name is that of one of Vintage's types.
func castType(name string) warehouse.Type {
	types := []warehouse.Type{
		{Kind: warehouse.Boolean}, {Kind: warehouse.Integer}, {Kind: warehouse.String}, {Kind: warehouse.Date}, {Kind: warehouse.Timestamp},
	}
	for scale := range warehouse.MaxDigits + 1 {
		types = append(types, warehouse.Type{Kind: warehouse.Decimal, Scale: scale})
	}
	for _, t := range types {
		if own := warehouse.ClickHouse.TypeName(t); own == name || own == "Nullable("+name+")" {
			return t
		}
	}
	return warehouse.Type{}
}

// listOf returns the items on the right of IN. One that is not a certain constant has no value.
func listOf(n *Node) (items []demand.Term) {
	if arguments := n.part("ARGUMENTS"); n.attribute("function_name") == "tuple" && len(arguments) > 0 {
		return terms(arguments)
	}
	rest, isTuple := strings.CutPrefix(n.literal(), "Tuple_(")
	if n.kind != "CONSTANT" || !isTuple {
		return []demand.Term{term(n)}
	}
	for more := true; more; rest, more = strings.CutPrefix(rest, ", ") {
		var item demand.Term
		item.Value, rest = readLiteral(rest)
		items = append(items, item)
	}
	if rest != ")" {
		return []demand.Term{{}}
	}
	return items
}

// literal is a constant's value as the tree prints it.
func (n *Node) literal() string {
	_, text, _ := strings.Cut(n.attributes, ", constant_value: ")
	return text[:max(strings.LastIndex(text, ", constant_value_type: "), 0)]
}

// readLiteral reads the whole number or the string that text starts with. It gives NULL for anything else.
func readLiteral(text string) (v warehouse.Value, rest string) {
	if !strings.HasPrefix(text, "'") {
		end := strings.IndexAny(text+",", ",)]")
		if kind, digits, _ := strings.Cut(text[:end], "_"); kind == "UInt64" || kind == "Int64" {
			v, _ = warehouse.Parse(warehouse.Type{Kind: warehouse.Integer}, digits)
		}
		return v, text[end:]
	}
	var value []byte
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\'':
			return warehouse.StringValue(string(value)), text[i+1:]
		case strings.HasPrefix(text[i:], `\'`) || strings.HasPrefix(text[i:], `\\`):
			i++
		case text[i] == '\\':
			return v, ""
		}
		value = append(value, text[i])
	}
	return v, ""
}
