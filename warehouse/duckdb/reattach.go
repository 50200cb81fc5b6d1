package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// reattaching is the driver of a file. After a checkpoint has failed, as one does on a full disk,
// DuckDB refuses every statement until the file is attached again, which replays its log.
type reattaching struct {
	*driver
	path string
	// spare does the attaching. It is kept, since no connection can be made while the file is detached.
	spare *sql.Conn

	mu sync.Mutex
	// epoch is odd from when the file is found unusable until it is attached again.
	epoch atomic.Int64
}

func openFile(ctx context.Context, cfg Config) (*reattaching, error) {
	d, err := open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	spare, err := d.db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	r := &reattaching{driver: d, spare: spare}
	if r.path, err = filepath.Abs(cfg.Path); err == nil {
		// A connection cannot detach the database that it uses.
		_, err = spare.ExecContext(ctx, "USE memory")
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (d *reattaching) Close() error {
	_ = d.spare.Close() // It fails only if it is closed already.
	return d.driver.Close()
}

// invalidated tells whether err says that the file must be attached again. It checks the kind too,
// since a query's own error can quote any text.
func invalidated(err error) bool {
	return errors.Is(err, fault.ErrUnavailable) && strings.Contains(err.Error(), "Detach and reattach it")
}

// reattach detaches and attaches the file, unless another call has done so since the epoch.
func (d *reattaching) reattach(ctx context.Context, epoch int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := d.epoch.Load(); now > epoch && now%2 == 0 {
		return nil
	}
	d.epoch.Or(1)
	name := dialect.Quote(database)
	detachAndAttach := "DETACH DATABASE IF EXISTS " + name + "; ATTACH " + text(d.path) + " AS " + name + " (TYPE duckdb)"
	for deadline := time.Now().Add(releaseWait); ; time.Sleep(10 * time.Millisecond) {
		_, err := d.spare.ExecContext(context.WithoutCancel(ctx), detachAndAttach)
		if err == nil {
			d.epoch.Add(1)
			return nil
		}
		if !strings.Contains(err.Error(), "Unique file handle conflict") || time.Now().After(deadline) {
			return fault.Unavailable("DuckDB could not open its file again: %s", err.Error())
		}
	}
}

// releaseWait is how long to wait for the statements that were under way, which hold the file after it is detached.
const releaseWait = 5 * time.Second

// once makes a call. If it failed because the file was unusable, once reattaches it and returns true.
func (d *reattaching) once(ctx context.Context, call func() error) (again bool, err error) {
	epoch := d.epoch.Load()
	if epoch%2 == 1 {
		if err := d.reattach(ctx, epoch); err != nil {
			return false, err
		}
		epoch = d.epoch.Load()
	}
	err = call()
	if err == nil || !invalidated(err) && d.epoch.Load() == epoch {
		return false, fault.Disk(err)
	}
	if err := d.reattach(ctx, epoch); err != nil {
		return false, err
	}
	return true, fault.Unavailable("DuckDB had to open its file again, so try again: %s", err.Error())
}

func (d *reattaching) withRetry(ctx context.Context, call func() error) error {
	again, err := d.once(ctx, call)
	if again {
		_, err = d.once(ctx, call)
	}
	return err
}

func fetch[A, T any](ctx context.Context, d *reattaching, call func(context.Context, A) (T, error), argument A) (value T, err error) {
	err = d.withRetry(ctx, func() error {
		value, err = call(ctx, argument)
		return err
	})
	return value, err
}

func (d *reattaching) Ping(ctx context.Context) error {
	return d.withRetry(ctx, func() error { return d.driver.Ping(ctx) })
}

func (d *reattaching) Inspect(ctx context.Context, s warehouse.Statement) (warehouse.Inspection, error) {
	return fetch(ctx, d, d.driver.Inspect, s)
}

func (d *reattaching) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	return fetch(ctx, d, d.driver.Describe, s)
}

func (d *reattaching) Query(ctx context.Context, s warehouse.Statement) (warehouse.Reader, error) {
	return fetch(ctx, d, d.driver.Query, s)
}

func (d *reattaching) Parquet(ctx context.Context, s warehouse.Statement) (io.ReadCloser, error) {
	return fetch(ctx, d, d.driver.Parquet, s)
}

func (d *reattaching) Build(ctx context.Context, name warehouse.Name, s warehouse.Statement) (int64, error) {
	return fetch(ctx, d, func(ctx context.Context, name warehouse.Name) (int64, error) { return d.driver.Build(ctx, name, s) }, name)
}

// List must not take a file that was detached for an empty one.
func (d *reattaching) List(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
	return fetch(ctx, d, func(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
		epoch := d.epoch.Load()
		objects, err := d.driver.List(ctx, match)
		if epoch%2 == 1 || d.epoch.Load() != epoch {
			return nil, fault.Unavailable("the file was detached")
		}
		return objects, err
	}, match)
}

func (d *reattaching) Create(ctx context.Context, name warehouse.Name, schema warehouse.Schema) error {
	return d.withRetry(ctx, func() error { return d.driver.Create(ctx, name, schema) })
}

func (d *reattaching) Point(ctx context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	return d.withRetry(ctx, func() error { return d.driver.Point(ctx, name, s, mark) })
}

func (d *reattaching) MoveAll(ctx context.Context, moves []warehouse.Move) error {
	return d.withRetry(ctx, func() error { return d.driver.MoveAll(ctx, moves) })
}

func (d *reattaching) Drop(ctx context.Context, object warehouse.Object) error {
	return d.withRetry(ctx, func() error { return d.driver.Drop(ctx, object) })
}

// Append is not repeated, since its rows can be read only once.
func (d *reattaching) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	_, err := d.once(ctx, func() error { return d.driver.Append(ctx, name, rows) })
	return err
}

func (d *reattaching) AppendCSV(ctx context.Context, name warehouse.Name, schema warehouse.Schema, file bulk.CSV) error {
	_, err := d.once(ctx, func() error { return d.driver.AppendCSV(ctx, name, schema, file) })
	return err
}
