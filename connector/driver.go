package connector

import (
	"context"
	"database/sql"

	"github.com/vintage-data/vintage/warehouse"
)

// Kind is a kind of connection. Each subpackage has a function Kind that returns its own.
type Kind struct {
	// Name is what a connection's field kind says, such as "postgres".
	Name string
	// Lands says that an exposed table is a copy, made by syncs, and is not read live.
	Lands bool
	// Options are the names that [Settings.Options] may have. Others are refused before Open.
	Options []string
	// Open checks the settings, and reports faults against "url", "secret", "database" or
	// "options.NAME". It does not reach the source, so that a connection can be saved while offline.
	Open func(Settings) (Driver, error)
}

// Settings say where a source is, and how to sign in.
type Settings struct {
	// URL and Secret are stored encrypted. Secret is a password, a token or a client secret.
	URL, Secret string
	// Options are stored and shown as they are.
	Options map[string]string
	// DB, if set, is the host's own pool, given instead of a URL. The driver never closes it, and
	// leaves no setting changed on its sessions.
	DB *sql.DB
}

// Driver is an open connection. It is also a [Discoverer], a [Capturer] or both, and may be a
// [Snapshotter] or a [Computer]. Package connectortest defines it in full.
//
// Its methods are called concurrently and stop when ctx ends. An error wraps
// [warehouse.ErrUnavailable] if the source cannot be reached or refuses the sign-in,
// [warehouse.ErrNotFound] if a table or column has gone, and [warehouse.ErrInvalid] if the source
// refuses a query or a value does not fit. No error quotes the URL or the secret.
type Driver interface {
	// Ping reaches the source and signs in.
	Ping(ctx context.Context) error
	Close() error
}

// TableReader reads a source's tables.
type TableReader interface {
	// Read streams rows until ctx ends or the reader is closed, which may be before the last row.
	// The reader has the request's columns in their order, under their names at the source. Only
	// the true end gives io.EOF.
	Read(ctx context.Context, r Read) (warehouse.Reader, error)
}

// Discoverer is a driver whose source has tables.
type Discoverer interface {
	TableReader
	// Discover lists all tables and views but the source's system ones, in any order.
	Discover(ctx context.Context) ([]SourceTable, error)
}

// Snapshotter is a [Discoverer] that can read several tables as they stood at one time.
type Snapshotter interface {
	Snapshot(ctx context.Context) (Snapshot, error)
}

// Snapshot is a read-only view of a source. Each of its readers is read to the end, or to an error,
// and closed before the next is opened.
type Snapshot interface {
	TableReader
	Close() error
}

// Capturer is a driver that runs queries in its source's own language.
type Capturer interface {
	// Approve refuses all but one read-only statement with no parameters, and no function that
	// writes, reads files or reaches other tables or servers. It returns every table that the query
	// reads, named exactly as Discover names it. It never runs the query.
	Approve(ctx context.Context, query string) ([]TableName, error)
	// Columns returns those of an approved query whose tables are exposed, or nil if only running
	// it tells.
	Columns(ctx context.Context, query string) ([]SourceColumn, error)
	// Capture streams the rows of an approved query, in a read-only transaction where the source
	// has them. The deadline of ctx is its time limit. Only the true end gives io.EOF.
	Capture(ctx context.Context, q Query) (warehouse.Reader, error)
}

// ScopedApprover is a [Capturer] whose refusals could tell what tables and columns its source has.
type ScopedApprover interface {
	// ApproveAmong is called in place of Approve, and answers as if the source had only these tables.
	// With a refusal because the query names another, it returns that name.
	ApproveAmong(ctx context.Context, query string, tables []TableName) ([]TableName, error)
}

// Checker is a [TableReader] that can tell, without reading a row, that its source would refuse a read.
// The doctor asks it.
type Checker interface {
	Check(ctx context.Context, r Read) error
}

// OptionRowSecurity is for a kind whose source can have policies that hide rows from an account. Unless it
// is "true", a read or capture that such a policy applies to fails.
const OptionRowSecurity = "row_security"

// OptionMembersCapture is for a kind that runs captures and has no tables to expose, so that a capture
// can read all of its source. Unless it is "true", only administrators of the instance write their queries.
const OptionMembersCapture = "members_capture"

// TableName is what a source calls a table, unquoted. Schema is empty where there are none.
type TableName struct {
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name"`
}

// String gives the form by which people choose a table: "schema.name", or "name".
func (n TableName) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// SourceTable is a table as its source describes it.
type SourceTable struct {
	TableName
	// ID, if the source has one, identifies the table even after it is renamed.
	ID string `json:"id,omitempty"`
	// Comment is the source's own. Vintage knows the views that it made by theirs.
	Comment string `json:"comment,omitempty"`
	// Columns may be empty for a kind whose tables are synced, if only reading tells them.
	Columns []SourceColumn `json:"columns,omitempty"`
	// Key names columns that the source keeps unique together and never NULL.
	Key         []string     `json:"key,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`

	// The rest says where its rows come from, so that [AllTables] does not expose the rows of a
	// narrowed or hidden table under another name. A name that is not discovered may be listed too.

	// Parts are the tables whose rows are also its own: partitions, or tables that inherit from it.
	Parts []TableName `json:"parts,omitempty"`
	// Reads are the tables that its rows are computed from, as a view's are.
	Reads []TableName `json:"reads,omitempty"`
	// Opaque says that it may read any table, since the source does not tell which.
	Opaque bool `json:"opaque,omitempty"`
}

// SourceColumn is a column as its source describes it.
type SourceColumn struct {
	Name string `json:"name"`
	// ID, if the source has one, identifies the column even after it is renamed.
	ID string `json:"id,omitempty"`
	// Native is the source's name for the type, such as "numeric(6,2)".
	Native string `json:"native,omitempty"`
	// Type is the one that holds every value exactly: string, where no other does.
	Type warehouse.Type `json:"type"`
	// Comparison is set on a string that the source may not compare byte by byte. A driver that sets it
	// answers each [Test] and [Survey] of the column.
	Comparison Comparison `json:"comparison,omitempty"`
	// Collation, with a Comparison, names the collation or type under which two of its texts can be equal. It is
	// empty if none can. Only discovery sets it.
	Collation string `json:"collation,omitempty"`
	// OwnOrder, with a Comparison, says that the source sorts it by what it means, as an enum or a number.
	OwnOrder bool `json:"own_order,omitempty"`
	// Untyped, with a Comparison, says that it can hold both numbers and text, so that two values can arrive as one text.
	Untyped bool `json:"untyped,omitempty"`
}

// ForeignKey says that some columns hold the References columns of another table.
type ForeignKey struct {
	Columns    []string  `json:"columns"`
	Table      TableName `json:"table"`
	References []string  `json:"references"`
	// Collation names the collation or type under which a value can match a key that has other bytes, as
	// ABC can match abc. It is empty if none can. A driver that sets it answers each [Test] of the key.
	Collation string `json:"collation,omitempty"`
}

// Read asks for rows of one table.
type Read struct {
	// Table is as Discover returned it: for a sync, just now.
	Table SourceTable
	// Columns are some of the table's, and are empty only if those are. A Type that differs from
	// the discovered one is a user's override. A driver may yield the discovered type instead, and
	// Vintage converts; but with an override to string, no value that has a text may fail.
	Columns []SourceColumn
	// Filters allow rows to be left out. A driver uses those that it can, and must keep every row
	// that passes as Vintage compares, which for text is byte by byte. It may keep more.
	Filters []Filter
	// Matches allow rows to be left out, as Filters do.
	Matches []Match
	// Tests each add a column to the reader, after Columns.
	Tests []Test
	// Limit, if above zero, says that this many rows are enough. Unless Exact is set, it never comes
	// with Filters or Matches.
	Limit int
	// Warn is never nil.
	Warn Warn

	// Survey, if set, asks about the values of the one column, and not for rows.
	Survey *Survey

	// Exact is set only for a [Computer] that has accepted the read, which has no Tests. Just the rows
	// that pass the Filters and Matches count. If the read fails as invalid, a plain one takes its place.
	Exact bool
	// Order, in an exact read, says which rows are the first, for Limit.
	Order []Sort
	// Totals, in an exact read, ask for a row for each group, or for one row if nothing is grouped by.
	// Columns then name and type the totals, and are not the table's.
	Totals []Total

	// Previous, in a sync, has the columns of the current version, if there is one.
	Previous warehouse.Schema
	// File, in a sync, is the exposed table's options for reading a file, or nil.
	File *warehouse.FileOptions
}

// Query asks for the rows of a capture.
type Query struct {
	Text string
	// Columns are what [Capturer.Columns] has just returned, with overrides as in [Read.Columns].
	Columns []SourceColumn
	// Filters, Tests and Limit apply to the query's result, as in a [Read].
	Filters []Filter
	Tests   []Test
	Limit   int
	// Warn is never nil.
	Warn Warn
	// Previous has the columns of the last run, for a source whose empty result names none.
	Previous warehouse.Schema
}

// Filter compares a column with a constant. NULL never passes.
type Filter struct {
	// Column has its discovered type. It need not be among those that are read.
	Column SourceColumn
	// Op is one of = <> < <= > >=.
	Op string
	// Value has the column's type, and is not NULL.
	Value warehouse.Value
}

// Warn notes something about one value of a column, such as "a zero date was read as NULL", or with
// no column about the whole read. Equal notes are counted and shown once. It is safe for concurrent use.
type Warn func(column, note string)

// Schema returns the columns as a reader of them has them.
func Schema(columns []SourceColumn) warehouse.Schema {
	schema := make(warehouse.Schema, len(columns))
	for i, c := range columns {
		schema[i] = warehouse.Column{Name: c.Name, Type: c.Type}
	}
	return schema
}
