package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"reflect"
	"time"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// lowConn is a pooled connection, borrowed for the engine's C interface. That moves rows a vector
// at a time, where database/sql would allocate for each value. Its work stops when ctx ends.
type lowConn struct {
	pooled *sql.Conn
	handle mapping.Connection
	// unwatch returns once nothing can interrupt the connection any more.
	unwatch func()
}

func (d *driver) borrow(ctx context.Context) (*lowConn, error) {
	pooled, err := d.db.Conn(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	c := &lowConn{pooled: pooled}
	err = pooled.Raw(func(raw any) (err error) {
		c.handle, err = handleOf(raw.(*engine.Conn))
		return err
	})
	if err != nil {
		return nil, errors.Join(err, pooled.Close())
	}
	released, ended := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		// A statement that is only starting forgets an interrupt.
		for wait := time.Millisecond; ; wait = min(2*wait, time.Second) {
			mapping.Interrupt(c.handle)
			select {
			case <-released:
				return
			case <-time.After(wait):
			}
		}
	})
	c.unwatch = func() {
		if close(released); !stop() {
			<-ended
		}
	}
	return c, nil
}

// handleOf goes by reflection, as duckdb-go exports the C interface but not a connection's handle.
func handleOf(conn *engine.Conn) (mapping.Connection, error) {
	for _, field := range reflect.ValueOf(conn).Elem().Fields() {
		if field.Type() == reflect.TypeFor[mapping.Connection]() {
			return mapping.Connection{Ptr: field.FieldByName("Ptr").UnsafePointer()}, nil
		}
	}
	return mapping.Connection{}, errors.New("this version of duckdb-go is not supported: use the one in Vintage's go.mod")
}

// release gives the connection back. One with unfinished work is closed, which ends that.
func (c *lowConn) release(finished bool) error {
	if c.unwatch(); finished {
		return c.pooled.Close()
	}
	_ = c.pooled.Raw(func(any) error { return sqldriver.ErrBadConn }) // It returns that error.
	return nil
}
