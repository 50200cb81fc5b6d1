package clickhouse_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
	"github.com/vintage-data/vintage/warehouse/warehousetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSuite(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) *warehouse.Warehouse { return clickhousetest.Open(t, clickhousetest.URL(t)) })
}

var stored = warehouse.Name{Schema: "_store", Table: "t"}

func scalar[T any](t *testing.T, db *sql.DB, query string, args ...any) (value T) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), query, args...).Scan(&value))
	return value
}

func prefixOf(address string) string { return address[strings.LastIndex(address, "/")+1:] }

// awaitQuery returns when the server is running a statement that holds the tag.
func awaitQuery(t *testing.T, db *sql.DB, tag string) {
	t.Helper()
	for running(t, db, tag) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
}

func running(t *testing.T, db *sql.DB, tag string) int {
	t.Helper()
	return scalar[int](t, db, "SELECT count() FROM system.processes WHERE query_id LIKE 'vintage-%' AND position(query, ?) > 0", tag)
}

func endless(columns, tag string) warehouse.Query {
	return warehouse.Query{
		SQL:    "SELECT " + columns + " FROM numbers(10000000000000) /* " + tag + " */",
		Schema: warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}},
	}
}

func TestCancellingStopsTheQueryOnTheServer(t *testing.T) {
	address, db := clickhousetest.URL(t), clickhousetest.Connect(t)
	wh, tag := clickhousetest.Open(t, address), "tag "+prefixOf(address)
	q, enough := endless("sum(number % 7)", tag), errors.New("enough")
	for _, work := range []func(context.Context) error{
		func(ctx context.Context) error { _, err := wh.QueryAll(ctx, q); return err },
		func(ctx context.Context) error { _, err := wh.Build(ctx, stored, q); return err },
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		ended := make(chan error)
		go func() { ended <- work(ctx) }()
		awaitQuery(t, db, tag)
		cancel(enough)
		require.ErrorIs(t, <-ended, enough)
		require.Zero(t, running(t, db, tag))
	}

	rows, err := wh.Query(t.Context(), endless("number", tag))
	require.NoError(t, err)
	_, err = rows.Next(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, running(t, db, tag))
	require.NoError(t, rows.Close())
	require.Zero(t, running(t, db, tag), "closing a reader stops its query too")
}

func TestLostServerIsUnavailableUntilItReturns(t *testing.T) {
	ctx, line := t.Context(), proxy.New(t, clickhousetest.URL(t))
	line.Cut()
	wh := clickhousetest.Open(t, line.URL)
	require.ErrorIs(t, wh.Ping(ctx), warehouse.ErrUnavailable)
	_, _, err := wh.Approve(ctx, "SELECT 1", nil)
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
	require.NotErrorIs(t, err, warehouse.ErrInvalid)

	line.Restore()
	rows, err := wh.Query(ctx, endless("number", ""))
	require.NoError(t, err)
	line.Cut()
	_, err = warehouse.ReadAll(ctx, rows)
	require.ErrorIs(t, err, warehouse.ErrUnavailable, "a cut result must not pass for a whole one")

	line.Restore()
	require.NoError(t, wh.Ping(ctx))
}

func TestStoragePolicyAndEngine(t *testing.T) {
	address := clickhousetest.URL(t)
	wh, err := clickhouse.Open(t.Context(), clickhouse.Config{URL: address, Engine: "MergeTree()", StoragePolicy: "encrypted"})
	require.NoError(t, err)
	defer wh.Close()
	built, err := wh.Build(t.Context(), stored, warehouse.Query{SQL: "SELECT 'secret' AS word"})
	require.NoError(t, err)
	rows, err := wh.QueryAll(t.Context(), wh.Scan(built.Relation))
	require.NoError(t, err)
	require.Equal(t, []warehouse.Row{{warehouse.StringValue("secret")}}, rows)
	require.True(t, scalar[bool](t, clickhousetest.Connect(t),
		"SELECT d.is_encrypted FROM system.parts AS p JOIN system.disks AS d ON d.name = p.disk_name WHERE p.database = ?", prefixOf(address)+"__store"))
}

func TestEncryptedTakesOnlyAnEncryptedPolicy(t *testing.T) {
	ctx, address := t.Context(), clickhousetest.URL(t)
	open := func(policy string) *warehouse.Warehouse {
		wh, err := clickhouse.Open(ctx, clickhouse.Config{URL: address, StoragePolicy: policy, Encrypted: true})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, wh.Close()) })
		return wh
	}
	_, err := clickhouse.Open(ctx, clickhouse.Config{URL: address, Encrypted: true})
	require.ErrorContains(t, err, "needs a storage policy whose disks are encrypted")
	for policy, message := range map[string]string{"default": "which is not encrypted", "it's absent": "has no storage policy"} {
		wh := open(policy)
		require.ErrorContains(t, wh.Ping(ctx), message)
		_, err := wh.Load(ctx, stored, warehouse.FromRows(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}))
		require.ErrorIs(t, err, warehouse.ErrConflict)
		require.ErrorContains(t, err, message)
		objects, err := wh.List(ctx, warehouse.Name{})
		require.NoError(t, err)
		require.Empty(t, objects)
	}

	leaks := warehouse.Query{SQL: `SELECT name FROM system.settings
		WHERE match(name, '^(log_queries|max_bytes_(ratio_)?before_external_(group_by|sort))$') AND value <> '0'`}
	for wh, count := range map[*warehouse.Warehouse]int{clickhousetest.Open(t, address): 4, open("encrypted"): 0} {
		rows, err := wh.QueryAll(ctx, leaks)
		require.NoError(t, err)
		require.Len(t, rows, count)
	}
}

func TestOutsideToolsReadViewsWithTheirOwnSettings(t *testing.T) {
	ctx, address := t.Context(), clickhousetest.URL(t)
	wh, db := clickhousetest.Open(t, address), clickhousetest.Connect(t)
	q := warehouse.Query{SQL: "SELECT b.number AS n FROM numbers(2) AS a LEFT JOIN numbers(1) AS b ON a.number = b.number"}
	schema, err := wh.Describe(ctx, q)
	require.NoError(t, err)
	require.NoError(t, wh.Point(ctx, warehouse.Name{Schema: "default", Table: "v"}, warehouse.Relation{Schema: schema, Query: &q}, warehouse.Mark{Owner: "me"}))
	for _, settings := range []string{"", " SETTINGS readonly = 1"} {
		require.Equal(t, 1, scalar[int](t, db, "SELECT countIf(n IS NULL) FROM "+prefixOf(address)+"_default.v"+settings))
	}
}

func TestNoNameFallsThroughToTheDefaultDatabase(t *testing.T) {
	wh := clickhousetest.Open(t, clickhousetest.URL(t))
	q, found, err := wh.Approve(t.Context(), "WITH (SELECT * FROM mine) AS c, mine AS (SELECT c) SELECT * FROM mine", nil)
	require.NoError(t, err)
	require.Empty(t, found.Tables)
	_, err = wh.QueryAll(t.Context(), q)
	require.ErrorContains(t, err, "mine is used in its own definition")
}

// Approval is the first wall. This is the second, so the SQL here is not approved.
func TestReadsAreReadOnly(t *testing.T) {
	wh := clickhousetest.Open(t, clickhousetest.URL(t))
	_, err := wh.QueryAll(t.Context(), warehouse.Query{SQL: "SELECT * FROM file('missing.csv', CSV, 'a String')"})
	require.ErrorContains(t, err, "readonly")
}

// A wrong login is not among these: it makes the test server abort.
func TestMistakesInTheConfiguration(t *testing.T) {
	for reason, cfg := range map[string]clickhouse.Config{
		"percent-encoded": {URL: "clickhouse://me:hunter2%zz@127.0.0.1:9000/x"},
		"native protocol": {URL: "http://me:hunter2@127.0.0.1:8123/x"},
		"only letters":    {URL: "clickhouse://127.0.0.1:9000/a.b"},
		"keeps every row": {URL: "clickhouse://127.0.0.1:9000/x", Engine: "ReplacingMergeTree"},
	} {
		_, err := clickhouse.Open(t.Context(), cfg)
		require.ErrorIs(t, err, warehouse.ErrInvalid)
		require.ErrorContains(t, err, reason)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestLostTableIsNotNamed(t *testing.T) {
	wh := clickhousetest.Open(t, clickhousetest.URL(t))
	built, err := wh.Build(t.Context(), stored, warehouse.Query{SQL: "SELECT 1 AS n"})
	require.NoError(t, err)
	require.NoError(t, wh.Drop(t.Context(), stored))
	_, err = wh.QueryAll(t.Context(), wh.Scan(built.Relation))
	require.ErrorIs(t, err, warehouse.ErrNotFound)
	require.NotContains(t, err.Error(), "_store")
}

func TestEveryAllowedFunctionExists(t *testing.T) {
	known := scalar[[]string](t, clickhousetest.Connect(t), "SELECT groupArray(lower(name)) FROM system.functions")
	known = append(known, "exists", "grouping", "untuple") // The analyzer handles these.
	var missing []string
	for _, name := range querytree.Functions() {
		if !slices.Contains(known, name) {
			missing = append(missing, name)
		}
	}
	require.Empty(t, missing)
}

func TestReplicatedTablesAreReadWholeOrNotAtAll(t *testing.T) {
	ctx, address := t.Context(), clickhousetest.URL(t)
	wh, err := clickhouse.Open(ctx, clickhouse.Config{URL: address, Engine: "ReplicatedMergeTree"})
	require.NoError(t, err)
	defer wh.Close()
	q := warehouse.Query{SQL: "SELECT toInt64(getSetting('select_sequential_consistency')) AS n"}
	rows, err := wh.QueryAll(ctx, q)
	require.NoError(t, err)
	require.EqualValues(t, 1, rows[0][0].Int())
	view := warehouse.Relation{Schema: warehouse.Schema{{Name: "n", Type: rows[0][0].Type()}}, Query: &q}
	require.NoError(t, wh.Point(ctx, warehouse.Name{Schema: "default", Table: "v"}, view, warehouse.Mark{Owner: "me"}))
	require.Equal(t, 1, scalar[int](t, clickhousetest.Connect(t), "SELECT n FROM "+prefixOf(address)+"_default.v"))
}
