package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	sqlcompare "github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// mergeAnew is a merge whose definition or connection has changed. It takes nothing from the previous version,
// whose rows may have come from other tables.
func (r *captureRun) mergeAnew(ctx context.Context, in reading) (out origin.Output, changed bool, err error) {
	out = origin.Output{Segments: []warehouse.Stored{in.rows}, Key: in.key}
	if err := r.checkAdded(in.rows); err != nil {
		return out, false, err
	}
	if err := r.job.CheckKey(ctx, in.rows, in.key); err != nil {
		return out, false, err
	}
	if !r.sameKey(in) || r.last != nil && !slices.Equal(r.last.Reads, r.next.Reads) {
		return out, true, nil
	}
	same, err := sqlcompare.Same(ctx, r.wh, *r.previous, in.rows.Relation, in.key...)
	return out, !same, err
}

// sameKey tells whether the previous version has been proved to have the run's key.
func (r *captureRun) sameKey(in reading) bool {
	return slices.Equal(in.key, r.job.Previous.Stored.KeyColumns)
}

// follow brings a merge or a history in line with the source, within the ranges that were read. A row that the
// source no longer has as it was is removed from a merge, and is given its valid_to in a history.
func (r *captureRun) follow(ctx context.Context, c *change, in reading) (out origin.Output, changed bool, err error) {
	if !r.sameKey(in) {
		return out, false, fault.Conflict("the history that %s has gathered is by another key: put that key back", r.job.Table.Name)
	}
	current, key := "true", in.key
	if r.Mode == History {
		current, key = c.ref(validTo)+" IS NULL", key[:len(key)-1]
	}
	before := c.counted(ctx, in.within(c.sets, c.where(c.held.Relation, current), in.cursor.Name))
	fresh, gone := c.match(ctx, in.rows, before, in.columns)
	c.removed, c.removedBy = gone, in.key
	if gone.Rows > 0 && r.Mode == History {
		ended := c.reshape(gone.Relation, gone.Schema, map[string]string{validTo: c.d.Literal(r.stampValue())})
		c.added = append(c.added, c.store(ctx, ended))
	}
	out, changed = c.output(ctx, fresh, in.key)
	if fresh.Rows == 0 || c.err != nil {
		return out, changed, c.err
	}
	if err := r.checkAdded(fresh); err != nil {
		return out, false, err
	}
	// The source may also have a new row's key in a row that has not changed.
	return out, changed, r.job.CheckAddedKey(ctx, c.where(c.kept(), current), fresh, key)
}
