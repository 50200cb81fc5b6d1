package resolve

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
)

// Names makes resolvers, and knows which versions their tables' definitions still allow.
type Names struct {
	meta    *meta.Store
	origins *origin.Registry
}

// New returns the names of one catalog.
func New(m *meta.Store, origins *origin.Registry) *Names { return &Names{m, origins} }

// Resolver fixes tables at their versions. It follows live tables to their inputs, and gives the same
// source for a table however it is reached.
type Resolver struct {
	// All has every source so far, each after those that it reads.
	All     []*origin.Source
	names   *Names
	scope   Scope
	current map[string]*origin.Source
}

// Resolver returns one for the saved tables.
func (n *Names) Resolver() *Resolver { return n.In(n.Saved()) }

// In returns a resolver for a scope.
func (n *Names) In(scope Scope) *Resolver {
	return &Resolver{names: n, scope: scope, current: map[string]*origin.Source{}}
}

// At resolves t at a version, or for 0 as it now stands. A stored table that is unbuilt is followed
// to its inputs too, so that the restrictions on it are known.
func (r *Resolver) At(ctx context.Context, t *meta.Table, number int) (s *origin.Source, err error) {
	if number == 0 {
		number = t.Version
	}
	if known := r.current[t.ID]; known != nil && number == t.Version {
		return known, nil
	}
	s = origin.NewSource(t)
	revision := t.Revision
	if number != 0 {
		if s.Stored, err = r.scope.Version(ctx, t, number); err != nil {
			return nil, err
		}
		s.Version, s.Relation, revision = s.Stored.Public(), s.Stored.Relation(), s.Stored.Revision
		if s.TooWide, err = r.names.TooWide(ctx, t, s.Stored); err != nil {
			return nil, err
		}
	} else if s.Inputs, err = r.Inputs(ctx, t); err != nil {
		return nil, err
	}
	if _, binds := origin.As[origin.Binder](r.names.origins, t.Origin); binds {
		row, err := r.scope.Revision(ctx, t, revision)
		if err != nil {
			return nil, err
		}
		s.Definition = json.RawMessage(row.Definition)
	}
	if number == t.Version {
		r.current[t.ID] = s
	}
	r.All = append(r.All, s)
	return s, nil
}

// Inputs resolves what t's definition reads.
func (r *Resolver) Inputs(ctx context.Context, t *meta.Table) ([]*origin.Source, error) {
	rows, err := r.scope.InputsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	return r.Used(ctx, rows, t.Shape.Uses)
}

// Used resolves tables as they stand, for a reader that needs only what the uses say.
func (r *Resolver) Used(ctx context.Context, rows []meta.Table, uses []meta.Use) (sources []*origin.Source, err error) {
	sources = make([]*origin.Source, len(rows))
	for i := range rows {
		if sources[i], err = r.At(ctx, &rows[i], 0); err != nil {
			return nil, err
		}
		listed := false
		for _, use := range uses {
			if use.Table == rows[i].Name {
				sources[i].AddReader(&use, 0)
				listed = true
			}
		}
		if !listed {
			sources[i].AddReader(nil, 0)
		}
	}
	named := origin.ByName(sources)
	for _, use := range uses {
		origin.AddComparisons(use.Comparisons, named)
	}
	return sources, nil
}

// Basis is what a run of t would read, once its inputs are resolved, and whether any of that is
// volatile.
func (r *Resolver) Basis(t *meta.Table) (b *meta.Basis, volatile bool) {
	b, volatile = &meta.Basis{Revision: t.RowsRevision}, t.Shape.Volatile
	byName := func(a, b *origin.Source) int { return strings.Compare(a.Row.Name, b.Row.Name) }
	for _, s := range slices.SortedFunc(maps.Values(r.current), byName) {
		input := catalogtype.Input{ID: s.Row.ID, Table: s.Row.Name, Version: s.Row.Version}
		if s.Row.Shape.Live {
			input.Revision = s.Row.RowsRevision
			volatile = volatile || s.Row.Shape.Volatile
		}
		b.Inputs = append(b.Inputs, input)
	}
	return b, volatile
}
