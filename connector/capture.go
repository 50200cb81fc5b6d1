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
	// Merge keeps one row for each key, as the source has it now.
	Merge Mode = "merge"
	// History keeps each state of each key, and adds the columns valid_from and valid_to.
	History Mode = "history"
)

const capturedAt, validFrom, validTo = "captured_at", "valid_from", "valid_to"

func (m Mode) replaces() bool { return m == "" || m == Replace }

// stamps are the columns that the mode adds. A mode that has any accumulates rows which no run could bring back.
func (m Mode) stamps() warehouse.Schema {
	instant := warehouse.Type{Kind: warehouse.Timestamp}
	switch m {
	case Append:
		return warehouse.Schema{{Name: capturedAt, Type: instant}}
	case History:
		return warehouse.Schema{{Name: validFrom, Type: instant}, {Name: validTo, Type: instant}}
	default:
		return nil
	}
}

// stamped tells whether the mode adds columns, and the schema has them.
func (m Mode) stamped(schema warehouse.Schema) bool {
	stamps := m.stamps()
	return len(stamps) > 0 && !slices.ContainsFunc(stamps, func(c warehouse.Column) bool { return schema.Index(c.Name) < 0 })
}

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
	// Key names columns that must be unique together in each run, and never NULL. Merge and
	// History need one. When appending with a cursor, a row that has changed is known by them.
	Key []string `json:"key,omitempty"`
	// Columns describe some of those that the query yields.
	Columns []catalog.ColumnDescription `json:"columns,omitempty"`

	// Mode is Replace when empty.
	Mode Mode `json:"mode,omitempty" doc:"replace (the default), append, merge or history. The last two need a key."`
	// Cursor is a column that tends to grow, by whose ranges a run finds what it need not read again.
	// When appending, it also makes a run add only the rows that the capture has never had.
	Cursor string `json:"cursor,omitempty" doc:"A column that tends to grow. It saves work, and makes appending add only new rows."`
	// AppendChanges, when appending with a cursor, adds the new state of a row that has changed at the source.
	// Otherwise such a run fails, since totals would count the row twice.
	AppendChanges bool `json:"append_changes,omitempty" doc:"When appending with a cursor, add a changed row again instead of failing."`
	// KeepRows, when appending, is how long a row stays in new versions. Zero means for ever.
	KeepRows catalog.Duration `json:"keep_rows,omitempty"`

	// MaxRows, if above zero, fails a run that has more. With a cursor, only new rows count.
	MaxRows int `json:"max_rows,omitempty"`
	// Timeout bounds a run. Zero means an hour.
	Timeout   catalog.Duration `json:"timeout,omitempty"`
	Schedule  string           `json:"schedule,omitempty"`
	Retention catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`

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
	if !slices.Contains([]Mode{"", Replace, Append, Merge, History}, c.Mode) {
		faults.Add("mode", "%s is not a mode: use replace, append, merge or history", fault.Quote(string(c.Mode)))
	}
	if c.Mode.replaces() && c.Cursor != "" {
		faults.Add("cursor", "needs the mode append, merge or history")
	}
	if (c.Mode == Merge || c.Mode == History) && len(c.Key) == 0 {
		faults.Add("key", "the mode %s needs a key: name the columns that tell the source's rows apart", c.Mode)
	}
	if c.Mode != Append && c.KeepRows != 0 {
		faults.Add("keep_rows", "needs the mode append; retention says how long replaced rows are kept")
	}
	if c.AppendChanges && (c.Mode != Append || c.Cursor == "") {
		faults.Add("append_changes", "needs the mode append and a cursor")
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
	for _, stamp := range c.Mode.stamps() {
		if all.schema().Index(stamp.Name) >= 0 {
			faults.Add("query", "the mode %s adds the column %s, so give the query's own another name", c.Mode, stamp.Name)
		}
	}
	for i, name := range c.Key {
		_, err := all.find(name)
		faults.Merge(fault.Index("key", i), err)
	}
	if c.Cursor != "" {
		f, err := all.find(c.Cursor)
		switch {
		case err != nil:
			faults.Merge("cursor", err)
		case slices.Contains([]warehouse.Kind{warehouse.Boolean, warehouse.Float, warehouse.Bytes}, f.Type.Kind):
			faults.Add("cursor", "%s is a %s: use a number that is exact, a time or a string", f.Name, f.Type)
		}
	}
	return all, faults.Err()
}

// key returns the table's key. It ends with captured_at or valid_from, if the mode adds one.
func (c Capture) key(all fields) (key []string) {
	for _, name := range c.Key {
		if f, err := all.find(name); err == nil {
			key = append(key, f.Name)
		}
	}
	if stamps := c.Mode.stamps(); key != nil && stamps != nil {
		key = append(key, stamps[0].Name)
	}
	return key
}

func (c Capture) schema(all fields) warehouse.Schema {
	return append(all.schema(), c.Mode.stamps()...)
}
