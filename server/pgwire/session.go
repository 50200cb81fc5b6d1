package pgwire

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
)

// session is one connection. Other goroutines use only its id, owner, cancelKey and interrupt.
type session struct {
	*wire
	server *Server

	id        uint32
	owner     string
	cancelKey [4]byte
	// interrupt is set while a query is at work.
	interrupt atomic.Pointer[context.CancelCauseFunc]

	user, password string
	database       database
	// initial are the settings that RESET goes back to, and reported those that the client has been told.
	settings, initial, reported settings

	loadedZone *time.Location

	statements map[string]*statement
	// preparedBytes is the size of the statements' text.
	preparedBytes int
	portals       map[string]*portal
	tx            transaction
	// skipping is set from an error in an extended query until its Sync.
	skipping bool
}

// serve answers messages until the client leaves. An error of type [*sqlstate.Error] is for the client to hear.
func (c *session) serve(ctx context.Context) error {
	for err := c.ready(); err == nil && ctx.Err() == nil; {
		var message pgproto3.FrontendMessage
		message, err = c.receive(c.patience())
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return sqlstate.IdleInTransaction.Errorf("the connection was idle for %s with a cursor or a snapshot open", c.patience())
		} else if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
			return sqlstate.LimitExceeded.Errorf("a message has at most %d bytes", maxMessageBytes)
		} else if err != nil {
			return sqlstate.ProtocolViolation.Errorf("a message could not be read")
		}
		switch m := message.(type) {
		case *pgproto3.Terminate:
			return nil
		case *pgproto3.Sync:
			err = c.sync(ctx)
		case *pgproto3.Flush:
			err = c.flush()
		case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		case *pgproto3.Query:
			if !c.skipping {
				if err = c.report(ctx, c.simpleQuery(ctx, m.String)); err == nil {
					err = c.sync(ctx)
				}
			}
		case *pgproto3.FunctionCall:
			if err = c.report(ctx, sqlstate.NotSupported.Errorf("calling a function by its OID is not supported")); err == nil {
				err = c.sync(ctx)
			}
		default:
			if !c.skipping {
				err = c.report(ctx, c.extended(ctx, m))
			}
		}
		if err != nil {
			return err
		}
	}
	return c.broken
}

// patience is how long the session may stay idle with what it holds. Zero is for ever.
func (c *session) patience() time.Duration {
	for _, p := range c.portals {
		if p.request != nil {
			return c.stallTime
		}
	}
	if c.tx.snapshot != nil {
		return c.server.options.SnapshotIdleTime
	}
	return 0
}

// report tells the client of a statement's error. It returns only one that ends the connection.
func (c *session) report(ctx context.Context, err error) error {
	if err == nil {
		return c.flushIfFull()
	}
	failure, told := errors.AsType[*sqlstate.Error](err)
	if !told || failure.Code == sqlstate.InvalidPassword || ctx.Err() != nil {
		return err
	}
	c.send(errorResponse("ERROR", failure))
	c.skipping = true
	c.abort(ctx)
	return c.flush()
}

// sync ends a transaction that no BEGIN started.
func (c *session) sync(ctx context.Context) error {
	if c.skipping = false; !c.tx.explicit {
		c.finish(ctx, true)
	}
	return c.ready()
}

func (c *session) ready() error {
	c.reportSettings()
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.tx.status()})
	return c.rest()
}

func (c *session) end(ctx context.Context) {
	c.server.unregister(c)
	c.finish(ctx, false)
	c.closePortals(ctx, func(*portal) bool { return true })
}

func (c *session) simpleQuery(ctx context.Context, sql string) error {
	parsed, err := c.parse(ctx, sql)
	if err == nil && len(parsed) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	for i := 0; err == nil && i < len(parsed); i++ {
		p := &portal{statement: &statement{Statement: parsed[i]}, simple: true}
		if err = c.addPortal(ctx, "", p); err == nil {
			err = c.execute(ctx, p, 0)
		}
	}
	c.closePortal(ctx, "")
	return err
}

// parse logs and counts a statement that goes no further, as the API would.
func (c *session) parse(ctx context.Context, sql string) ([]*tree.Statement, error) {
	parsed, err := tree.Parse(sql)
	if err != nil {
		return nil, c.refuse(ctx, err)
	}
	return parsed, nil
}

func (c *session) refuse(ctx context.Context, refusal error) error {
	return c.request(ctx, "pg-query", func(r *gate.Request) error {
		if err := c.authenticate(ctx, r); err != nil {
			return err
		}
		return refusal
	})
}

func (c *session) begin(operation string) *gate.Request {
	return c.server.gate.Begin(gate.Summary{Operation: operation, Method: "SQL", Path: c.database.name, Client: c.conn.RemoteAddr().String()})
}

// request runs work as one request. Its error is of type [*sqlstate.Error].
func (c *session) request(ctx context.Context, operation string, work func(*gate.Request) error) error {
	r, status := c.begin(operation), gate.Cut // It stays so if work panics.
	defer func() { r.End(ctx, status) }()
	err := work(r)
	if err == nil {
		status = http.StatusOK
		return nil
	}
	err, status = classify(ctx, r, err)
	return err
}

// interruptibly runs work, and calls cancel if the client asks for that, hangs up, or has set a time limit that passes.
func (c *session) interruptibly(cancel context.CancelCauseFunc, work func() error) error {
	c.interrupt.Store(&cancel)
	defer c.interrupt.Store(nil)
	defer c.watch(cancel)()
	if limit := c.settings.timeout(); limit > 0 {
		defer time.AfterFunc(limit, func() { cancel(errTimeout) }).Stop()
	}
	return work()
}
