package catalog

import (
	"maps"
	"slices"
)

// provenance records, by id, every table that some rows came from. Each version keeps its own, so
// a later change of definition cannot take its rows out from behind a wall.
type provenance map[string]step

// step is how one table took part: with which revisions, reading which tables. It has several
// revisions when rows reached here from more than one of its versions.
type step struct {
	Revisions []int    `json:"r"`
	Inputs    []string `json:"i,omitempty"`
}

func union[T int | string](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (p provenance) add(id string, s step) {
	p[id] = step{union(p[id].Revisions, s.Revisions), union(p[id].Inputs, s.Inputs)}
}

func (p provenance) merge(other provenance) {
	for id, s := range other {
		p.add(id, s)
	}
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
