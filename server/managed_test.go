package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
)

const (
	ledgerRecords     = tables + "ledger/records"
	ledgerDeclaration = `{"name":"Ledger","writers":["ops"],"columns":[
		{"name":"serial","type":"integer","key":true},{"name":"big","type":"decimal"},{"name":"day","type":"date"}]}`
)

// declareLedger also adds the user clerk, who may write to it.
func (a *api) declareLedger() {
	a.t.Helper()
	a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
	a.call("clerk", "POST "+space+"/managed", ledgerDeclaration).is(403)
	a.call("admin", "POST "+space+"/managed", ledgerDeclaration).is(201, `"origin":"contributed"`)
}

func (a *api) addRecord(body string, headers ...string) (path string) {
	a.t.Helper()
	return ledgerRecords + "/" + as[struct{ ID string }](a.call("clerk", "POST "+ledgerRecords, body, headers...).is(201, `"revision":1`)).ID
}

func TestRecordsKeepEveryDigitThroughTheAPI(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.declareLedger()
		const values = `"values":{"serial":9007199254740995,"big":"18446744073709551615","day":%s}`
		record := a.addRecord(`{"group":"ops","values":{"day":"1955-04-02","big":18446744073709551615,"serial":9007199254740995}}`)
		a.call("member", "GET "+ledgerRecords, "").is(200, fmt.Sprintf(values, `"1955-04-02"`), `"group":"ops"`, `"can_edit":false`)

		edited := fmt.Sprintf(values, "null")
		a.call("clerk", "PUT "+record, `{"base_revision":1,`+edited+`}`).is(200, `"revision":2`, edited)
		a.call("clerk", "PUT "+record, `{"base_revision":1,"values":{"serial":1}}`).is(409, `"head":{"id":`, `"revision":2`, edited)
		a.call("member", "GET "+record+"/revisions", "").is(200, edited, `"changes":[{"column":"day","from":"1955-04-02","to":null}]`)

		a.call("clerk", "POST "+tables+"ledger/import?wait=true&filename=a.csv", "serial,big\n9007199254740995,18446744073709551615\n9007199254740997,18446744073709551614\n").
			is(200, `"added":1,"updated":0,"unchanged":1`)
		rows := a.call("member", "POST "+space+"/query?format=csv", `{"sql":"SELECT * FROM ledger ORDER BY serial"}`).is(200)
		require.Equal(t, "serial,big,day\n9007199254740995,18446744073709551615,\n9007199254740997,18446744073709551614,\n", rows.body)

		a.call("clerk", "PATCH "+record, `{"base_revision":2,"values":{"day":"2026-01-02"}}`).is(200, fmt.Sprintf(values, `"2026-01-02"`))
		a.call("clerk", "POST "+record+"/retract", `{"base_revision":3}`).is(200, `"retracted":true`)
		a.call("member", "GET "+ledgerRecords, "").is(200, "9007199254740997").lacks("9007199254740995")
	})
}

func TestRecordRoutesRefuse(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.declareLedger()
	a.LoadText("plain", "id integer", "1")
	record := a.addRecord(`{"values":{"serial":1}}`, "Idempotency-Key", "k")
	require.Equal(t, record, a.addRecord(`{"values":{"serial":1}}`, "Idempotency-Key", "k"))
	for _, c := range []struct {
		user, request, body string
		status              int
		texts               []string
	}{
		{"", "GET " + ledgerRecords, "", 401, nil},
		{"outsider", "GET " + ledgerRecords, "", 404, nil},
		{"member", "POST " + ledgerRecords, `{"group":"ops","values":{"serial":2}}`, 403, nil},
		{"member", "POST " + record + "/retract", `{"base_revision":1}`, 403, nil},
		{"member", "POST " + space + "/managed/ledger/retry", "", 403, nil},
		{"clerk", "POST " + ledgerRecords, `{"values":{"serial":18446744073709551615,"big":1.5,"day":"2026-02-30","x":1}}`, 422,
			[]string{`"body.values.serial"`, `"body.values.big"`, `"body.values.day"`, `"body.values.x"`}},
		{"clerk", "POST " + ledgerRecords, `{"values":{"serial":"1"}}`, 409, []string{`"body.values.serial"`, `"head":{"id":`}},
		{"clerk", "PUT " + record, `{"values":{"serial":1}}`, 422, []string{"base_revision"}},
		{"clerk", "GET " + ledgerRecords + "/%00/revisions", "", 404, nil},
		{"clerk", "GET " + ledgerRecords + "?cursor=x", "", 422, []string{"query.cursor"}},
		{"clerk", "POST " + tables + "ledger/import?wait=true", "serial,day\n2,never\n", 422, []string{`"location":"line 2, column day"`}},
		{"clerk", "GET " + tables + "plain/records", "", 409, []string{"only a managed table"}},
		{"admin", "POST " + space + "/managed", ledgerDeclaration, 409, []string{`"body.name"`}},
		{"admin", "PUT " + space + "/managed/b", `{"name":"b","writers":["nobody"],"columns":[{"name":"_rank","type":"string"}]}`, 422,
			[]string{`"body.writers[0]"`, `"body.columns[0].name"`}},
		{"admin", "DELETE " + tables + "ledger", "", 409, nil},
	} {
		a.call(c.user, c.request, c.body).is(c.status, c.texts...)
	}
	a.call("admin", "POST "+space+"/managed/ledger/retry", "").is(200, `"state":"ready"`, `"records":1`, `"unshipped":0`)
	a.call("admin", "GET "+tables+"plain/managed-template", "").is(200, `"columns":[{"name":"id","type":"integer"}]`)
}

func TestRenamedGroupKeepsItsRecords(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.declareLedger()
	record := a.addRecord(`{"values":{"serial":1}}`)
	_, err := a.config.Accounts.UpdateGroup(t.Context(), a.Admin, "ops", access.Group{Name: "dispatch"})
	require.NoError(t, err)
	a.addUser(access.User{Name: "newcomer", Spaces: []string{"default"}, Groups: []string{"ops"}})
	a.call("admin", "PATCH "+tables+"ledger", `{"description":"Kept by dispatch."}`).is(200)

	a.call("clerk", "GET "+space+"/managed/ledger", "").is(200, `"writers":["dispatch"]`, `"write_as":["dispatch"]`)
	a.call("clerk", "GET "+record, "").is(200, `"group":"dispatch"`, `"can_edit":true`)
	a.call("newcomer", "POST "+ledgerRecords, `{"group":"ops","values":{"serial":2}}`).is(403)
}

func TestServerWithoutManagedHasNoneOfItsRoutes(t *testing.T) {
	t.Parallel()
	with := newAPI(t, enginetest.Pairing{}, nil)
	with.call("", "GET /openapi.json", "").is(200, "/records", "/managed", `"from":{},"to":{}`)

	a := newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Managed = nil })
	a.LoadText("stops", "id integer", "1")
	a.call("", "GET /openapi.json", "").is(200).lacks("/records", "/managed")
	for _, request := range []string{
		"POST " + space + "/managed", "GET " + space + "/managed/stops", "GET " + tables + "stops/managed-template",
		"GET " + tables + "stops/records", "POST " + tables + "stops/records", "PUT " + tables + "stops/records/1",
		"POST " + tables + "stops/records/1/retract", "GET " + tables + "stops/records/1/revisions",
	} {
		a.call("admin", request, "{}").is(404)
	}
}
