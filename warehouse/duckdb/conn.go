package duckdb

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/internal/fault"
)

const maxIdleConns = 16

// queryPool is a pool of connections to DuckDB's C API, which duckdb-go exports as package mapping.
// Results are read there because database/sql cannot stream them. It holds each whole in memory,
// so a table larger than memory could not be exported.
type queryPool struct {
	mu     sync.Mutex
	db     mapping.Database
	idle   []mapping.Connection
	closed bool
}

// openQueryPool joins the engine that a connector has opened at path with the same options.
func openQueryPool(path string, options url.Values) (*queryPool, error) {
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	for name := range options {
		mapping.SetConfig(config, name, options.Get(name)) // The connector has accepted them.
	}
	p := &queryPool{}
	var message string
	if mapping.GetOrCreateFromCache(engine.GetInstanceCache(), path, &p.db, config, &message) == mapping.StateError {
		return nil, errors.New(message)
	}
	return p, nil
}

// get returns an idle connection, or makes one.
func (p *queryPool) get() (mapping.Connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var conn mapping.Connection
	if n := len(p.idle); n > 0 {
		conn, p.idle = p.idle[n-1], p.idle[:n-1]
		return conn, nil
	}
	if p.closed || mapping.Connect(p.db, &conn) == mapping.StateError {
		return conn, fault.Unavailable("DuckDB is closed")
	}
	if err := execOn(conn, useDatabase); err != nil {
		mapping.Disconnect(&conn)
		return conn, err
	}
	return conn, nil
}

// execOn runs a statement that has no rows.
func execOn(conn mapping.Connection, sql string) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.Query(conn, sql, &result) == mapping.StateError {
		return engineError(mapping.ResultError(&result))
	}
	return nil
}

// put takes a connection back. One whose query is unfinished is closed, which ends the query.
func (p *queryPool) put(conn mapping.Connection, finished bool) {
	p.mu.Lock()
	keep := finished && !p.closed && len(p.idle) < maxIdleConns
	if keep {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	if !keep {
		mapping.Disconnect(&conn)
	}
}

func (p *queryPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.idle {
		mapping.Disconnect(&p.idle[i])
	}
	p.idle, p.closed = nil, true
	mapping.Close(&p.db)
}

// interruptOnCancel stops the connection's work when ctx ends. Once stop has returned, nothing
// interrupts the connection any more.
func interruptOnCancel(ctx context.Context, conn mapping.Connection) (stop func()) {
	stopped, ended := make(chan struct{}), make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(ended)
		// A statement that is only starting forgets an interrupt, so it is repeated.
		for wait := time.Millisecond; ; wait = min(2*wait, time.Second) {
			mapping.Interrupt(conn)
			select {
			case <-stopped:
				return
			case <-time.After(wait):
			}
		}
	})
	return func() {
		close(stopped)
		if !unregister() {
			<-ended
		}
	}
}
