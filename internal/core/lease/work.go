package lease

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// Warn adds a line to the warnings of the run or preview that has the lease. A plain read has none.
func (l *Lease) Warn(format string, args ...any) {
	const most = 100
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.warnings) < most {
		l.warnings = append(l.warnings, naming.Storable(fmt.Sprintf(format, args...)))
	}
}

// Warnings lists those so far.
func (l *Lease) Warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}

// Wrote tells whether the lease owns the physical table.
func (l *Lease) Wrote(table string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.written, table)
}

// newName returns a name for a table that the lease owns, never used before.
func (l *Lease) newName(ctx context.Context) (warehouse.Name, error) {
	l.mu.Lock()
	name := pairing.TableName(l.meta.ID, l.ID, len(l.written))
	if l.read != nil {
		name = pairing.ReadTableName(l.meta.ID, l.ID, len(l.written))
	}
	l.written = append(l.written, name)
	l.mu.Unlock()
	if l.read != nil {
		return pairing.StorageName(name), l.holdTables(ctx, name)
	}
	return pairing.StorageName(name), nil
}

// Load writes rows to a new table that the lease owns. The reader stays open.
func (l *Lease) Load(ctx context.Context, rows warehouse.Reader) (warehouse.Stored, error) {
	name, err := l.newName(ctx)
	if err != nil {
		return warehouse.Stored{}, err
	}
	return l.meta.Warehouse.Load(ctx, name, countingReader{rows, &l.progress})
}

// Build writes the rows of q to a new table that the lease owns.
func (l *Lease) Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error) {
	name, err := l.newName(ctx)
	if err != nil {
		return warehouse.Stored{}, err
	}
	return l.meta.Warehouse.Build(ctx, name, q)
}

// CheckKey fails unless the columns are unique together and never NULL, and shows some that are not.
func (l *Lease) CheckKey(ctx context.Context, table warehouse.Stored, key []string) error {
	if len(key) == 0 {
		return nil
	}
	bad, err := compare.BadKeys(ctx, l.meta.Warehouse, table, key)
	if err != nil || len(bad) == 0 {
		return fault.At("key", err)
	}
	return fault.Invalid("", "%s", compare.DescribeBadKeys(key, bad))
}

// CheckAddedKey is [Lease.CheckKey] for rows that are added to others, which have been proved to have the key.
func (l *Lease) CheckAddedKey(ctx context.Context, others warehouse.Relation, added warehouse.Stored, key []string) error {
	if len(key) == 0 || added.Rows == 0 {
		return nil
	}
	rivals := compare.NewSets(l.meta.Warehouse, l).Matching(others, added.Relation, key)
	return l.CheckKey(ctx, warehouse.Stored{Relation: compare.Union(added.Relation, rivals)}, key)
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

// Keep makes tables written under the lease outlast it, until the same owner discards them or the space is
// deleted. It joins the caller's transaction.
func (l *Lease) Keep(ctx context.Context, owner string, tables ...warehouse.Name) error {
	return l.meta.Lock(ctx, l.Space, func(ctx context.Context) error {
		if err := l.Alive(ctx); err != nil {
			return err
		}
		rows := make([]meta.Claim, len(tables))
		for i, name := range tables {
			rows[i] = meta.Claim{Name: name.Table, Owner: owner, Space: l.Space}
		}
		return l.meta.DB.Insert(ctx, &rows)
	})
}

// Query runs q, and gives the lease to the reader: closing one closes the other. If q fails to start, the
// lease is closed.
func (l *Lease) Query(q warehouse.Query) (warehouse.Reader, error) {
	rows, err := l.meta.Warehouse.Query(l.ctx, q)
	if err != nil {
		l.Close()
		return nil, err
	}
	return &leasedReader{rows, l}, nil
}

type leasedReader struct {
	warehouse.Reader
	lease *Lease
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
