package server_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
)

func TestSharingADatasetsTablesOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		const rows, pinned = "GET " + tables + "pay/rows", "GET " + tables + "pay/rows?release=shop@r1"
		a.call("member", "POST "+tables+"pay/import?wait=true&private=true", "n\n4711\n").is(200)
		a.call("member", "PUT "+shopDataset, `{"name":"shop","members":["pay"]}`).is(200)
		a.call("member", "POST "+shopDataset+"/releases", `{"label":"r1"}`).is(201)

		dry := a.call("member", "POST "+shopDataset+"/share-tables?dry_run=true", "").is(200, `"opens":[{"table":"pay","space":true}]`)
		a.call("colleague", rows, "").is(404)
		a.call("member", "POST "+shopDataset+"/share-tables?expect=other", "").is(409, `"head":{"tables":["pay"]`)
		a.call("colleague", rows, "").is(404)
		a.call("member", "POST "+shopDataset+"/share-tables?expect="+as[release.Share](dry).Fingerprint, "").is(200)
		a.call("colleague", rows, "").is(200, "4711")
		a.call("member", "POST "+shopDataset+"/grants", `{"space":true}`).is(200, `"unshared":["pay"]`)
		a.call("colleague", rows, "").is(404)

		a.call("member", "DELETE "+tables+"pay", "").is(204)
		a.call("member", "POST "+tables+"pay/import?wait=true&private=true", "n\n1\n").is(200)
		a.call("member", "POST "+shopDataset+"/grants", `{"user":"colleague","level":"read"}`).is(204)
		a.call("colleague", pinned, "").is(403, "share this release's tables")
		a.call("colleague", "POST "+shopRelease+"/share-tables", "").is(403)
		a.call("admin", "POST "+shopRelease+"/share-tables", "").is(200, `{"table":"pay","user":"colleague","releases":[1]}`)
		a.call("colleague", pinned, "").is(200, "4711")
		a.call("colleague", rows, "").is(404)

		deleted := tables + as[release.Release](a.call("member", "GET "+shopRelease, "")).Members[0].DeletedID
		a.call("member", "GET "+deleted+"/access", "").is(200, `"release_readers":[{"user":"colleague"`)
		a.call("member", "POST "+deleted+"/grants", `{"user":"colleague"}`).is(204)
		a.call("colleague", pinned, "").is(403)
	})
}

func TestWritersChangeOnlyOnPurposeAfterAGroupsNameIsReused(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		apply := func(writers string) answer {
			file := fmt.Sprintf("managed: [{name: ledger, writers: [%s], columns: [{name: serial, type: integer}]}]", writers)
			content, err := json.Marshal(file)
			require.NoError(t, err)
			return a.call("admin", "POST "+space+"/apply", `{"files":[{"name":"a.yaml","content":`+string(content)+`}]}`).is(200)
		}
		put := func(writers string) {
			body := `{"name":"ledger","writers":[` + writers + `],"columns":[{"name":"serial","type":"integer"}]}`
			a.call("admin", "PUT "+space+"/managed/ledger", body).is(200)
		}
		writes := func(clerk, newcomer int) {
			t.Helper()
			a.call("clerk", "POST "+ledgerRecords, `{"values":{"serial":1}}`).is(clerk)
			a.call("newcomer", "POST "+ledgerRecords, `{"values":{"serial":2}}`).is(newcomer)
		}
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST /v1/groups", `{"name":"audit"}`).is(200)
		apply("ops")
		a.call("admin", "PUT /v1/groups/ops", `{"name":"dispatch"}`).is(200)
		a.addUser(access.User{Name: "newcomer", Spaces: []string{"default"}, Groups: []string{"ops"}})

		apply("ops").is(200, `"change":"unchanged"`, "still the group that first had that name")
		writes(201, 403)
		apply("ops, audit").is(200, "still the group that first had that name")
		writes(201, 403)
		put(`"ops","audit"`)
		writes(403, 201)
		a.call("admin", "GET "+space+"/managed/ledger", "").is(200, `"writers":["ops","audit"]`)

		put(`"ops"`)
		a.call("admin", "PUT /v1/groups/ops", `{"name":"night"}`).is(200)
		a.call("admin", "PUT /v1/groups/dispatch", `{"name":"ops"}`).is(200)
		writes(403, 201)
		put(`"night","ops"`)
		writes(201, 201)

		a.call("admin", "PUT /v1/groups/ops", `{"name":"day"}`).is(200)
		a.call("admin", "POST /v1/groups", `{"name":"ops"}`).is(200)
		d := managed.Declaration{Name: "ledger", Writers: []string{"night", "ops"}, Columns: []managed.Column{{Name: "serial", Type: "integer"}}}
		_, err := a.config.Managed.Change(t.Context(), a.Admin, "", d, 0, catalog.SaveOptions{})
		require.NoError(t, err)
		writes(403, 201)
	})
}
