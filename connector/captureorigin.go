package connector

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

type capturedOrigin struct{ *Connections }

// Describe implements [origin.Origin]. It needs the source, unless only an input has changed.
func (o capturedOrigin) Describe(ctx context.Context, p *origin.Proposal) (shape origin.Shape, err error) {
	var def Capture
	if err := origin.Decode(p.Definition, &def); err != nil {
		return shape, err
	}
	shape = origin.Shape{Buildable: true, Volatile: true, Unbound: true, Accumulates: def.Mode.stamps() != nil}
	if p.Recheck {
		shape.Columns, shape.Key = p.Current.Columns, p.Current.Key
		return shape, nil
	}
	faults := def.check()
	connection, err := o.linked(ctx, p.Space, def.Connection)
	if err != nil && !fault.Refused(err) {
		return shape, err
	}
	faults.Merge("", err)
	if len(faults) > 0 {
		return shape, faults.Err()
	}
	var columns []SourceColumn
	err = o.use(connection, func(s *session) (err error) {
		if err := mayWriteQuery(p, def, s, connection); err != nil {
			return err
		}
		columns, _, err = o.approve(ctx, s, p.Who, connection, p.Space, def.Query, func(e exposureRow) error {
			_, err := p.Input(ctx, e.Name)
			return err
		})
		return err
	})
	if err != nil {
		return shape, err
	}
	if columns != nil {
		all, err := def.fields(columns, p.Columns())
		if err != nil {
			return shape, err
		}
		shape.Columns, shape.Key, shape.Warnings = def.schema(all), def.key(all), all.wideNumbers()
	}
	return shape, keepHistory(p, def, &shape)
}

// mayWriteQuery limits who may write a query for a source that has no tables to hide, since any query
// can read all of such a source.
func mayWriteQuery(p *origin.Proposal, def Capture, s *session, connection *connectionRow) error {
	_, hasTables := s.Driver.(Discoverer)
	if hasTables || p.Who.AdminOfInstance() || connection.Options[OptionMembersCapture] == "true" {
		return nil
	}
	var saved Capture
	if err := json.Unmarshal(p.Saved, &saved); err == nil && saved.Query == def.Query && saved.Connection == def.Connection {
		return nil
	}
	return fault.Forbidden("a capture can read all of %s, so only an administrator of the instance writes its query, "+
		"unless the connection's option %s is true", connection.Name, OptionMembersCapture)
}

// approve has the driver approve a query, and returns its columns and the tables that it reads. Each of
// those must be exposed whole in the space, under a name that admit accepts.
func (c *Connections) approve(
	ctx context.Context, s *session, who access.Principal, connection *connectionRow, space, query string, admit func(exposureRow) error,
) ([]SourceColumn, []TableName, error) {
	capturer, ok := s.Driver.(Capturer)
	if !ok {
		return nil, nil, fault.Invalid("connection", "a %s connection runs no captures: expose its tables, and derive a table from them",
			connection.Kind)
	}
	approve := capturer.Approve
	if scoped, ok := s.Driver.(ScopedApprover); ok {
		whole, err := c.wholeTables(ctx, who, connection.ID, space)
		if err != nil {
			return nil, nil, err
		}
		approve = func(ctx context.Context, query string) ([]TableName, error) {
			return scoped.ApproveAmong(ctx, query, whole)
		}
	}
	// The time limit is for the source alone: the catalog's transaction must not be interrupted.
	asking, cancel := s.withTimeout(ctx, approvalTime)
	defer cancel()
	tables, err := approve(asking, query)
	if err != nil {
		return nil, nil, queryFault(c.explainNarrowed(ctx, connection.ID, space, tables, s.failure(asking, err)))
	}
	var faults fault.List
	for _, table := range tables {
		exposures, err := c.exposuresOf(ctx, connection.ID, space, table)
		if err != nil {
			return nil, nil, err
		}
		faults.Merge("query", admitWhole(table, exposures, admit))
	}
	if len(faults) > 0 {
		return nil, nil, faults.Err()
	}
	columns, err := capturer.Columns(asking, query)
	return distinguishRepeats(columns), tables, queryFault(s.failure(asking, err))
}

// wholeTables lists the source's tables that are exposed whole in the space, and that who can see.
func (c *Connections) wholeTables(ctx context.Context, who access.Principal, connectionID, space string) ([]TableName, error) {
	tables, err := c.capturable(ctx, who, connectionID, space)
	var names []TableName
	for _, table := range tables {
		names = append(names, table.Source)
	}
	return names, err
}

// distinguishRepeats gives an id to each column of a result that repeats an earlier one's name, as the
// second of two sums does. Without it, the two would compare equal and be taken for one.
func distinguishRepeats(columns []SourceColumn) []SourceColumn {
	seen := map[string]bool{}
	for i, c := range columns {
		if seen[c.Name] {
			columns[i].ID = strconv.Itoa(i)
		}
		seen[c.Name] = true
	}
	return columns
}

// queryFault reports any refusal by the source as a fault in the field query.
func queryFault(err error) error {
	if !fault.Refused(err) {
		return err
	}
	return fault.Invalid("query", "%s", strings.TrimPrefix(err.Error(), "query: "))
}

// admitWhole checks that one of a table's exposures is whole and passes admit. Its error is the same for
// a hidden table as for one that the source lacks.
func admitWhole(table TableName, exposures []exposureRow, admit func(exposureRow) error) error {
	err := fault.Invalid("", "it reads %s, which is not a table exposed to this space", fault.Quote(table.String()))
	for _, e := range exposures {
		if e.Narrowed {
			err = readsNarrowed(table, e)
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

// Save implements [origin.Saver].
func (o capturedOrigin) Save(ctx context.Context, _ access.Principal, table catalog.Table, definition json.RawMessage) error {
	connection, err := o.linked(ctx, table.Space, connectionIn(definition))
	if err != nil {
		return err
	}
	_, err = o.db.Exec(ctx, `INSERT INTO vintage_captures VALUES (?, ?, ?, ?, '', '')
		ON CONFLICT (table_id) DO UPDATE SET connection_id = excluded.connection_id`, table.ID, connection.ID, table.Space, table.Name)
	return err
}

// Delete implements [origin.Saver].
func (o capturedOrigin) Delete(ctx context.Context, _ access.Principal, table catalog.Table) error {
	if err := o.meta.MarkForDeletion(ctx, "owner = ?", ledgerOwner(table.ID)); err != nil {
		return err
	}
	return o.meta.DeleteWhere(ctx, table.ID, "vintage_captures.table_id", "vintage_capture_states.table_id")
}
