package version

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Snapshot is a scope for reads: every table of a space, held at the version that it had at one instant.
// It refuses a table whose rows it cannot keep as they were. It grants nothing, so each read checks access.
type Snapshot struct {
	*resolve.Fixed
	// Space is the one that it was taken of.
	Space string

	lease *lease.Lease
	// revisions has each table's RowsRevision, by id.
	revisions map[string]int
}

// Snapshot holds a space's current versions until it is closed or ctx ends.
func (m *Manager) Snapshot(ctx context.Context, who access.Principal, space string) (*Snapshot, error) {
	s := &Snapshot{Fixed: m.names.Fixed(), revisions: map[string]int{}}
	err := m.meta.Lock(ctx, space, func(ctx context.Context) (err error) {
		if s.Space, err = m.access.Enter(ctx, who, space); err != nil {
			return err
		}
		tables, err := store.Select[meta.Table](ctx, m.db, "space = ?", s.Space)
		if err != nil {
			return err
		}
		var holds []*meta.Version
		for _, t := range tables {
			s.Fix(t.ID, t.Current)
			s.revisions[t.ID] = t.RowsRevision
			if t.Version > 0 {
				holds = append(holds, &meta.Version{TableID: t.ID, Number: t.Version})
			}
		}
		s.lease, err = m.leases.New(ctx, lease.Request{Space: s.Space, Holds: holds})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.lease.Start(ctx)
	return s, nil
}

// Close lets go of the versions. Readers that are open hold their own.
func (s *Snapshot) Close() { s.lease.Close() }

// check refuses t unless it has the rows that it had. Its error names only the table that the caller asked for.
func (s *Snapshot) check(ctx context.Context, name string, t *meta.Table) error {
	if err := context.Cause(s.lease.Context()); err != nil {
		return fault.Conflict("the snapshot has ended, so start again: %v", err)
	}
	revision, existed := s.revisions[t.ID]
	if !existed || t.Shape.Live && revision != t.RowsRevision {
		return fault.Conflict("%s was made or redefined after the snapshot was taken: start again", name)
	}
	if !t.Shape.Live {
		return nil
	}
	inputs, err := s.InputsOf(ctx, t.ID)
	if err == nil && len(inputs) == 0 {
		return fault.Invalid("", "%s has rows that are read live, which no snapshot can hold: read it without one, or sync it", name)
	}
	for i := 0; err == nil && i < len(inputs); i++ {
		err = s.check(ctx, name, &inputs[i])
	}
	return err
}
