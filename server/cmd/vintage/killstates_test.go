package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing/fstest"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/release"
	api "github.com/vintage-data/vintage/server/client"
)

// These paths write definitions, states and access.

func jsonText(format string, args ...any) json.RawMessage { return fmt.Appendf(nil, format, args...) }

// posting is a step that sends the same request in each round.
func posting(name, path string, body any) writeStep {
	return writeStep{name, func(c *caller, _ int) { c.post(path, body) }}
}

// applyAndPrune changes a project's data each time, and in the same transaction defines or prunes a table that reads it.
func applyAndPrune() *writePath {
	send := func(c *caller, step int) {
		project := "project: pruned\nfiles: [{name: applied, path: rows.csv, retention: 1s}]\n"
		if step%2 == 0 {
			project += "views: [{name: extra, sources: [{table: applied}], columns: [{name: step}, {name: n}]}]"
		}
		c.post("apply", apply.Request{
			Files: []apply.File{{Name: "project.yaml", Content: project, Data: map[string]string{"rows.csv": "rows.csv"}}},
			Data:  fstest.MapFS{"rows.csv": {Data: batchOf(step).file(step)}}, Prune: step%2 == 1,
		})
	}
	return &writePath{
		prepare: func(c *caller) { send(c, 0) },
		steps: []writeStep{
			{"apply and prune", func(c *caller, round int) { send(c, 2*round-1) }},
			{"apply", func(c *caller, round int) { send(c, 2*round) }},
		},
		shows: func(c *caller) []string { return texts(c.rows("applied"), c.state("extra")) },
		wants: func(at position) []string {
			return texts(batchOf(at.taken), []catalog.TableState{catalog.Active, catalog.Trashed}[at.taken%2])
		},
	}
}

// planAndPromote gives planned a new row, which follower must get with it, and lose with it.
func planAndPromote() *writePath {
	var plan string
	return &writePath{
		definitions: "derived: [{name: planned, sql: 'SELECT 0 AS step, 0 AS n'}, {name: follower, sql: 'SELECT step, n FROM planned'}]",
		steps: []writeStep{
			{"plan", func(c *caller, round int) {
				body := jsonText(`{"name": "planned", "sql": "SELECT %d AS step, 0 AS n"}`, round)
				request := catalog.PlanRequest{Definitions: []catalog.Definition{{Origin: "derived", Body: body}}}
				plan = ask[struct{ ID string }](c, http.MethodPost, "plans", request).ID
			}},
			{"promote", func(c *caller, _ int) { c.post("plans/"+plan+"/promote", nil) }},
			{"undo a promotion", func(c *caller, _ int) { c.post("plans/"+plan+"/undo", nil) }},
		},
		shows: func(c *caller) []string {
			defined := ask[struct{ Definition struct{ SQL string } }](c, http.MethodGet, "derived/planned", nil)
			return texts(c.rows("planned"), c.rows("follower"), defined.Definition.SQL)
		},
		wants: func(at position) []string {
			step := 0
			if at.between(1, 2) {
				step = at.times(1)
			}
			return texts(stepRows{step}, stepRows{step}, fmt.Sprintf("SELECT %d AS step, 0 AS n", step))
		},
	}
}

func trashAndDelete() *writePath {
	trash := posting("trash", "tables/passing/trash", nil)
	return &writePath{
		steps: []writeStep{
			{"import a new table", func(c *caller, round int) { c.loadBatch("passing", round) }},
			trash, posting("restore from the trash", "tables/passing/restore", nil), trash,
			deleting("delete", "tables/passing"),
		},
		shows: func(c *caller) []string { return texts(c.state("passing"), c.rows("passing")) },
		wants: func(at position) []string {
			switch {
			case at.between(0, 1) || at.between(2, 3):
				return texts(catalog.Active, batchOf(at.times(0)))
			case at.between(0, 4):
				return texts(catalog.Trashed, http.StatusConflict)
			}
			return texts(http.StatusNotFound, http.StatusNotFound)
		},
	}
}

// restoreVersion goes round three versions, each of which has its number as its step.
func restoreVersion() *writePath {
	return &writePath{
		prepare: func(c *caller) {
			for version := range 3 {
				c.loadBatch("restored", version+1)
			}
		},
		steps: []writeStep{
			{"restore a version", func(c *caller, round int) {
				c.post(fmt.Sprintf("tables/restored/versions/%d/restore", (round+2)%3+1), nil)
			}},
		},
		shows: func(c *caller) []string { return texts(c.rows("restored")) },
		wants: func(at position) []string { return texts(batchOf((at.taken+2)%3 + 1)) },
	}
}

// releaseAndErase also releases notes, which another path writes meanwhile.
func (l *ledger) releaseAndErase() *writePath {
	const latest = "datasets/shop/releases/latest"
	inRelease := func(c *caller, table string) string {
		return c.totals(api.Query{SQL: fmt.Sprintf(stepTotals, table), Release: "shop@latest"})
	}
	return &writePath{
		prepare: func(c *caller) { c.loadBatch("released", 1); c.retain("released", "1s") },
		definitions: `
derived: [{name: rebuilt, retention: 1s, sql: 'SELECT step, n FROM released'}]
datasets: [{name: shop, members: [released, rebuilt, notes], description: Rows., license: {id: CC0-1.0}, creators: [{name: Ops}]}]`,
		steps: []writeStep{
			posting("build and release", "datasets/shop/releases", releaseCommand{Build: true}),
			posting("publish", latest+"/publish", nil),
			posting("withdraw", latest+"/withdraw", withdrawCommand{Notice: "Withdrawn."}),
			{"import a file", func(c *caller, round int) { c.loadBatch("released", round+1) }},
			posting("erase", latest+"/tables/released/erase?copies=none", nil),
		},
		shows: func(c *caller) []string {
			return texts(c.rows("released"), c.orRefusal(func() string {
				r := ask[release.Release](c, http.MethodGet, latest, nil)
				erased := slices.ContainsFunc(r.Members, func(pin release.Pin) bool { return pin.Erased })
				public := c.orRefusal(func() string { c.do(http.MethodGet, "/published/"+r.ID, nil); return "public" })
				return fmt.Sprint(texts(r.Number, public, erased, inRelease(c, "released"), inRelease(c, "rebuilt")))
			}))
		},
		wants: func(at position) []string {
			number := at.times(0)
			if number == 0 {
				return texts(batchOf(1), http.StatusNotFound)
			}
			public, erased, rows := fmt.Sprint(http.StatusGone), !at.between(0, 4), batchOf(number).String()
			if at.between(0, 1) {
				public = fmt.Sprint(http.StatusNotFound)
			} else if at.between(1, 2) {
				public = "public"
			}
			if erased {
				rows = fmt.Sprint(http.StatusConflict)
			}
			return texts(batchOf(at.times(3)+1), texts(number, public, erased, rows, batchOf(number)))
		},
		also: func(c *caller, at position) {
			for number := l.verified + 1; number <= at.times(0) && c.err == nil; number++ {
				got := ask[struct {
					OK     bool
					Tables []release.Check
				}](c, http.MethodPost, fmt.Sprintf("datasets/shop/releases/%d/verify", number), nil)
				if c.err == nil && !got.OK {
					c.keep(fmt.Errorf("%w: release %d does not verify: %+v", errWrongRows, number, got.Tables))
				} else if c.err == nil {
					l.verified = number
				}
			}
		},
	}
}

// grantAndRestrict is checked by what a plain member can read, of the table and of one that is built from it.
func (l *ledger) grantAndRestrict() *writePath {
	const clearance = "tables/guarded/clearances/downstream"
	return &writePath{
		prepare:     func(c *caller) { c.loadBatch("guarded", 0) },
		definitions: "derived: [{name: downstream, sql: 'SELECT step, n FROM guarded'}]",
		steps: []writeStep{
			posting("restrict", "tables/guarded/restrict", nil),
			posting("grant", "tables/guarded/grants", jsonText(`{"user": "bob", "level": "read"}`)),
			posting("revoke", "tables/guarded/grants", jsonText(`{"user": "bob"}`)),
			{"clear", func(c *caller, _ int) { c.do(http.MethodPut, clearance, nil) }}, deleting("end a clearance", clearance),
			posting("lift a restriction", "tables/guarded/unrestrict", nil),
		},
		shows: func(c *caller) []string {
			sharing := ask[catalog.Sharing](c, http.MethodGet, "tables/guarded/access", nil)
			granted := slices.ContainsFunc(sharing.Grants, func(g access.Grant) bool { return g.User == "bob" })
			bob := newCaller(c.ctx, c.address, l.memberToken)
			shown := texts(sharing.Restricted, granted, bob.rows("guarded"), bob.rows("downstream"))
			c.keep(bob.err)
			return shown
		},
		wants: func(at position) []string {
			restricted, granted := at.between(0, 5), at.between(1, 2)
			if at.between(3, 4) {
				return texts(true, false, http.StatusNotFound, batchOf(0))
			}
			if restricted && !granted {
				return texts(true, false, http.StatusNotFound, http.StatusForbidden)
			}
			return texts(restricted, granted, batchOf(0), batchOf(0))
		},
	}
}

func addAndDeleteSpace() *writePath {
	inside := func(c *caller, work func()) {
		outer := c.api
		c.api = outer.In("brief")
		work()
		c.api = outer
	}
	return &writePath{
		steps: []writeStep{
			posting("add a space", "/v1/spaces", jsonText(`{"name": "brief"}`)),
			{"import a new table", func(c *caller, round int) { inside(c, func() { c.loadBatch("first", round) }) }},
			deleting("delete a space", "/v1/spaces/brief"),
		},
		shows: func(c *caller) (shown []string) {
			spaces := ask[catalog.Page[catalog.Space]](c, http.MethodGet, "/v1/spaces", nil)
			inside(c, func() { shown = texts(len(spaces.Items), c.rows("first")) })
			return shown
		},
		wants: func(at position) []string {
			if at.between(1, 2) {
				return texts(2, batchOf(at.times(1)))
			}
			return texts(1+at.times(0)-at.times(2), http.StatusNotFound)
		},
	}
}
