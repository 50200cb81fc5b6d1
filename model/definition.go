package model

import "github.com/vintage-data/vintage/catalog"

// The origins that this package registers.
const (
	OriginModel   = "model"
	OriginRollup  = "rollup"
	OriginDerived = "derived"
)

// Definition is a [Model], [Rollup] or [Derived].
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
	// Published lets rollups bind to it, and its schedule run.
	Published bool `json:"published,omitempty"`
	// Private keeps a new table from the rest of its space.
	Private bool `json:"private,omitempty"`
	// Schedule is five-field cron in UTC, or "inputs".
	Schedule  string           `json:"schedule,omitempty"`
	Retention catalog.Duration `json:"retention,omitempty"`

	Sources []Source `json:"sources"`
	Columns []Column `json:"columns"`
	// Filters are conditions that a joined row must all meet, before any grouping.
	Filters []string `json:"filters,omitempty"`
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
	Alias     string `json:"alias,omitempty"`
	Table     string `json:"table"`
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
)

// Column is one column of a model, or a dimension or measure of a rollup.
type Column struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	// Expr is the source column of the same name when empty, or with Count every row. It may hold
	// aggregates of its own.
	Expr      string    `json:"expr,omitempty"`
	Aggregate Aggregate `json:"aggregate,omitempty"`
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

	Model      string   `json:"model"`
	Dimensions []Column `json:"dimensions,omitempty"`
	Measures   []Column `json:"measures,omitempty"`
	Filters    []string `json:"filters,omitempty"`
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

	SQL string `json:"sql"`
	// Dialect is recorded when the table is saved, and it builds on no warehouse of another.
	Dialect string `json:"dialect,omitempty"`
	// Key names columns that are proved unique together, and never NULL, at each build.
	Key []string `json:"key,omitempty"`
}

// Definition implements [Definition].
func (m Model) Definition() (catalog.Definition, error) { return catalog.Define(OriginModel, m) }

// Definition implements [Definition].
func (r Rollup) Definition() (catalog.Definition, error) { return catalog.Define(OriginRollup, r) }

// Definition implements [Definition].
func (d Derived) Definition() (catalog.Definition, error) { return catalog.Define(OriginDerived, d) }
