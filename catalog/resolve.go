package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
)

// resolver fixes tables at their versions. It follows live tables to their inputs, and gives the
// same source for a table however it is reached. It checks no access.
type resolver struct {
	*Catalog
	current map[string]*source
	// all has every source after those that it reads.
	all []*source
	// snapshot may be nil.
	snapshot *snapshot
}

func (c *Catalog) newResolver() *resolver {
	return &resolver{Catalog: c, current: map[string]*source{}}
}

// at resolves t at a version, or for 0 as it now stands. A stored table that is unbuilt is followed
// to its inputs too, so that its walls are known.
func (r *resolver) at(ctx context.Context, t *tableRow, number int) (s *source, err error) {
	if number == 0 {
		number = t.Version
	}
	if known := r.current[t.ID]; known != nil && number == t.Version {
		return known, nil
	}
	s = newSource(t, access.Read)
	revision := t.Revision
	if number != 0 {
		if s.version, err = r.version(ctx, t, number); err != nil {
			return nil, err
		}
		s.Version, s.Relation, revision = s.version.public(), s.version.relation(), s.version.Revision
		if s.tooWide, err = r.tooWide(ctx, t, s.version); err != nil {
			return nil, err
		}
	} else {
		inputs, err := r.inputs(ctx, t)
		if err != nil {
			return nil, err
		}
		s.setInputs(inputs)
	}
	if _, binds := originAs[contract.Binder[Table, Version]](r.Catalog, t.Origin); binds {
		row, err := r.revision(ctx, t, revision)
		if err != nil {
			return nil, err
		}
		s.Definition = json.RawMessage(row.Definition)
	}
	if number == t.Version {
		r.current[t.ID] = s
	}
	r.all = append(r.all, s)
	return s, nil
}

// inputs resolves what t's definition reads.
func (r *resolver) inputs(ctx context.Context, t *tableRow) ([]*source, error) {
	rows, err := r.inputsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	return r.used(ctx, rows, t.Shape.Uses)
}

func (r *resolver) used(ctx context.Context, rows []tableRow, uses []contract.Use) (sources []*source, err error) {
	sources = make([]*source, len(rows))
	for i := range rows {
		if sources[i], err = r.at(ctx, &rows[i], 0); err != nil {
			return nil, err
		}
		listed := false
		for _, use := range uses {
			if use.Table == rows[i].Name {
				sources[i].addReader(&use)
				listed = true
			}
		}
		if !listed {
			sources[i].addReader(nil)
		}
	}
	return sources, nil
}

// basis is what a run of t would read, once its inputs are resolved, and whether any of that is
// volatile.
func (r *resolver) basis(t *tableRow) (b *basis, volatile bool) {
	b, volatile = &basis{Revision: t.Revision}, t.Shape.Volatile
	for _, s := range slices.SortedFunc(maps.Values(r.current), func(a, b *source) int { return strings.Compare(a.row.Name, b.row.Name) }) {
		input := Input{ID: s.row.ID, Table: s.row.Name, Version: s.row.Version}
		if s.row.Shape.Live {
			input.Revision = s.row.Revision
			volatile = volatile || s.row.Shape.Volatile
		}
		b.Inputs = append(b.Inputs, input)
	}
	return b, volatile
}

// passWalls refuses a table whose current rows who may not read.
func (c *Catalog) passWalls(ctx context.Context, who access.Principal, t *tableRow) error {
	w, err := c.loadWalls(ctx, who, t.Space)
	if err != nil {
		return err
	}
	if len(w.restricted) == 0 && t.Version == 0 && !t.Shape.Live {
		// It has no rows yet, and privacy is checked again whenever rows are read.
		return nil
	}
	s, err := c.newResolver().at(ctx, t, 0)
	if err != nil {
		return err
	}
	return w.pass(ctx, t.ID, t.Name, s.provenance())
}

// bind checks the stored sources' rows, and gives each source that has a binder its relation: first,
// origin by origin, those with no inputs, and then the rest, each after what it reads.
func (l *lease) bind(ctx context.Context, sources []*source) (err error) {
	defer fault.Recover(ctx, l.c.cfg.Logger, &err)
	if err := l.checkRows(ctx, sources); err != nil {
		return err
	}
	leaves := map[string][]*source{}
	var rest [][]*source
	for _, s := range sources {
		switch {
		case s.version != nil && len(s.version.Segments) > 0, s.row.handed():
		case len(s.inputs) == 0:
			leaves[s.row.Origin] = append(leaves[s.row.Origin], s)
		default:
			rest = append(rest, []*source{s})
		}
	}
	for _, group := range append(slices.Collect(maps.Values(leaves)), rest...) {
		origin, err := l.c.origin(group[0].row.Origin)
		if err != nil {
			return err
		}
		if binder, ok := origin.(contract.Binder[Table, Version]); ok {
			if err := binder.Bind(ctx, l.forModule(), moduleSources(group)); err != nil {
				return err
			}
		}
	}
	return nil
}
