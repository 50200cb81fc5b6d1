package model

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

// The origins that this package registers.
const (
	OriginModel   = "model"
	OriginRollup  = "rollup"
	OriginView    = "view"
	OriginDerived = "derived"
)

// Definition is a [Model], [Rollup], [View] or [Derived].
type Definition interface {
	// Definition encodes it for the catalog.
	Definition() (catalog.Definition, error)
}

// Model is declared joins, columns and filters. If any column aggregates, the others are the grouping.
type Model struct {
	Name        string   `json:"name"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	// Grain says in words what one row stands for.
	Grain string `json:"grain,omitempty"`
	// Active switches the table on or off, as [catalog.Catalog.SetEnabled] does, in the revision
	// that changes it. It is true when nil.
	Active *bool `json:"active,omitempty"`
	// Published lets rollups bind to it, and its schedule run.
	Published bool `json:"published,omitempty"`
	// Private keeps a new table from the rest of its space.
	Private bool `json:"private,omitempty"`
	// Schedule is five-field cron in UTC, or "inputs".
	Schedule  string           `json:"schedule,omitempty"`
	Retention catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`
	// Object is the stable name that outside SQL tools read, as "table" or "schema.table". It is the
	// model's own name when empty. Only an administrator of the instance names another schema.
	Object string `json:"object,omitempty"`

	Sources []Source `json:"sources"`
	Columns []Column `json:"columns"`
	// Filters are conditions that a joined row must all meet, before any grouping.
	Filters []string `json:"filters,omitempty"`
	// Measures can be asked for with [Models.Measure], and named by rollups.
	Measures []Measure `json:"measures,omitempty"`
	Checks   []Check   `json:"checks,omitempty"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// Join is how a source is joined to those before it.
type Join string

// The joins.
const (
	Inner Join = "inner"
	Left  Join = "left"
	Right Join = "right"
	Full  Join = "full"
)

// Source is a table that a model reads. Exactly one, the root, has no parent.
type Source struct {
	// Alias is the table's name when empty.
	Alias string `json:"alias,omitempty"`
	Table string `json:"table"`
	// Stack names more tables, whose rows are added to those of Table. Each needs the columns that
	// are used, by name.
	Stack []string `json:"stack,omitempty"`
	// OwnKeys says that each stacked table numbers its own rows. Otherwise a key that is in two of them fails the build.
	OwnKeys   bool   `json:"own_keys,omitempty"`
	Parent    string `json:"parent,omitempty"`
	Join      Join   `json:"join,omitempty"`
	Condition string `json:"condition,omitempty"`
}

// Aggregate is a way to combine the values of a group.
type Aggregate string

// The aggregates.
const (
	Sum           Aggregate = "sum"
	Count         Aggregate = "count"
	Avg           Aggregate = "avg"
	Min           Aggregate = "min"
	Max           Aggregate = "max"
	CountDistinct Aggregate = "count_distinct"
	Median        Aggregate = "median"
	Stddev        Aggregate = "stddev"
)

// Column is one column of a model, or a dimension or measure of a rollup.
type Column struct {
	Name        string `json:"name"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	// Expr is the source column of the same name when empty, or with Count every row. It may hold
	// aggregates of its own.
	Expr      string    `json:"expr,omitempty"`
	Aggregate Aggregate `json:"aggregate,omitempty"`
	// Repeats lets aggregates, here and downstream, count a source's row once for each row that a join makes
	// of it. It also lets them add up averages and the like.
	Repeats bool `json:"repeats,omitempty"`
	// Key columns are proved unique together, and never NULL, at each build.
	Key bool `json:"key,omitempty"`
	// Visible is true when nil. Only visible columns are offered to queries and other tables.
	Visible *bool `json:"visible,omitempty"`
}

// Rollup is dimensions and measures over one model. Its dimensions are its grouping and its key.
type Rollup struct {
	Name        string           `json:"name"`
	Label       string           `json:"label,omitempty"`
	Description string           `json:"description,omitempty"`
	Keywords    []string         `json:"keywords,omitempty"`
	Private     bool             `json:"private,omitempty"`
	Schedule    string           `json:"schedule,omitempty"`
	Retention   catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`

	// Model must be published and active when the rollup first names it.
	Model string `json:"model,omitempty"`
	// Table names a plain table in place of a model, and earns a warning.
	Table      string   `json:"table,omitempty"`
	Dimensions []Column `json:"dimensions,omitempty"`
	// A measure with only a name is the model's measure of that name.
	Measures []Column `json:"measures,omitempty"`
	Filters  []string `json:"filters,omitempty"`
	Checks   []Check  `json:"checks,omitempty"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// View is declared like a [Model], but stores nothing: it is evaluated, and proved, at each read.
type View struct {
	Name        string   `json:"name"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	Grain       string   `json:"grain,omitempty"`
	Private     bool     `json:"private,omitempty"`

	Sources []Source `json:"sources"`
	Columns []Column `json:"columns"`
	Filters []string `json:"filters,omitempty"`
	// Order names visible columns.
	Order []warehouse.Sort `json:"order,omitempty"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// Derived is one SELECT over stored tables, with no parameters.
type Derived struct {
	Name        string           `json:"name"`
	Label       string           `json:"label,omitempty"`
	Description string           `json:"description,omitempty"`
	Keywords    []string         `json:"keywords,omitempty"`
	Private     bool             `json:"private,omitempty"`
	Schedule    string           `json:"schedule,omitempty"`
	Retention   catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`

	SQL string `json:"sql"`
	// Dialect is recorded when the table is saved, and it builds on no warehouse of another.
	Dialect string `json:"dialect,omitempty"`
	// Key names columns that are proved unique together, and never NULL, at each build.
	Key []string `json:"key,omitempty"`
	// Repeats names columns whose aggregates, here and downstream, may count a row once for each row that a join makes of it.
	Repeats []string `json:"repeats,omitempty"`
	// OwnKeys says that the tables of a UNION each number their own rows, so that a key which two of them have is no repeat.
	OwnKeys bool    `json:"own_keys,omitempty"`
	Checks  []Check `json:"checks,omitempty"`
	// Columns describe some of those that the SQL yields.
	Columns []catalog.ColumnDescription `json:"columns,omitempty"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// CheckKind is what a [Check] requires.
type CheckKind string

// The kinds of check. Only NotNull objects to NULL.
const (
	// NotNull requires a value in each of Columns.
	NotNull CheckKind = "not_null"
	// Unique requires that no two rows agree in all of Columns.
	Unique CheckKind = "unique"
	// AcceptedValues requires the one column in Columns to hold one of Values.
	AcceptedValues CheckKind = "accepted_values"
	// Reference requires Columns to match References in some row of Table.
	Reference CheckKind = "reference"
	// Condition requires that its expression is false for no row.
	Condition CheckKind = "condition"
	// RowCount requires from Min to Max rows.
	RowCount CheckKind = "row_count"
	// SQL requires that its SELECT returns no rows.
	SQL CheckKind = "sql"
)

// Check is something that a build's rows must meet before they become current. It can read hidden
// columns.
type Check struct {
	Kind    CheckKind `json:"kind"`
	Columns []string  `json:"columns,omitempty"`
	// Values are read as the column's type.
	Values []string `json:"values,omitempty"`
	// Table may be the one that is checked. If it is downstream, its own builds make the check.
	Table string `json:"table,omitempty"`
	// References are named like Columns when empty.
	References []string `json:"references,omitempty"`
	Condition  string   `json:"condition,omitempty"`
	Min        *int64   `json:"min,omitempty"`
	Max        *int64   `json:"max,omitempty"`
	// SQL is one SELECT in the warehouse's dialect. It has the rows to check under their table's name, and
	// may read other tables.
	SQL string `json:"sql,omitempty"`
	// Warn lets rows that fail become current, with a warning on the run.
	Warn bool `json:"warn,omitempty"`
}

// Definition implements [Definition].
func (m Model) Definition() (catalog.Definition, error) { return catalog.Define(OriginModel, m) }

// Definition implements [Definition].
func (r Rollup) Definition() (catalog.Definition, error) { return catalog.Define(OriginRollup, r) }

// Definition implements [Definition].
func (v View) Definition() (catalog.Definition, error) { return catalog.Define(OriginView, v) }

// Definition implements [Definition].
func (d Derived) Definition() (catalog.Definition, error) { return catalog.Define(OriginDerived, d) }
