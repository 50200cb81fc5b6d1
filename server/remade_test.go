package server_test

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestADeletedConsumerDoesNotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(_ *testing.T, a *api) {
		const consumer = space + "/consumers/c"
		a.LoadText("t", "n integer", "1")
		was := a.call("admin", "PUT "+consumer, `{"name":"c","label":"first","reads":[{"table":"t"}]}`).is(http.StatusOK).body
		a.call("admin", "DELETE "+consumer, "").is(http.StatusNoContent)
		a.call("admin", "PUT "+consumer, `{"name":"c","label":"second","reads":[{"table":"t"}]}`).is(http.StatusOK)
		a.call("admin", "PUT "+consumer, was).is(http.StatusConflict, "second")
	})
}

func TestADraftOfADeletedTableDoesNotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(_ *testing.T, a *api) {
		const derived = space + "/derived/d"
		a.LoadText("t", "n integer", "1")
		a.call("admin", "PUT "+derived, `{"name":"d","sql":"SELECT n FROM t"}`).is(http.StatusOK)
		was := a.reading(derived, "definition")()
		a.call("admin", "POST "+tables+"d/trash", "").is(http.StatusOK)
		a.call("admin", "DELETE "+tables+"d", "").is(http.StatusNoContent)
		a.call("admin", "PUT "+derived, `{"name":"d","label":"second","sql":"SELECT n FROM t"}`).is(http.StatusOK)
		draft := as[catalog.Draft](a.call("admin", "POST "+space+"/drafts", `{"origin":"derived","body":`+was+`}`).is(http.StatusCreated))
		a.call("admin", "POST "+space+"/drafts/"+draft.ID+"/save", "").is(http.StatusConflict, "second")
	})
}

func TestADeletedConnectionOrExposureDoesNotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		source, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer source.Close()
		_, err = source.ExecContext(t.Context(), "CREATE TABLE orders (id INTEGER)")
		require.NoError(t, err)
		const shop, link = "/v1/connections/shop", space + "/connections/shop"

		was := a.call("admin", "PUT "+shop, `{"name":"shop","kind":"sqlite","url":"`+path+`"}`).is(http.StatusOK).body
		a.call("admin", "DELETE "+shop, "").is(http.StatusNoContent)
		a.call("admin", "PUT "+shop, `{"name":"shop","kind":"sqlite","url":"`+path+`","spaces":["default"]}`).is(http.StatusOK)
		a.call("admin", "PUT "+shop, was).is(http.StatusConflict, `"spaces":["default"]`)

		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders"}]}`).is(http.StatusOK)
		exposures := a.reading(link+"/exposures?table=orders", "items")
		was = exposures()
		a.call("admin", "POST "+tables+"orders/trash", "").is(http.StatusOK)
		a.call("admin", "DELETE "+tables+"orders", "").is(http.StatusNoContent)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","label":"second"}]}`).is(http.StatusOK, `"revision":1`)
		a.call("admin", "POST "+link+"/expose", `{"expose":`+was+`}`).is(http.StatusConflict, "second")
		a.call("admin", "POST "+link+"/expose", `{"expose":`+exposures()+`}`).is(http.StatusOK)
	})
}
