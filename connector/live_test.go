package connector_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

func TestAViewPushesItsColumnsAndFiltersAndKeepsNoCopy(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE incidents AS SELECT g AS id, g * 5 AS minutes, 'long text' AS note FROM generate_series(1, 3) AS g")
		f.exposeAll()
		f.define(`views: [{name: long, sources: [{alias: i, table: incidents}], columns: [{name: id}], filters: [i.minutes >= 10]}]`)
		assert.Equal(t, []string{"2", "3"}, f.QueryText("SELECT id FROM long ORDER BY id"))
		reads := f.watch.take()
		require.Len(t, reads, 1)
		assert.Equal(t, []string{"id", "minutes"}, connector.Schema(reads[0].Columns).Names())
		assert.Equal(t, []connector.Filter{{Column: reads[0].Columns[1], Op: ">=", Value: warehouse.IntValue(10)}}, reads[0].Filters)

		lease, err := enginetest.Parts(f.Catalog).Versions.Hold(t.Context(), f.Member, "", version.Want{Table: "incidents", Limit: 2})
		require.NoError(t, err)
		assert.Equal(t, 2, f.watch.take()[0].Limit)
		lease.Close()
		assert.Zero(t, f.physical())
	})
}

func TestJoinedTablesAreReadAtOneTime(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE debit AS SELECT 1 AS n; CREATE TABLE credit AS SELECT 1 AS n")
		f.exposeAll()
		f.watch.after = func() {
			_, err := f.source.ExecContext(t.Context(), "UPDATE debit SET n = n + 1; UPDATE credit SET n = n + 1")
			assert.NoError(t, err)
		}
		assert.Equal(t, []string{"1|1"}, f.QueryText("SELECT d.n, c.n FROM debit AS d CROSS JOIN credit AS c"))
		assert.Equal(t, []string{"3|3"}, f.QueryText("SELECT d.n, c.n FROM debit AS d CROSS JOIN credit AS c"))
	})
}

func TestConcurrentReadsEachGetAllTheRows(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE VIEW slow AS SELECT generate_series(1, 3000) AS n FROM pg_sleep(0.3)")
		f.exposeAll()
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				sums, err := catalog.Select[int](t.Context(), f.Catalog, f.Member, catalog.Query{SQL: "SELECT sum(n) FROM slow"})
				assert.NoError(t, err)
				assert.Equal(t, []int{4501500}, sums)
			})
		}
		readers.Wait()
		assert.Zero(t, f.physical())
	})
}

func TestTheCacheExpiresAndIsBounded(t *testing.T) {
	f := embedded(t)
	f.config.CacheBytes = 40_000
	f.reopen()
	f.do("CREATE TABLE small AS SELECT 1 AS n; CREATE TABLE big AS SELECT generate_series(1, 1000) AS n")
	const minute = catalog.Duration(time.Minute)
	f.expose(connector.Exposure{Table: "*", Cache: minute})
	asks := func(table string) bool {
		f.QueryText("SELECT n FROM " + table)
		return len(f.watch.take()) > 0
	}
	assert.Equal(t, []bool{true, false, true, true}, []bool{asks("small"), asks("small"), asks("big"), asks("big")})
	f.do("UPDATE small SET n = 2")
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM small"))
	f.Clock.Advance(time.Minute)
	assert.Equal(t, []string{"2"}, f.QueryText("SELECT n FROM small"))

	for i := range 6 {
		name := "part" + strconv.Itoa(i)
		f.expose(connector.Exposure{Table: "big", As: name, Cache: minute, Filters: []warehouse.Filter{{Column: "n", Op: "<", Value: "150"}}})
		assert.Equal(t, []bool{true, false}, []bool{asks(name), asks(name)})
	}
	assert.True(t, asks("part0"), "the oldest has made room")
}

func TestACutConnectionFailsTheRunAndKeepsTheLastVersion(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE VIEW events AS SELECT 1 AS n")
		f.exposeAll()
		f.define(`
models: [{name: m, sources: [{table: events}], columns: [{name: n}]}]
captures: [{name: c, connection: db, query: TABLE events}]`)
		f.build("m")
		f.build("c")
		f.do("CREATE OR REPLACE VIEW events AS SELECT generate_series(1, 1000000000) AS n")
		f.watch.after = f.line.Cut
		for _, table := range []string{"m", "c"} {
			f.line.Restore()
			run, err := f.tryBuild(table)
			require.ErrorIs(t, err, catalog.ErrUnavailable)
			assert.Equal(t, catalog.Failed, run.State)
			assert.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM "+table))
		}
		assert.Equal(t, 2, f.physical())
	})
}

func TestValuesAreExactOrRefused(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do(`CREATE TABLE v (n numeric, big numeric(20), flag int); CREATE TABLE bad AS SELECT 'NaN'::numeric(6,2) AS amount;
			INSERT INTO v VALUES (12345678901234567.891, 18446744073709551615, 1), (0.000000000001, 9007199254740995, 0);
			CREATE TABLE lists (a int[]); INSERT INTO lists VALUES (NULL), ('{}'), ('{4,NULL}'), ('{{1,2},{3,4}}')`)
		assert.Contains(t, f.exposeAll()[2].Warnings[0], "column n is a numeric")
		assert.Equal(t, []string{"0.000000000001|9007199254740995|0", "12345678901234567.891|18446744073709551615|1"}, f.QueryText("SELECT * FROM v ORDER BY flag"))
		assert.ElementsMatch(t, []string{"NULL", "[]", "[4,null]", "[[1,2],[3,4]]"}, f.QueryText("SELECT a FROM lists"))
		assert.ErrorContains(t, f.refused("SELECT * FROM bad"), `column amount: "NaN"`)

		as := func(table, name string, types map[string]warehouse.Type) {
			f.expose(connector.Exposure{Table: table, As: name, Types: types})
		}
		as("v", "typed", map[string]warehouse.Type{"n": {Kind: warehouse.Decimal, Scale: 12}, "flag": {Kind: warehouse.Boolean}})
		assert.Equal(t, []string{"12345678901234567.891000000000"}, f.QueryText("SELECT n FROM typed WHERE flag"))
		as("bad", "floating", map[string]warehouse.Type{"amount": {Kind: warehouse.Float}})
		assert.Equal(t, []string{"NaN"}, f.QueryText("SELECT amount FROM floating"))
		for name, lossy := range map[string]warehouse.Type{"cents": {Kind: warehouse.Decimal, Scale: 2}, "rounded": {Kind: warehouse.Float}} {
			as("v", name, map[string]warehouse.Type{"n": lossy})
			assert.ErrorContains(t, f.refused("SELECT * FROM "+name), `column n: "12345678901234567.891"`)
		}
	})
}

func TestTablesOfTheWarehouseAreReadInPlace(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, wh := t.Context(), f.Config.Warehouse
		f.LoadText("ours", "id integer", "1")
		_, err := wh.Load(ctx, warehouse.Name{Schema: "raw", Table: "trips"}, catalogtest.Rows(t,
			"id integer; tenant string; fare decimal(38,2); day date", "1|us|2.50|2024-06-03", "2|them|NULL|NULL", "NULL|us|1.00|NULL"))
		require.NoError(t, err)
		f.connect(connector.Definition{Name: "wh", Kind: "warehouse", Spaces: []string{"default"}})
		page, err := f.connections.Tables(ctx, f.Admin, "wh", catalog.Paging{})
		require.NoError(t, err)
		require.Len(t, page.Items, 1, "what Vintage made is not discovered")
		_, err = f.tryExpose("wh",
			connector.Exposure{Table: "raw.trips", Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "us"}}},
			connector.Exposure{Table: "raw.trips", As: "texts", Columns: []string{"id"}, Types: map[string]warehouse.Type{"id": {Kind: warehouse.String}}})
		require.NoError(t, err)

		rows, err := f.Query(ctx, f.Member, catalog.Query{SQL: "SELECT * FROM trips ORDER BY id"})
		require.NoError(t, err)
		assert.Equal(t, 1, f.physical(), "nothing is staged")
		assert.Equal(t, []string{"1|us|2.50|2024-06-03", "NULL|us|1.00|NULL"}, catalogtest.Text(t, rows))
		assert.Equal(t, []string{"2"}, f.QueryText("SELECT id FROM texts WHERE id = '2'"))
	})
}

func TestNoErrorShowsARowThatAFilterExcludes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ours := []warehouse.Filter{{Column: "tenant", Op: "<", Value: "b"}}
		f.do("CREATE TABLE fees AS SELECT 'b' AS tenant, DATE '0044-03-15 BC' AS due")
		f.expose(connector.Exposure{Table: "fees", Filters: ours, Types: asString("tenant")})
		err := f.refused("SELECT * FROM fees")
		assert.ErrorContains(t, err, "column due")
		assert.NotContains(t, err.Error(), "0044")
	})
}

func TestAReadersConditionNeverMeetsAnExcludedRowInPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalogtest.Open(t, enginetest.Pairing{ClickHouse: true}.Config(t, catalog.Config{})))
	wh := f.Config.Warehouse
	_, err := wh.Load(t.Context(), warehouse.Name{Schema: "raw", Table: "first"}, catalogtest.Rows(t, "id integer"))
	require.NoError(t, err)
	// ClickHouse tests the smaller column first, where it knows their sizes.
	_, err = clickhousetest.Connect(t).ExecContext(t.Context(), "CREATE TABLE "+wh.Qualify(warehouse.Name{Schema: "raw", Table: "notes"})+`
		ENGINE = MergeTree ORDER BY () SETTINGS min_bytes_for_wide_part = 0 AS
		SELECT if(number = 0, 'ours', hex(SHA256(toString(number)))) AS tenant, if(number = 0, '7', 'theirs') AS note FROM numbers(1000)`)
	require.NoError(t, err)
	f.connect(connector.Definition{Name: "wh", Kind: "warehouse", Spaces: []string{"default"}})
	_, err = f.tryExpose("wh", connector.Exposure{Table: "raw.notes", Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "ours"}}})
	require.NoError(t, err)
	assert.Equal(t, []string{"7"}, f.QueryText("SELECT note FROM notes WHERE toInt64(coalesce(note, '0')) = 7"))
}

func TestClickHouseTypesOfOtherToolsAreExactInPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalogtest.Open(t, enginetest.Pairing{ClickHouse: true}.Config(t, catalog.Config{})))
	wh, tool := f.Config.Warehouse, clickhousetest.Connect(t)
	_, err := wh.Load(t.Context(), warehouse.Name{Schema: "raw", Table: "first"}, catalogtest.Rows(t, "id integer"))
	require.NoError(t, err)
	_, err = tool.ExecContext(t.Context(), "CREATE TABLE "+wh.Qualify(warehouse.Name{Schema: "raw", Table: "hits"})+` ENGINE = Memory AS
		SELECT toUInt64(18446744073709551615) AS big, toUInt8(3) AS "Small", [1, 2] AS list, toLowCardinality('a') AS tag, toDateTime(0, 'Asia/Tokyo') AS at`)
	require.NoError(t, err)
	f.connect(connector.Definition{Name: "wh", Kind: "warehouse", Spaces: []string{"default"}})
	_, err = f.tryExpose("wh", connector.Exposure{Table: "hits"},
		connector.Exposure{Table: "hits", As: "wide", Types: map[string]warehouse.Type{"big": {Kind: warehouse.Decimal}}})
	require.NoError(t, err)
	assert.Equal(t, []string{"3|[1,2]|a|1970-01-01T00:00:00Z"}, f.QueryText("SELECT small, list, tag, at FROM hits"))
	assert.Error(t, f.refused("SELECT big FROM hits"), "it is never wrapped")
	assert.Equal(t, []string{"18446744073709551615"}, f.QueryText("SELECT big FROM wide"))
}

// loadChinook copies the public files into PostgreSQL, with the types of the original.
func (f *fixture) loadChinook(folder string, tables map[string]int) {
	t := f.t
	conn, err := f.source.Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	for table := range tables {
		data, err := os.ReadFile(filepath.Join(folder, table+".csv"))
		require.NoError(t, err)
		columns, err := csv.NewReader(strings.NewReader(string(data))).Read()
		require.NoError(t, err)
		for i, name := range columns {
			native := "text"
			switch {
			case strings.HasSuffix(name, "Id") || name == "ReportsTo" || name == "Quantity":
				native = "integer"
			case name == "Total" || name == "UnitPrice":
				native = "numeric(10,2)"
			case strings.HasSuffix(name, "Date"):
				native = "timestamp"
			}
			columns[i] = strconv.Quote(name) + " " + native
		}
		f.do(fmt.Sprintf("CREATE TABLE %q (%s)", table, strings.Join(columns, ", ")))
		require.NoError(t, conn.Raw(func(raw any) error {
			_, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(t.Context(), strings.NewReader(string(data)), fmt.Sprintf("COPY %q FROM STDIN CSV HEADER", table))
			return err
		}))
	}
}

func TestChinookInPostgreSQLGivesTheKnownAnswers(t *testing.T) {
	folder := enginetest.Shared(t, "data/chinook")
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	require.NoError(t, err)
	var known struct {
		Counts  map[string]int `json:"row_counts"`
		Queries []struct {
			SQL  string
			Rows [][]any
		}
	}
	require.NoError(t, json.Unmarshal(data, &known))
	each(t, func(t *testing.T, f *fixture) {
		f.loadChinook(folder, known.Counts)
		f.exposeAll()
		for table, count := range known.Counts {
			assert.Equal(t, []string{strconv.Itoa(count)}, f.QueryText("SELECT count(*) FROM "+strings.ToLower(table)))
		}
		for _, q := range known.Queries {
			got := f.QueryText(strings.ToLower(q.SQL))
			require.Len(t, got, len(q.Rows), q.SQL)
			for i, row := range q.Rows {
				for j, cell := range strings.Split(got[i], "|") {
					var value any = cell
					if number, err := strconv.ParseFloat(cell, 64); err == nil {
						value = number
					} else if cell == "NULL" {
						value = nil
					}
					assert.Equal(t, row[j], value, q.SQL)
				}
			}
		}
	})
}
