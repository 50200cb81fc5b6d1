package run

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// maxSegments bounds the tables that one version reads.
const maxSegments = 32

// segments returns those of the version that out makes, or nil if that is the current one again.
func (j *job) segments(ctx context.Context, out origin.Output) ([]meta.Segment, error) {
	made, err := j.written(out)
	if err != nil {
		return nil, err
	}
	if j.Previous == nil || j.Previous.TooWide || j.previousDamaged {
		return j.compact(ctx, out.Whole().Schema, made)
	}
	previous, whole := j.Previous.Stored, out.Whole()
	if out.Append {
		if !previous.Columns.Equal(whole.Schema) && len(out.Without) < len(previous.Segments) {
			return nil, fault.Conflict("the new rows do not have the columns of those that they would be added to")
		}
		leftOut := func(s meta.Segment) bool { return slices.Contains(out.Without, pairing.StorageName(s.Name)) }
		kept := slices.DeleteFunc(slices.Clone(previous.Segments), leftOut)
		if whole.Rows == 0 && len(kept) == len(previous.Segments) {
			return nil, nil
		}
		return j.compact(ctx, whole.Schema, append(kept, made...))
	}
	// Equal rows from other tables fall under other restrictions, and only a new version can record that.
	sameSources := previous.Provenance.SameTables(j.provenance(j.run.Revision))
	if sameSources && previous.RowCount == whole.Rows && slices.Equal(previous.KeyColumns, out.Key) && previous.Facts.Equal(out.Facts) {
		same, err := compare.Same(ctx, j.executor.meta.Warehouse, out.Facts.Widen(j.Previous.Relation), out.Facts.Widen(whole.Relation))
		if err != nil || same {
			return nil, err
		}
	}
	return j.compact(ctx, whole.Schema, made)
}

// written returns the output's segments, unless the origin has broken its contract.
func (j *job) written(out origin.Output) (made []meta.Segment, _ error) {
	broken := errors.New("a job's output must be distinct tables, written under its lease with the same columns")
	for _, s := range out.Segments {
		if len(s.Tables) != 1 || !j.Wrote(s.Tables[0].Table) || !s.Schema.Equal(out.Segments[0].Schema) {
			return nil, broken
		}
		segment := meta.Segment{Name: s.Tables[0].Table, Rows: s.Rows}
		if slices.Contains(made, segment) {
			return nil, broken
		}
		made = append(made, segment)
	}
	if made == nil {
		return nil, broken
	}
	return made, nil
}

// compact merges the newest segments when there are too many. It takes in an older one only while
// that is no larger than the rest together, so a row is copied a logarithmic number of times.
func (j *job) compact(ctx context.Context, schema warehouse.Schema, segments []meta.Segment) ([]meta.Segment, error) {
	if len(segments) <= maxSegments {
		return segments, nil
	}
	from, rows := len(segments)-1, segments[len(segments)-1].Rows
	for from > 0 && (from > maxSegments/2 || segments[from-1].Rows <= rows) {
		from--
		rows += segments[from].Rows
	}
	tail := meta.Version{Columns: schema, Segments: segments[from:]}
	merged, err := j.Build(ctx, j.executor.meta.Warehouse.Scan(tail.Relation()))
	if err != nil {
		return nil, err
	}
	return append(segments[:from], meta.Segment{Name: merged.Tables[0].Table, Rows: merged.Rows}), nil
}

// commit makes the version current, ends the run and gives up the lease, in one transaction.
func (j *job) commit(ctx context.Context, out origin.Output, segments []meta.Segment) error {
	if j.trial != nil {
		return j.handOver(ctx, out, segments)
	}
	e, run := j.executor, *j.run
	err := e.meta.Lock(ctx, j.Space, func(ctx context.Context) error {
		// A run that was fenced, however late it wakes, finds its lease gone.
		if err := j.Finish(ctx); err != nil {
			return err
		}
		if err := e.access.NoteShared(ctx, j.Sources); err != nil {
			return err
		}
		t, err := e.meta.TableByID(ctx, run.TableID)
		if err != nil {
			return err
		}
		if out.Definition != nil {
			if t, err = e.definitions.SaveWithRows(ctx, &j.Job, t, out.Definition); err != nil {
				return err
			}
			run.Revision, j.basis.Revision = t.Revision, t.RowsRevision
		}
		run.Changed = segments != nil
		if err := j.record(ctx, t, &run, out, segments); err != nil {
			return err
		}
		if run.Unshared, err = j.unshare(ctx, t, &run); err != nil {
			return err
		}
		e.db.AfterCommit(ctx, func(ctx context.Context) { j.pointOrWarn(ctx, t.Object, &run) })
		return j.succeed(ctx, t, &run)
	})
	if err == nil {
		j.run = &run
	}
	return err
}

// record leaves t at the version that has the job's rows. The stored table moves with it, unless the job is set aside.
func (j *job) record(ctx context.Context, t *meta.Table, run *meta.Run, out origin.Output, segments []meta.Segment) (err error) {
	t.Basis = j.basis
	if j.snapshot != nil && len(j.Sources) > 0 && !t.Shape.Unbound {
		t.AsOf = max(t.AsOf, j.snapshot.taken)
	} else {
		t.AsOf = run.StartedAt
	}
	switch {
	case run.Changed:
		err = j.addVersion(ctx, t, run, out, segments)
	case j.aside: // Another version may have been restored since the rows were compared.
		t.Version, t.RowCount = j.Previous.Stored.Number, j.Previous.Stored.RowCount
	default:
		err = j.executor.meta.SaveCurrent(ctx, t)
	}
	if err == nil && !j.aside {
		err = j.repair(ctx, t)
	}
	if err != nil || j.snapshot == nil {
		return err
	}
	return j.snapshot.keep(ctx, t.ID, t.Current, j.aside && run.Changed)
}

// succeed records that the run has left t at its current version.
func (j *job) succeed(ctx context.Context, t *meta.Table, run *meta.Run) error {
	run.Version, run.RowCount, run.Warnings = t.Version, t.RowCount, j.Warnings()
	if len(run.Warnings) > 0 {
		run.Provenance = j.provenance(run.Revision)
	}
	return j.executor.leases.EndRun(ctx, run, catalogtype.Succeeded, nil)
}

// unshare returns the names of the tables that stop being shared, now that t has the run's rows and
// any definition that came with them.
func (j *job) unshare(ctx context.Context, t *meta.Table, run *meta.Run) ([]string, error) {
	var lost []authz.Unshared
	var err error
	switch {
	case run.Revision != j.run.Revision && j.run.Revision > 0, t.Shape.Accumulates && run.Changed:
		lost, err = j.executor.access.UnshareDownstream(ctx, j.Who, t.ID)
	case run.Changed:
		lost, err = j.executor.access.UnshareVersion(ctx, j.Who, t.ID, j.provenance(run.Revision))
	}
	if err != nil {
		return nil, err
	}
	lapsed, err := j.executor.access.UnshareLapsed(ctx, j.Who, t.Space, t.ID)
	if err != nil {
		return nil, err
	}
	return j.executor.access.UnsharedNames(ctx, j.Who, append(lost, lapsed...))
}

func (j *job) addVersion(ctx context.Context, t *meta.Table, run *meta.Run, out origin.Output, segments []meta.Segment) error {
	v := &meta.Version{
		Columns: out.Whole().Schema, KeyColumns: out.Key, Segments: segments, Facts: out.Facts,
		Revision: run.Revision, RunID: run.ID, Inputs: run.Inputs, Provenance: j.provenance(run.Revision),
	}
	if out.Append && j.Previous != nil {
		v.Provenance.Merge(j.Previous.Stored.Provenance)
	}
	var claims []meta.Claim
	for _, s := range segments {
		v.RowCount += s.Rows
		if j.Wrote(s.Name) { // Any others are the previous version's.
			claims = append(claims, meta.Claim{Name: s.Name, Owner: t.ID, Space: t.Space})
		}
	}
	if err := j.executor.db.Insert(ctx, &claims); err != nil {
		return err
	}
	if j.aside {
		return j.executor.insertAside(ctx, t, v, j.snapshot.taken)
	}
	return j.executor.insertVersion(ctx, j.Who, t, v, j.force)
}

// pointOrWarn moves the stable name. The version is committed whatever happens here, so a failure
// is only a warning on the run.
func (j *job) pointOrWarn(ctx context.Context, object string, run *meta.Run) {
	ctx, cancel := context.WithTimeout(ctx, meta.CleanupTime)
	defer cancel()
	err := j.executor.versions.Point(ctx, object)
	if err == nil {
		return
	}
	j.Warn("the stable name %s was not updated: %v", object, err)
	run.Warnings = j.Warnings()
	if err := j.executor.db.Save(ctx, run, "warnings"); err != nil {
		j.executor.meta.Logger.WarnContext(ctx, "a run's warning was not recorded", "run", run.ID, "error", err)
	}
}
