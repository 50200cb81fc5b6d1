package run

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Trial is a job for a plan. Its rows are written and checked as any job's are, and then handed to the plan
// instead of being committed. It takes no run lock, and is in no history.
type Trial struct {
	Who   access.Principal
	Scope *resolve.Planned
	// Table has the plan's definition, and the version that the plan began from.
	Table meta.Table
	// Owner claims the warehouse tables that it writes.
	Owner string
	// Skip is asked, under the space's lock, whether a build with this basis is needless.
	Skip func(ctx context.Context, basis *meta.Basis, volatile bool) (bool, error)
	// Keep stores the outcome, in the transaction that ends the job.
	Keep func(context.Context, Outcome) error
}

// Outcome is what a trial made, which [Executor.Adopt] can make current.
type Outcome struct {
	// Version is nil if the rows equal those of the version that the plan began from.
	Version *meta.Version
	// Segments name the warehouse tables that were written for it.
	Segments []string
	// Definition came with loaded rows.
	Definition json.RawMessage
	Warnings   []string
	// Provenance guards the warnings, and the error of a trial that failed.
	Provenance meta.Provenance
	AsOf       store.Instant
	// Recipe is the output's, by which the next build can go on from this one.
	Recipe string
}

// TryBuild builds a table in a plan. With an error, the outcome has the warnings so far and what guards them.
func (e *Executor) TryBuild(ctx context.Context, trial Trial) (failed Outcome, err error) {
	defer fault.Recover(ctx, e.meta.Logger, &err)
	var j *job
	t := &trial.Table
	err = e.meta.Lock(ctx, t.Space, func(ctx context.Context) error {
		check, r := e.access.In(trial.Scope).For(trial.Who, t.Space), e.names.In(trial.Scope)
		if err := e.runnable(ctx, check, t); err != nil {
			return err
		}
		inputs, err := allowedInputs(ctx, check, r, t)
		if failed.Provenance = origin.ProvenanceOf(t.ID, t.Revision, inputs); err != nil {
			return err
		}
		basis, volatile := r.Basis(t)
		if skip, err := trial.Skip(ctx, basis, volatile); err != nil || skip {
			return err
		}
		j, err = e.takeTrial(ctx, &trial, r, inputs)
		return err
	})
	if err != nil || j == nil {
		return failed, err
	}
	j.Start(ctx)
	defer j.Close()
	err = j.make(e.build)
	failed.Warnings = j.Warnings()
	return failed, fault.Disk(err)
}

// takeTrial is [Executor.take] with a run that is never stored.
func (e *Executor) takeTrial(ctx context.Context, trial *Trial, r *resolve.Resolver, inputs []*origin.Source) (_ *job, err error) {
	t := &trial.Table
	j := &job{executor: e, trial: trial, resolved: slices.Clone(r.All), run: e.meta.NewRun(trial.Who, t, catalogtype.ByPlan, false)}
	j.basis, _ = r.Basis(t)
	j.run.Revision, j.run.Inputs, j.run.StartedAt = t.Revision, j.basis.Inputs, e.meta.Stamp()
	revision, err := trial.Scope.Revision(ctx, t, t.Revision)
	if err != nil {
		return nil, err
	}
	j.Definition, j.Refers = json.RawMessage(revision.Definition), t.Shape.Refers
	if t.Version > 0 {
		if j.Previous, err = r.At(ctx, t, 0); err != nil {
			return nil, err
		}
		if j.Previous.Stored.State != catalogtype.Kept {
			j.Previous = nil
		}
	}
	held, err := e.leases.New(ctx, lease.Request{Space: t.Space, Holds: origin.StoredVersions(r.All)})
	j.Lease = &origin.Lease{Lease: held, Sources: inputs}
	j.Who, j.Table, j.KnownColumns, j.Started = trial.Who, t.Public(access.Edit), t.KnownColumns(), j.run.StartedAt.Time()
	return j, err
}

// HandOver gives the rows to a plan, in which [Executor.Restage] can stage them again. A new table is to have the
// id of the trial's.
func (s *Staged) HandOver(ctx context.Context, trial Trial) error {
	j := s.job
	j.trial, j.Table.ID, j.run.StartedAt = &trial, trial.Table.ID, store.At(j.Started)
	return j.handOver(ctx, s.out, s.layout)
}

// handOver ends a trial's lease, and gives the plan what was written under it, in one transaction. A trial never
// appends, so its version shares no segment with another.
func (j *job) handOver(ctx context.Context, out origin.Output, layout meta.Layout) error {
	e := j.executor
	return e.meta.Lock(ctx, j.Space, func(ctx context.Context) error {
		if err := e.access.In(j.trial.Scope).NoteShared(ctx, j.Sources); err != nil {
			return err
		}
		outcome := Outcome{Definition: out.Definition, Warnings: j.Warnings(), Provenance: j.provenance(j.run.Revision), AsOf: j.run.StartedAt}
		outcome.Recipe = out.Recipe
		if layout != nil {
			outcome.Version = &meta.Version{
				TableID: j.Table.ID, Number: meta.Planned, State: catalogtype.Kept, CreatedAt: e.meta.Stamp(),
				Columns: out.Whole().Schema, KeyColumns: out.Key, RowCount: out.Whole().Rows, Segments: layout, Facts: out.Facts,
				Revision: j.run.Revision, Inputs: j.run.Inputs, Provenance: outcome.Provenance,
			}
		}
		outcome.Segments = layout.Names()
		if err := j.Keep(ctx, j.trial.Owner, layout.Stacked(nil).Tables...); err != nil {
			return err
		}
		if err := j.Finish(ctx); err != nil {
			return err
		}
		e.meta.Changed(ctx)
		return j.trial.Keep(ctx, outcome)
	})
}
