package main

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
)

// These paths write drafts, queued builds, and what an administrator sets up.

// listed is an item of any list.
type listed struct {
	ID, Name  string
	Previewed bool
}

func (c *caller) listed(path, name string) (item listed, found bool) {
	items := ask[catalog.Page[listed]](c, http.MethodGet, path, nil).Items
	if at := slices.IndexFunc(items, func(item listed) bool { return item.Name == name }); at >= 0 {
		return items[at], true
	}
	return item, false
}

func deleting(name, path string) writeStep {
	return writeStep{name, func(c *caller, _ int) { c.do(http.MethodDelete, path, nil) }}
}

func draftAndSave() *writePath {
	onDraft := func(name, action string) writeStep {
		return writeStep{name, func(c *caller, _ int) {
			draft, _ := c.listed("drafts", "drafted")
			c.post("drafts/"+draft.ID+"/"+action, nil)
		}}
	}
	return &writePath{
		steps: []writeStep{
			posting("make a draft", "drafts", jsonText(`{"origin": "derived", "body": {"name": "drafted", "sql": "SELECT 1 AS n"}}`)),
			onDraft("preview a draft", "preview"), onDraft("save a draft", "save"), deleting("delete", "tables/drafted"),
		},
		shows: func(c *caller) []string {
			draft, found := c.listed("drafts", "drafted")
			return texts(found, draft.Previewed, c.state("drafted") == string(catalog.Active))
		},
		wants: func(at position) []string { return texts(at.between(0, 2), at.between(1, 2), at.between(2, 3)) },
	}
}

// queueBuilds waits for the runs before it reads, since the next server starts one that was still pending.
func queueBuilds() *writePath {
	return &writePath{
		prepare:     func(c *caller) { c.loadBatch("awaited", 0) },
		definitions: "derived: [{name: queued, sql: 'SELECT step, n FROM awaited'}]",
		steps: []writeStep{
			{"import a file", func(c *caller, round int) { c.loadBatch("awaited", round) }},
			{"queue a build", func(c *caller, _ int) {
				c.wait(ask[struct{ Runs []catalog.Run }](c, http.MethodPost, "build", jsonText(`{"tables": ["queued"]}`)).Runs)
			}},
		},
		shows: func(c *caller) []string {
			unfinished := func(run catalog.Run) bool { return !run.State.Ended() }
			for slices.ContainsFunc(ask[catalog.Page[catalog.Run]](c, http.MethodGet, "tables/queued/runs", nil).Items, unfinished) {
				pause(c.ctx, 10*time.Millisecond)
			}
			return texts(c.rows("awaited"), c.rows("queued"))
		},
		wants: func(at position) []string { return texts(batchOf(at.times(0)), batchOf(at.times(1))) },
	}
}

// setUpAndRemove makes a group, a token, a consumer and an alert, and then removes each.
func (l *ledger) setUpAndRemove() *writePath {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	l.t.Cleanup(receiver.Close)
	const tokens = "/v1/users/bob/tokens"
	putting := func(name, path string, body any) writeStep {
		return writeStep{name, func(c *caller, _ int) { c.do(http.MethodPut, path, body) }}
	}
	lists := []string{"/v1/groups", tokens, "consumers", "alerts"}
	return &writePath{
		prepare: func(c *caller) { c.loadBatch("consumed", 0) },
		steps: []writeStep{
			posting("add a group", "/v1/groups", jsonText(`{"name": "spare"}`)),
			posting("add a token", tokens, jsonText(`{"name": "spare"}`)),
			putting("add a consumer", "consumers/spare", jsonText(`{"name": "spare", "reads": [{"table": "consumed"}]}`)),
			putting("add an alert", "alerts/spare", jsonText(`{"url": %q, "secret": "whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz"}`, receiver.URL)),
			deleting("delete a group", "/v1/groups/spare"),
			{"revoke a token", func(c *caller, _ int) {
				token, _ := c.listed(tokens, "spare")
				c.do(http.MethodDelete, tokens+"/"+token.ID, nil)
			}},
			deleting("delete a consumer", "consumers/spare"), deleting("delete an alert", "alerts/spare"),
		},
		shows: func(c *caller) (shown []string) {
			for _, path := range lists {
				_, found := c.listed(path, "spare")
				shown = append(shown, texts(found)...)
			}
			return shown
		},
		wants: func(at position) (wanted []string) {
			for i := range lists {
				wanted = append(wanted, texts(at.between(i, i+len(lists)))...)
			}
			return wanted
		},
	}
}
