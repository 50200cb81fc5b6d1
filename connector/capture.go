package connector

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

const maxQueryBytes = 256 << 10

// Mode says what a capture's run does with the rows of earlier runs.
type Mode string

// The modes.
const (
	Replace Mode = "replace"
	// Append keeps them, and adds the column captured_at to tell runs apart.
	Append Mode = "append"
)

const capturedAt = "captured_at"

var capturedAtColumn = warehouse.Column{Name: capturedAt, Type: warehouse.Type{Kind: warehouse.Timestamp}}

// Capture is a stored table that is made by one query on one connection.
type Capture struct {
	Name        string   `json:"name"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	Private     bool     `json:"private,omitempty"`

	Connection string `json:"connection"`
	// Query is in the source's own language. It reads only tables that are exposed whole to the
	// space, under their names at the source.
	Query string `json:"query"`
	// Types override those of some columns.
	Types map[string]warehouse.Type `json:"types,omitempty"`
	// Key names columns that must be unique together in each run, and never NULL.
	Key []string `json:"key,omitempty"`
	// Columns describe some of those that the query yields.
	Columns []catalog.ColumnDescription `json:"columns,omitempty"`

	// Mode is Replace when empty.
	Mode Mode `json:"mode,omitempty"`
	// Cursor, when appending, is a column that only grows. A run keeps only the rows in which it is
	// greater than in all earlier runs.
	Cursor string `json:"cursor,omitempty"`
	// KeepRows, when appending, is how long a row stays in new versions. Zero means for ever.
	KeepRows catalog.Duration `json:"keep_rows,omitempty"`

	// MaxRows, if above zero, fails a run that has more.
	MaxRows int `json:"max_rows,omitempty"`
	// Timeout bounds a run. Zero means an hour.
	Timeout   catalog.Duration `json:"timeout,omitempty"`
	Schedule  string           `json:"schedule,omitempty"`
	Retention catalog.Duration `json:"retention,omitempty"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// Definition is what [catalog.Catalog.Save] and [catalog.Catalog.Sample] take.
func (c Capture) Definition() (catalog.Definition, error) { return catalog.Define(OriginCaptured, c) }

// SaveCapture approves a capture's query and saves it, for any member who can read the tables that
// it reads. A build runs it.
func (c *Connections) SaveCapture(
	ctx context.Context, who access.Principal, space string, capture Capture, opts catalog.SaveOptions,
) (catalog.Saved, error) {
	def, err := capture.Definition()
	if err != nil {
		return catalog.Saved{}, err
	}
	return c.cat.Save(ctx, who, space, def, opts)
}

func (c Capture) check() (faults fault.List) {
	if strings.TrimSpace(c.Query) == "" {
		faults.Add("query", "a query is required")
	}
	faults.Merge("", naming.CheckText("query", c.Query, maxQueryBytes))
	if !slices.Contains([]Mode{"", Replace, Append}, c.Mode) {
		faults.Add("mode", "%s is not a mode: use replace or append", fault.Quote(string(c.Mode)))
	}
	if c.Mode != Append && c.Cursor != "" {
		faults.Add("cursor", "needs the mode append")
	}
	if c.Mode != Append && c.KeepRows != 0 {
		faults.Add("keep_rows", "needs the mode append; retention says how long replaced rows are kept")
	}
	if c.MaxRows < 0 {
		faults.Add("max_rows", "cannot be negative")
	}
	return faults
}

// fields names and types a query's columns, and checks all that refers to them.
func (c Capture) fields(columns []SourceColumn, known warehouse.Schema) (fields, error) {
	var faults fault.List
	all := nameFields(columns, nil, known)
	all.override(c.Types, &faults)
	if len(all) == 0 {
		faults.Add("query", "it yields no columns")
	}
	if c.Mode == Append && all.schema().Index(capturedAt) >= 0 {
		faults.Add("query", "appending adds the column %s, so give the query's own another name", capturedAt)
	}
	for i, name := range c.Key {
		_, err := all.find(name)
		faults.Merge(fault.Index("key", i), err)
	}
	if c.Cursor != "" {
		numbers := []warehouse.Kind{warehouse.Integer, warehouse.Decimal, warehouse.Float}
		f, err := all.find(c.Cursor)
		switch {
		case err != nil:
			faults.Merge("cursor", err)
		case slices.Contains([]warehouse.Kind{warehouse.Boolean, warehouse.Float, warehouse.Bytes}, f.Type.Kind):
			faults.Add("cursor", "%s is a %s: use a number that is exact, a time or a string", f.Name, f.Type)
		case f.numberAsText() || f.Type.Kind == warehouse.String && slices.Contains(numbers, f.source.Type.Kind):
			faults.Add("cursor", "%s is a number that arrives as text, where 10 comes before 9, so rows would be missed: "+
				"make it an integer or a decimal under types", f.Name)
		}
	}
	return all, faults.Err()
}

// key returns the table's key. When appending, that includes captured_at.
func (c Capture) key(all fields) (key []string) {
	for _, name := range c.Key {
		if f, err := all.find(name); err == nil {
			key = append(key, f.Name)
		}
	}
	if key != nil && c.Mode == Append {
		key = append(key, capturedAt)
	}
	return key
}

func (c Capture) schema(all fields) warehouse.Schema {
	if c.Mode == Append {
		return append(all.schema(), capturedAtColumn)
	}
	return all.schema()
}
