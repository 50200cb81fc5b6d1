package catalog

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// What modules do under a lease: see [contract.Work].

func (l *lease) Warn(format string, args ...any) {
	const most = 100
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.warnings) < most {
		l.warnings = append(l.warnings, naming.Storable(fmt.Sprintf(format, args...)))
	}
}

func (l *lease) NewName() warehouse.Name {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := pairing.TableName(l.c.id, l.id, len(l.written))
	l.written = append(l.written, name)
	return storageName(name)
}

func (l *lease) Load(ctx context.Context, rows warehouse.Reader) (warehouse.Stored, error) {
	return l.c.wh.Load(ctx, l.NewName(), countingReader{rows, &l.progress})
}

func (l *lease) Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error) {
	return l.c.wh.Build(ctx, l.NewName(), q)
}

func (l *lease) CheckKey(ctx context.Context, table warehouse.Stored, key []string) error {
	if len(key) == 0 {
		return nil
	}
	bad, err := compare.BadKeys(ctx, l.c.wh, table, key)
	if err != nil || len(bad) == 0 {
		return fault.At("key", err)
	}
	return fault.Invalid("", "%s", compare.DescribeBadKeys(key, bad))
}

type countingReader struct {
	warehouse.Reader
	count *atomic.Int64
}

// Unwrap lets the warehouse find a faster way to the same rows.
func (r countingReader) Unwrap() warehouse.Reader { return r.Reader }

func (r countingReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	r.count.Add(int64(len(batch)))
	return batch, err
}

func (l *lease) Keep(ctx context.Context, owner string, tables ...warehouse.Name) error {
	return l.c.lock(ctx, l.space, func(ctx context.Context) error {
		if err := l.alive(ctx); err != nil {
			return err
		}
		rows := make([]segmentRow, len(tables))
		for i, name := range tables {
			rows[i] = segmentRow{Name: name.Table, Owner: owner, Space: l.space}
		}
		return l.c.db.Insert(ctx, &rows)
	})
}

func (l *lease) Query(q warehouse.Query) (warehouse.Reader, error) {
	rows, err := l.c.wh.Query(l.ctx, q)
	if err != nil {
		l.Close()
		return nil, err
	}
	return &leasedReader{rows, l}, nil
}

type leasedReader struct {
	warehouse.Reader
	lease *lease
}

func (r *leasedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	if r.lease.ctx.Err() != nil {
		return nil, context.Cause(r.lease.ctx)
	}
	// The engine's query lives on the lease's context, so that is what must end to interrupt it.
	defer context.AfterFunc(ctx, func() { r.lease.cancel(context.Cause(ctx)) })()
	return r.Reader.Next(ctx)
}

func (r *leasedReader) Close() error {
	defer r.lease.Close()
	return r.Reader.Close()
}
