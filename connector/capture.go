package connector

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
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
}

// Definition is what [catalog.Catalog.Save] and [catalog.Catalog.Sample] take.
func (c Capture) Definition() (catalog.Definition, error) { return catalog.Define(Captured, c) }

// SaveCapture approves a capture's query and saves it, for any member who can read the tables that
// it reads. A build runs it.
func (c *Connections) SaveCapture(ctx context.Context, who access.Principal, space string, capture Capture) (catalog.Saved, error) {
	def, err := capture.Definition()
	if err != nil {
		return catalog.Saved{}, err
	}
	return c.cat.Save(ctx, who, space, def, catalog.SaveOptions{})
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
func (c Capture) fields(columns []SourceColumn) (fields, error) {
	var faults fault.List
	all := nameFields(columns, nil)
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
		f, err := all.find(c.Cursor)
		switch {
		case err != nil:
			faults.Merge("cursor", err)
		case slices.Contains([]warehouse.Kind{warehouse.Boolean, warehouse.Float, warehouse.Bytes}, f.Type.Kind):
			faults.Add("cursor", "%s is a %s: use a number that is exact, a time or a string", f.Name, f.Type)
		case f.numberAsText() || f.Type.Kind == warehouse.String && slices.Contains([]warehouse.Kind{warehouse.Integer, warehouse.Decimal, warehouse.Float}, f.source.Type.Kind):
			faults.Add("cursor", "%s is a number that arrives as text, where 10 comes before 9, so rows would be missed: make it an integer or a decimal under types", f.Name)
		}
	}
	return all, faults.Err()
}

// key is that of the whole table.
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
		return append(all.schema(), warehouse.Column{Name: capturedAt, Type: warehouse.Type{Kind: warehouse.Timestamp}})
	}
	return all.schema()
}

type capturedOrigin struct{ *Connections }

// Describe implements [extension.Origin]. It needs the source, unless only an input has changed.
func (o capturedOrigin) Describe(ctx context.Context, p *extension.Proposal) (shape extension.Shape, err error) {
	var def Capture
	if err := extension.Decode(p.Definition, &def); err != nil {
		return shape, err
	}
	shape = extension.Shape{Buildable: true, Volatile: true, Unbound: true, Accumulates: def.Mode == Append}
	if p.Recheck {
		shape.Columns, shape.Key = p.Current.Columns, p.Current.Key
		return shape, nil
	}
	faults := def.check()
	connection, err := o.linked(ctx, p.Space, def.Connection)
	if err != nil && !fault.Refused(err) {
		return shape, err
	}
	if faults.Merge("", err); len(faults) > 0 {
		return shape, faults.Err()
	}
	var columns []SourceColumn
	err = o.use(connection, func(s *session) (err error) {
		columns, err = o.approve(ctx, s, connection, p.Space, def.Query, func(e exposureRow) error {
			_, err := p.Input(ctx, e.Name)
			return err
		})
		return err
	})
	if err == nil && columns != nil {
		var all fields
		all, err = def.fields(columns)
		shape.Columns, shape.Key, shape.Warnings = def.schema(all), def.key(all), all.wideNumbers()
	}
	if err != nil {
		return shape, err
	}
	return shape, keepHistory(p, def, &shape)
}

// approve returns a query's columns once its driver has approved it, and admit has passed, for each
// table that it reads, an exposure that shows the whole of it.
func (c *Connections) approve(ctx context.Context, s *session, connection *connectionRow, space, query string, admit func(exposureRow) error) ([]SourceColumn, error) {
	capturer, ok := s.Driver.(Capturer)
	if !ok {
		return nil, fault.Invalid("connection", "a %s connection runs no captures: expose its tables, and derive a table from them", connection.Kind)
	}
	// The time limit is for the source alone: the catalog's transaction must not be interrupted.
	asking, cancel := context.WithTimeoutCause(ctx, approvalTime, fault.Unavailable("connection %s: no answer within %s", s.name, approvalTime))
	defer cancel()
	tables, err := capturer.Approve(asking, query)
	if err != nil {
		return nil, queryFault(s.failure(asking, err))
	}
	var faults fault.List
	for _, table := range tables {
		exposures, err := c.exposuresOf(ctx, connection, space, table)
		if err != nil {
			return nil, err
		}
		faults.Merge("query", admitWhole(table, exposures, admit))
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	columns, err := capturer.Columns(asking, query)
	return toldApart(columns), queryFault(s.failure(asking, err))
}

// toldApart gives an id to each column of a result that repeats an earlier one's name, as the second
// of two sums does. Columns that are equal are taken for one.
func toldApart(columns []SourceColumn) []SourceColumn {
	seen := map[string]bool{}
	for i, c := range columns {
		if seen[c.Name] {
			columns[i].ID = strconv.Itoa(i)
		}
		seen[c.Name] = true
	}
	return columns
}

// queryFault puts all that a source refuses against the query.
func queryFault(err error) error {
	if !fault.Refused(err) {
		return err
	}
	return fault.Invalid("query", "%s", strings.TrimPrefix(err.Error(), "query: "))
}

// admitWhole does not tell a hidden table from one that the source lacks.
func admitWhole(table TableName, exposures []exposureRow, admit func(exposureRow) error) error {
	err := fault.Invalid("", "it reads %s, which is not a table exposed to this space", fault.Quote(table.String()))
	for _, e := range exposures {
		if e.Narrowed {
			err = fault.Invalid("", "it reads %s, of which this space sees only some columns or rows: read %s with a model or a derived table instead", fault.Quote(table.String()), e.Name)
		}
	}
	for _, e := range exposures {
		if !e.Narrowed {
			if err = admit(e); err == nil {
				break
			}
		}
	}
	return err
}

// Save implements [extension.Saver].
func (o capturedOrigin) Save(ctx context.Context, _ access.Principal, table catalog.Table, definition json.RawMessage) error {
	connection, err := o.linked(ctx, table.Space, connectionIn(definition))
	if err != nil {
		return err
	}
	_, err = o.db.Exec(ctx, `INSERT INTO vintage_captures VALUES (?, ?, ?, ?, '', '')
		ON CONFLICT (table_id) DO UPDATE SET connection_id = excluded.connection_id`, table.ID, connection.ID, table.Space, table.Name)
	return err
}

// Delete implements [extension.Saver].
func (o capturedOrigin) Delete(ctx context.Context, _ access.Principal, table catalog.Table) error {
	return o.deleteRows(ctx, "table_id", table.ID, "vintage_captures")
}

// Purge implements [extension.Saver].
func (capturedOrigin) Purge(context.Context, catalog.Table) error { return nil }
