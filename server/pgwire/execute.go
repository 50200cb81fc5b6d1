package pgwire

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	// answered are the kinds of statement that a session runs. The empty one has no kind.
	answered = []string{
		"", "SelectStmt", "CopyStmt", "VariableSetStmt", "VariableShowStmt", "TransactionStmt", "DeclareCursorStmt", "FetchStmt",
		"ClosePortalStmt", "DeallocateStmt", "DiscardStmt", "UnlistenStmt",
	}
	// unanswered are those that PostgreSQL allows in a read-only transaction. Any other is a write.
	unanswered = []string{"ExplainStmt", "PrepareStmt", "ExecuteStmt", "ListenStmt", "LockStmt", "DoStmt", "CallStmt", "ConstraintsSetStmt"}

	errReadOnly = sqlstate.ReadOnly.Errorf("cannot execute this statement: the server is read-only")
)

// admit refuses a statement that the session cannot run, or not now, and otherwise counts it in the transaction.
func (c *session) admit(ctx context.Context, s *statement) error {
	c.startTransaction()
	switch {
	case c.tx.failed && !leavesFailure(s.Transaction):
		return sqlstate.FailedTransaction.Errorf("current transaction is aborted, commands ignored until end of transaction block")
	case slices.Contains(unanswered, s.Kind):
		return c.refuse(ctx, sqlstate.NotSupported.Errorf("%s is not supported", strings.ToUpper(strings.TrimSuffix(s.Kind, "Stmt"))))
	case !slices.Contains(answered, s.Kind), s.Copy != nil && (s.Copy.IsFrom || s.Copy.Query != nil && s.Copy.Query.Writes()):
		return c.refuse(ctx, errReadOnly)
	case s.Copy != nil && s.Copy.Filename != "":
		return c.refuse(ctx, sqlstate.InsufficientPrivilege.Errorf(`COPY goes only to STDOUT: in psql, use \copy`))
	case s.Refusal != nil:
		return c.refuse(ctx, s.Refusal)
	}
	return nil
}

// execute runs a portal. A query sends up to limit rows, or all for 0.
func (c *session) execute(ctx context.Context, p *portal, limit int64) error {
	if err := c.admit(ctx, p.statement); err != nil {
		return err
	}
	var tag string
	var err error
	switch {
	case p.Kind == "":
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.Select != nil:
		tag, err = c.sendRows(ctx, p, p, limit, "SELECT")
		if err == nil && !p.ended {
			c.send(&pgproto3.PortalSuspended{})
			return nil
		}
	case p.Copy != nil:
		tag, err = c.copyOut(ctx, p)
	case p.Declare != nil:
		tag, err = "DECLARE CURSOR", c.declare(ctx, p)
	case p.Fetch != nil:
		tag, err = c.fetch(ctx, p, limit)
	default:
		tag, err = c.utility(ctx, p)
	}
	if err == nil {
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return err
}

// sendRows sends rows of a query as the portal that asked for them wants.
func (c *session) sendRows(ctx context.Context, query, asker *portal, limit int64, verb string) (tag string, _ error) {
	var count int64
	describe := func() {
		if asker.simple && verb != "MOVE" {
			c.send(rowDescription(query.columns, asker.formats))
		}
	}
	if query.ended && query.failure == nil {
		describe()
	}
	err := c.work(ctx, query, func() error {
		if err := c.start(query); err != nil {
			return err
		}
		describe()
		if verb == "MOVE" {
			return c.stream(query, limit, &count, func(out []byte, _ warehouse.Row) ([]byte, error) { return out, nil })
		}
		return c.stream(query, limit, &count, dataRows('D', query.columns, asker.formats, c.zone()))
	})
	return verb + " " + strconv.FormatInt(count, 10), err
}

// declare starts a cursor's query at once, so that it reads the versions that are current now.
func (c *session) declare(ctx context.Context, p *portal) error {
	options := p.Declare.Options
	cursor := &portal{
		statement: &statement{Statement: &tree.Statement{Kind: "SelectStmt", Select: p.query()}, paramTypes: p.paramTypes},
		params:    p.params, hold: options&tree.CursorHold != 0,
	}
	switch {
	case options&tree.CursorScroll != 0:
		return sqlstate.NotSupported.Errorf("a cursor only goes forward")
	case !c.tx.explicit && !cursor.hold:
		return sqlstate.NoTransaction.Errorf("DECLARE CURSOR can only be used in transaction blocks")
	case options&tree.CursorBinary != 0:
		cursor.formats = formats{1}
	}
	if err := c.addPortal(ctx, p.Declare.Portalname, cursor); err != nil {
		return err
	}
	err := c.work(ctx, cursor, func() error { return c.start(cursor) })
	if err != nil {
		c.closePortal(ctx, p.Declare.Portalname)
	}
	return err
}

func (c *session) fetch(ctx context.Context, p *portal, limit int64) (tag string, _ error) {
	cursor, err := c.portal(p.Fetch.Portalname)
	if err != nil {
		return "", err
	}
	count := p.Fetch.HowMany
	if count == math.MaxInt32 {
		count = math.MaxInt64 // That is ALL, to a parser of 32 bits.
	}
	if cursor.Select == nil || p.Fetch.Direction != "FETCH_FORWARD" || count < 1 || limit > 0 && limit < count {
		return "", sqlstate.NotSupported.Errorf("FETCH and MOVE only go forward in a query, and give all their rows at once")
	}
	if p.simple {
		p.formats = cursor.formats
	}
	return c.sendRows(ctx, cursor, p, count, map[bool]string{false: "FETCH", true: "MOVE"}[p.Fetch.IsMove])
}

// utilityColumns are those of a statement that is no query, and nil if it gives no rows.
func (c *session) utilityColumns(s *statement) (columns []types.Column) {
	var names []string
	switch {
	case s.Fetch != nil && !s.Fetch.IsMove && c.portals[s.Fetch.Portalname] != nil:
		return c.portals[s.Fetch.Portalname].columns
	case s.Show != nil && s.Show.Name == "all":
		names = []string{"name", "setting", "description"}
	case s.Show != nil:
		names = []string{spelling(s.Show.Name)}
	}
	for _, name := range names {
		columns = append(columns, types.Column{Name: name, Type: types.Text, Modifier: -1})
	}
	return columns
}

// utility runs a statement that changes or shows only the session.
func (c *session) utility(ctx context.Context, p *portal) (tag string, _ error) {
	switch {
	case p.Transaction != nil:
		return c.control(ctx, p.Transaction)
	case p.Set != nil:
		return c.set(p.Set)
	case p.Show != nil:
		return "SHOW", c.show(p)
	case p.Close != nil && p.Close.Portalname == "":
		c.closePortals(ctx, func(other *portal) bool { return other != p })
		return "CLOSE CURSOR ALL", nil
	case p.Close != nil:
		_, err := c.portal(p.Close.Portalname)
		c.closePortal(ctx, p.Close.Portalname)
		return "CLOSE CURSOR", err
	case p.Deallocate != nil && p.Deallocate.Name == "":
		c.statements, c.preparedBytes = map[string]*statement{}, 0
		return "DEALLOCATE ALL", nil
	case p.Deallocate != nil:
		_, err := c.statement(p.Deallocate.Name)
		c.forget(p.Deallocate.Name)
		return "DEALLOCATE", err
	case p.Discard != nil && p.Discard.Target == "DISCARD_ALL":
		if c.tx.explicit {
			return "", sqlstate.ActiveTransaction.Errorf("DISCARD ALL cannot run inside a transaction block")
		}
		c.closePortals(ctx, func(other *portal) bool { return other != p })
		c.statements, c.preparedBytes = map[string]*statement{}, 0
		c.resetAll()
		return "DISCARD ALL", nil
	case p.Discard != nil:
		return strings.ReplaceAll(p.Discard.Target, "_", " "), nil
	}
	return "UNLISTEN", nil
}

func (c *session) show(p *portal) error {
	var rows [][][]byte
	if value, known := c.settings.get(p.Show.Name); known {
		rows = append(rows, [][]byte{[]byte(value)})
	} else if p.Show.Name != "all" {
		return unknownSetting(p.Show.Name)
	} else {
		for _, name := range slices.Sorted(maps.Keys(c.settings)) {
			rows = append(rows, [][]byte{[]byte(name), []byte(c.settings[name]), {}})
		}
	}
	if p.simple {
		c.send(rowDescription(c.utilityColumns(p.statement), nil))
	}
	for _, row := range rows {
		c.send(&pgproto3.DataRow{Values: row})
	}
	return nil
}
