package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
)

// requireChecked reads a thing, whose text has "first" in it, and sends it back three times: as it
// is, edited, and edited again from the same reading.
func (a *api) requireChecked(read func() string, save string) {
	a.t.Helper()
	was := read()
	require.Contains(a.t, was, "first")
	a.call("admin", save, was).is(http.StatusOK)
	require.Equal(a.t, was, read(), "a save that changes nothing makes no revision")
	a.call("admin", save, strings.ReplaceAll(was, "first", "second")).is(http.StatusOK)
	a.call("admin", save, strings.ReplaceAll(was, "first", "third")).is(http.StatusConflict, `"head":{`, "second", `"revision":2`)
	require.Contains(a.t, read(), "second")
}

// reading returns what reads a path, or one member of its reply.
func (a *api) reading(path string, member ...string) func() string {
	return func() string {
		reply := a.call("admin", "GET "+path, "").is(http.StatusOK)
		if member == nil {
			return reply.body
		}
		return string(as[map[string]json.RawMessage](reply)[member[0]])
	}
}

func TestADefinitionThatIsSentBackIsChecked(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		joined := `"sources":[{"table":"t"}],"columns":[{"name":"n","expr":"n"}]`
		for kind, fields := range map[string]string{
			"models": joined, "views": joined, "derived": `"sql":"SELECT n FROM t WHERE n < 2"`,
			"rollups": `"table":"t","measures":[{"name":"total","expr":"n","aggregate":"sum"}]`,
			"managed": `"columns":[{"name":"Shop Name","type":"string"}]`,
		} {
			define := func(name string) string {
				path := space + "/" + kind + "/" + kind + name
				a.call("admin", "PUT "+path, `{"name":"`+kind+name+`","description":"first",`+fields+`}`).is(http.StatusOK)
				return path
			}
			whole, inner, member := define("_whole"), define("_inner"), "definition"
			if kind == "managed" {
				member = "declaration"
			}
			a.requireChecked(a.reading(whole), "PUT "+whole)
			a.requireChecked(a.reading(inner, member), "PUT "+inner)
			a.call("admin", "GET "+tables+kind+"_inner/revisions/0", "").is(http.StatusOK).lacks(`"revision"`)
			define("_inner") // With no revision, nothing is checked.

			define("_raw")
			a.requireChecked(a.reading(tables+kind+"_raw/revisions/0"), "POST "+space+"/tables")
		}
		raw := `{"origin":"derived","body":{"name":"derived_raw","sql":"SELECT 1 AS n","revision":1}}`
		a.call("admin", "POST "+space+"/tables", raw).is(http.StatusConflict)
		a.call("admin", "PUT "+space+"/derived/d", `{"definition":{"name":"d","sql":"SELECT 1 AS n","sqll":""}}`).
			is(http.StatusUnprocessableEntity, "sqll")
	})
}

func TestADescriptionThatIsSentBackIsChecked(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		_, err := a.Load(t.Context(), a.Member, catalog.Ref{Name: "My Table"}, catalogtest.Rows(t, "n integer", "1"),
			catalog.LoadOptions{Description: "first", Key: []string{"n"}})
		require.NoError(t, err)
		a.requireChecked(a.reading(tables+"my_table"), "PATCH "+tables+"my_table")
		a.call("admin", "PATCH "+tables+"my_table", `{"label":"L","revision":1}`).is(http.StatusConflict)
		a.call("admin", "PATCH "+tables+"my_table", `{"label":"L"}`).is(http.StatusOK, `"description":"second"`)
		a.call("admin", "PATCH "+tables+"my_table", `{"key":["m"]}`).is(http.StatusUnprocessableEntity)
	})
}

func TestADraftOrConsumerThatIsSentBackIsChecked(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		draft := as[catalog.Draft](a.call("admin", "POST "+space+"/drafts", `{"origin":"derived","body":{"name":"first"}}`).
			is(http.StatusCreated))
		read := func() string { // The time of the last save is no part of the draft.
			now := as[catalog.Draft](a.call("admin", "GET "+space+"/drafts/"+draft.ID, ""))
			now.UpdatedAt = draft.UpdatedAt
			data, err := json.Marshal(now)
			require.NoError(t, err)
			return string(data)
		}
		a.requireChecked(read, "PUT "+space+"/drafts/"+draft.ID)

		a.call("admin", "PUT "+space+"/consumers/c", `{"name":"c","label":"first","reads":[{"table":"t"}]}`).is(http.StatusOK)
		a.call("admin", "POST "+tables+"t/trash", "").is(http.StatusOK)
		a.requireChecked(func() string { return strings.Trim(a.reading(space+"/consumers", "items")(), "[]") }, "PUT "+space+"/consumers/c")
	})
}

func TestSavingAConsumerKeepsTheReadsThatItsOwnerCannotSee(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(_ *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		a.LoadText("u", "n integer", "1")
		a.call("colleague", "PUT "+space+"/consumers/c", `{"name":"c","reads":[{"table":"t"},{"table":"u"}]}`).is(http.StatusOK)
		require.NoError(a.t, a.Grant(a.t.Context(), a.Admin, catalog.KindTable, catalog.Ref{Name: "u"}, access.Grant{Space: true}))
		a.call("colleague", "PUT "+space+"/consumers/c", `{"name":"c","label":"L","reads":[{"table":"t"}]}`).is(http.StatusOK).lacks(`"u"`)
		a.call("admin", "GET "+space+"/consumers", "").is(http.StatusOK, `"label":"L"`, `{"table":"u"}`)
	})
}

func TestAnImportChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.call("member", "POST "+tables+"src/import?wait=true", "n\n7\n").is(http.StatusOK)
		a.call("member", "PUT "+space+"/datasets/d", `{"name":"d","members":["src"]}`)
		a.call("member", "POST "+space+"/datasets/d/releases", `{"label":"r"}`).is(http.StatusCreated)
		export := a.call("member", "GET "+space+"/datasets/d/releases/r/export", "").is(http.StatusOK).body

		a.call("member", "POST "+tables+"to_src/import?wait=true&key=n", "n\n1\n").is(http.StatusOK)
		a.call("member", "PATCH "+tables+"to_src", `{"label":"L","description":"D","keywords":["k"],"retention":"365d"}`).is(http.StatusOK)
		for name, load := range map[string]func(){
			"file": func() { a.call("member", "POST "+tables+"to_src/import?wait=true", "n\n2\n").is(http.StatusOK) },
			"forget": func() {
				a.call("member", "POST "+tables+"to_src/import?wait=true&forget=true", "n\n3\n").is(http.StatusOK)
			},
			"rows": func() { a.LoadText("to_src", "n integer", "4") },
			"package": func() {
				a.call("member", "POST "+space+"/import-package?wait=true&prefix=to_", export).is(http.StatusOK)
			},
		} {
			load()
			table := as[catalog.Table](a.call("member", "GET "+tables+"to_src", ""))
			require.Equal(t, []any{"L", "D", []string{"k"}, "365d", []string{"n"}},
				[]any{table.Label, table.Description, table.Keywords, table.Retention.String(), table.Key}, name)
		}
	})
}

func TestWhatWasReadOfADeletedThingDoesNotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(_ *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		remove := func(name string) {
			a.call("admin", "POST "+tables+name+"/trash", "").is(http.StatusOK)
			a.call("admin", "DELETE "+tables+name, "").is(http.StatusNoContent)
		}
		joined := `"sources":[{"table":"t"}],"columns":[{"name":"n","expr":"n"}]`
		for kind, fields := range map[string]string{
			"models": joined, "views": joined, "derived": `"sql":"SELECT n FROM t"`,
			"rollups": `"table":"t","measures":[{"name":"total","expr":"n","aggregate":"sum"}]`,
			"managed": `"columns":[{"name":"shop","type":"string"}]`,
		} {
			name, member := "x_"+kind, "definition"
			if kind == "managed" {
				member = "declaration"
			}
			path := space + "/" + kind + "/" + name
			a.call("admin", "PUT "+path, `{"name":"`+name+`","description":"first",`+fields+`}`).is(http.StatusOK)
			whole, inner, table, raw := a.reading(path)(), a.reading(path, member)(), a.reading(tables+name)(), a.reading(tables+name+"/revisions/0")()
			remove(name)
			a.call("admin", "POST /v1/sweep", "").is(http.StatusOK)
			a.call("admin", "PUT "+path, `{"name":"`+name+`","description":"second",`+fields+`}`).is(http.StatusOK, `"revision":1`)

			a.call("admin", "PUT "+path, whole).is(http.StatusConflict, "second")
			a.call("admin", "PUT "+path, inner).is(http.StatusConflict, "second")
			a.call("admin", "PATCH "+tables+name, table).is(http.StatusConflict, "second")
			a.call("admin", "POST "+space+"/tables", raw).is(http.StatusConflict, "second")

			// With no revision it is a copy, and its id does not matter.
			a.call("admin", "PUT "+path, strings.Replace(inner, `"revision":1,`, "", 1)).is(http.StatusOK, "first")
			require.NotContains(a.t, a.reading(tables+name+"/revisions/0", "body")(), "table_id")
		}

		a.LoadText("loaded", "n integer", "1")
		was := a.reading(tables + "loaded")()
		remove("loaded")
		a.LoadText("loaded", "n integer", "2")
		a.call("admin", "PATCH "+tables+"loaded", was).is(http.StatusConflict)
	})
}
