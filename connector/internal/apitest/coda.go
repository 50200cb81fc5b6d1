package apitest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// Coda has the doc dOps, called Ops, with one table and a view of it, among docs that have been deleted.
type Coda struct {
	*Server
	Table
	// Stale is how many more requests for the latest version find the snapshot behind.
	Stale int
}

// NewCoda starts one. Its pages are shorter than was asked for, and their links lead nowhere.
func NewCoda(t testing.TB, columns ...Column) *Coda {
	c := &Coda{Server: NewServer(t), Table: Table{Name: "Tasks", Columns: columns}}
	doc := Object{"id": "dOps", "name": "Ops"}
	c.route("GET /whoami", c.guard, fixed(http.StatusOK, Object{"type": "user"}))
	c.route("GET /docs", c.guard, c.list(1, func(url.Values) []Object {
		return []Object{{"id": "d1"}, {"id": "d2"}, {"id": "d3"}, {"id": "d4"}, doc}
	}))
	c.route("GET /docs/dOps", c.guard, fixed(http.StatusOK, doc))
	c.route("GET /docs/dOps/tables", c.guard, c.list(1, c.tables))
	c.route("GET /docs/dOps/tables/grid-1", c.guard, func(*http.Request) (int, Object) {
		return http.StatusOK, Object{"id": "grid-1", "name": c.Name, "rowCount": len(c.Rows)}
	})
	c.route("GET /docs/dOps/tables/grid-1/columns", c.guard, c.list(2, c.columns))
	c.route("GET /docs/dOps/tables/grid-1/rows", c.guard, c.list(40, c.rows))
	c.route("/", c.guard, fixed(codaError(http.StatusNotFound, "It could not be located.")))
	return c
}

func codaError(status int, message string) (int, Object) {
	return status, Object{"statusCode": status, "statusMessage": http.StatusText(status), "message": message}
}

func (c *Coda) guard(r *http.Request) (int, Object) {
	switch {
	case !hasToken(r, Secret):
		return codaError(http.StatusUnauthorized, "The token is not valid.")
	case c.tooFast("", 100, 6*time.Second) || r.URL.Path == "/docs" && c.tooFast("docs", 4, 6*time.Second):
		return codaError(http.StatusTooManyRequests, "Slow down.")
	case c.Stale > 0 && r.Header.Get("X-Coda-Doc-Version") == "latest":
		c.Stale--
		return codaError(http.StatusBadRequest, "The doc is not up to date.")
	}
	return 0, nil
}

// list keeps the first request's query in its tokens, and ignores any other that comes with one.
func (c *Coda) list(size int, all func(url.Values) []Object) handler {
	return func(r *http.Request) (int, Object) {
		cursor, raw, _ := strings.Cut(cmp.Or(r.FormValue("pageToken"), "0|"+r.URL.RawQuery), "|")
		query, err := url.ParseQuery(raw)
		if err != nil {
			return codaError(http.StatusBadRequest, "The token is not valid.")
		}
		items, next := pageOf(all(query), cursor, size)
		if next == "" {
			return http.StatusOK, Object{"items": items}
		}
		return http.StatusOK, Object{"items": items, "nextPageToken": next + "|" + raw, "nextPageLink": c.URL + "/nowhere"}
	}
}

func (c *Coda) tables(query url.Values) []Object {
	tables := []Object{{"id": "grid-1", "name": c.Name, "tableType": "table"}}
	if query.Get("tableTypes") != "table" {
		tables = append(tables, Object{"id": "table-2", "name": "A view", "tableType": "view"})
	}
	return tables
}

func (c *Coda) columns(url.Values) (columns []Object) {
	for _, column := range c.Columns {
		columns = append(columns, Object{"id": column.ID, "name": column.Name, "format": Object{"type": column.Type, "isArray": column.List}})
	}
	return columns
}

func (c *Coda) rows(query url.Values) (rows []Object) {
	for i, row := range c.Rows {
		values := Object{}
		for _, column := range c.Columns {
			values[column.ID] = "as it is shown"
			if query.Get("valueFormat") == "rich" {
				values[column.ID] = json.RawMessage(cmp.Or(row.Cells[column.ID], `""`))
			}
		}
		rows = append(rows, Object{"id": row.ID, "index": i, "createdAt": row.Created, "updatedAt": row.Created, "values": values})
	}
	return rows
}
