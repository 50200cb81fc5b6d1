package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// checkPrevious finds out whether the current version is damaged. The job's rows then replace it even
// if they look the same. A table that accumulates cannot go on, since a run would not bring back the rest.
func (j *job) checkPrevious(ctx context.Context) error {
	if j.Previous == nil {
		return nil
	}
	damaged, err := j.executor.versions.DamagedAmong(ctx, []meta.Version{*j.Previous.Stored})
	if err != nil {
		return err
	}
	j.PreviousDamaged = len(damaged) > 0
	if j.PreviousDamaged && j.Previous.Row.Shape.Accumulates {
		return fault.Damaged("%s is damaged, as the warehouse no longer has the rows of its earlier runs, and no run can bring "+
			"them back: restore a backup, or save it under a new name", j.Table.Name)
	}
	return nil
}

// repairable lists the damaged, pinned versions that have exactly the rows of out. Only a recorded
// digest can prove that, as their own rows are gone.
func (j *job) repairable(ctx context.Context, out origin.Output) (numbers []int, err error) {
	if j.Table.Version == 0 || out.Append {
		return nil, nil
	}
	e, whole := j.executor, out.Whole()
	alike, err := store.Select[meta.Version](ctx, e.db, `table_id = ?0 AND state = 'kept' AND row_count = ?1
		AND number IN (SELECT version FROM vintage_pins WHERE table_id = ?0)`, j.Table.ID, whole.Rows)
	if err != nil {
		return nil, err
	}
	alike = slices.DeleteFunc(alike, func(v meta.Version) bool {
		return !v.Columns.Equal(whole.Schema) || !v.Facts.Equal(out.Facts) && len(v.Facts.Hidden) > 0
	})
	damaged, err := e.versions.DamagedAmong(ctx, alike)
	if err != nil || len(damaged) == 0 {
		return nil, err
	}
	digest, err := e.digest(ctx, whole.Relation)
	if err != nil {
		return nil, err
	}
	for _, v := range damaged {
		recorded, err := e.origins.RecordedDigest(ctx, &v)
		if err != nil {
			return nil, err
		}
		if recorded == digest {
			numbers = append(numbers, v.Number)
		}
	}
	return numbers, nil
}

func (e *Executor) digest(ctx context.Context, r warehouse.Relation) (digest string, _ error) {
	rows, err := e.meta.Warehouse.Query(ctx, e.meta.Warehouse.Scan(r))
	if err != nil {
		return "", err
	}
	rows = warehouse.Digesting(rows, func(sum string, _ int64) error {
		digest = sum
		return nil
	})
	for _, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return "", err
		}
	}
	return digest, nil
}

// repair follows the commit of t's current version, which has the job's rows.
func (j *job) repair(ctx context.Context, t *meta.Table) error {
	if err := j.removeReplaced(ctx, t); err != nil {
		return err
	}
	return j.repairPinned(ctx, t)
}

// removeReplaced removes the damaged version that the job has made again, unless a release pins it.
// Nothing can prove that the new rows are the lost ones, so they do not take its number.
func (j *job) removeReplaced(ctx context.Context, t *meta.Table) error {
	if !j.PreviousDamaged {
		return nil
	}
	e, previous := j.executor, j.Previous.Stored
	current, err := e.meta.Version(ctx, t, t.Version)
	if err != nil || current.RowCount != previous.RowCount || !current.Columns.Equal(previous.Columns) {
		return err
	}
	removed, err := e.db.Exec(ctx, `DELETE FROM vintage_versions WHERE table_id = ?0 AND number = ?1
		AND number NOT IN (SELECT version FROM vintage_pins WHERE table_id = ?0)`, t.ID, previous.Number)
	if err != nil || removed == 0 {
		return err
	}
	j.Warn("version %d was damaged, and version %d takes its place", previous.Number, current.Number)
	return e.versions.ReleaseStorage(ctx, t)
}

// repairPinned gives the repairable versions the segments of the current one.
func (j *job) repairPinned(ctx context.Context, t *meta.Table) error {
	if len(j.repairs) == 0 {
		return nil
	}
	e := j.executor
	current, err := e.meta.Version(ctx, t, t.Version)
	if err != nil {
		return err
	}
	// One may have been erased meanwhile, and must stay so.
	versions, err := store.Select[meta.Version](ctx, e.db, "table_id = ? AND state = 'kept' AND number IN (?)", t.ID, store.In(j.repairs))
	if err != nil {
		return err
	}
	for _, v := range versions {
		v.Segments = current.Segments
		if err := e.db.Save(ctx, &v, "segments"); err != nil {
			return err
		}
		j.Warn("version %d was damaged, and has been repaired: these rows have its digest", v.Number)
	}
	return e.versions.ReleaseStorage(ctx, t)
}
