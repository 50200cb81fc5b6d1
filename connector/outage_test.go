package connector_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestAnOutageIsToldOnce(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		secrets := func() ([]byte, error) { return make([]byte, 32), nil }
		f := newFixture(t, catalogtest.Open(t, p.Config(t, catalog.Config{SecretsKey: secrets})))
		messages := make(chan string, 10)
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var message catalog.AlertMessage
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&message))
			messages <- message.Type + " " + message.Data.Table
		}))
		defer hook.Close()
		alert := catalog.AlertDefinition{Name: "ops", URL: hook.URL, Secret: "whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz"}
		_, err := f.SaveAlert(t.Context(), f.Admin, "", alert)
		require.NoError(t, err)
		f.do("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
		f.exposeAll()
		for _, name := range []string{"a", "b"} {
			f.capture(connector.Capture{Name: name, Connection: "db", Query: "SELECT n FROM t"})
		}
		f.define("models: [{name: c, sources: [{table: t}], columns: [{name: n}]}]")
		toldAfter := func(tables ...string) (told []string) {
			for _, table := range tables {
				f.Clock.Advance(time.Second)
				_, _ = f.tryBuild(table) // What is told shows how it ended.
				require.NoError(t, runner.New(f.Catalog, runner.Config{}).Drain(t.Context()))
			}
			for len(messages) > 0 {
				told = append(told, <-messages)
			}
			return told
		}
		require.Empty(t, toldAfter("a", "b", "c"))

		f.line.Cut()
		require.Equal(t, []string{"table.failed b"}, toldAfter("b", "a", "c", "b", "a"))
		status, err := f.Status(t.Context(), f.Admin, "")
		require.NoError(t, err)
		require.Len(t, status.Tables, 3)
		f.line.Restore()
		require.Equal(t, []string{"table.recovered b"}, toldAfter("a", "b", "c"))

		// A table that nobody builds again does not hide the next outage.
		f.line.Cut()
		require.Equal(t, []string{"table.failed a"}, toldAfter("a", "b", "c"))
		f.line.Restore()
		require.Empty(t, toldAfter("b"))
		f.line.Cut()
		require.Equal(t, []string{"table.failed b"}, toldAfter("b", "a", "c"))
		f.line.Restore()
		require.Equal(t, []string{"table.recovered a", "table.recovered b"}, toldAfter("a", "b"))

		// The outage does not end with the table that it was reported on.
		require.Empty(t, toldAfter("c"))
		f.capture(connector.Capture{Name: "d", Connection: "db", Query: "SELECT n FROM t"})
		f.line.Cut()
		require.Equal(t, []string{"table.failed d"}, toldAfter("d", "a"))
		_, err = f.Trash(t.Context(), f.Admin, catalog.Ref{Name: "d"})
		require.NoError(t, err)
		require.Empty(t, toldAfter("a"))
		f.line.Restore()
		require.Equal(t, []string{"table.recovered d"}, toldAfter("a"))

		// While the source answers, each table is its own cause.
		f.do("DROP TABLE t")
		require.Equal(t, []string{"table.failed a", "table.failed b", "table.failed c"}, toldAfter("a", "b", "c"))
	})
}
