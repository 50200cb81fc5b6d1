package tree

import (
	"encoding/json"
	"reflect"
	"strconv"
)

// Node is any part of a statement. One of its fields is set, or none for an empty item of a list.
type Node struct {
	SelectStmt                                    *Select
	InsertStmt, UpdateStmt, DeleteStmt, MergeStmt json.RawMessage

	ResTarget       *Target
	RangeVar        *RangeVar
	RangeSubselect  *RangeSubselect
	RangeFunction   *RangeFunction
	JoinExpr        *Join
	CommonTableExpr *CommonTable
	SortBy          *SortBy
	GroupingSet     *GroupingSet
	WindowDef       *Window

	ColumnRef        *ColumnRef
	ParamRef         *ParamRef
	Const            *Const       `json:"A_Const"`
	Operator         *Operator    `json:"A_Expr"`
	Array            *Array       `json:"A_ArrayExpr"`
	Indirection      *Indirection `json:"A_Indirection"`
	Index            *Index       `json:"A_Indices"`
	Star             *struct{}    `json:"A_Star"`
	BoolExpr         *Logic
	NullTest         *Test
	BooleanTest      *Test
	CaseExpr         *Case
	CaseWhen         *When
	CoalesceExpr     *Variadic
	MinMaxExpr       *Variadic
	GroupingFunc     *Variadic
	RowExpr          *Variadic
	SubLink          *SubLink
	TypeCast         *Cast
	CollateClause    *Collate
	FuncCall         *Call
	SQLValueFunction *ValueFunction

	List              *struct{ Items Nodes }
	String            *struct{ Sval string }
	Integer           *struct{ Ival int64 }
	Boolean           *struct{ Boolval bool }
	DefElem           *Option
	ColumnDef         *Column
	FunctionParameter *Parameter
}

// Nodes is a list of parts.
type Nodes []*Node

// Empty tells whether n is the empty item that stands for a plain DISTINCT.
func (n *Node) Empty() bool { return reflect.ValueOf(*n).IsZero() }

// Writes tells whether n is a statement that changes rows.
func (n *Node) Writes() bool {
	return n.InsertStmt != nil || n.UpdateStmt != nil || n.DeleteStmt != nil || n.MergeStmt != nil
}

// Text is the text of a name or a constant, and * for a star. It is empty for any other node, and for nil.
func (n *Node) Text() string {
	switch {
	case n == nil:
	case n.String != nil:
		return n.String.Sval
	case n.Integer != nil:
		return strconv.FormatInt(n.Integer.Ival, 10)
	case n.Boolean != nil:
		return strconv.FormatBool(n.Boolean.Boolval)
	case n.Star != nil:
		return "*"
	case n.Const != nil && n.Const.Fval != nil:
		return n.Const.Fval.Fval
	case n.Const != nil:
		return (&Node{String: n.Const.Sval, Integer: n.Const.Ival, Boolean: n.Const.Boolval}).Text()
	}
	return ""
}

// Texts is the [Node.Text] of each.
func (list Nodes) Texts() []string {
	texts := make([]string, len(list))
	for i, n := range list {
		texts[i] = n.Text()
	}
	return texts
}

type located struct{ Location int }

// The parts of a query. Their fields are those of PostgreSQL's parsenodes.h.
type (
	// Select is a SELECT, a VALUES list, or a set operation on Larg and Rarg.
	Select struct {
		DistinctClause, TargetList, FromClause, GroupClause, WindowClause, ValuesLists, SortClause Nodes

		WhereClause, HavingClause, LimitOffset, LimitCount *Node
		IntoClause, LockingClause                          json.RawMessage
		WithClause                                         *With
		LimitOption, Op                                    string
		All                                                bool
		Larg, Rarg                                         *Select
	}
	// With is a WITH clause.
	With struct {
		located
		Ctes      Nodes
		Recursive bool
	}
	// CommonTable is one query of a WITH clause.
	CommonTable struct {
		located
		Ctename, Ctematerialized string
		Aliascolnames            Nodes
		Ctequery                 *Node
	}
	// Target is an item of a select list.
	Target struct {
		located
		Name string
		Val  *Node
	}
	// Alias renames a table, and perhaps its columns.
	Alias struct {
		Aliasname string
		Colnames  Nodes
	}
	// RangeVar is a table's name.
	RangeVar struct {
		located
		Catalogname, Schemaname, Relname, Relpersistence string
		Inh                                              bool
		Alias                                            *Alias
	}
	// RangeSubselect is a subquery in FROM.
	RangeSubselect struct {
		Lateral  bool
		Subquery *Node
		Alias    *Alias
	}
	// RangeFunction is a function in FROM.
	RangeFunction struct {
		Lateral, Ordinality bool
		Functions           Nodes
		Alias               *Alias
	}
	// Join is a JOIN.
	Join struct {
		Jointype          string
		IsNatural         bool
		Larg, Rarg, Quals *Node
		UsingClause       Nodes
	}
	// SortBy is an item of ORDER BY.
	SortBy struct {
		located
		Node      *Node
		Direction string `json:"sortby_dir"`
		Nulls     string `json:"sortby_nulls"`
	}
	// GroupingSet is ROLLUP, CUBE or GROUPING SETS.
	GroupingSet struct {
		located
		Kind    string
		Content Nodes
	}
	// Window is what follows OVER.
	Window struct {
		located
		Name, Refname                string
		PartitionClause, OrderClause Nodes
		FrameOptions                 int
		StartOffset, EndOffset       *Node
	}
)

// The parts of an expression.
type (
	// ColumnRef is a column's name, or a star, after any qualifiers.
	ColumnRef struct {
		located
		Fields Nodes
	}
	// ParamRef is $1, $2 and so on.
	ParamRef struct {
		located
		Number int
	}
	// Const is a constant. Fval has any number that is no 32-bit integer.
	Const struct {
		located
		Isnull  bool
		Ival    *struct{ Ival int64 }
		Fval    *struct{ Fval string }
		Sval    *struct{ Sval string }
		Boolval *struct{ Boolval bool }
	}
	// Operator is an operator, or IN, LIKE, BETWEEN and the like.
	Operator struct {
		located
		Kind         string
		Name         Nodes
		Lexpr, Rexpr *Node
	}
	// Array is ARRAY[...].
	Array struct {
		located
		Elements Nodes
	}
	// Indirection takes items or fields of a value.
	Indirection struct {
		Arg         *Node
		Indirection Nodes
	}
	// Index is a subscript.
	Index struct{ Uidx *Node }
	// Logic is AND, OR or NOT.
	Logic struct {
		located
		Boolop string
		Args   Nodes
	}
	// Test is IS NULL, IS TRUE and the like.
	Test struct {
		located
		Arg                        *Node
		Nulltesttype, Booltesttype string
	}
	// Case is CASE.
	Case struct {
		located
		Arg, Defresult *Node
		Args           Nodes
	}
	// When is a branch of CASE.
	When struct {
		located
		Expr, Result *Node
	}
	// Variadic is COALESCE, GREATEST, LEAST, GROUPING or a row.
	Variadic struct {
		located
		Op        string
		Args      Nodes
		RowFormat string `json:"row_format"`
	}
	// SubLink is a subquery in an expression.
	SubLink struct {
		located
		SubLinkType         string
		Testexpr, Subselect *Node
		OperName            Nodes
	}
	// Cast is CAST or ::.
	Cast struct {
		located
		Arg      *Node
		TypeName *TypeName
	}
	// TypeName is a type as it is written.
	TypeName struct {
		located
		Names, Typmods, ArrayBounds Nodes
		Typemod                     int
	}
	// Collate is COLLATE.
	Collate struct {
		located
		Arg      *Node
		Collname Nodes
	}
	// Call is a call of a function.
	Call struct {
		located
		Funcname, Args Nodes
		Funcformat     string
		Over           *Window
		Order          Nodes `json:"agg_order"`
		Filter         *Node `json:"agg_filter"`
		WithinGroup    bool  `json:"agg_within_group"`
		Star           bool  `json:"agg_star"`
		Distinct       bool  `json:"agg_distinct"`
	}
	// ValueFunction is CURRENT_DATE, CURRENT_USER and the like.
	ValueFunction struct {
		located
		Op     string
		Typmod int
	}
)
