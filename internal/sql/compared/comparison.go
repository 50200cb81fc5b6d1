package compared

import "github.com/vintage-data/vintage/warehouse"

// Comparison is one place where a query or a definition compares text that it takes unchanged from its tables.
// A live table's source may compare that text by other rules.
type Comparison struct {
	// Operands are compared with Values if there is an Op, and otherwise with one another and with any Values.
	Operands []Operand `json:"operands"`
	// Op is one of = < <= > >= LIKE. A negation is not told apart, and IN is = with several Values.
	Op     string   `json:"op,omitempty"`
	Values []string `json:"values,omitempty"`
	// Sorts says that the operands are put in order, and not tested for equality.
	Sorts bool `json:"sorts,omitempty"`
	// Arranges says that the order is only that of the result's rows, and picks no row or value.
	Arranges bool `json:"arranges,omitempty"`
	// Within has the other columns of a grouping, the other pairs of a join, or the earlier keys of an order. Two values
	// meet only in rows that agree on each of these.
	Within [][]Operand `json:"within,omitempty"`
}

// Operand is a column whose values an expression can yield.
type Operand struct {
	warehouse.ColumnRef
	// Row is set if the expression always yields the column. Operands with the same Row come from the same row.
	Row string `json:"row,omitempty"`
}
