package connector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

func (d watchedDriver) Computes(r connector.Read) bool {
	return d.database.(connector.Computer).Computes(r)
}

// ask runs a query that must read its source once, and returns that read too.
func (f *fixture) ask(sql string) ([]string, connector.Read) {
	f.t.Helper()
	rows := f.QueryText(sql)
	reads := f.watch.take()
	require.Len(f.t, reads, 1, sql)
	return rows, reads[0]
}

func TestTheSourceFiltersOrdersAndTotals(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE live AS SELECT 'infinity'::date AS ends, g AS id, g * 10 AS n FROM generate_series(1, 100) AS g")
		f.exposeAll()
		rows, read := f.ask("SELECT sum(n) FROM live WHERE id IN (5, 6)")
		assert.Equal(t, []string{"110"}, rows)
		assert.Len(t, read.Totals, 1)
		rows, read = f.ask("SELECT n FROM live ORDER BY id DESC LIMIT 2 OFFSET 1")
		assert.Equal(t, []string{"990", "980"}, rows)
		assert.Equal(t, 3, read.Limit)
		for _, count := range []string{"count(id)", "count(id + 1)", "count(*) + 0"} {
			rows, _ = f.ask("SELECT " + count + " FROM live")
			assert.Equal(t, []string{"100"}, rows, "a column that is not used cannot fail the read")
		}

		f.define(`views: [{name: few, sources: [{table: live}], columns: [{name: n}], filters: ["id IN (5, 6, 7)", n IS NOT NULL, n BETWEEN 0 AND 60]}]`)
		rows, read = f.ask("SELECT n FROM few ORDER BY n")
		assert.Equal(t, []string{"50", "60"}, rows)
		assert.Equal(t, []int{2, 2}, []int{len(read.Matches), len(read.Filters)})

		f.LoadText("wanted", "k integer", "5", "500")
		f.define(`views: [{name: unmatched, columns: [{name: k}], filters: [l.n IS NULL],
			sources: [{table: wanted}, {alias: l, table: live, parent: wanted, join: left, condition: l.id = k}]}]`)
		assert.Equal(t, []string{"500"}, f.QueryText("SELECT k FROM unmatched"), "a join pads with NULL where rows are left out")

		if f.Config.Warehouse.Dialect() == warehouse.ClickHouse {
			assert.Equal(t, []string{"1"}, f.QueryText("WITH 5 AS id SELECT count(*) FROM live WHERE id = 5 OR false"))
			assert.Equal(t, []string{"1"}, f.QueryText("WITH 5 AS id SELECT count(*) FROM live WHERE id = 5"))
		}

		rows = f.QueryText("SELECT count(*) FROM live WHERE id > 50 AND n NOT IN (SELECT n FROM few) AND 2 = (SELECT count(*) FROM few)")
		assert.Equal(t, []string{"50"}, rows, "neither the query nor the view narrows the table for the other")
	})
}

func TestTheRowsDecideWhereTheSourceCannot(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE TABLE big AS SELECT g, 9000000000000000000 AS n FROM unnest(ARRAY[1, 1, 2]) AS g;
		CREATE TABLE changed AS SELECT n, n AS m FROM unnest(ARRAY[9, 10, 16777216]) AS n`)
	f.exposeAll()
	assert.ErrorIs(t, f.refused("SELECT sum(n) FROM big"), catalog.ErrInvalid)
	assert.Equal(t, []string{"2|9000000000000000000"}, f.QueryText("SELECT g, sum(n) FROM big GROUP BY g ORDER BY g DESC LIMIT 1"))

	f.do("ALTER TABLE changed ALTER n TYPE text, ALTER m TYPE real")
	assert.Equal(t, []string{"9"}, f.QueryText("SELECT n FROM changed ORDER BY n LIMIT 1"))
	assert.Equal(t, []string{"16777235"}, f.QueryText("SELECT sum(m) FROM changed"))
}

func TestAnExposuresSettingsHoldForTotals(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TABLE t AS SELECT g AS id, g % 2 AS tenant FROM generate_series(1, 10) AS g")
	all := []warehouse.Filter{}
	f.expose(
		connector.Exposure{Table: "t", As: "ours", Columns: []string{"id"}, Filters: where("tenant", "=", "1")},
		connector.Exposure{Table: "t", As: "capped", Filters: all, MaxRows: 5},
		connector.Exposure{Table: "t", As: "cached", Filters: all, Cache: catalog.Duration(time.Minute)},
		connector.Exposure{Table: "t", As: "texts", Filters: all, Types: map[string]warehouse.Type{"id": {Kind: warehouse.String}}})
	assert.Equal(t, []string{"25"}, f.QueryText("SELECT sum(id) FROM ours"))
	assert.Equal(t, []string{"9"}, f.QueryText("SELECT id FROM ours ORDER BY id DESC LIMIT 1"))
	assert.ErrorIs(t, f.refused("SELECT count(*) FROM ours WHERE tenant = 0"), catalog.ErrInvalid)
	assert.ErrorIs(t, f.refused("SELECT count(*) FROM capped"), catalog.ErrTooLarge)
	assert.Equal(t, []string{"9"}, f.QueryText("SELECT id FROM texts ORDER BY id DESC LIMIT 1"))
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT count(*) FROM texts WHERE id IN ('1', '02')"))

	answers := map[string]string{
		"sum(id) FROM cached": "55", "max(id) FROM cached": "10", "sum(id) FROM cached WHERE id IN (1, 2)": "3",
		"id FROM cached ORDER BY id LIMIT 1": "1", "id FROM cached ORDER BY id DESC LIMIT 1": "10",
	}
	for _, reads := range []int{len(answers), 0} {
		f.watch.take()
		for sql, want := range answers {
			assert.Equal(t, []string{want}, f.QueryText("SELECT "+sql), sql)
		}
		assert.Len(t, f.watch.take(), reads)
	}
}
