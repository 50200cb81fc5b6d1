package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// checkPrevious finds out whether the current version is damaged. The job's rows then replace it even
// if they look the same. A table that accumulates cannot go on, since a run would not bring back the rest.
func (j *job) checkPrevious(ctx context.Context) error {
	if j.previous == nil {
		return nil
	}
	damaged, err := j.c.damagedAmong(ctx, []versionRow{*j.previous.version})
	if err != nil {
		return err
	}
	j.previousDamaged = len(damaged) > 0
	if j.previousDamaged && j.previous.row.Shape.Accumulates {
		return fault.Damaged("%s is damaged, as the warehouse no longer has the rows of its earlier runs, and no run can bring "+
			"them back: restore a backup, or save it under a new name", j.Table.Name)
	}
	return nil
}

// repairable lists the damaged, pinned versions that have exactly the rows of out. Only a recorded
// digest can prove that, as their own rows are gone.
func (j *job) repairable(ctx context.Context, out contract.Output) (numbers []int, err error) {
	if j.Table.Version == 0 || out.Append {
		return nil, nil
	}
	c := j.c
	alike, err := store.Select[versionRow](ctx, c.db, `table_id = ?0 AND state = 'kept' AND row_count = ?1
		AND number IN (SELECT version FROM vintage_pins WHERE table_id = ?0)`, j.Table.ID, out.Rows)
	if err != nil {
		return nil, err
	}
	alike = slices.DeleteFunc(alike, func(v versionRow) bool { return !v.Columns.Equal(out.Schema) })
	damaged, err := c.damagedAmong(ctx, alike)
	if err != nil || len(damaged) == 0 {
		return nil, err
	}
	digest, err := c.digest(ctx, out.Relation)
	if err != nil {
		return nil, err
	}
	for _, v := range damaged {
		recorded, err := c.recordedDigest(ctx, &v)
		if err != nil {
			return nil, err
		}
		if recorded == digest {
			numbers = append(numbers, v.Number)
		}
	}
	return numbers, nil
}

func (c *Catalog) digest(ctx context.Context, r warehouse.Relation) (digest string, _ error) {
	rows, err := c.wh.Query(ctx, c.wh.Scan(r))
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

// recordedDigest is empty if no module has one for v.
func (c *Catalog) recordedDigest(ctx context.Context, v *versionRow) (string, error) {
	for _, m := range c.registered() {
		if m.Digest != nil {
			return m.Digest(ctx, v.TableID, v.Number)
		}
	}
	return "", nil
}

// repair follows the commit of t's current version, which has the job's rows.
func (j *job) repair(ctx context.Context, t *tableRow) error {
	if err := j.removeReplaced(ctx, t); err != nil {
		return err
	}
	return j.repairPinned(ctx, t)
}

// removeReplaced removes the damaged version that the job has made again, unless a release pins it.
// Nothing can prove that the new rows are the lost ones, so they do not take its number.
func (j *job) removeReplaced(ctx context.Context, t *tableRow) error {
	if !j.previousDamaged {
		return nil
	}
	c, previous := j.c, j.previous.version
	current, err := c.version(ctx, t, t.Version)
	if err != nil || current.RowCount != previous.RowCount || !current.Columns.Equal(previous.Columns) {
		return err
	}
	removed, err := c.db.Exec(ctx, `DELETE FROM vintage_versions WHERE table_id = ?0 AND number = ?1
		AND number NOT IN (SELECT version FROM vintage_pins WHERE table_id = ?0)`, t.ID, previous.Number)
	if err != nil || removed == 0 {
		return err
	}
	j.Warn("version %d was damaged, and version %d takes its place", previous.Number, current.Number)
	return c.releaseStorage(ctx, t)
}

// repairPinned gives the repairable versions the segments of the current one.
func (j *job) repairPinned(ctx context.Context, t *tableRow) error {
	if len(j.repairs) == 0 {
		return nil
	}
	c := j.c
	current, err := c.version(ctx, t, t.Version)
	if err != nil {
		return err
	}
	// One may have been erased meanwhile, and must stay so.
	versions, err := store.Select[versionRow](ctx, c.db, "table_id = ? AND state = 'kept' AND number IN (?)", t.ID, store.In(j.repairs))
	if err != nil {
		return err
	}
	for _, v := range versions {
		v.Segments = current.Segments
		if err := c.db.Save(ctx, &v, "segments"); err != nil {
			return err
		}
		j.Warn("version %d was damaged, and has been repaired: these rows have its digest", v.Number)
	}
	return c.releaseStorage(ctx, t)
}
