package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
)

// source is a table as one read or run sees it.
type source struct {
	moduleSource
	row     *tableRow
	version *versionRow
	// inputs are what a live table reads.
	inputs  []*source
	readers int
	// tooWide says that the table has been narrowed since the version was made.
	tooWide bool
	// shared is set on a build's sources as it commits, if the whole space can read them.
	shared bool
}

func newSource(t *tableRow, level access.Level) *source {
	return &source{moduleSource: moduleSource{Table: t.public(level)}, row: t}
}

func (s *source) setInputs(inputs []*source) { s.inputs, s.Inputs = inputs, moduleSources(inputs) }

// moduleSources shares the sources, so that a binder can set their relations.
func moduleSources(sources []*source) []*moduleSource {
	shared := make([]*moduleSource, len(sources))
	for i, s := range sources {
		shared[i] = &s.moduleSource
	}
	return shared
}

// addReader narrows the source to what its readers need between them. A nil use needs everything.
func (s *source) addReader(use *contract.Use) {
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
func (s *source) provenance() provenance {
	if s.version != nil {
		return s.version.Provenance
	}
	return provenanceOf(s.row.ID, s.row.Revision, s.inputs)
}

func provenanceOf(id string, revision int, inputs []*source) provenance {
	p, seen := provenance{}, map[*source]bool{}
	var add func(id string, revision int, inputs []*source)
	add = func(id string, revision int, inputs []*source) {
		own := step{Revisions: []int{revision}}
		for _, input := range inputs {
			own.Inputs = append(own.Inputs, input.row.ID)
			if seen[input] {
				continue
			}
			p.add(input.row.ID, step{Private: !input.shared})
			if seen[input] = true; input.version != nil {
				p.merge(input.version.Provenance)
			} else {
				add(input.row.ID, input.row.Revision, input.inputs)
			}
		}
		p.add(id, own)
	}
	add(id, revision, inputs)
	return p
}

// readable refuses a source whose rows cannot be had, or that reads one. It names only the source
// itself, since the caller may not know of the others.
func (s *source) readable(pinned bool) error {
	if problem := s.problem(pinned); problem != "" {
		return fault.Conflict("%s %s", s.row.Name, problem)
	}
	seen := map[*source]bool{}
	for pending := slices.Clone(s.inputs); len(pending) > 0; pending = pending[1:] {
		if input := pending[0]; !seen[input] {
			if problem := input.problem(false); problem != "" {
				return fault.Conflict("%s reads a table that %s", s.row.Name, problem)
			}
			seen[input], pending = true, append(pending, input.inputs...)
		}
	}
	return nil
}

func (s *source) problem(pinned bool) string {
	switch t := s.row; {
	case s.version != nil && s.version.State == Erased:
		return "has had these rows erased by an administrator"
	case pinned:
		return ""
	case t.State == Trashed:
		return "is in the trash: restore it first"
	case t.State != Active:
		return "is hidden: an administrator can expose it again"
	case s.tooWide:
		return tooWideProblem
	case t.Shape.Live && t.Broken != "":
		return "no longer fits its inputs: mend its definition"
	case !t.Shape.Live && s.version == nil:
		return "has not been built yet: build it first"
	}
	return ""
}

// admit refuses a source whose rows the reader may not have, or that has no rows to give.
func (s *source) admit(ctx context.Context, w walls, pinned bool) error {
	if err := w.pass(ctx, s.row.ID, s.row.Name, s.provenance()); err != nil {
		return err
	}
	return s.readable(pinned)
}
