package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
)

const editorRoot = `document.querySelector(".sql-editor").shadowRoot`

// completes types some keys, waits for a suggestion to come first, and takes it with Tab.
func (b *browser) completes(keys, suggestion string) *browser {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
	// The editor ignores a key that comes just as its list opens.
	return b.await(`((shown) => shown ? Date.now() - (window.since ??= Date.now()) > 200 && delete window.since : false)(`+
		editorRoot+`.querySelector(".cm-tooltip:not(.cm-tooltip-autocomplete-disabled) [aria-selected] .cm-completionLabel")?.textContent === "`+
		suggestion+`")`, "the suggestion "+suggestion).do(chromedp.KeyEvent(kb.Tab))
}

func TestAnAnalystWritesAQueryByKeyboard(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.PgAddr = ":5433" })
	s.openSales()
	must(s.Load(t.Context(), s.Admin, catalog.Ref{Name: "salaries"}, catalogtest.Rows(t, "wage integer", "1"), catalog.LoadOptions{Private: true}))
	s.post("member", space+"query?do=run", "sql", "SELECT * FROM salarie").is(422, "line 1, column 15").lacks("salaries", "wage")

	b := s.browseAt("member", space+"query").sees("sales", "till")
	eval[bool](b, editorRoot+`.querySelector(".cm-content").focus(), true`)
	b.completes("SELECT buy", "buyer").completes(", amont FROM sal", "sales").holdsSQL("SELECT buyer, amont FROM sales")
	b.do(chromedp.KeyEvent(kb.Escape + kb.Tab))
	require.Equal(t, "Run", eval[string](b, "document.activeElement.textContent"))
	b.do(chromedp.KeyEvent(kb.Enter)).sees(`there is no column "amont" (line 1, column 15): the nearest is amount, in sales`).look("query-unknown")
	b.click("Use amount").sees("7 rows", "1200.50").holdsSQL("SELECT buyer, amount FROM sales")
	require.Contains(t, b.download("", "Download Parquet", "query.parquet"), "PAR1")

	b.fill("Find a table or column", "tow").click("Connect a SQL tool").sees("postgresql://member@127.0.0.1:5433/default").look("query-result")
	b.fill("Release", "books@first").await(`document.querySelectorAll("[data-table]").length === 1`, "the release's tables")
}

func (b *browser) holdsSQL(sql string) *browser {
	b.t.Helper()
	require.Equal(b.t, sql, eval[string](b, `document.querySelector("[name=sql]").value`))
	return b
}
