package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Query is one SELECT over the tables of a space, in the warehouse's own dialect.
type Query struct {
	// Space is the default space when empty.
	Space string
	SQL   string
	// Params fill the placeholders ? or $1, $2 and so on. Each is a [warehouse.Value], or a Go value
	// that [warehouse.ValueOf] takes.
	Params []any
	// Versions reads the named tables at older versions.
	Versions map[string]int
	// Timeout shortens the catalog's time limit.
	Timeout time.Duration
}

// Query runs q against the versions that are current as it starts. It runs until its reader is
// closed, ctx ends or its time is up, which is [ErrTooLarge].
//
// SQL that writes, or reaches a file, the network, a setting or a physical table, is [ErrInvalid].
func (c *Catalog) Query(ctx context.Context, who access.Principal, q Query) (warehouse.Reader, error) {
	return c.query(ctx, who, q, "")
}

func (c *Catalog) query(ctx context.Context, who access.Principal, q Query, holder string) (warehouse.Reader, error) {
	if _, err := c.enter(ctx, who, q.Space); err != nil {
		return nil, err
	}
	params := make([]warehouse.Value, len(q.Params))
	for i, param := range q.Params {
		var err error
		if params[i], err = warehouse.ValueOf(param); err != nil {
			return nil, fault.At(fault.Index("params", i), err)
		}
	}
	return c.timed(ctx, q.Timeout, func(ctx context.Context) (warehouse.Reader, error) {
		approved, inspection, err := c.wh.Approve(ctx, q.SQL, params)
		if err != nil {
			return nil, err
		}
		wants, err := q.wants(inspection.Tables, holder)
		if err == nil {
			err = c.narrow(ctx, q.Space, q.SQL, wants)
		}
		if err != nil {
			return nil, err
		}
		lease, err := c.hold(ctx, &who, q.Space, wants)
		if err != nil {
			return nil, err
		}
		for _, s := range lease.sources {
			approved.With = append(approved.With, warehouse.Binding{Name: s.Table.Name, Relation: s.Relation})
		}
		rows, err := lease.Query(approved)
		return rows, fault.At("sql", err)
	})
}

func (q Query) wants(tables []string, holder string) ([]contract.Want, error) {
	wants := make([]contract.Want, len(tables))
	for i, name := range tables {
		// The name must be bound exactly as it is written, or the engine would look for it elsewhere.
		if name != naming.Name(name) {
			return nil, fault.Invalid("sql", "%s is not the name of a table: a query reads only the catalog's tables, and no files", fault.Quote(name))
		}
		wants[i] = contract.Want{Table: name, Version: q.Versions[name], Holder: holder}
	}
	for name := range q.Versions {
		if holder != "" {
			return nil, fault.Invalid("versions", "a release fixes the versions already")
		}
		if !slices.Contains(tables, name) {
			return nil, fault.Invalid("versions", "the query does not read %s", fault.Quote(name))
		}
	}
	return wants, nil
}

// timeLimit is the catalog's limit on a query, or a shorter one.
func (c *Catalog) timeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 || limit > c.cfg.QueryTimeout {
		limit = c.cfg.QueryTimeout
	}
	return context.WithTimeoutCause(ctx, limit, fault.TooLarge("the query passed its time limit of %s: make it do less, or save it as a table", limit))
}

// timed opens a reader under a time limit.
func (c *Catalog) timed(ctx context.Context, limit time.Duration, open func(context.Context) (warehouse.Reader, error)) (warehouse.Reader, error) {
	ctx, cancel := c.timeLimit(ctx, limit)
	rows, err := open(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return timedReader{rows, cancel}, nil
}

type timedReader struct {
	warehouse.Reader
	cancel context.CancelFunc
}

func (r timedReader) Close() error {
	defer r.cancel()
	return r.Reader.Close()
}

// Select runs q and collects its rows, as [warehouse.Collect] does.
func Select[T any](ctx context.Context, c *Catalog, who access.Principal, q Query) ([]T, error) {
	rows, err := c.Query(ctx, who, q)
	if err != nil {
		return nil, err
	}
	return warehouse.Collect[T](ctx, rows)
}
