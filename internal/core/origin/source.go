package origin

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/warehouse"
)

// Source is a table as one read or run sees it.
type Source struct {
	Table catalogtype.Table
	// Version is zero for a live table.
	Version catalogtype.Version
	// Relation has its rows.
	Relation warehouse.Relation

	// The rest is for a [Binder].

	// Definition is the current one for a live table, and otherwise that of the version.
	Definition json.RawMessage
	// Inputs are what a live table reads.
	Inputs []*Source
	// Columns are all that will be read, unless nil. A relation may leave the others out.
	Columns []string
	// Filters and Matches hold for every row that will be read. A relation may ignore any of them.
	Filters []warehouse.Filter
	Matches []warehouse.Match
	// Limit, if above zero, says that this many of the rows that pass them all will do: the first by
	// SortBy, or without that any.
	Limit  int
	SortBy []warehouse.Sort
	// Summary, if set, says that totals of the rows that pass them all will do. A binder that gives a
	// relation of those sets Summarized.
	Summary    *demand.Summary
	Summarized bool
	// Comparisons are where its readers compare its text. A binder that doubts one sets Confirm, which is called
	// once every source has been bound.
	Comparisons []*Comparison
	Confirm     func(context.Context) error

	// The rest is the core's own.

	Row *meta.Table
	// Stored is nil for a table that is live or has not been built.
	Stored *meta.Version
	// Pinned says that it is read through a pin, whatever has become of the table since.
	Pinned bool
	// TooWide says that the table, or one that its rows came from, has been narrowed or recalled since the version was made.
	TooWide bool
	// Shared is set on a build's sources as it commits, if the whole space can read them.
	Shared  bool
	readers int
	yields  map[string][]Operand
}

// NewSource returns a table as a source that has no version or inputs yet.
func NewSource(t *meta.Table) *Source { return &Source{Table: t.Public(access.Read), Row: t} }

// AddReader narrows the source to what its readers need between them. A nil use needs everything, and a
// limit of zero every row.
func (s *Source) AddReader(use *Use, limit int) {
	s.readers++
	s.Limit, s.SortBy, s.Summary, s.Matches = 0, nil, nil, nil
	if s.readers == 1 {
		s.Limit = limit
	}
	switch {
	case use == nil:
		s.Columns, s.Filters = nil, nil
	case s.readers == 1:
		s.Columns, s.Filters, s.Matches = append([]string{}, use.Columns...), use.Filters, use.Matches
	case s.Columns != nil:
		s.Columns, s.Filters = append([]string{}, meta.Union(s.Columns, use.Columns)...), nil
	}
}

// AddQuery is AddReader for a query, which may need only the first rows, or totals.
func (s *Source) AddQuery(need demand.Need) {
	s.AddReader(&Use{Columns: need.Columns, Filters: need.Filters, Matches: need.Matches}, need.Limit)
	if s.readers == 1 {
		s.SortBy, s.Summary = need.Order, need.Summary
	}
}

// Reachable lists the sources and all that they read through live tables, each once.
func Reachable(sources ...*Source) (all []*Source) {
	seen := map[*Source]bool{}
	for pending := slices.Clone(sources); len(pending) > 0; pending = pending[1:] {
		if s := pending[0]; !seen[s] {
			seen[s] = true
			all, pending = append(all, s), append(pending, s.Inputs...)
		}
	}
	return all
}

// StoredVersions lists the versions of those of the sources that have one.
func StoredVersions(sources []*Source) (versions []*meta.Version) {
	for _, s := range sources {
		if s.Stored != nil {
			versions = append(versions, s.Stored)
		}
	}
	return versions
}

// Provenance is that of the version, or for a live table that of its definition and inputs.
func (s *Source) Provenance() meta.Provenance {
	if s.Stored != nil {
		return s.Stored.Provenance
	}
	return ProvenanceOf(s.Row.ID, s.Row.Revision, s.Inputs)
}

// ProvenanceOf is the provenance of the rows that one revision of a table makes from some inputs.
func ProvenanceOf(id string, revision int, inputs []*Source) meta.Provenance {
	p, seen := meta.Provenance{}, map[*Source]bool{}
	var add func(id string, revision int, inputs []*Source)
	add = func(id string, revision int, inputs []*Source) {
		own := meta.Step{Revisions: []int{revision}}
		for _, input := range inputs {
			own.Inputs = append(own.Inputs, input.Row.ID)
			if seen[input] {
				continue
			}
			p.Add(input.Row.ID, meta.Step{Private: !input.Shared})
			seen[input] = true
			if input.Stored != nil {
				p.Merge(input.Stored.Provenance)
			} else {
				add(input.Row.ID, input.Row.Revision, input.Inputs)
			}
		}
		p.Add(id, own)
	}
	add(id, revision, inputs)
	return p
}

// Readable refuses a source whose rows cannot be had, or that reads one. It names only the source
// itself, since the caller may not know of the others.
func (s *Source) Readable() error {
	if problem := s.problem(); problem != "" {
		return fault.Conflict("%s %s", s.Row.Name, problem)
	}
	for _, input := range Reachable(s.Inputs...) {
		if problem := input.problem(); problem != "" {
			return fault.Conflict("%s reads a table that %s", s.Row.Name, problem)
		}
	}
	return nil
}

func (s *Source) problem() string {
	switch t := s.Row; {
	case s.Stored != nil && s.Stored.State == catalogtype.Erased:
		return "has had these rows erased by an administrator"
	case s.Pinned:
		return ""
	case t.State == catalogtype.Trashed:
		return "is in the trash: restore it first"
	case t.State != catalogtype.Active:
		return "is hidden: an administrator can expose it again"
	case s.TooWide:
		return TooWideProblem(s.Stored)
	case t.Shape.Live && t.Broken != "":
		return "no longer fits its inputs: fix its definition"
	case s.Stored == nil && t.LastVersion == meta.Planned:
		return "was not built in this plan, whose report says why"
	case !t.Shape.Live && s.Stored == nil:
		return "has not been built yet: build it first"
	}
	return ""
}

// KeptOutProblem ends a sentence that starts with the name of a table whose version is marked [meta.KeptOut].
const KeptOutProblem = "was built from a table that has since been narrowed or recalled, " +
	"and cannot be read until that table is exposed as before or, unless it is a capture, it is built again"

// TooWideProblem ends a sentence that starts with the name of v's table.
func TooWideProblem(v *meta.Version) string {
	if len(v.KeptOut) > 0 {
		return KeptOutProblem
	}
	return "has been narrowed since these rows were synced, so they can no longer be read: build it for its present rows"
}

// Order is a total order on the source's rows, so that pages neither skip nor repeat.
func (s *Source) Order() []warehouse.Sort {
	order, tieBreak := slices.Clone(s.Row.Shape.Order), s.Version.Key
	if len(tieBreak) == 0 {
		tieBreak = s.Relation.Schema.Names()
	}
	for _, column := range tieBreak {
		if !slices.ContainsFunc(order, func(by warehouse.Sort) bool { return by.Column == column }) {
			order = append(order, warehouse.Sort{Column: column})
		}
	}
	return slices.DeleteFunc(order, func(by warehouse.Sort) bool { return s.Relation.Schema.Index(by.Column) < 0 })
}
