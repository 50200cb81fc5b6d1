package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// maxSegments bounds the tables that one version reads.
const maxSegments = 32

// segments returns those of the version that out makes, or nil if that is the current one again.
func (j *job) segments(ctx context.Context, out contract.Output) ([]segment, error) {
	if len(out.Tables) != 1 || !slices.Contains(j.written, out.Tables[0].Table) {
		return nil, errors.New("a job's output must be one table written under its lease")
	}
	made := []segment{{out.Tables[0].Table, out.Rows}}
	if j.previous == nil || j.previous.tooWide || j.previousDamaged {
		return made, nil
	}
	previous := j.previous.version
	if out.Append {
		if !previous.Columns.Equal(out.Schema) {
			return nil, fault.Conflict("the new rows do not have the columns of those that they would be added to")
		}
		kept := slices.DeleteFunc(slices.Clone(previous.Segments), func(s segment) bool { return slices.Contains(out.Without, storageName(s.Name)) })
		if out.Rows == 0 && len(kept) == len(previous.Segments) {
			return nil, nil
		}
		return j.compact(ctx, out.Schema, append(kept, made...))
	}
	// Equal rows from other tables are behind other walls, and only a new version can record that.
	if previous.RowCount != out.Rows || !slices.Equal(previous.KeyColumns, out.Key) || !previous.Provenance.sameTables(j.provenance(j.run.Revision)) {
		return made, nil
	}
	if same, err := compare.Same(ctx, j.c.wh, j.previous.Relation, out.Relation); err != nil || same {
		return nil, err
	}
	return made, nil
}

// compact merges the newest segments when there are too many. It takes in an older one only while
// that is no larger than the rest together, so a row is copied a logarithmic number of times.
func (j *job) compact(ctx context.Context, schema warehouse.Schema, segments []segment) ([]segment, error) {
	if len(segments) <= maxSegments {
		return segments, nil
	}
	from, rows := len(segments)-1, segments[len(segments)-1].Rows
	for from > 0 && (from > maxSegments/2 || segments[from-1].Rows <= rows) {
		from--
		rows += segments[from].Rows
	}
	tail := versionRow{Columns: schema, Segments: segments[from:]}
	merged, err := j.Build(ctx, j.c.wh.Scan(tail.relation()))
	if err != nil {
		return nil, err
	}
	return append(segments[:from], segment{merged.Tables[0].Table, merged.Rows}), nil
}

// commit makes the version current, ends the run and gives up the lease, in one transaction.
func (j *job) commit(ctx context.Context, out contract.Output, segments []segment) error {
	c, run := j.c, *j.run
	err := c.lock(ctx, j.space, func(ctx context.Context) error {
		// A run that was fenced, however late it wakes, finds that the term has moved on.
		won, err := c.db.Exec(ctx, "UPDATE vintage_tables SET run_id = '' WHERE id = ? AND run_id = ? AND term = ?", run.TableID, run.ID, j.term)
		if err != nil {
			return err
		}
		if won == 0 {
			return errLeaseLost
		}
		if err := c.noteShared(ctx, j.sources); err != nil {
			return err
		}
		t, err := j.settleDefinition(ctx, out, &run)
		if err != nil {
			return err
		}
		t.Basis, t.AsOf = &basis{run.Revision, j.basis.Inputs}, run.StartedAt
		if run.Changed = segments != nil; run.Changed {
			err = j.addVersion(ctx, t, &run, out, segments)
		} else {
			err = c.saveTable(ctx, t)
		}
		if err != nil {
			return err
		}
		if err := j.repair(ctx, t); err != nil {
			return err
		}
		if run.Unshared, err = j.unshare(ctx, t, &run); err != nil {
			return err
		}
		run.Version, run.RowCount, run.Warnings = t.Version, t.RowCount, j.warnings
		if len(run.Warnings) > 0 {
			run.Provenance = j.provenance(run.Revision)
		}
		if err := c.deleteLease(ctx, j.id); err != nil {
			return err
		}
		c.db.AfterCommit(ctx, func(ctx context.Context) { j.pointOrWarn(ctx, t.Object, &run) })
		return c.endRun(ctx, &run, Succeeded, nil)
	})
	if err == nil {
		j.run, j.ended = &run, true
	}
	return err
}

// unshare returns the names of the tables that stop being shared, now that t has the run's rows and
// any definition that came with them.
func (j *job) unshare(ctx context.Context, t *tableRow, run *runRow) ([]string, error) {
	var lost []unshared
	var err error
	switch {
	case run.Revision != j.run.Revision && j.run.Revision > 0, t.Shape.Accumulates && run.Changed:
		lost, err = j.c.unshareDownstream(ctx, j.Who, t.ID)
	case run.Changed:
		lost, err = j.c.unshareVersion(ctx, j.Who, t.ID, j.provenance(run.Revision))
	}
	if err != nil {
		return nil, err
	}
	lapsed, err := j.c.unshareLapsed(ctx, j.Who, t.Space, t.ID)
	if err != nil {
		return nil, err
	}
	return j.c.unsharedNames(ctx, j.Who, append(lost, lapsed...))
}

// settleDefinition saves the definition that came with the rows, if one did, and returns the table.
func (j *job) settleDefinition(ctx context.Context, out contract.Output, run *runRow) (*tableRow, error) {
	c := j.c
	t, err := c.tableByID(ctx, run.TableID)
	if err != nil || out.Definition == nil {
		return t, err
	}
	if t.Revision != run.Revision {
		return nil, fault.Conflict("the definition of %s changed while it was loading: try again", t.Name)
	}
	h, err := Definition{Body: out.Definition}.header()
	if err != nil {
		return nil, err
	}
	p := c.newProposal(j.Who, t.Space, t.Name, out.Definition)
	p.Saved, p.Current, p.handed = j.Definition, &j.Table, t.handed()
	p.lookup = func(ctx context.Context, name string) (*tableRow, error) {
		return c.usableInput(ctx, j.Who, Ref{t.Space, name}, t)
	}
	shape, err := c.describe(ctx, t.Origin, p)
	if err != nil {
		return nil, err
	}
	if t, _, err = c.write(ctx, p, t.Origin, h, shape, t); err != nil {
		return nil, err
	}
	if t.State == arriving {
		t.State = Active
	}
	run.Revision = t.Revision
	return t, nil
}

func (j *job) addVersion(ctx context.Context, t *tableRow, run *runRow, out contract.Output, segments []segment) error {
	v := &versionRow{
		Columns: out.Schema, KeyColumns: out.Key, Segments: segments,
		Revision: run.Revision, RunID: run.ID, Inputs: run.Inputs, Provenance: j.provenance(run.Revision),
	}
	if out.Append && j.previous != nil {
		v.Provenance.merge(j.previous.version.Provenance)
	}
	for _, s := range segments {
		v.RowCount += s.Rows
	}
	j.c.changed(ctx)
	// Only the last is new: any others are the previous version's.
	if err := j.c.db.Insert(ctx, &segmentRow{Name: segments[len(segments)-1].Name, Owner: t.ID, Space: t.Space}); err != nil {
		return err
	}
	return j.c.insertVersion(ctx, j.Who, t, v, j.force)
}

// insertVersion numbers v and makes it current.
func (c *Catalog) insertVersion(ctx context.Context, who access.Principal, t *tableRow, v *versionRow, force bool) error {
	t.LastVersion++
	v.TableID, v.Number, v.State, v.CreatedAt = t.ID, t.LastVersion, Kept, c.now()
	if err := c.db.Insert(ctx, v); err != nil {
		return err
	}
	return c.makeCurrent(ctx, who, t, v, force)
}

// supersede starts the retention of t's current version.
func (c *Catalog) supersede(ctx context.Context, t *tableRow) error {
	_, err := c.db.Exec(ctx, "UPDATE vintage_versions SET superseded_at = ? WHERE table_id = ? AND number = ?", c.now(), t.ID, t.Version)
	return err
}

// makeCurrent moves t to v and saves it. Where t's columns follow its rows, a change that breaks
// their users is refused unless forced.
func (c *Catalog) makeCurrent(ctx context.Context, who access.Principal, t *tableRow, v *versionRow, force bool) error {
	if err := c.refuseTooWide(ctx, t, v); err != nil {
		return err
	}
	if err := c.supersede(ctx, t); err != nil {
		return err
	}
	old := t.Columns
	t.Version, t.RowCount = v.Number, v.RowCount
	if t.Shape.Columns == nil {
		t.Columns, t.KeyColumns = v.Columns, v.KeyColumns
	}
	if err := c.saveTable(ctx, t); err != nil {
		return err
	}
	r := c.newReshaping(who)
	if err := r.changed(ctx, t, old); err != nil {
		return err
	}
	if err := r.refusal(force); err != nil {
		return err
	}
	return c.wakeDependents(ctx, t)
}

// pointOrWarn moves the stable name. The version is committed whatever happens here, so a failure
// is only a warning on the run.
func (j *job) pointOrWarn(ctx context.Context, object string, run *runRow) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTime)
	defer cancel()
	err := j.c.point(ctx, object)
	if err == nil {
		return
	}
	j.Warn("the stable name %s was not updated: %v", object, err)
	run.Warnings = j.warnings
	if err := j.c.db.Save(ctx, run, "warnings"); err != nil {
		j.c.cfg.Logger.WarnContext(ctx, "a run's warning was not recorded", "run", run.ID, "error", err)
	}
}
