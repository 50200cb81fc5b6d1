package apitest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"
)

// Notion has one data source, ds1. A cell is what a property has under the name of its type, but a
// rollup with no cell counts the page's relation "rel".
// With no Config, a relation leads to ds1, and a rollup is of the titles of the relation "Links".
type Notion struct {
	*Server
	Table
	// Quiet leaves out the signal that a query has met the cap.
	Quiet bool
}

// NewNotion starts one. Its search gives only part of an object.
func NewNotion(t testing.TB, columns ...Column) *Notion {
	n := &Notion{Server: NewServer(t), Table: Table{Name: "Tasks", Columns: columns}}
	n.route("GET /users/me", n.guard, fixed(http.StatusOK, Object{"object": "user"}))
	n.route("POST /search", n.guard, n.search)
	n.route("GET /data_sources/ds1", n.guard, n.schema)
	n.route("POST /data_sources/ds1/query", n.guard, n.query)
	n.route("GET /pages/{page}/properties/{property}", n.guard, n.property)
	n.route("/", n.guard, fixed(notionError(http.StatusNotFound, "object_not_found")))
	return n
}

func notionError(status int, code string) (int, Object) {
	return status, Object{"object": "error", "status": status, "code": code, "message": "The request failed."}
}

func notionList(results []Object, next string) Object {
	if next == "" {
		return Object{"object": "list", "results": results, "has_more": false, "next_cursor": nil}
	}
	return Object{"object": "list", "results": results, "has_more": true, "next_cursor": next}
}

func (n *Notion) guard(r *http.Request) (int, Object) {
	switch {
	case !hasToken(r, Secret):
		return notionError(http.StatusUnauthorized, "unauthorized")
	case r.Header.Get("Notion-Version") != "2026-03-11":
		return notionError(http.StatusBadRequest, "missing_version")
	case n.tooFast("", 3, time.Second):
		return notionError(http.StatusTooManyRequests, "rate_limited")
	}
	return 0, nil
}

type notionPaging struct {
	PageSize    int    `json:"page_size"`
	StartCursor string `json:"start_cursor"`
}

func (n *Notion) search(r *http.Request) (int, Object) {
	var ask struct {
		notionPaging
		Filter struct{ Property, Value string }
	}
	if !decode(r, &ask) || ask.PageSize > 100 || ask.Filter.Property != "object" || ask.Filter.Value != "data_source" {
		return notionError(http.StatusBadRequest, "validation_error")
	}
	if ask.StartCursor == "" {
		return http.StatusOK, notionList([]Object{}, "more")
	}
	return http.StatusOK, notionList([]Object{{"object": "data_source", "id": "ds1"}}, "")
}

var notionConfigs = map[string]string{
	"relation": `{"data_source_id":"ds1"}`, "rollup": `{"relation_property_name":"Links","rollup_property_name":"Name"}`,
}

func (n *Notion) schema(*http.Request) (int, Object) {
	properties := Object{}
	for _, c := range n.Columns {
		config := cmp.Or(c.Config, notionConfigs[c.Type], "{}")
		properties[c.Name] = Object{"id": c.ID, "name": c.Name, "type": c.Type, c.Type: json.RawMessage(config)}
	}
	title := []Object{{"plain_text": n.Name}}
	return http.StatusOK, Object{"object": "data_source", "id": "ds1", "title": title, "in_trash": false, "properties": properties}
}

func (n *Notion) query(r *http.Request) (int, Object) {
	var ask struct {
		notionPaging
		Sorts  []struct{ Timestamp, Direction string }
		Filter struct {
			Timestamp string
			Created   struct {
				From time.Time `json:"on_or_after"`
			} `json:"created_time"`
		}
	}
	if !decode(r, &ask) || ask.PageSize > 100 || ask.Filter.Created.From.IsZero() == (ask.Filter.Timestamp == "created_time") {
		return notionError(http.StatusBadRequest, "validation_error")
	}
	rows := slices.DeleteFunc(slices.Clone(n.Rows), func(row Row) bool { return row.Created.Before(ask.Filter.Created.From) })
	if len(ask.Sorts) != 1 || ask.Sorts[0].Timestamp != "created_time" || ask.Sorts[0].Direction != "ascending" {
		slices.Reverse(rows)
	}
	capped := len(rows) > 10_000
	rows, next := pageOf(rows[:min(len(rows), 10_000)], ask.StartCursor, cmp.Or(ask.PageSize, 100))
	pages := make([]Object, len(rows))
	for i, row := range rows {
		properties, minute := Object{}, row.Created.Truncate(time.Minute)
		for _, c := range n.Columns {
			properties[c.Name] = inPage(c, row)
		}
		pages[i] = Object{"object": "page", "id": row.ID, "created_time": minute, "last_edited_time": minute, "properties": properties}
	}
	reply := notionList(pages, next)
	if capped && !n.Quiet && ask.StartCursor == "" { // It may be on any page.
		reply["request_status"] = Object{"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}
	}
	return http.StatusOK, reply
}

func references(cell string) []json.RawMessage {
	all := []json.RawMessage{}
	_ = json.Unmarshal([]byte(cell), &all) // A cell that is left out has none.
	return all
}

// inPage is a property as far as its first 25 references go.
func inPage(c Column, row Row) Object {
	cell := row.Cells[c.ID]
	property := Object{"id": c.ID, "type": c.Type, c.Type: json.RawMessage(cmp.Or(cell, "null"))}
	switch {
	case slices.Contains([]string{"title", "rich_text", "people", "relation"}, c.Type):
		all := references(cell)
		property[c.Type] = all[:min(len(all), 25)]
		if c.Type == "relation" {
			property["has_more"] = len(all) > 25
		}
	case c.Type == "rollup" && cell == "":
		property[c.Type] = Object{"type": "number", "number": min(len(references(row.Cells["rel"])), 25), "function": "count"}
	}
	return property
}

func (n *Notion) property(r *http.Request) (int, Object) {
	rowAt := slices.IndexFunc(n.Rows, func(row Row) bool { return row.ID == r.PathValue("page") })
	columnAt := slices.IndexFunc(n.Columns, func(c Column) bool {
		id, _ := url.PathUnescape(c.ID) // A bad one matches nothing.
		return id == r.PathValue("property")
	})
	if rowAt < 0 || columnAt < 0 {
		return notionError(http.StatusNotFound, "object_not_found")
	}
	row, c := n.Rows[rowAt], n.Columns[columnAt]
	if c.Type == "formula" {
		return http.StatusOK, inPage(c, row)
	}
	listed := c
	if c.Type == "rollup" {
		listed = Column{ID: "rel", Type: "relation"}
	}
	all := references(row.Cells[listed.ID])
	some, next := pageOf(all, r.FormValue("start_cursor"), 25)
	items := make([]Object, len(some))
	for i, item := range some {
		items[i] = Object{"object": "property_item", "id": listed.ID, "type": listed.Type, listed.Type: item}
	}
	reply, summary := notionList(items, next), inPage(c, row)
	switch {
	case c.Type != "rollup":
		summary[c.Type] = Object{}
	case next != "":
		summary[c.Type] = Object{"type": "incomplete", "incomplete": Object{}}
	case row.Cells[c.ID] == "":
		summary[c.Type] = Object{"type": "number", "number": len(all), "function": "count"}
	}
	reply["property_item"] = summary
	return http.StatusOK, reply
}
