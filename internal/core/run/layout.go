package run

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

var errBrokenOutput = errors.New("a job's output must be distinct tables, written under its lease with the same columns")

// layout returns that of the version that out makes, or nil if that is the current one again.
func (j *job) layout(ctx context.Context, out origin.Output) (meta.Layout, error) {
	made, err := j.written(out)
	if err != nil {
		return nil, err
	}
	switch {
	case j.Previous == nil || j.Previous.TooWide || j.PreviousDamaged:
	case out.Append && made.Rows()+out.Removed.Rows == 0 && j.shapedAsPrevious(out):
		return nil, nil
	case out.Append:
		if made, err = j.afterPrevious(ctx, out, made); err != nil {
			return nil, err
		}
	default:
		if same, err := j.sameAsPrevious(ctx, out); err != nil || same {
			return nil, err
		}
	}
	columns := out.Facts.Widen(out.Whole().Relation).Schema
	if len(made) == 0 {
		empty, err := j.segmentOf(ctx, warehouse.Stored{Relation: warehouse.Relation{Schema: columns}})
		return meta.Layout{empty}, err
	}
	return j.executor.versions.Bound(ctx, j.Lease.Lease, columns, made)
}

func (j *job) shapedAsPrevious(out origin.Output) bool {
	return j.Previous.Stored.Columns.Equal(out.Whole().Schema) && j.Previous.Stored.Facts.Equal(out.Facts)
}

func (j *job) sameAsPrevious(ctx context.Context, out origin.Output) (bool, error) {
	previous, whole := j.Previous.Stored, out.Whole()
	// Equal rows from other tables fall under other restrictions, and only a new version can record that.
	sameSources := previous.Provenance.SameTables(j.provenance(j.run.Revision))
	if !sameSources || previous.RowCount != whole.Rows || !slices.Equal(previous.KeyColumns, out.Key) || !previous.Facts.Equal(out.Facts) {
		return false, nil
	}
	return compare.Same(ctx, j.executor.meta.Warehouse, out.Facts.Widen(j.Previous.Relation), out.Facts.Widen(whole.Relation), out.Key...)
}

// written returns the output's segments, unless the origin has broken its contract. Appending no rows takes none.
func (j *job) written(out origin.Output) (made meta.Layout, _ error) {
	if len(out.Segments) == 0 {
		return nil, errBrokenOutput
	}
	for _, s := range out.Segments {
		if out.Append && s.Rows == 0 {
			continue
		}
		if !j.isOwnTable(s) || !s.Schema.Equal(out.Segments[0].Schema) || slices.Contains(made.Names(), s.Tables[0].Table) {
			return nil, errBrokenOutput
		}
		made = append(made, meta.Segment{Name: s.Tables[0].Table, Rows: s.Rows})
	}
	return made, nil
}

func (j *job) isOwnTable(s warehouse.Stored) bool {
	return s.Query == nil && len(s.Masks) == 0 && len(s.Tables) == 1 && j.Wrote(s.Tables[0].Table)
}

// segmentOf stores the rows, unless they are a table of the job's already.
func (j *job) segmentOf(ctx context.Context, rows warehouse.Stored) (_ meta.Segment, err error) {
	if !j.isOwnTable(rows) {
		if rows, err = compare.NewSets(j.executor.meta.Warehouse, j).Store(ctx, rows.Relation, 0); err != nil {
			return meta.Segment{}, err
		}
	}
	return meta.Segment{Name: rows.Tables[0].Table, Rows: rows.Rows}, nil
}

// afterPrevious puts the previous version's segments first, with a mask for the rows that out removes.
func (j *job) afterPrevious(ctx context.Context, out origin.Output, made meta.Layout) (meta.Layout, error) {
	previous := j.Previous.Stored
	switch {
	case out.Removed.Rows == previous.RowCount:
		return made, nil
	case !previous.Columns.Equal(out.Whole().Schema):
		return nil, fault.Conflict("the new rows do not have the columns of those that they would be added to")
	case out.Removed.Rows == 0:
		return slices.Concat(previous.Segments, made), nil
	case len(out.RemovedBy) == 0 || !out.Removed.Schema.Equal(previous.StoredColumns()):
		return nil, errBrokenOutput
	}
	mask, err := j.segmentOf(ctx, out.Removed)
	if err != nil {
		return nil, err
	}
	for _, name := range out.RemovedBy {
		mask.Hides = append(mask.Hides, warehouse.Column{Name: name, Type: out.Removed.Schema[out.Removed.Schema.Index(name)].Type})
	}
	mask.Since, mask.At = previous.Number, j.run.StartedAt
	return slices.Concat(previous.Segments, meta.Layout{mask}, made), nil
}

// claimSegments claims those that the job wrote for t, and makes sure that t still has the rest.
func (j *job) claimSegments(ctx context.Context, t *meta.Table, layout meta.Layout) error {
	var claims []meta.Claim
	var shared []string
	for _, name := range layout.Names() {
		if j.Wrote(name) {
			claims = append(claims, meta.Claim{Name: name, Owner: t.ID, Space: t.Space})
		} else {
			shared = append(shared, name)
		}
	}
	if len(shared) > 0 {
		claimed, err := store.Set(ctx, j.executor.db, "SELECT name FROM vintage_segments WHERE name IN (?)", store.In(shared))
		if err != nil {
			return err
		}
		if len(claimed) < len(shared) {
			return fault.Conflict("the rows that this run added to have been removed meanwhile: try again")
		}
	}
	return j.executor.db.Insert(ctx, &claims)
}
