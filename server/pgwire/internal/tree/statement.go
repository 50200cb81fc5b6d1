package tree

// Statement has at most one of its parts set. With none, it is of a kind that is only ever refused.
type Statement struct {
	// Kind is the parser's name for it, such as InsertStmt.
	Kind string
	// Refusal is set if it has a part that is not supported.
	Refusal error

	Select      *Select
	Copy        *Copy
	Set         *Set
	Show        *Named
	Transaction *Transaction
	Declare     *Declare
	Fetch       *Fetch
	Close       *Close
	Deallocate  *Deallocate
	Discard     *Discard
	// Table, View and Function define the system catalog.
	Table    *Table
	View     *View
	Function *Function
}

// target returns a pointer to the part for the statement's kind, or nil.
func (s *Statement) target() any {
	return map[string]any{
		"SelectStmt": &s.Select, "CopyStmt": &s.Copy, "VariableSetStmt": &s.Set, "VariableShowStmt": &s.Show,
		"TransactionStmt": &s.Transaction, "DeclareCursorStmt": &s.Declare, "FetchStmt": &s.Fetch, "ClosePortalStmt": &s.Close,
		"DeallocateStmt": &s.Deallocate, "DiscardStmt": &s.Discard, "ViewStmt": &s.View, "CreateFunctionStmt": &s.Function,
		"CreateStmt": &s.Table,
	}[s.Kind]
}

// The statements. Their fields are those of PostgreSQL's parsenodes.h.
type (
	// Copy is COPY.
	Copy struct {
		Relation  *RangeVar
		Query     *Node
		Attlist   Nodes
		IsFrom    bool `json:"is_from"`
		IsProgram bool `json:"is_program"`
		Filename  string
		Options   Nodes
	}
	// Set is SET or RESET.
	Set struct {
		located
		Kind, Name string
		Args       Nodes
		IsLocal    bool `json:"is_local"`
		JumbleArgs bool `json:"jumble_args"`
	}
	// Named is SHOW.
	Named struct{ Name string }
	// Transaction is BEGIN, COMMIT, ROLLBACK, or a statement about a savepoint.
	Transaction struct {
		located
		Kind      string
		Options   Nodes
		Savepoint string `json:"savepoint_name"`
		Chain     bool
	}
	// Declare is DECLARE CURSOR.
	Declare struct {
		Portalname string
		Options    int
		Query      *Node
	}
	// Fetch is FETCH or MOVE.
	Fetch struct {
		Direction, Portalname string
		HowMany               int64
		IsMove                bool
	}
	// Close is CLOSE. It names no portal for CLOSE ALL.
	Close struct{ Portalname string }
	// Deallocate is DEALLOCATE.
	Deallocate struct {
		located
		Name  string
		IsAll bool
	}
	// Discard is DISCARD.
	Discard struct{ Target string }
	// Table is CREATE TABLE.
	Table struct {
		Relation  *RangeVar
		TableElts Nodes
		Oncommit  string
	}
	// Column is one of a table's.
	Column struct {
		located
		Colname  string
		TypeName *TypeName
		IsLocal  bool `json:"is_local"`
	}
	// View is CREATE VIEW.
	View struct {
		View            *RangeVar
		Query           *Node
		WithCheckOption string
	}
	// Function is CREATE FUNCTION with a RETURN.
	Function struct {
		Funcname, Parameters Nodes
		ReturnType           *TypeName
		Body                 struct{ ReturnStmt struct{ Returnval *Node } } `json:"sql_body"`
	}
	// Parameter is one of a function's.
	Parameter struct {
		located
		Name, Mode string
		ArgType    *TypeName
		Defexpr    *Node
	}
	// Option is a name and its value, as in COPY's FORMAT csv.
	Option struct {
		located
		Defname, Defaction string
		Arg                *Node
	}
)

// The bits of [Declare.Options].
const (
	CursorBinary = 0x1
	CursorScroll = 0x2
	CursorHold   = 0x20
)
