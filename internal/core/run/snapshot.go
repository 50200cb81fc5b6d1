package run

import (
	"context"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Snapshot is some tables and all that they read, held at the versions that they had at one instant. A build
// in it reads those versions and the ones that earlier builds in it made, whatever is written meanwhile.
//
// Such a build becomes current as any does, unless that could take its table back to older inputs. Its
// version is then set aside: it is kept like a superseded one, and only the snapshot goes on from it.
type Snapshot struct {
	// Scope has each table at its version in the snapshot.
	Scope *resolve.Fixed
	// Warnings come from reading its live tables.
	Warnings []string

	executor *Executor
	lease    *lease.Lease
	taken    store.Instant
	// names are those that it was asked for, and tables has the rows as they were, by id.
	names  []string
	tables map[string]*meta.Table
	// live has the rows of the live tables, by id. They are read once for all builds.
	live map[string]warehouse.Relation

	mu sync.Mutex
	// aside has the ids of the tables whose version was set aside.
	aside map[string]bool
}

// TakeSnapshot holds the named tables with all that they read. The caller closes it.
func (e *Executor) TakeSnapshot(ctx context.Context, who access.Principal, space string, names []string) (*Snapshot, error) {
	s := &Snapshot{Scope: e.names.Fixed(), executor: e, names: names, tables: map[string]*meta.Table{}, aside: map[string]bool{}}
	err := e.meta.Lock(ctx, space, func(ctx context.Context) error {
		space, err := e.access.Enter(ctx, who, space)
		if err != nil {
			return err
		}
		tables, _, err := e.planned(ctx, who, space, names)
		if err != nil {
			return err
		}
		var holds []*meta.Version
		for i, t := range tables {
			s.tables[t.ID] = &tables[i]
			s.Scope.Fix(t.ID, t.Current)
			if t.Version > 0 {
				holds = append(holds, &meta.Version{TableID: t.ID, Number: t.Version})
			}
		}
		s.taken = e.meta.Stamp()
		s.lease, err = e.leases.New(ctx, lease.Request{Space: space, Holds: holds})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.lease.Start(ctx)
	return s, nil
}

// Close lets go of the versions.
func (s *Snapshot) Close() { s.lease.Close() }

// Build brings the snapshot's tables up to date within it, as [Executor.Build] does.
func (s *Snapshot) Build(ctx context.Context, who access.Principal, slots Slots) ([]catalogtype.Run, error) {
	steps, err := s.executor.Steps(ctx, who, s.lease.Space, s.names, false)
	if err != nil {
		return nil, err
	}
	if err := s.readLive(ctx, who, steps); err != nil {
		return nil, err
	}
	return s.buildSteps(ctx, who, steps, slots)
}

func (s *Snapshot) buildSteps(ctx context.Context, who access.Principal, steps []Step, slots Slots) ([]catalogtype.Run, error) {
	for i := range steps {
		steps[i].in = s
	}
	return s.executor.buildAll(ctx, who, s.lease.Space, steps, slots)
}

// checkDefinitions refuses a run of t if it, or a view or live table that it reads, was changed after the snapshot.
func (s *Snapshot) checkDefinitions(t *meta.Table, sources []*origin.Source) error {
	changed := func(now *meta.Table) bool {
		return s.tables[now.ID] == nil || s.tables[now.ID].RowsRevision != now.RowsRevision
	}
	if changed(t) || slices.ContainsFunc(sources, func(input *origin.Source) bool { return input.Row.Shape.Live && changed(input.Row) }) {
		return fault.Conflict("its definition, or that of a table that it reads, was changed during the build: try again")
	}
	return nil
}

// unchanged returns a version of t that needs no build to have the given basis: the current one, or else the
// one that t had when the snapshot was taken.
func (s *Snapshot) unchanged(t *meta.Table, basis *meta.Basis) meta.Current {
	if then := s.tables[t.ID]; !t.Basis.Equal(basis) && then.Basis.Equal(basis) {
		return then.Current
	}
	return t.Current
}

// setsAside tells whether a run of t over the sources must leave t's current version as it is. Version
// numbers cannot tell which inputs are older, since a restored version keeps its number.
func (s *Snapshot) setsAside(ctx context.Context, t *meta.Table, sources []*origin.Source) (bool, error) {
	if t.Shape.Unbound || t.Shape.Accumulates {
		return false, nil // It reads its source now, and its rows cannot branch.
	}
	then := s.tables[t.ID]
	sameBasis := t.Basis.Equal(then.Basis) || t.Basis == nil && then.Basis == nil
	overtaken := t.Version != then.Version || t.AsOf != then.AsOf || !sameBasis
	for _, input := range sources {
		if s.isAside(input.Row.ID) || overtaken && isLiveTable(input) {
			return true, nil
		}
		if !overtaken {
			continue
		}
		now, err := s.executor.meta.TableByID(ctx, input.Row.ID)
		if err != nil || now.Version != input.Row.Version {
			return true, err
		}
	}
	return false, nil
}

func (s *Snapshot) isAside(tableID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aside[tableID]
}

// keep moves a table to the version that its run ended with, and holds that. It joins the transaction that
// ends the run. If that fails, so does the run, and nothing goes on to read the table.
func (s *Snapshot) keep(ctx context.Context, tableID string, current meta.Current, aside bool) error {
	if err := s.lease.Hold(ctx, tableID, current.Version); err != nil {
		return err
	}
	s.Scope.Fix(tableID, current)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aside[tableID] = aside
	return nil
}
