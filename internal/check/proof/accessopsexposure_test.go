package proof

import (
	"slices"
)

// anyExposure returns an entry of "expose", and what tells the model of it. Filters and columns are each
// given, given as empty, or left out.
func (w *walk) anyExposure() (s *source, entry object, tell func()) {
	s = oneOf(w, w.sources[0], w.sources[1], w.sources[1], w.sources[2], w.sources[2])
	entry, name, private := object{"table": s.name}, s.name, w.chance(5)
	if s.name == "sales" && w.chance(3) {
		name = "local_sales"
	}
	entry["as"] = name
	var zone, column *string
	if w.chance(2) {
		zone, entry["filters"] = new(string), list{}
		if *zone = oneOf(w, "north", "north", "south", ""); *zone != "" {
			entry["filters"] = list{object{"column": "zone", "op": "=", "value": *zone}}
		}
	}
	if w.chance(3) {
		column, entry["columns"] = new(string), list{}
		if *column = oneOf(w, "v", "v", ""); *column != "" {
			entry["columns"] = list{"zone", *column}
		}
	}
	if private {
		entry["private"] = true
	}
	if s.kind == "live" && w.chance(3) {
		entry["cache"] = "1h"
	}
	return s, entry, func() {
		w.expose(w.admin, s, name, zone, column, private)
		w.touch(w.table(name))
	}
}

func (w *walk) exposeOne() bool {
	s, entry, tell := w.anyExposure()
	by := w.admin
	if w.chance(8) {
		by = w.user()
	}
	ok := w.did(by, "POST "+space+"/connections/"+s.connection+"/expose?force=true", object{"expose": list{entry}})
	if ok && by.admin {
		tell()
		if t := w.touched[0]; t.isBuilt() && !w.chance(3) {
			w.build(w.admin, t)
		}
	}
	return ok
}

func (w *walk) exposeEverything() bool {
	connection := pick(w, w.sources).connection
	ok := w.did(w.admin, "POST "+space+"/connections/"+connection+"/expose", object{"expose": list{object{"table": "*"}}})
	if ok {
		w.exposedAll(connection)
	}
	return ok
}

func (w *walk) exposedAll(connection string) {
	// The product may leave out more than the rule needs.
	listed := w.ok("GET "+space+"/tables", nil).at("items.name")
	for _, s := range where(w.sources, func(s *source) bool { return s.connection == connection }) {
		known := slices.ContainsFunc(w.tables, func(t *table) bool { return t.source == s })
		if known || slices.Contains(listed, s.name) {
			w.exposeAll(w.admin, s)
		}
	}
	w.touched = w.exposedFrom(connection)
}

func (w *walk) exposedFrom(connection string) []*table {
	return where(w.tables, func(t *table) bool { return t.source != nil && t.source.connection == connection })
}

func (w *walk) hide(_ *person, t *table) bool {
	how := pick(w, []string{"/hide", "/recall"})
	t.hidden = w.did(w.admin, "POST "+space+"/connections/"+t.source.connection+how, object{"tables": list{t.name}})
	t.recalled = t.hidden && how == "/recall"
	return t.hidden
}

func (w *walk) relink() bool {
	name := pick(w, w.sources).connection
	link := func(spaces ...string) bool {
		body := object{"name": name, "kind": connectionKinds[name], "spaces": append([]string{}, spaces...)}
		return w.did(w.admin, "PUT /v1/connections/"+name, body)
	}
	if !link() {
		return false
	}
	for _, t := range w.exposedFrom(name) {
		w.touch(t).unlinked = true
	}
	return link("default")
}
