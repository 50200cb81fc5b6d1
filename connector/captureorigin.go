package connector

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/fault"
)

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
