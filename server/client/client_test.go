package client_test

import (
	"errors"
	"io"
	"iter"
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/client"
	"github.com/vintage-data/vintage/server/embedded"
	"github.com/vintage-data/vintage/warehouse"
)

func connect(t *testing.T, cfg embedded.Config, limits server.Limits) *client.Client {
	url, token, stop := serve(cfg, limits)
	t.Cleanup(stop)
	return must(client.New(client.Config{URL: url, Token: token}))
}

// mock stands in for a server, or a proxy, that gives replies which a test cannot get from a real one.
func mock(t *testing.T, handler http.HandlerFunc) *client.Client {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return must(client.New(client.Config{URL: web.URL}))
}

func all[T any](items iter.Seq2[T, error]) (list []T) {
	for item, err := range items {
		list = append(list, must(item, err))
	}
	return list
}

func TestValuesGoThereAndBackExactly(t *testing.T) {
	var values warehouse.Row
	var params []any
	for _, x := range []any{
		int64(math.MaxInt64), decimal.RequireFromString("12345678901234567890123456789.123456780"), 0.1, 2.0, math.Inf(-1), true,
		"a \"b\"\n<é>", "", []byte{0, 255}, time.Date(2026, time.March, 1, 2, 3, 4, 5000, time.UTC),
		must(warehouse.Parse(warehouse.Type{Kind: warehouse.Date}, "2026-03-01")), nil,
	} {
		values, params = append(values, must(warehouse.ValueOf(x))), append(params, x)
	}
	for name, clickHouse := range map[string]bool{"duckdb": false, "clickhouse": true} {
		t.Run(name, func(t *testing.T) {
			stores := catalog.Config{DB: enginetest.SQLite(t), Warehouse: enginetest.Warehouse(t, clickHouse)}
			c := connect(t, embedded.Config{Folder: t.TempDir(), Catalog: stores}, server.Limits{})
			rows := must(c.Query(t.Context(), client.Query{SQL: "SELECT ?" + strings.Repeat(", ?", len(params)-1), Params: params}))
			require.Equal(t, []warehouse.Row{values}, must(warehouse.ReadAll(t.Context(), rows)))

			in := client.Query{
				SQL:    "SELECT 2 IN (?) AND 2 NOT IN (?) AND ? IN (?)",
				Params: []any{[]int{1, 2}, []int{}, []byte{1}, [][]byte{{1}}},
			}
			require.Equal(t, []bool{true}, must(client.Select[bool](t.Context(), c, in)))
		})
	}
}

func shop(revenue string) apply.Request {
	return apply.Request{
		Files: []apply.File{{Name: "shop.yaml", Data: map[string]string{"orders.csv": "orders.csv"}, Content: `
files: [{name: orders, path: orders.csv}]
models:
  - name: sales
    sources: [{table: orders}]
    columns: [{name: id, key: true}, {name: amount, expr: ` + revenue + `}]
    measures: [{name: revenue, expr: amount, aggregate: sum}]
datasets: [{name: shop, members: [sales]}]`}},
		Data: fstest.MapFS{"orders.csv": {Data: []byte("id,price\n1,4.80\n2,1.60\n")}},
	}
}

func TestFromAProjectToARelease(t *testing.T) {
	ctx, c := t.Context(), connect(t, embedded.Config{InMemory: true}, server.Limits{})
	total := func(q client.Query) string {
		q.SQL = "SELECT sum(amount) FROM sales"
		return must(client.Select[string](ctx, c, q))[0]
	}
	require.Len(t, must(c.Apply(ctx, shop("price"))), 3)
	runs := must(c.Wait(ctx, must(c.StartBuild(ctx, runner.Request{Tables: []string{"sales"}}))))
	require.Equal(t, catalog.Succeeded, runs[0].State)
	require.Equal(t, runs[0].ID, all(c.Runs(ctx))[0].ID)
	made := must(c.CreateRelease(ctx, "shop", release.CreateOptions{Label: "march"}))
	require.Equal(t, made.Number, must(c.Release(ctx, "shop@march")).Number)
	require.Len(t, all(c.Releases(ctx, "shop")), 1)

	plan := must(c.Plan(ctx, shop("price * 2")))
	require.Equal(t, []string{"6.40", "12.80"}, []string{total(client.Query{}), total(client.Query{Plan: plan.ID})})
	must(c.Promote(ctx, plan.ID))
	require.Equal(t, []string{"12.80", "6.40"}, []string{total(client.Query{}), total(client.Query{Release: "shop@march"})})
	answer := must(c.Measure(ctx, model.Question{Model: "sales", Measures: []string{"revenue"}}))
	require.Equal(t, []string{"12.80"}, must(warehouse.Collect[string](ctx, answer)))
	require.True(t, must(c.Status(ctx)).OK())

	// A repeated key fails the model's build.
	var progress []file.Progress
	opts := client.ImportOptions{Options: file.Options{Progress: func(p file.Progress) { progress = append(progress, p) }}}
	opts.Mode = catalog.LoadAppend
	require.EqualValues(t, 3, must(c.Import(ctx, "orders", strings.NewReader("id,price\n2,1.00\n"), opts)).Runs[0].Rows)
	require.NotEmpty(t, progress)
	runs, err := c.Build(ctx, runner.Request{})
	require.ErrorIs(t, err, client.ErrRunFailed)
	require.ErrorContains(t, err, runs[0].Error)
	require.Equal(t, "sales", must(c.Status(ctx)).Tables[0].Table)

	opts.Read.Types = map[string]warehouse.Type{"price": {Kind: warehouse.Integer}}
	_, err = c.Import(ctx, "orders", strings.NewReader("id,price\n3,1.50\n"), opts)
	require.ErrorIs(t, err, catalog.ErrInvalid)
	require.ErrorContains(t, err, "line 2: column price")

	// A file that cannot be read to its end imports nothing.
	broken := errors.New("the disk failed")
	_, err = c.Import(ctx, "partial", io.MultiReader(strings.NewReader("n\n1\n"), iotest.ErrReader(broken)), client.ImportOptions{})
	require.Equal(t, broken, err)
	require.Len(t, all(c.Tables(ctx, catalog.TableFilter{})), 2)
	require.Len(t, all(client.List[catalog.Table](ctx, c, c.SpacePath("tables"), map[string][]string{"limit": {"1"}})), 2)
	require.Len(t, all(c.Tables(ctx, catalog.TableFilter{Search: "revenue"})), 1)
}

func TestRecordsKeepTheirTypes(t *testing.T) {
	ctx, c := t.Context(), connect(t, embedded.Config{InMemory: true}, server.Limits{})
	must(c.Apply(ctx, apply.Request{Files: []apply.File{{Name: "fees.yaml", Content: `
groups: [{name: ops}]
managed:
  - {name: fees, writers: [ops], columns: [{name: day, type: date, key: true}, {name: fee, type: decimal, scale: 2}]}`}}}))
	member := access.User{Name: "admin", Admin: true, Groups: []string{"ops"}}
	must(client.Call[access.User](ctx, c, http.MethodPut, client.Path("users", "admin"), member))
	day := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	addition := managed.Addition{Values: managed.Values{"day": day, "fee": decimal.RequireFromString("1.5")}, IdempotencyKey: "first"}
	added := must(c.AddRecord(ctx, "fees", addition))
	require.Equal(t, must(warehouse.DateValue(day)), added.Values.Get("day"))
	require.Equal(t, must(warehouse.DecimalValue(decimal.RequireFromString("1.50"))), added.Values.Get("fee"))
	require.Equal(t, added.ID, must(c.AddRecord(ctx, "fees", addition)).ID)

	edit := managed.Edit{BaseRevision: 1, Merge: true, Values: managed.Values{"fee": "2.25"}}
	edited := must(c.EditRecord(ctx, "fees", added.ID, edit))
	require.Equal(t, []managed.Record{edited}, all(c.Records(ctx, "fees")))
	edit.Values["fee"] = 3
	_, err := c.EditRecord(ctx, "fees", added.ID, edit)
	var conflict *catalog.ConflictError
	require.ErrorAs(t, err, &conflict)
	require.Equal(t, edited, conflict.Current)

	for _, fee := range []any{"1.255", 1.255} {
		_, err = c.EditRecord(ctx, "fees", added.ID, managed.Edit{BaseRevision: 2, Merge: true, Values: managed.Values{"fee": fee}})
		var invalid *catalog.InvalidError
		require.ErrorAs(t, err, &invalid)
		require.Equal(t, "values.fee", invalid.Faults[0].Field)
	}
	must(c.RetractRecord(ctx, "fees", added.ID, managed.Retraction{BaseRevision: 2}))
	require.True(t, must(c.Record(ctx, "fees", added.ID)).Retracted)
}

func TestAResultCutShortIsAnError(t *testing.T) {
	c := connect(t, embedded.Config{InMemory: true}, server.Limits{Rows: 20_000})
	rows, err := client.Select[int](t.Context(), c, client.Query{SQL: "SELECT * FROM range(30000)"})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Nil(t, rows)

	// A proxy may end a reply properly where the server cut it.
	const whole = `{"columns":[{"name":"n","type":"integer"}],"rows":[{"n":10},{"n":20}]}`
	c = mock(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, whole[:strings.Count(r.URL.Path, "x")])
	})
	for length := range len(whole) + 1 {
		rows, err := client.Select[int](t.Context(), c.In(strings.Repeat("x", length)), client.Query{})
		require.Equal(t, length == len(whole), err == nil, "%s gave %v", whole[:length], rows)
	}
}

func TestErrorsHaveTheLibrarysKinds(t *testing.T) {
	var status int
	c := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(status)
	})
	for code, kind := range map[int]error{
		401: catalog.ErrForbidden, 403: catalog.ErrForbidden, 404: catalog.ErrNotFound, 409: catalog.ErrConflict,
		413: catalog.ErrTooLarge, 422: catalog.ErrInvalid, 429: catalog.ErrUnavailable, 503: catalog.ErrUnavailable,
	} {
		status = code
		_, err := c.Status(t.Context())
		require.ErrorIs(t, err, kind)
		var refusal *client.Error
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, []any{code, 3 * time.Second}, []any{refusal.Status, refusal.RetryAfter})
	}

	_, err := mock(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).Status(t.Context())
	require.ErrorIs(t, err, catalog.ErrUnavailable)
}

func TestARedirectedWriteIsNotASuccess(t *testing.T) {
	c := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, r.URL.Path, http.StatusMovedPermanently)
		}
		_, _ = io.WriteString(w, `{"items":[]}`)
	})
	_, err := c.CreateRelease(t.Context(), "shop", release.CreateOptions{})
	require.ErrorContains(t, err, "301")
}

func TestAWithheldCountIsNotZero(t *testing.T) {
	c := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		const withheld = `[{"rows_withheld":true,"not_compared":"no access","state":"succeeded"}]`
		_, _ = io.WriteString(w, `{"items":`+withheld+`,"runs":`+withheld+`,"members":`+withheld+`,"tables":`+withheld+`}`)
	})
	ctx := t.Context()
	require.Equal(t, []int64{catalog.Withheld, catalog.Withheld, catalog.Withheld, catalog.Withheld}, []int64{
		all(c.Tables(ctx, catalog.TableFilter{}))[0].Rows, must(c.Build(ctx, runner.Request{}))[0].Rows,
		must(c.Release(ctx, "shop@1")).Members[0].Rows, must(c.Promote(ctx, "id")).Tables[0].Added,
	})
}

func TestItLinksNoEngineAndNoServer(t *testing.T) {
	imported := must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())
	require.Contains(t, string(imported), "vintage/warehouse\n")
	require.NotRegexp(t, `(?i)huma|duckdb|clickhouse|pgx|modernc|vintage/server\n`, string(imported))
}
