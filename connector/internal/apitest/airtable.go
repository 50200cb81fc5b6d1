package apitest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// Airtable has the empty base appEmpty, and appOps, called Ops, with one table.
type Airtable struct {
	*Server
	Table
	// Expiries is how many times a cursor is still to be found expired.
	Expiries int
}

// NewAirtable starts one.
func NewAirtable(t testing.TB, columns ...Column) *Airtable {
	a := &Airtable{Server: NewServer(t), Table: Table{Name: "Tasks", Columns: columns}}
	a.route("GET /meta/bases", a.guard, a.bases)
	a.route("GET /meta/bases/appEmpty/tables", a.guard, fixed(http.StatusOK, Object{"tables": []Object{}}))
	a.route("GET /meta/bases/appOps/tables", a.guard, a.schema)
	a.route("POST /appOps/tblTasks/listRecords", a.guard, a.records)
	a.route("/", a.guard, fixed(http.StatusNotFound, Object{"error": "NOT_FOUND"}))
	return a
}

func airtableError(status int, name, message string) (int, Object) {
	return status, Object{"error": Object{"type": name, "message": message}}
}

func (a *Airtable) guard(r *http.Request) (int, Object) {
	switch {
	case !hasToken(r, Secret):
		return airtableError(http.StatusUnauthorized, "AUTHENTICATION_REQUIRED", "Authentication required")
	case a.tooFast("", 5, time.Second):
		return airtableError(http.StatusTooManyRequests, "RATE_LIMIT_REACHED", "Too many requests")
	}
	return 0, nil
}

func (a *Airtable) bases(r *http.Request) (int, Object) {
	if r.FormValue("offset") != "itr/appOps" {
		return http.StatusOK, Object{"bases": []Object{{"id": "appEmpty", "name": "Empty"}}, "offset": "itr/appOps"}
	}
	return http.StatusOK, Object{"bases": []Object{{"id": "appOps", "name": "Ops"}}}
}

func (a *Airtable) schema(*http.Request) (int, Object) {
	fields := make([]Object, len(a.Columns))
	for i, c := range a.Columns {
		fields[i] = Object{"id": c.ID, "name": c.Name, "type": c.Type}
		if c.Result != "" {
			fields[i]["options"] = Object{"isValid": true, "result": Object{"type": c.Result}}
		}
	}
	return http.StatusOK, Object{"tables": []Object{{"id": "tblTasks", "name": a.Name, "fields": fields}}}
}

func (a *Airtable) records(r *http.Request) (int, Object) {
	var ask struct {
		PageSize              int
		ReturnFieldsByFieldID bool
		Fields                []string
		Offset                string
	}
	if !decode(r, &ask) || ask.PageSize > 100 {
		return airtableError(http.StatusUnprocessableEntity, "INVALID_REQUEST_UNKNOWN", "Invalid request")
	}
	for _, id := range ask.Fields {
		if !slices.ContainsFunc(a.Columns, func(c Column) bool { return c.ID == id }) {
			return airtableError(http.StatusUnprocessableEntity, "UNKNOWN_FIELD_NAME", "Unknown field name: "+id)
		}
	}
	if ask.Offset != "" && a.Expiries > 0 {
		a.Expiries--
		slices.Reverse(a.Rows) // Without a sort, no order is promised.
		return http.StatusUnprocessableEntity, Object{"error": Object{"type": "LIST_RECORDS_ITERATOR_NOT_AVAILABLE"}}
	}
	rows, next := pageOf(a.Rows, strings.TrimPrefix(ask.Offset, "itr/"), cmp.Or(ask.PageSize, 100))
	records := make([]Object, len(rows))
	for i, row := range rows {
		fields := Object{}
		for _, c := range a.Columns {
			empty := slices.Contains([]string{"", `""`, "[]", "false"}, row.Cells[c.ID])
			if !empty && (ask.Fields == nil || slices.Contains(ask.Fields, c.ID)) {
				fields[map[bool]string{true: c.ID, false: c.Name}[ask.ReturnFieldsByFieldID]] = json.RawMessage(row.Cells[c.ID])
			}
		}
		records[i] = Object{"id": row.ID, "createdTime": row.Created, "fields": fields}
	}
	if next == "" {
		return http.StatusOK, Object{"records": records}
	}
	return http.StatusOK, Object{"records": records, "offset": "itr/" + next}
}
