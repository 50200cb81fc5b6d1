package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// isLiveTable tells whether a source's rows are read from outside, as opposed to a view's.
func isLiveTable(s *origin.Source) bool { return s.Row.Shape.Live && len(s.Inputs) == 0 }

// throughViews is a snapshot's scope in which only views have inputs. A stored table that is unbuilt will have
// its rows by the time that it is read, so its readers need nothing of what it reads.
type throughViews struct {
	resolve.Scope
	snapshot *Snapshot
}

func (v throughViews) InputsOf(ctx context.Context, id string) ([]meta.Table, error) {
	if t := v.snapshot.tables[id]; t != nil && !t.Shape.Live {
		return nil, nil
	}
	return v.Scope.InputsOf(ctx, id)
}

// readLive reads the live tables that the steps need, all in one call, so that every build sees the same rows.
func (s *Snapshot) readLive(ctx context.Context, who access.Principal, steps []Step) error {
	e, readers := s.executor, map[*origin.Source]int{}
	var live []*origin.Source
	var mayRead bool
	err := e.meta.Lock(ctx, s.lease.Space, func(ctx context.Context) error {
		check, r := e.access.For(who, s.lease.Space), e.names.In(throughViews{s.Scope, s})
		for _, step := range steps {
			needed, err := s.liveInputs(ctx, check, r, step)
			if err != nil {
				return err
			}
			for _, source := range needed {
				readers[source]++
			}
		}
		live = slices.DeleteFunc(r.All, func(source *origin.Source) bool { return readers[source] == 0 || source.Readable() != nil })
		mayRead = !slices.ContainsFunc(live, func(source *origin.Source) bool {
			return check.Require(ctx, source.Row, access.Read) != nil || check.MayRead(ctx, source) != nil
		})
		return nil
	})
	if err != nil || len(live) == 0 {
		return err
	}
	err = s.bindLive(live, readers)
	switch {
	case mayRead:
		s.Warnings = s.lease.Warnings()
	case err != nil && ctx.Err() == nil:
		return fault.Conflict("a live table could not be read, and the error is %s", Withheld)
	case len(s.lease.Warnings()) > 0:
		s.Warnings = []string{"reading a live table gave a warning, which is " + Withheld}
	}
	return err
}

// liveInputs returns the live tables that a step reads, and has r note what it needs of them. A step that
// would be refused them is refused here, before any source is reached.
func (s *Snapshot) liveInputs(ctx context.Context, check *authz.Checker, r *resolve.Resolver, step Step) ([]*origin.Source, error) {
	t, _, err := s.Scope.Lookup(ctx, step.Table.Space, step.Table.Name)
	if err != nil || t.Shape.Unbound {
		return nil, err
	}
	rows, err := s.Scope.InputsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	inputs, err := r.Used(ctx, rows, t.Shape.Uses)
	if err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(origin.Reachable(inputs...), func(source *origin.Source) bool { return !isLiveTable(source) })
	if len(live) == 0 {
		return nil, nil
	}
	if err := check.MayReadInputs(ctx, t, inputs); err != nil {
		return nil, err
	}
	return live, check.MayEvaluate(ctx, inputs)
}

// bindLive gives the snapshot the rows of the live tables. One that would be read in place is copied, if
// several builds read it.
func (s *Snapshot) bindLive(live []*origin.Source, readers map[*origin.Source]int) error {
	if err := s.executor.versions.Bind(&origin.Lease{Lease: s.lease, Sources: live}, live); err != nil {
		return err
	}
	s.live = map[string]warehouse.Relation{}
	for _, source := range live {
		s.live[source.Row.ID] = source.Relation
		if source.Relation.Query == nil || readers[source] == 1 {
			continue
		}
		copied, err := s.lease.Build(s.lease.Context(), *source.Relation.Query)
		if err != nil {
			return err
		}
		s.live[source.Row.ID] = copied.Relation
	}
	return nil
}

// shareLive gives the live tables among the sources the rows that the snapshot has read, and returns the
// sources that are left to bind.
func (s *Snapshot) shareLive(sources []*origin.Source) (rest []*origin.Source) {
	for _, source := range sources {
		if rows, read := s.live[source.Row.ID]; read {
			source.Relation = rows
		} else {
			rest = append(rest, source)
		}
	}
	return rest
}
