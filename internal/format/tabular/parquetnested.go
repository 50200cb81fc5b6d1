package tabular

import (
	"encoding/json"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/vintage-data/vintage/warehouse"
)

// nesting puts one row's list, map or struct together again, as JSON, from the levels of its leaves.
// The library's own reconstruction would round decimals.
type nesting struct {
	leaves []leaf
	// values are what is left of each physical column.
	values [][]parquet.Value
	out    []byte
	err    error
}

func (n *nesting) text(top *parquet.Column) (warehouse.Value, error) {
	n.field(top, false)
	if n.err != nil || string(n.out) == "null" {
		return warehouse.Value{}, n.err
	}
	return warehouse.StringValue(string(n.out)), nil
}

// field writes c, with its NULL or its repetitions. A wrapper is the group around a list's element.
func (n *nesting) field(c *parquet.Column, wrapper bool) {
	leaves := leavesOf(c)
	first := &n.values[leaves[0].Index()]
	switch {
	case (*first)[0].DefinitionLevel() < c.MaxDefinitionLevel():
		for _, l := range leaves {
			n.values[l.Index()] = n.values[l.Index()][1:]
		}
		if c.Repeated() {
			n.out = append(n.out, "[]"...)
		} else {
			n.out = append(n.out, "null"...)
		}
	case c.Repeated():
		n.out = append(n.out, '[')
		n.item(c, wrapper)
		for len(*first) > 0 && (*first)[0].RepetitionLevel() == c.MaxRepetitionLevel() {
			n.out = append(n.out, ',')
			n.item(c, wrapper)
		}
		n.out = append(n.out, ']')
	default:
		n.item(c, false)
	}
}

func (n *nesting) item(c *parquet.Column, wrapper bool) {
	switch children := c.Columns(); {
	case c.Leaf():
		n.leaf(c.Index())
	case wrapper:
		n.field(children[0], false)
	case len(children) == 1 && children[0].Repeated() && isCollection(c):
		// Older writers repeat the element itself, and give it one of these names.
		inner := children[0]
		n.field(inner, len(inner.Columns()) == 1 && inner.Name() != "array" && !strings.HasSuffix(inner.Name(), "_tuple"))
	default:
		separator := byte('{')
		for _, child := range children {
			name, _ := json.Marshal(child.Name()) // A string cannot fail.
			n.out, separator = append(append(append(n.out, separator), name...), ':'), ','
			n.field(child, false)
		}
		n.out = append(n.out, '}')
	}
}

func (n *nesting) leaf(index int) {
	v, err := n.leaves[index].value(n.values[index][0], true)
	if n.values[index] = n.values[index][1:]; err != nil {
		n.err = err
	}
	encoded, _ := v.MarshalJSON() // A Value cannot fail.
	n.out = append(n.out, encoded...)
}

func isCollection(c *parquet.Column) bool {
	if logical := c.Type().LogicalType(); logical != nil {
		switch logical.Value.(type) {
		case *format.ListType, *format.MapType:
			return true
		}
	}
	name := c.Columns()[0].Name()
	return name == "list" || name == "key_value"
}
