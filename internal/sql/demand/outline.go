// Package demand works out how little of each table a query needs, so that a live table's source can be
// asked for no more. Each engine's driver turns its own syntax tree into an [Outline], and the rules are
// here, once. Whatever an outline does not describe makes a query need more, and never less.
package demand

import (
	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// Outline is what matters of a query. Names are spelt as the engine compares them, and tables' in lower case.
type Outline struct {
	// Selects has every SELECT, however deep. Top is the one that is the whole query, if any is.
	Selects []*Select
	Top     *Select
	// Names has every name that could be a column's, split at its dots.
	Names [][]string
	// Whole has the tables that are read in some other way than from a FROM, and the names that a WITH defines.
	Whole []string
	// ColumnsFirst says that a name in ORDER BY is a column's before it is an alias.
	ColumnsFirst bool
	// Tree is the whole query, for what it compares.
	Tree *compared.Query
}

// Select is one SELECT, without those inside it.
type Select struct {
	From []Table
	// Outer says that a join may pad rows with NULL. Using has the columns that joins merge.
	Outer bool
	Using []string
	// Irregular says that leaving out a table's rows can change what is made of its others, as in a sample or an ASOF join.
	Irregular bool
	// AllColumns says that it reads its tables' columns without naming them, as * does.
	AllColumns bool
	// Where has the conditions that AND joins.
	Where []Predicate

	// Plain says that it has no clause but those here.
	Plain         bool
	Items, Groups []Term
	GroupByAll    bool
	Order         []Key
	// Limit and Offset are NULL where they are not given.
	Limit, Offset warehouse.Value
}

// Table is an item of a FROM. Name is empty for a subquery or the like.
type Table struct {
	Name string
	// Qualifier is its alias, or else its name as written.
	Qualifier string
}

// Predicate tests a column against constants. The zero value is any other condition.
type Predicate struct {
	Column []string
	// Op is one of = <> < <= > >=, [Between], or a [warehouse.MatchOp].
	Op     string
	Values []warehouse.Value
}

// Between is the operator of a [Predicate] that has both bounds.
const Between = "BETWEEN"

// Comparison returns the predicate for two sides, if one is a column and the other a constant.
func Comparison(left Term, op string, right Term) Predicate {
	if !left.Value.IsNull() {
		left, right = right, left
		op = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}[op]
	}
	return Test(left, op, right)
}

// Test returns the predicate for an operator and its operands.
func Test(subject Term, op string, operands ...Term) Predicate {
	if subject.Function != "" {
		return Predicate{}
	}
	p := Predicate{Column: subject.Column, Op: op}
	for _, operand := range operands {
		p.Values = append(p.Values, operand.Value)
	}
	return p
}

// Term is a column, a call on one, a constant or a bare *. The zero value, but for Alias, is any other expression.
type Term struct {
	Alias  string
	Column []string
	// Function is in lower case. A count of rows has no Column.
	Function string
	Value    warehouse.Value
	// Position is set for a whole number that is written out, which in GROUP BY and ORDER BY means an item.
	Position int
	Star     bool
}

// Key is an item of ORDER BY that puts NULL last.
type Key struct {
	Term
	Descending bool
}
