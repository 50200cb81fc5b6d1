package run

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
)

// commit makes the version current, ends the run and gives up the lease, in one transaction.
func (j *job) commit(ctx context.Context, out origin.Output, layout meta.Layout) error {
	if j.trial != nil {
		return j.handOver(ctx, out, layout)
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
		run.Changed, run.Incremental, run.WholeBecause = layout != nil, out.Incremental, out.WholeBecause
		if err := j.record(ctx, t, &run, out, layout); err != nil {
			return err
		}
		if run.Unshared, err = j.unshare(ctx, t, &run); err != nil {
			return err
		}
		e.db.AfterCommit(ctx, func(ctx context.Context) { j.point(ctx, built{t.Object, &run}) })
		return j.succeed(ctx, t, &run)
	})
	if err == nil {
		j.run = &run
	}
	return err
}

// record leaves t at the version that has the job's rows. The stored table moves with it, unless the job is set aside.
func (j *job) record(ctx context.Context, t *meta.Table, run *meta.Run, out origin.Output, layout meta.Layout) (err error) {
	t.Basis = j.basis
	if t.Basis.Recipe = out.Recipe; run.Changed {
		t.Basis.Made = t.LastVersion + 1
	} else {
		t.Basis.Made = j.Previous.Stored.Number
	}
	if j.snapshot != nil && len(j.Sources) > 0 && !t.Shape.Unbound {
		t.AsOf = max(t.AsOf, j.snapshot.taken)
	} else {
		t.AsOf = run.StartedAt
	}
	switch {
	case run.Changed:
		err = j.addVersion(ctx, t, run, out, layout)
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

func (j *job) addVersion(ctx context.Context, t *meta.Table, run *meta.Run, out origin.Output, layout meta.Layout) error {
	v := &meta.Version{
		Columns: out.Whole().Schema, KeyColumns: out.Key, Segments: layout, RowCount: layout.Rows(), Facts: out.Facts,
		Revision: run.Revision, RunID: run.ID, Inputs: run.Inputs, Provenance: j.provenance(run.Revision),
	}
	if out.Append && !out.Incremental && j.Previous != nil {
		v.Provenance.Merge(j.Previous.Stored.Provenance)
	}
	if err := j.claimSegments(ctx, t, layout); err != nil {
		return err
	}
	if j.aside {
		return j.executor.insertAside(ctx, t, v, j.snapshot.taken)
	}
	return j.executor.insertVersion(ctx, j.Who, t, v, j.force)
}
