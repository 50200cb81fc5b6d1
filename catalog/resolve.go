package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Source is a table as one read or run sees it.
type Source struct {
	Table Table
	// Version is zero for a live table.
	Version Version
	// Relation has its rows.
	Relation warehouse.Relation

	// The rest is for a [Binder].

	// Definition is the current one for a live table, and otherwise that of the version.
	Definition json.RawMessage
	// Inputs are what a live table reads.
	Inputs []*Source
	// Columns are all that will be read, unless nil. A relation may leave the others out.
	Columns []string
	// Filters hold for every row that will be read, and a Limit above zero says that any that
	// many rows will do. A relation may ignore both.
	Filters []Filter
	Limit   int

	row     *tableRow
	version *versionRow
	readers int
}

// Bindings names each source's relation by its table's name.
func Bindings(sources []*Source) []warehouse.Binding {
	bindings := make([]warehouse.Binding, len(sources))
	for i, s := range sources {
		bindings[i] = warehouse.Binding{Name: s.Table.Name, Relation: s.Relation}
	}
	return bindings
}

// addReader narrows the source to what its readers need between them. A nil use needs everything.
func (s *Source) addReader(use *Use) {
	s.readers++
	s.Limit = 0
	switch {
	case use == nil:
		s.Columns, s.Filters = nil, nil
	case s.readers == 1:
		s.Columns, s.Filters = append([]string{}, use.Columns...), use.Filters
	case s.Columns != nil:
		s.Columns, s.Filters = append([]string{}, union(s.Columns, use.Columns)...), nil
	}
}

// provenance is that of the version, or for a live table that of its definition and inputs.
func (s *Source) provenance() provenance {
	if s.version != nil {
		return s.version.Provenance
	}
	return provenanceOf(s.row.ID, s.row.Revision, s.Inputs)
}

func provenanceOf(id string, revision int, inputs []*Source) provenance {
	p, seen := provenance{}, map[*Source]bool{}
	var add func(id string, revision int, inputs []*Source)
	add = func(id string, revision int, inputs []*Source) {
		own := step{Revisions: []int{revision}}
		for _, input := range inputs {
			own.Inputs = append(own.Inputs, input.row.ID)
			if seen[input] {
				continue
			}
			if seen[input] = true; input.version != nil {
				p.merge(input.version.Provenance)
			} else {
				add(input.row.ID, input.row.Revision, input.Inputs)
			}
		}
		p.add(id, own)
	}
	add(id, revision, inputs)
	return p
}

// resolver fixes tables at their versions. It follows live tables to their inputs, and gives the
// same Source for a table however it is reached. It checks no access.
type resolver struct {
	*Catalog
	current map[string]*Source
	// all has every source after those that it reads.
	all []*Source
	// snapshot may be nil.
	snapshot *snapshot
}

func (c *Catalog) newResolver() *resolver {
	return &resolver{Catalog: c, current: map[string]*Source{}}
}

// at resolves t at a version, or for 0 as it now stands. A stored table that is unbuilt is followed
// to its inputs too, so that its walls are known.
func (r *resolver) at(ctx context.Context, t *tableRow, number int) (s *Source, err error) {
	if number == 0 {
		number = t.Version
	}
	if known := r.current[t.ID]; known != nil && number == t.Version {
		return known, nil
	}
	s = &Source{Table: t.public(access.Read), row: t}
	revision := t.Revision
	if number != 0 {
		if s.version, err = r.version(ctx, t, number); err != nil {
			return nil, err
		}
		s.Version, s.Relation, revision = s.version.public(), s.version.relation(), s.version.Revision
	} else if s.Inputs, err = r.inputs(ctx, t); err != nil {
		return nil, err
	}
	if _, binds := originAs[Binder](r.Catalog, t.Origin); binds {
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
func (r *resolver) inputs(ctx context.Context, t *tableRow) ([]*Source, error) {
	rows, err := r.inputsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	return r.used(ctx, rows, t.Shape.Uses)
}

func (r *resolver) used(ctx context.Context, rows []tableRow, uses []Use) (sources []*Source, err error) {
	sources = make([]*Source, len(rows))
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
	for _, s := range slices.SortedFunc(maps.Values(r.current), func(a, b *Source) int { return strings.Compare(a.row.Name, b.row.Name) }) {
		input := Input{ID: s.row.ID, Table: s.row.Name, Version: s.row.Version}
		if s.row.Shape.Live {
			input.Revision = s.row.Revision
			volatile = volatile || s.row.Shape.Volatile
		}
		b.Inputs = append(b.Inputs, input)
	}
	return b, volatile
}

// readable refuses a source whose rows cannot be had, or that reads one. It names only the source
// itself, since the caller may not know of the others.
func (s *Source) readable(pinned bool) error {
	if problem := s.problem(pinned); problem != "" {
		return fault.Conflict("%s %s", s.row.Name, problem)
	}
	seen := map[*Source]bool{}
	for pending := slices.Clone(s.Inputs); len(pending) > 0; pending = pending[1:] {
		if input := pending[0]; !seen[input] {
			if problem := input.problem(false); problem != "" {
				return fault.Conflict("%s reads a table that %s", s.row.Name, problem)
			}
			seen[input], pending = true, append(pending, input.Inputs...)
		}
	}
	return nil
}

func (s *Source) problem(pinned bool) string {
	switch t := s.row; {
	case s.version != nil && s.version.State == Erased:
		return "has had these rows erased by an administrator"
	case pinned:
		return ""
	case t.State == Trashed:
		return "is in the trash: restore it first"
	case t.State != Active:
		return "is hidden: an administrator can expose it again"
	case t.Shape.Live && t.Broken != "":
		return "no longer fits its inputs: mend its definition"
	case !t.Shape.Live && s.version == nil:
		return "has not been built yet: build it first"
	}
	return ""
}

// passWalls refuses a table whose current rows who may not read.
func (c *Catalog) passWalls(ctx context.Context, who access.Principal, t *tableRow) error {
	w, err := c.loadWalls(ctx, who, t.Space)
	if err != nil || len(w.restricted) == 0 {
		return err
	}
	s, err := c.newResolver().at(ctx, t, 0)
	if err != nil {
		return err
	}
	return w.pass(t.ID, t.Name, s.provenance())
}

// bind gives each source that has a [Binder] its relation: first, origin by origin, those with no
// inputs, and then the rest, each after what it reads.
func (l *Lease) bind(ctx context.Context, sources []*Source) error {
	leaves := map[string][]*Source{}
	var rest [][]*Source
	for _, s := range sources {
		switch {
		case s.version != nil && len(s.version.Segments) > 0:
		case len(s.Inputs) == 0:
			leaves[s.row.Origin] = append(leaves[s.row.Origin], s)
		default:
			rest = append(rest, []*Source{s})
		}
	}
	for _, group := range append(slices.Collect(maps.Values(leaves)), rest...) {
		origin, err := l.c.origin(group[0].row.Origin)
		if err != nil {
			return err
		}
		if binder, ok := origin.(Binder); ok {
			if err := binder.Bind(ctx, l, group); err != nil {
				return err
			}
		}
	}
	return nil
}
