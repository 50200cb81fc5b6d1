package proof

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// world is what a walk works with, beside the model: its people, its sources, and what they have written.
type world struct {
	people []*person
	admin  *person
	// team is the group that has the name "team" now. One that had it before is named by its own key.
	team string

	database *sql.DB
	sources  []*source
	serial   int

	// revisions are the definitions that each table has had, by the product's numbers.
	revisions map[*table][]revision
	files     []appliedFile
	draft     draft
	plan      openPlan
	addresses map[*snapshot]string
}

type revision struct {
	number int
	definition
}

// appliedFile is a definition file of one item, whose key is its section or its connection.
type appliedFile struct {
	key     string
	by      *person
	content object
	// described is the part whose description can be changed.
	described object
	// tell tells the model that all of it was asked for.
	tell func()
}

type draft struct {
	by *person
	id string
}

var connectionKinds = map[string]string{"db": "sqlite", "drop": "file"}

func (w *walk) populate() {
	w.world = &world{team: "team0", revisions: map[*table][]revision{}, addresses: map[*snapshot]string{}}
	w.admin = &person{name: w.Admin.ID, admin: true, member: true}
	w.people = []*person{
		w.admin, {name: "ann", member: true}, {name: "bob", member: true}, {name: "cy", member: true},
		{name: "dee", member: true, groups: []string{w.team}}, {name: "outsider"},
	}
	w.ok("POST /v1/groups", object{"name": "team"})
	for _, p := range w.people[1:] {
		w.ok("POST /v1/users", w.account(p))
	}
	w.people = append(w.people, &person{})

	path := filepath.Join(w.t.TempDir(), "source.sqlite")
	w.database = must(sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=busy_timeout(10000)"))(w.t)
	w.t.Cleanup(func() { require.NoError(w.t, w.database.Close()) })
	must(w.database.ExecContext(w.ctx, `
		CREATE TABLE staff (zone TEXT, v TEXT, w TEXT);
		CREATE TABLE sales (zone TEXT, v TEXT, w TEXT);
		CREATE VIEW all_sales AS SELECT * FROM sales`))(w.t)
	sales := new([]hop)
	w.sources = []*source{
		{"db", "staff", "live", new([]hop)}, {"db", "sales", "live", sales}, {"drop", "stock", "synced", new([]hop)},
		{"db", "all_sales", "live", sales},
	}
	for _, s := range w.sources[:3] {
		w.addSourceRow(s, "north")
		w.addSourceRow(s, "south")
	}
	w.ok("PUT /v1/connections/db", object{"name": "db", "kind": "sqlite", "url": path, "spaces": list{"default"}})
	w.ok("PUT /v1/connections/drop", object{"name": "drop", "kind": "file", "url": w.folder, "spaces": list{"default"}})
}

func (w *walk) account(p *person) object {
	spaces, groups := list{}, list{}
	if p.member {
		spaces = append(spaces, "default")
	}
	for _, group := range p.groups {
		groups = append(groups, w.groupName(group))
	}
	return object{"name": p.name, "spaces": spaces, "groups": groups}
}

func (w *walk) groupName(key string) string {
	if key == w.team {
		return "team"
	}
	return key
}

// grantBody is a grant as the API takes it. With no level it revokes.
func (w *walk) grantBody(to, level string) object {
	body := object{"user": to}
	if to == everyone {
		body = object{"space": true}
	} else if strings.HasPrefix(to, "team") {
		body = object{"group": w.groupName(to)}
	}
	if level != "" {
		body["level"] = level
	}
	return body
}

// fresh fills in a number that has not been used before.
func (w *walk) fresh(format string) string {
	w.serial++
	return fmt.Sprintf(format, w.serial)
}

// newRow has a marked value in each of the columns v and w.
func (w *walk) newRow(zone string) []hop {
	return []hop{{zone: zone, column: "v", text: w.fresh("mark%dx")}, {zone: zone, column: "w", text: w.fresh("mark%dx")}}
}

func csvOf(cells []hop) []byte {
	file := []byte("zone,v,w\n")
	for row := range slices.Chunk(cells, 2) {
		file = fmt.Appendf(file, "%s,%s,%s\n", row[0].zone, row[0].text, row[1].text)
	}
	return file
}

func heldBy(t *table, cells []hop) (values []value) {
	for _, cell := range cells {
		cell.table = t
		values = append(values, value{cell})
	}
	return values
}

func (w *walk) addSourceRow(s *source, zone string) {
	row := w.newRow(zone)
	*s.cells = append(*s.cells, row...)
	w.history = append(w.history, fmt.Sprintf("      the source's %s gets %s, %s, %s", s.name, zone, row[0].text, row[1].text))
	if s.kind == "synced" {
		require.NoError(w.t, os.WriteFile(filepath.Join(w.folder, s.name+".csv"), csvOf(*s.cells), 0o600))
		return
	}
	must(w.database.ExecContext(w.ctx, "INSERT INTO "+s.name+" VALUES (?, ?, ?)", zone, row[0].text, row[1].text))(w.t)
}

// section is a kind's name in routes and files.
func section(kind string) string {
	return map[string]string{"model": "models", "rollup": "rollups", "view": "views", "derived": "derived", "captured": "captures"}[kind]
}

// definitionBody writes a definition whose column v is its tag and then the input's value. A fault makes
// its runs quote values: "warning" and "check" in a check's samples, and "cast" in the engine's own error.
func definitionBody(name string, def definition, fault string) object {
	tagged := fmt.Sprintf("'%s' || %s", def.tag, def.column)
	body := object{"name": name, "private": def.private}
	sources := list{object{"alias": "s", "table": def.inputs[0], "stack": def.inputs[1:]}}
	columns := list{object{"name": "v", "expr": tagged}}
	switch def.kind {
	case "view":
		body["sources"], body["columns"] = sources, columns
	case "model":
		// The model of the rule knows no value with this tag, so nobody may ever see one.
		hidden := object{"name": "w", "expr": strings.Replace(tagged, "d", "h", 1), "visible": false}
		body["sources"], body["columns"] = sources, append(columns, hidden)
		body["measures"] = list{object{"name": "top", "expr": "v", "aggregate": "max"}, object{"name": "n", "expr": "w", "aggregate": "count"}}
	case "rollup":
		body["table"], body["dimensions"], body["measures"] = def.inputs[0], columns, list{object{"name": "n", "aggregate": "count"}}
	case "captured":
		body["connection"], body["query"] = "db", "SELECT "+tagged+" AS v FROM staff"
	case "derived":
		var selects []string
		for _, input := range def.inputs {
			text := fmt.Sprintf("SELECT '%s' || s.%s AS v FROM %s AS s", def.tag, def.column, input)
			if fault == "cast" {
				text += fmt.Sprintf(" WHERE CAST('%s' || s.%s AS INTEGER) > 0", def.tag, def.column)
			}
			selects = append(selects, text)
		}
		body["sql"] = strings.Join(selects, " UNION ALL ")
	}
	if (fault == "warning" || fault == "check") && def.kind != "view" && def.kind != "captured" {
		body["checks"] = list{object{"kind": "accepted_values", "columns": list{"v"}, "values": list{"none"}, "warn": fault == "warning"}}
	}
	return body
}

func (t *table) url() string   { return space + "/tables/" + t.name }
func (d *dataset) url() string { return space + "/datasets/" + d.name }

func (s *snapshot) url() string  { return fmt.Sprint(s.dataset.url(), "/releases/", s.number) }
func (s *snapshot) name() string { return fmt.Sprint(s.dataset.name, "@", s.number) }

func (t *table) defined() bool  { return len(t.inputs) > 0 }
func (t *table) isStored() bool { return t.kind != "view" && t.kind != "live" }
func (t *table) isBuilt() bool  { return t.isStored() && (t.defined() || t.source != nil) }

func (w *walk) releases() (all []*snapshot) {
	for _, d := range w.datasets {
		all = append(all, d.releases...)
	}
	return all
}
