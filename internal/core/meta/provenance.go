package meta

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
)

// Provenance records, by id, every table that some rows came from. Each version keeps its own, so a later
// change of definition cannot lift a restriction from its rows.
type Provenance map[string]Step

// Step is how one table took part: with which revisions, reading which tables. It has several
// revisions when rows reached here from more than one of its versions.
type Step struct {
	Revisions []int    `json:"r"`
	Inputs    []string `json:"i,omitempty"`
	// Private is set unless the whole space could read the table when its rows were built into another.
	Private bool `json:"p,omitempty"`
	// Version is the newest of its versions that took part, or 0 for a table that is read without one.
	Version int `json:"v,omitempty"`
}

// Union returns the values of both lists, sorted and each once.
func Union[T int | string](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Add adds s to what p knows of one table.
func (p Provenance) Add(id string, s Step) {
	known := p[id]
	p[id] = Step{
		Revisions: Union(known.Revisions, s.Revisions), Inputs: Union(known.Inputs, s.Inputs),
		Private: known.Private || s.Private, Version: max(known.Version, s.Version),
	}
}

// Merge adds all that other knows.
func (p Provenance) Merge(other Provenance) {
	for id, s := range other {
		p.Add(id, s)
	}
}

// AllPrivate is p as it would be if none of its tables had been shared when the rows were built.
func (p Provenance) AllPrivate() Provenance {
	private := Provenance{}
	for id, s := range p {
		s.Private = true
		private[id] = s
	}
	return private
}

// PrivateLinks is p with only the inputs that were private when the rows were built.
func (p Provenance) PrivateLinks() Provenance {
	links := Provenance{}
	for id, s := range p {
		s.Inputs = slices.DeleteFunc(slices.Clone(s.Inputs), func(input string) bool { return !p[input].Private })
		links[id] = s
	}
	return links
}

// SameTables tells whether both took rows from the same tables by the same paths, at any revisions.
func (p Provenance) SameTables(other Provenance) bool {
	return maps.EqualFunc(p, other, func(a, b Step) bool { return slices.Equal(a.Inputs, b.Inputs) })
}

// Upstream returns from and all that it reaches, without going on past a table where stop holds.
func (p Provenance) Upstream(from string, stop func(id string) bool) map[string]bool {
	reached := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if reached[id] {
			return
		}
		reached[id] = true
		if stop == nil || !stop(id) {
			for _, input := range p[id].Inputs {
				visit(input)
			}
		}
	}
	visit(from)
	return reached
}

// Between gives the revisions of every table on a path from table to source, both included.
func (p Provenance) Between(table, source string) map[string][]int {
	path := map[string][]int{}
	for id := range p.Upstream(table, nil) {
		if p.Upstream(id, nil)[source] {
			path[id] = p[id].Revisions
		}
	}
	return path
}

// DefinedProvenance is what today's definitions would give the tables, if all upstream were built.
func (m *Store) DefinedProvenance(ctx context.Context, ids ...string) (Provenance, error) {
	links, err := store.Query[struct {
		ID, InputID string
		Revision    int
	}](ctx, m.DB, withUpstream+`SELECT t.id, t.revision, i.input_id FROM vintage_tables AS t JOIN vintage_inputs AS i ON i.table_id = t.id
		WHERE t.id IN (SELECT id FROM reached UNION SELECT id FROM vintage_tables WHERE id IN (?))`, store.In(ids), store.In(ids))
	p := Provenance{}
	for _, l := range links {
		p.Add(l.ID, Step{Revisions: []int{l.Revision}, Inputs: []string{l.InputID}})
		p.Add(l.InputID, Step{Private: true})
	}
	return p, err
}

// CurrentProvenance gives, by id, that of each table's current version.
func (m *Store) CurrentProvenance(ctx context.Context, ids []string) (map[string]Provenance, error) {
	versions, err := store.Query[Version](ctx, m.DB, `SELECT v.table_id, v.provenance FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(ids))
	current := make(map[string]Provenance, len(versions))
	for _, v := range versions {
		current[v.TableID] = v.Provenance
	}
	return current, err
}
