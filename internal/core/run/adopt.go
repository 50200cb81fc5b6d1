package run

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Adopt makes the outcome of a trial build current, and records it as a run of who's. The caller has the space's
// lock, and knows that the table's definition and inputs are now those of the trial.
func (e *Executor) Adopt(ctx context.Context, who access.Principal, tableID string, outcome Outcome) error {
	t, err := e.meta.TableByID(ctx, tableID)
	if err != nil {
		return err
	}
	check, r := e.access.For(who, t.Space), e.names.Resolver()
	if err := e.runnable(ctx, check, t); err != nil {
		return err
	}
	inputs, err := allowedInputs(ctx, check, r, t)
	if err != nil {
		return err
	}
	j := e.adopting(who, t, inputs)
	j.basis, _ = r.Basis(t)
	return j.adopt(ctx, t, outcome)
}

// Restage returns rows that were handed to a plan as a staged load again, for t as it was then. A new table has no revision.
func (e *Executor) Restage(who access.Principal, t *meta.Table, written string, private bool, outcome Outcome) *Staged {
	j := e.adopting(who, t, nil)
	if t.Revision == 0 {
		j.Table.ID = ""
	}
	s := &Staged{job: j, origin: t.Origin, ref: catalogtype.Ref{Space: t.Space, Name: written}, private: private, kept: &outcome}
	if v := outcome.Version; v != nil {
		s.out, s.layout = origin.Output{Segments: []warehouse.Stored{{Relation: v.Relation()}}, Key: v.KeyColumns}, v.Segments
	}
	return s
}

// adopt is the last step of [Staged.Commit] for rows that a plan has kept.
func (s *Staged) adopt(ctx context.Context, t *meta.Table) (made catalogtype.Run, _ *meta.Table, err error) {
	e := s.job.executor
	j := e.adopting(s.job.Who, t, nil)
	if t.Revision > 0 {
		if j.Definition, err = e.meta.Definition(ctx, t); err != nil {
			return made, nil, err
		}
	}
	if t, err = e.definitions.SaveWithRows(ctx, &j.Job, t, s.kept.Definition); err != nil {
		return made, nil, err
	}
	j.basis = &meta.Basis{Revision: t.RowsRevision}
	if err := j.adopt(ctx, t, *s.kept); err != nil {
		return made, nil, err
	}
	t, err = e.meta.TableByID(ctx, t.ID)
	return catalogtype.Run{Changed: s.Changes()}, t, err
}

// adopting returns a job that has nothing left to write, and so needs no lease.
func (e *Executor) adopting(who access.Principal, t *meta.Table, inputs []*origin.Source) *job {
	j := &job{executor: e, run: e.meta.NewRun(who, t, catalogtype.ByPlan, false)}
	j.Lease, j.Who, j.Table = &origin.Lease{Sources: inputs}, who, t.Public(access.Edit)
	j.run.Revision, j.run.StartedAt = t.Revision, e.meta.Stamp()
	return j
}

func (j *job) adopt(ctx context.Context, t *meta.Table, outcome Outcome) (err error) {
	e, run := j.executor, *j.run
	if err := e.access.NoteShared(ctx, j.Sources); err != nil {
		return err
	}
	run.Revision, run.Inputs, run.Changed = t.Revision, j.basis.Inputs, outcome.Version != nil
	t.Basis, t.AsOf = j.basis, max(t.AsOf, outcome.AsOf)
	notePositions(t.Basis, j.Sources)
	if t.Basis.Recipe, t.Basis.Made = outcome.Recipe, t.Version; run.Changed {
		t.Basis.Made = t.LastVersion + 1
	}
	if run.Changed {
		v := *outcome.Version
		v.Revision, v.RunID, v.Inputs, v.Provenance = run.Revision, run.ID, run.Inputs, j.provenance(run.Revision)
		if _, err := e.db.Exec(ctx, "UPDATE vintage_segments SET owner = ? WHERE name IN (?)", t.ID, store.In(outcome.Segments)); err != nil {
			return err
		}
		err = e.insertVersion(ctx, j.Who, t, &v, j.force)
	} else {
		err = e.meta.SaveCurrent(ctx, t)
	}
	if err != nil {
		return err
	}
	if run.Unshared, err = j.unshare(ctx, t, &run); err != nil {
		return err
	}
	e.versions.PointLater(ctx, t.Object)
	if run.Warnings = outcome.Warnings; len(run.Warnings) > 0 {
		run.Provenance = j.provenance(run.Revision)
	}
	return e.recordAdopted(ctx, t, &run)
}

// recordAdopted adds to t's history that the run's inputs give its current version, which is how releases know.
func (e *Executor) recordAdopted(ctx context.Context, t *meta.Table, run *meta.Run) error {
	run.Version, run.RowCount = t.Version, t.RowCount
	e.leases.MarkEnded(ctx, run, catalogtype.Succeeded, nil)
	return e.db.Insert(ctx, run)
}

// Revert takes a table back to the version that it had before [Executor.Adopt], whatever that breaks. The caller has
// the space's lock, and says whether the table's definition and inputs, as they now are, give that version.
func (e *Executor) Revert(
	ctx context.Context, who access.Principal, tableID string, to meta.Current, upToDate func(*meta.Basis) bool,
) error {
	t, err := e.meta.TableByID(ctx, tableID)
	if err != nil {
		return err
	}
	if err := e.access.For(who, t.Space).Require(ctx, t, access.Edit); err != nil {
		return err
	}
	v, err := e.meta.Version(ctx, t, to.Version)
	switch {
	case fault.Refused(err), err == nil && v.State != catalogtype.Kept:
		return fault.Conflict("the rows that %s had before the promotion are no longer kept: restore its old definition, and build", t.Name)
	case err != nil:
		return err
	case v.Number != t.Version:
		if err := e.restoreVersion(ctx, who, t, v, true); err != nil {
			return err
		}
		if _, err := e.access.UnshareVersion(ctx, who, t.ID, v.Provenance); err != nil {
			return err
		}
	}
	r := e.names.Resolver()
	if _, err := r.Inputs(ctx, t); err != nil {
		return err
	}
	t.Basis, _ = r.Basis(t)
	if t.AsOf = to.AsOf; !upToDate(t.Basis) {
		t.Basis.Revision = 0 // No definition has this one, so the next build is not skipped.
		return e.meta.SaveCurrent(ctx, t)
	}
	if err := e.meta.SaveCurrent(ctx, t); err != nil {
		return err
	}
	run := e.adopting(who, t, nil).run
	run.Inputs = t.Basis.Inputs
	return e.recordAdopted(ctx, t, run)
}
