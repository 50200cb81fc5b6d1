package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// skip records, in one transaction, a skipped run for each step of a plan that has nothing to do and
// waits for none that has. It returns a run for each step: the zero Run for those left to build.
// The steps of a snapshot are all left, since each must hold the version that it finds.
func (e *Executor) skip(ctx context.Context, who access.Principal, space string, steps []Step) ([]catalogtype.Run, error) {
	runs := make([]catalogtype.Run, len(steps))
	if !slices.ContainsFunc(steps, func(step Step) bool { return step.in == nil && !step.Force && len(step.After) == 0 }) {
		return runs, nil
	}
	err := e.meta.Lock(ctx, space, func(ctx context.Context) error {
		space, err := e.access.Enter(ctx, who, space)
		if err != nil {
			return err
		}
		rows, positions, err := e.skippable(ctx, who, space, steps)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(rows, 500) {
			if err := e.db.Insert(ctx, &some); err != nil {
				return err
			}
		}
		shown, err := e.showRuns(ctx, who, space, rows)
		for i, run := range shown {
			runs[positions[i]] = run
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}

// skippable returns the ended runs, not yet stored, and the positions of their steps. A step that
// would be refused, or have to wait, is left for buildStep to deal with.
func (e *Executor) skippable(
	ctx context.Context, who access.Principal, space string, steps []Step,
) (rows []meta.Run, positions []int, err error) {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Table.Name
	}
	check := e.access.For(who, space)
	s, err := e.prefetch(ctx, check, space, names)
	if err != nil {
		return nil, nil, err
	}
	locked, err := e.leases.RunLocks(ctx, space)
	if err != nil {
		return nil, nil, err
	}
	skipped := make([]bool, len(steps))
	for i, step := range steps {
		t := s.named[step.Table.Name]
		waits := slices.ContainsFunc(step.After, func(before int) bool { return !skipped[before] })
		if t == nil || step.Force || waits || slices.Contains(locked, t.ID) || e.runnable(ctx, check, t) != nil {
			continue
		}
		r := e.names.In(s)
		_, err := allowedInputs(ctx, check, r, t)
		if err != nil && !fault.Refused(err) {
			return nil, nil, err
		}
		if basis, volatile := r.Basis(t); err == nil && !volatile && t.Basis.Equal(basis) {
			run := e.meta.NewRun(who, t, catalogtype.ByHand, false)
			e.markSkipped(ctx, run, t, t.Current)
			rows, positions, skipped[i] = append(rows, *run), append(positions, i), true
		}
	}
	return rows, positions, nil
}

// markSkipped ends a run that has nothing to do, since the last one read just the same. The caller stores it.
func (e *Executor) markSkipped(ctx context.Context, run *meta.Run, t *meta.Table, last meta.Current) {
	run.StartedAt, run.Revision, run.Inputs = e.meta.Stamp(), t.Revision, last.Basis.Inputs
	run.Version, run.RowCount = last.Version, last.RowCount
	e.leases.MarkEnded(ctx, run, catalogtype.Skipped, nil)
	e.meta.NoteHealth(ctx, t)
}

// prefetched is the scope of the saved tables, with what it will be asked about some of them read ahead in a
// few statements. It holds while the space's lock does.
type prefetched struct {
	resolve.Scope
	named map[string]*meta.Table
	// inputs and versions are by the table's id. The versions are the current ones.
	inputs   map[string][]meta.Table
	versions map[string]*meta.Version
}

func (s *prefetched) InputsOf(ctx context.Context, id string) ([]meta.Table, error) {
	if inputs := s.inputs[id]; inputs != nil {
		return inputs, nil
	}
	return s.Scope.InputsOf(ctx, id)
}

func (s *prefetched) Version(ctx context.Context, t *meta.Table, number int) (*meta.Version, error) {
	if v := s.versions[t.ID]; v != nil && v.Number == number {
		return v, nil
	}
	return s.Scope.Version(ctx, t, number)
}

// prefetch reads the named tables and their inputs, and has check look up its levels on them.
func (e *Executor) prefetch(ctx context.Context, check *authz.Checker, space string, names []string) (*prefetched, error) {
	s := &prefetched{e.names.Saved(), map[string]*meta.Table{}, map[string][]meta.Table{}, map[string]*meta.Version{}}
	// A table that was never built has nothing to be compared with.
	built, err := store.Query[string](ctx, e.db,
		"SELECT id FROM vintage_tables WHERE space = ? AND name IN (?) AND state <> 'deleted' AND version > 0", space, store.In(names))
	if err != nil || len(built) == 0 {
		return s, err
	}
	edges, err := store.Select[meta.Edge](ctx, e.db, "table_id IN (?)", store.In(built))
	if err != nil {
		return nil, err
	}
	ids, readers := slices.Clone(built), map[string][]string{}
	for _, edge := range edges {
		ids, readers[edge.InputID] = append(ids, edge.InputID), append(readers[edge.InputID], edge.TableID)
	}
	ids = meta.Union(ids, nil)
	tables, err := store.Select[meta.Table](ctx, e.db, "id IN (?) ORDER BY name", store.In(ids))
	if err != nil {
		return nil, err
	}
	for _, id := range built {
		s.inputs[id] = []meta.Table{}
	}
	all := make([]*meta.Table, len(tables))
	for i, t := range tables {
		all[i] = &tables[i]
		if s.inputs[t.ID] != nil {
			s.named[t.Name] = all[i]
		}
		for _, reader := range readers[t.ID] {
			s.inputs[reader] = append(s.inputs[reader], t)
		}
	}
	if err := check.Load(ctx, all...); err != nil {
		return nil, err
	}
	restrictions, err := check.Restrictions(ctx)
	if err != nil {
		return nil, err
	}
	// The rest of a version is slow to decode, and says nothing about whether it may be read.
	columns := "v.table_id, v.number, v.state, v.revision, v.kept_out"
	if restrictions.Any() {
		columns += ", v.provenance"
	}
	versions, err := store.Query[meta.Version](ctx, e.db, "SELECT "+columns+
		" FROM vintage_tables AS t JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)", store.In(ids))
	for i, v := range versions {
		s.versions[v.TableID] = &versions[i]
	}
	return s, err
}
