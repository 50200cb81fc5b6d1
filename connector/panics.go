package connector

import (
	"context"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// call runs fn, which uses the driver, and turns a panic into an error. The session is then not
// offered again, since the driver may have been left in any state.
func (s *session) call(fn func() error) (err error) {
	returned := false
	defer func() {
		if !returned {
			s.panicked.Store(true)
		}
	}()
	defer fault.Recover(context.Background(), s.log, &err)
	err = fn()
	returned = true
	return err
}

// Close closes the driver.
func (s *session) Close() error { return s.call(s.Driver.Close) }

// guardedReader fails a read whose driver panics, so that the load which is reading it ends in order.
type guardedReader struct {
	warehouse.Reader
	session *session
}

func (r guardedReader) Next(ctx context.Context) (batch warehouse.Batch, err error) {
	err = r.session.call(func() (err error) {
		batch, err = r.Reader.Next(ctx)
		return err
	})
	return batch, err
}

// Unwrap lets the warehouse find a faster way to the same rows.
func (r guardedReader) Unwrap() warehouse.Reader { return r.Reader }
