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
	// Skip is asked, under the space's lock, whether a build with this basis is needless. It may be nil.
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
}

// TryBuild builds a table in a plan. With an error, the outcome has the warnings so far and what guards them.
func (e *Executor) TryBuild(ctx context.Context, trial Trial) (Outcome, error) {
	t := &trial.Table
	return e.try(ctx, trial, e.build, func(ctx context.Context, r *resolve.Resolver) (inputs []*origin.Source, skip bool, err error) {
		check := e.access.In(trial.Scope).For(trial.Who, t.Space)
		if err := e.runnable(ctx, check, t); err != nil {
			return nil, false, err
		}
		if inputs, err = allowedInputs(ctx, check, r, t); err != nil || trial.Skip == nil {
			return inputs, false, err
		}
		basis, volatile := r.Basis(t)
		skip, err = trial.Skip(ctx, basis, volatile)
		return inputs, skip, err
	})
}

// TryLoad is [Executor.Load] in a plan. The table has no revision if it is new, and the rows replace any that it has.
func (e *Executor) TryLoad(ctx context.Context, trial Trial, written string, opts catalogtype.LoadOptions, fill Fill) (Outcome, error) {
	t := &trial.Table
	return e.try(ctx, trial, withOptions(opts, written, fill), func(ctx context.Context, _ *resolve.Resolver) ([]*origin.Source, bool, error) {
		return nil, false, e.MayLoad(ctx, trial.Who, t.Origin, catalogtype.Ref{Space: t.Space, Name: written})
	})
}

// admit checks that a trial may start, and resolves its inputs.
type admit func(context.Context, *resolve.Resolver) (inputs []*origin.Source, skip bool, _ error)

func (e *Executor) try(ctx context.Context, trial Trial, fill Fill, admit admit) (failed Outcome, err error) {
	defer fault.Recover(ctx, e.meta.Logger, &err)
	var j *job
	t := &trial.Table
	err = e.meta.Lock(ctx, t.Space, func(ctx context.Context) error {
		r := e.names.In(trial.Scope)
		inputs, skip, err := admit(ctx, r)
		failed.Provenance = origin.ProvenanceOf(t.ID, t.Revision, inputs)
		if err != nil || skip {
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
	err = j.make(fill)
	failed.Warnings = j.Warnings()
	return failed, fault.Disk(err)
}

// takeTrial is [Executor.take] with a run that is never stored.
func (e *Executor) takeTrial(ctx context.Context, trial *Trial, r *resolve.Resolver, inputs []*origin.Source) (_ *job, err error) {
	t := &trial.Table
	j := &job{executor: e, trial: trial, resolved: slices.Clone(r.All), run: e.meta.NewRun(trial.Who, t, catalogtype.ByPlan, false)}
	j.basis, _ = r.Basis(t)
	j.run.Revision, j.run.Inputs, j.run.StartedAt = t.Revision, j.basis.Inputs, e.meta.Stamp()
	if t.Revision > 0 {
		revision, err := trial.Scope.Revision(ctx, t, t.Revision)
		if err != nil {
			return nil, err
		}
		j.Definition = json.RawMessage(revision.Definition)
	}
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

// handOver ends a trial's lease, and gives the plan what was written under it, in one transaction. The version is nil
// if the rows are the previous ones again.
func (j *job) handOver(ctx context.Context, v *meta.Version, claims []meta.Claim, definition json.RawMessage) error {
	e := j.executor
	return e.meta.Lock(ctx, j.Space, func(ctx context.Context) error {
		if err := j.Finish(ctx); err != nil {
			return err
		}
		if err := e.access.In(j.trial.Scope).NoteShared(ctx, j.Sources); err != nil {
			return err
		}
		outcome := Outcome{
			Version: v, Definition: definition, Warnings: j.Warnings(), Provenance: j.provenance(j.run.Revision), AsOf: j.run.StartedAt,
		}
		if v != nil {
			v.TableID, v.Number, v.State, v.CreatedAt = j.Table.ID, meta.Planned, catalogtype.Kept, e.meta.Stamp()
			v.Provenance = outcome.Provenance
		}
		for i := range claims {
			claims[i].Owner, outcome.Segments = j.trial.Owner, append(outcome.Segments, claims[i].Name)
		}
		if err := e.db.Insert(ctx, &claims); err != nil {
			return err
		}
		e.meta.Changed(ctx)
		return j.trial.Keep(ctx, outcome)
	})
}
