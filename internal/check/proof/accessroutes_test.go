package proof

import (
	"fmt"
	"maps"
	"slices"
)

// A route is a way in which someone might get a table's values. Every reply to w.ask is searched, whatever its status.
type route struct {
	name string
	// suits tells which tables are worth asking about. Nil means all that are not deleted.
	suits func(w *walk, t *table) bool
	ask   func(w *walk, p *person, t *table)
	// neverShows is set if nobody should get a value this way. Any other route must be seen to give one.
	neverShows bool
}

// The first route is tried by everyone after each step.
var routes = []route{
	{name: "rows", ask: get("/rows")},
	{name: "download", ask: func(w *walk, p *person, t *table) {
		w.ask(p, "GET "+t.url()+"/download?format="+oneOf(w, "csv", "json", "xlsx", "table"), nil)
	}},
	{name: "query", ask: func(w *walk, p *person, t *table) {
		query(w, p, object{"sql": oneOf(w, "SELECT * FROM ", "SELECT * FROM ", "SELECT w FROM ", "SELECT max(v) AS top FROM ") + t.name})
	}},
	{name: "a query's error", ask: func(w *walk, p *person, t *table) {
		filter := oneOf(w, "", "", " WHERE zone = 'south'")
		query(w, p, object{"sql": "SELECT CAST(" + oneOf(w, "v", "v", "w") + " AS INTEGER) AS n FROM " + t.name + filter})
	}},
	{name: "PostgreSQL's protocol", ask: func(w *walk, p *person, t *table) { w.readOverSQL(p, "default", t) }},
	{name: "describing a query", neverShows: true, ask: func(w *walk, p *person, t *table) {
		w.ask(p, "POST "+space+"/query/describe", object{"sql": "SELECT (SELECT CAST(max(v) AS INTEGER) FROM " + t.name + ") AS n"})
	}},
	{name: "row count in pg_catalog", suits: hasVersions, ask: rowCountOverSQL},
	{name: "measure", suits: func(_ *walk, t *table) bool { return t.kind == "model" && !t.deleted }, ask: func(w *walk, p *person, t *table) {
		measure(w, p, t, "")
	}},

	{name: "rows of a version", suits: hasVersions, ask: func(w *walk, p *person, t *table) {
		w.ask(p, fmt.Sprintf("GET %s/%s?version=%d", t.url(), oneOf(w, "rows", "download"), anyVersion(w, t)), nil)
	}},
	{name: "query of a version", suits: hasVersions, ask: func(w *walk, p *person, t *table) {
		query(w, p, object{"sql": "SELECT * FROM " + t.name, "versions": object{t.name: anyVersion(w, t)}})
	}},
	{name: "runs", suits: func(_ *walk, t *table) bool { return t.isStored() && !t.deleted }, ask: func(w *walk, p *person, t *table) {
		w.ask(p, "GET "+oneOf(w, t.url(), space)+"/runs", nil)
	}},
	{name: "row count", suits: hasVersions, ask: rowCount},

	{name: "sample", ask: func(w *walk, p *person, t *table) {
		if w.chance(2) {
			w.ask(p, "POST "+space+"/sample", object{"origin": "model", "body": copyOf(t)})
			return
		}
		w.ask(p, "POST "+space+"/derived/sample", object{"name": "copy", "sql": "SELECT * FROM " + t.name})
	}},
	{name: "sample of a capture", suits: func(_ *walk, t *table) bool { return t.kind == "live" }, ask: func(w *walk, p *person, t *table) {
		capture := object{"name": "copy", "connection": "db", "query": "SELECT * FROM " + t.source.name}
		w.ask(p, "POST "+space+"/sample", object{"origin": "captured", "body": capture})
	}},
	{name: "stored preview", suits: func(w *walk, _ *table) bool { return w.draft.by != nil }, ask: func(w *walk, p *person, _ *table) {
		w.ask(oneOf(w, p, w.draft.by), "GET "+space+"/drafts/"+w.draft.id+"/preview", nil)
	}},
	{name: "plan", suits: hasPlan, ask: readPlan},

	{name: "records", suits: hasRecords, ask: func(w *walk, p *person, t *table) {
		if id := pick(w, w.ask(p, "GET "+t.url()+"/records", nil).at("items.id")); id != "" {
			w.ask(pick(w, w.people), "GET "+t.url()+"/records/"+id+oneOf(w, "", "/revisions"), nil)
		}
	}},
	{name: "a record's conflict", suits: hasRecords, ask: func(w *walk, p *person, t *table) {
		w.ask(p, "POST "+t.url()+"/records", object{"values": object{"zone": t.current[0].last().zone}})
	}},

	released("rows of a release", func(w *walk, p *person, t *table, s *snapshot) {
		w.ask(p, "GET "+t.url()+oneOf(w, "/rows", "/download")+"?release="+s.name(), nil)
	}),
	released("query of a release", func(w *walk, p *person, t *table, s *snapshot) {
		query(w, p, object{"sql": "SELECT * FROM " + t.name, "release": s.name()})
		measure(w, p, t, s.name())
	}),
	released("a release as a database", func(w *walk, p *person, t *table, s *snapshot) {
		w.readOverSQL(p, fmt.Sprint("default.", s.dataset.name, ".", s.number), t)
	}),
	released("diff", func(w *walk, p *person, t *table, s *snapshot) {
		to := oneOf(w, "now", "now", fmt.Sprint(pick(w, s.dataset.releases).number))
		w.ask(p, fmt.Sprintf("GET %s/diff/%s?from=%d&to=%s", s.dataset.url(), t.name, s.number, to), nil)
	}),
	released("export", func(w *walk, p *person, _ *table, s *snapshot) { w.ask(p, "GET "+s.url()+"/export?format=csv", nil) }),
	released("published files", func(w *walk, _ *person, t *table, s *snapshot) {
		if address := w.addresses[s]; address != "" {
			w.ask(w.people[len(w.people)-1], "GET "+address+oneOf(w, "/"+t.name+".csv", "/package.csv.zip"), nil)
		}
	}),

	{name: "a source that is not exposed", neverShows: true, suits: isExposed, ask: func(w *walk, p *person, _ *table) {
		for _, s := range where(w.sources, func(s *source) bool { return w.table(s.name) == nil }) {
			query(w, p, object{"sql": "SELECT * FROM " + s.name})
		}
	}},
	{name: "descriptions", neverShows: true, ask: func(w *walk, p *person, t *table) {
		about := []string{t.url() + "/versions", t.url() + "/access", t.url() + "/lineage", t.url() + "/revisions", "/published"}
		about = append(about, space+"/tables?search=mark", space+"/doctor", space+"/audit", space+"/datasets")
		for _, s := range w.releases() {
			about = append(about, s.url(), fmt.Sprint(s.dataset.url(), "/diff?from=", s.number))
		}
		w.ask(p, "GET "+pick(w, about), nil)
	}},
	{name: "preview of a definition", neverShows: true, ask: func(w *walk, p *person, t *table) {
		w.ask(p, "POST "+space+"/models/"+oneOf(w, "preview", "validate"), copyOf(t))
	}},
}

func (r route) suitedTo(w *walk) func(*table) bool {
	return func(t *table) bool { return r.suits == nil && !t.deleted || r.suits != nil && r.suits(w, t) }
}

func get(path string) func(*walk, *person, *table) {
	return func(w *walk, p *person, t *table) { w.ask(p, "GET "+t.url()+path, nil) }
}

func query(w *walk, p *person, body object) { w.ask(p, "POST "+space+"/query", body) }

// measure also tries to group by the hidden column that a measure reads.
func measure(w *walk, p *person, t *table, release string) {
	w.ask(p, "POST "+space+"/measure", object{"model": t.name, "measures": list{"top", "n"}, "by": list{oneOf(w, "v", "v", "w")}, "release": release})
}

// released makes a route that asks about a table in one of the releases that pin it.
func released(name string, ask func(*walk, *person, *table, *snapshot)) route {
	pinning := func(w *walk, t *table) []*snapshot {
		return where(w.releases(), func(s *snapshot) bool { return slices.Contains(s.tables, t) })
	}
	return route{
		name:  name,
		suits: func(w *walk, t *table) bool { return len(pinning(w, t)) > 0 },
		ask:   func(w *walk, p *person, t *table) { ask(w, p, t, pick(w, pinning(w, t))) },
	}
}

func hasVersions(_ *walk, t *table) bool { return len(t.versions) > 0 && !t.deleted }
func isExposed(_ *walk, t *table) bool   { return t.source != nil }
func hasRecords(_ *walk, t *table) bool  { return t.kind == "managed" && len(t.current) > 0 }

func anyVersion(w *walk, t *table) int { return pick(w, slices.Sorted(maps.Keys(t.versions))) }

// copyOf is a model that gives a table's values as they are.
func copyOf(t *table) object {
	return object{"name": "copy", "sources": list{object{"alias": "s", "table": t.name}}, "columns": list{object{"name": "v"}}}
}

// rowCount takes a table's count for a sight of its rows, since the two are withheld together.
func rowCount(w *walk, p *person, t *table) {
	r := w.ask(p, "GET "+t.url(), nil)
	if decode[struct{ Rows *int }](r).Rows == nil {
		return
	}
	counted := sighting{who: p, request: "the count in GET " + t.url(), reply: r}
	for _, v := range w.countedFor(p, t) {
		counted.texts = append(counted.texts, v.last().text)
	}
	w.unjudged = append(w.unjudged, counted)
}
