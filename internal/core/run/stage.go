package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// ErrOvertaken means that a table has changed, or is changing, since rows were staged for it.
var ErrOvertaken = fault.Conflict("the table changed while its new rows were being read: try again")

// Staged is a load whose rows are written and checked, and can become current in a transaction of the caller's,
// together with other changes. Until then it has no run, takes no lock and leaves no trace.
type Staged struct {
	job     *job
	origin  string
	ref     catalogtype.Ref
	private bool
	out     origin.Output
	layout  meta.Layout
	former  warehouse.Schema
	// kept is set for rows that a plan has, and then there is no lease to close.
	kept *Outcome
}

// Stage writes the rows that would replace a table's, or make it. The table may be in the trash, if it is
// restored before the commit. The caller must close the result.
func (e *Executor) Stage(
	ctx context.Context, who access.Principal, originName string, ref catalogtype.Ref, opts catalogtype.LoadOptions, fill Fill,
) (*Staged, error) {
	j := &job{executor: e, Job: origin.Job{Who: who, Started: e.meta.Now()}}
	err := e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		t, _, err := e.access.FindTable(ctx, who, ref, access.Edit)
		if err != nil || t.State != catalogtype.Trashed {
			err = e.MayLoad(ctx, who, originName, ref)
		}
		if err != nil {
			return err
		}
		return e.leaseWithoutRun(ctx, &j.Job, ref, catalogtype.LoadReplace)
	})
	if err != nil {
		return nil, err
	}
	j.run = &meta.Run{Revision: j.Table.Revision}
	j.Start(ctx)
	s := &Staged{job: j, origin: originName, ref: catalogtype.Ref{Space: j.Space, Name: ref.Name}, private: opts.Private}
	if err := s.write(j.Context(), withOptions(opts, ref.Name, fill)); err != nil {
		j.Close()
		return nil, fault.Disk(err)
	}
	return s, nil
}

func (s *Staged) write(ctx context.Context, fill Fill) (err error) {
	j := s.job
	defer fault.Recover(ctx, j.executor.meta.Logger, &err)
	if err := j.checkPrevious(ctx); err != nil {
		return err
	}
	if s.out, err = fill(ctx, &j.Job); err != nil {
		return err
	}
	if s.layout, err = j.layout(ctx, s.out); err != nil {
		return err
	}
	j.repairs, err = j.repairable(ctx, s.out)
	return err
}

// Changes tells whether the rows differ from the table's.
func (s *Staged) Changes() bool { return s.layout != nil }

// Columns are those of the rows.
func (s *Staged) Columns() warehouse.Schema { return s.out.Whole().Schema }

// FormerColumns returns the columns that the table had, if the commit has changed them.
func (s *Staged) FormerColumns() warehouse.Schema { return s.former }

// Commit makes the rows current, in the transaction of ctx. It leaves the table's readers as they are: pass
// [Staged.FormerColumns] to the editor's FollowColumns in the same transaction, once those that change too are saved.
func (s *Staged) Commit(ctx context.Context) (made catalogtype.Run, _ *meta.Table, err error) {
	j, e := s.job, s.job.executor
	t, err := s.claim(ctx)
	if err != nil {
		return made, nil, err
	}
	if columns := s.out.Whole().Schema; s.Changes() && t.Version > 0 && !slices.Equal(t.Columns, columns) {
		s.former = t.Columns
		t.SetColumns(columns, s.out.Key)
		if err := e.meta.SaveTable(ctx, t); err != nil {
			return made, nil, err
		}
	}
	if s.kept != nil {
		return s.adopt(ctx, t)
	}
	j.run = e.meta.NewRun(j.Who, t, catalogtype.ByLoad, false)
	j.run.StartedAt, j.run.Revision = j.run.CreatedAt, t.Revision
	j.Table = t.Public(access.Edit)
	j.basis, _ = e.names.Resolver().Basis(t)
	if err := e.db.Insert(ctx, j.run); err != nil {
		return made, nil, err
	}
	if err := j.commit(ctx, s.out, s.layout); err != nil {
		return made, nil, err
	}
	shown := []catalogtype.Run{j.run.Public()}
	if err := e.access.WithholdRuns(ctx, j.Who, j.Space, []meta.Run{*j.run}, shown); err != nil {
		return made, nil, err
	}
	shown[0].Changed = s.Changes()
	t, err = e.meta.TableByID(ctx, t.ID)
	return shown[0], t, err
}

// claim returns the table if it is as the rows were staged for, and makes a new one.
func (s *Staged) claim(ctx context.Context) (*meta.Table, error) {
	j, e := s.job, s.job.executor
	t, _, err := e.meta.TableDeclared(ctx, s.ref.Space, s.ref.Name)
	if err == nil && t != nil {
		err = e.leases.CheckUnlocked(ctx, t.ID)
	}
	switch {
	case errors.Is(err, lease.ErrBusy):
		return nil, ErrOvertaken
	case err != nil:
		return nil, err
	case j.Table.ID == "" && (t == nil || t.State == meta.Arriving): // Fencing a dead first load has freed the name.
		return e.definitions.InsertArriving(ctx, j.Who, s.ref, s.origin, s.private)
	case t == nil || t.ID != j.Table.ID || t.Revision != j.Table.Revision || t.Version != j.Table.Version:
		return nil, ErrOvertaken
	case s.kept != nil:
		return t, e.mayLoadInto(ctx, j.Who, s.origin, t)
	}
	return t, cmp.Or(j.Alive(ctx), e.mayLoadInto(ctx, j.Who, s.origin, t))
}

// Close drops the rows, unless their transaction has committed.
func (s *Staged) Close() {
	s.job.Close()
	s.job.executor.meta.Checkpoint(s.job.Context())
}
