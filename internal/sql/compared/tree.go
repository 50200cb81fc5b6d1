// Package compared finds where a query compares the text of its tables' columns, so that a live table's source
// can be asked whether it agrees. Each engine's driver, and the expression language, turn their own syntax
// trees into the small one here, and the rules are stated once.
//
// Text is followed through subqueries and through whatever only picks a value, such as CASE or max. What any
// other function returns is new text, which no source has rules for.
package compared

import "github.com/vintage-data/vintage/warehouse"

// Query is a SELECT, or a set operation. Names are spelt as the engine compares them, and tables' in lower case.
type Query struct {
	// With has the common table expressions, each under its Alias.
	With []Table
	// Branches are those of a set operation, which has no From or Items.
	Branches []*Query
	From     []Table
	// Using has the columns that joins match by name. Natural says that those are all that two tables share.
	Using   []string
	Natural bool
	Items   []Expr
	// Distinct says that whole rows of the result are compared, as by DISTINCT, UNION or GROUP BY ALL.
	Distinct      bool
	Groups, Order []Expr
	// Limited says that it keeps only some of its rows, by their order.
	Limited bool
	// Subtotals says that it also groups by only some of the Groups, as ROLLUP does.
	Subtotals bool
	// Aliases name expressions that are no items.
	Aliases []Expr
	// Others has the conditions, and any other expressions.
	Others []Expr
	// ColumnsFirst says that a name in ORDER BY is a column's before it is an alias.
	ColumnsFirst bool
}

// Table is an item of a FROM: a name or a subquery.
type Table struct {
	Name, Alias string
	Query       *Query
	// Columns rename the first of its columns.
	Columns []string
}

// Expr is a column, a constant, a subquery or an operation. The zero value is anything else.
type Expr struct {
	Alias  string
	Column []string
	Value  warehouse.Value
	Query  *Query
	// Op is one of the constants below, one of = < <= > >= LIKE, or a function's name in lower case. A comparison
	// stands for its negation too, and = for IN.
	Op   string
	Args []Expr
	// Others are parts that give it no value, such as the conditions of a CASE.
	Others []Expr
	// Distinct says that an aggregate takes each of its arguments' values once.
	Distinct bool
	// Except has the columns that a Star leaves out.
	Except []string
}

// The other operations.
const (
	// And joins conditions, and Equal is a = that is not negated.
	And   = "and"
	Equal = "=="
	// Star stands for the columns of the table that Column names, or of all. Args replace those of their Alias.
	Star = "#star"
	// Pick yields any of its arguments.
	Pick = "coalesce"
	// Row yields all of its arguments side by side.
	Row = "row"
	// Group and Sort compare the values that their arguments have in different rows.
	Group = "#group"
	Sort  = "#sort"
	// Between takes a value and both of its bounds.
	Between = "#between"
)

// Call returns an operation.
func Call(op string, args ...Expr) Expr { return Expr{Op: op, Args: args} }
