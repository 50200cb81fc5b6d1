package warehouse

import (
	"context"
	"time"
)

// Driver is what an engine must do. Package warehousetest defines it in full. Its methods are
// called concurrently, stop their work when ctx ends, and wrap an error kind of this package. A table
// that Build, Create or Append has written is on disk when the call returns.
type Driver interface {
	Info() Info
	Ping(ctx context.Context) error
	// Qualify writes a table's name as SQL.
	Qualify(name Name) string

	// Inspect parses a user's SELECT without running it, and refuses all that is not known to be
	// harmless.
	Inspect(ctx context.Context, s Statement) (Inspection, error)
	// Describe returns the columns of s, named as the engine names them. A column of a type that
	// has no match is described as a string.
	Describe(ctx context.Context, s Statement) (Schema, error)
	// Query streams the rows of s, exactly converted to s.Schema.
	Query(ctx context.Context, s Statement) (Reader, error)

	// Build makes a new table of the rows of s, exactly converted to s.Schema, and counts them.
	Build(ctx context.Context, name Name, s Statement) (int64, error)
	// Create makes a new, empty table.
	Create(ctx context.Context, name Name, schema Schema) error
	// Append adds rows, already checked against the table's schema, and leaves the reader open.
	Append(ctx context.Context, name Name, rows Reader) error
	// Point makes or replaces, in one step, a view of s that carries the mark, and the descriptions
	// in s.Schema as its columns' comments.
	Point(ctx context.Context, name Name, s Statement, mark string) error
	// List returns the tables and views that match. An empty part of the name matches all.
	List(ctx context.Context, match Name) ([]Object, error)
	// Drop removes a table or view. One that does not exist is no error.
	Drop(ctx context.Context, object Object) error

	Close() error
}

// Info is what does not change while a driver is open.
type Info struct {
	Dialect Dialect
	// Address says where the warehouse is, such as a file's path. It holds no secret, and is empty for
	// a warehouse in memory.
	Address string
	// Session is set by an engine that only one process at a time can open, and differs at each
	// opening. Work begun under another session is therefore dead.
	Session string
	// Dates and Timestamps are what the engine can hold. A zero Range means the years 1 to 9999.
	Dates, Timestamps Range
	// Encrypted says that no row reaches the disk in the clear.
	Encrypted bool
}

// Range includes both of its ends.
type Range struct {
	First, Last time.Time
}

// Name locates a table or view. Drivers make a schema when it is first needed.
type Name struct {
	Schema, Table string
}

func (n Name) String() string { return n.Schema + "." + n.Table }

// Object is a table or view that exists.
type Object struct {
	Name Name
	View bool
	// Mark is what the view was last pointed with.
	Mark string
}

// Statement is a SELECT that is ready for the engine.
type Statement struct {
	SQL string
	// Params are $1, $2 and so on in DuckDB, and {p1:Type} and so on in ClickHouse.
	Params []Value
	// Schema names and types the result's columns by position. Inspect and Describe ignore it.
	Schema Schema
	// Exact says that the SQL yields only values of Schema's types, which need no checking.
	Exact bool
	// Approved says that the SQL holds a user's. Describe refuses that if the engine would round a value in it unasked.
	Approved bool
	// CastsText says that a cast of text may change a value in a user's SQL. See [Inspection.Cast].
	CastsText bool
	// Shared is for Point: the view reads with its maker's rights, and not its reader's, where the engine has accounts.
	Shared bool
	// Short says that the rows are few, so that streaming them would gain nothing.
	Short bool
	// Reads lists the tables that the SQL names.
	Reads []Name
}

// Inspection is what a SELECT depends on.
type Inspection struct {
	// Tables are the names that it reads and does not itself define, in lower case, sorted.
	Tables []string
	// Volatile says that it reads the clock or is random, so the same inputs can give other rows.
	Volatile bool
	// Cast names the columns whose values the engine could change by a cast, if they are text. An empty name stands
	// for any other text.
	Cast []string
	// SQL, if set, runs in place of the statement's. A driver wraps the SQL where its engine would
	// otherwise look for a name beyond Tables, or give a wrong value.
	SQL string
	// Written is set if SQL can name its columns otherwise than the statement did. It has the statement's names.
	Written string
}
