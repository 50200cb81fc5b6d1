package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
)

// provenance records, by id, every table that some rows came from. Each version keeps its own, so
// a later change of definition cannot take its rows out from behind a wall.
type provenance map[string]step

// step is how one table took part: with which revisions, reading which tables. It has several
// revisions when rows reached here from more than one of its versions.
type step struct {
	Revisions []int    `json:"r"`
	Inputs    []string `json:"i,omitempty"`
	// Private is set unless the whole space could read the table when its rows were built into another.
	Private bool `json:"p,omitempty"`
}

func union[T int | string](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (p provenance) add(id string, s step) {
	p[id] = step{union(p[id].Revisions, s.Revisions), union(p[id].Inputs, s.Inputs), p[id].Private || s.Private}
}

func (p provenance) merge(other provenance) {
	for id, s := range other {
		p.add(id, s)
	}
}

// allPrivate is p as it would be if none of its tables had been shared when the rows were built.
func (p provenance) allPrivate() provenance {
	private := provenance{}
	for id, s := range p {
		private[id] = step{s.Revisions, s.Inputs, true}
	}
	return private
}

// privateLinks is p with only the inputs that were private when the rows were built.
func (p provenance) privateLinks() provenance {
	links := provenance{}
	for id, s := range p {
		s.Inputs = slices.DeleteFunc(slices.Clone(s.Inputs), func(input string) bool { return !p[input].Private })
		links[id] = s
	}
	return links
}

// sameTables tells whether both took rows from the same tables by the same paths, at any revisions.
func (p provenance) sameTables(other provenance) bool {
	return maps.EqualFunc(p, other, func(a, b step) bool { return slices.Equal(a.Inputs, b.Inputs) })
}

// upstream returns from and all that it reaches, without going on past a table where stop holds.
func (p provenance) upstream(from string, stop func(id string) bool) map[string]bool {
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

// between gives the revisions of every table on a path from table to source, both included.
func (p provenance) between(table, source string) map[string][]int {
	path := map[string][]int{}
	for id := range p.upstream(table, nil) {
		if p.upstream(id, nil)[source] {
			path[id] = p[id].Revisions
		}
	}
	return path
}

// definedProvenance is what today's definitions would give the tables, if all upstream were built.
func (c *Catalog) definedProvenance(ctx context.Context, ids ...string) (provenance, error) {
	links, err := store.Query[struct {
		ID, InputID string
		Revision    int
	}](ctx, c.db, withUpstream+`SELECT t.id, t.revision, i.input_id FROM vintage_tables AS t JOIN vintage_inputs AS i ON i.table_id = t.id
		WHERE t.id IN (SELECT id FROM reached UNION SELECT id FROM vintage_tables WHERE id IN (?))`, store.In(ids), store.In(ids))
	p := provenance{}
	for _, l := range links {
		p.add(l.ID, step{Revisions: []int{l.Revision}, Inputs: []string{l.InputID}})
		p.add(l.InputID, step{Private: true})
	}
	return p, err
}

// currentProvenance gives, by id, that of each table's current version.
func (c *Catalog) currentProvenance(ctx context.Context, ids []string) (map[string]provenance, error) {
	versions, err := store.Query[versionRow](ctx, c.db, `SELECT v.table_id, v.provenance FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(ids))
	current := make(map[string]provenance, len(versions))
	for _, v := range versions {
		current[v.TableID] = v.Provenance
	}
	return current, err
}
