package connector_test

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/warehouse"
)

type computer interface {
	connector.Driver
	connector.Discoverer
	connector.Computer
}

type watchedComputer struct {
	computer
	watch *watch
}

func (d watchedComputer) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return d.watch.read(ctx, d.computer, r)
}

// computing is [watch.over] for a kind of which only reads and totals are needed.
func (w *watch) computing(kind connector.Kind) connector.Kind {
	open := kind.Open
	kind.Open = func(s connector.Settings) (connector.Driver, error) {
		driver, err := open(s)
		if err != nil {
			return nil, err
		}
		return watchedComputer{driver.(computer), w}, nil
	}
	return kind
}

// clickHouseSource creates an empty database.
func clickHouseSource(t *testing.T) (address string, db *sql.DB) {
	server := sourcetest.Server(t, "VINTAGE_TEST_CLICKHOUSE")
	server.Path = ""
	server.Path = "/" + sourcetest.CreateDatabase(t, sourcetest.Pool(t, "clickhouse", server.String()))
	return server.String(), sourcetest.Pool(t, "clickhouse", server.String()+"?async_insert=0")
}

func TestTheRowsDecideWhereMySQLCannot(t *testing.T) {
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := embedded(t)
		f.switchToMySQL(server)
		long := strings.Repeat("x", 2000)
		f.do(`SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, d date, s text, n bigint, kind enum('2', '1'));
			INSERT INTO t VALUES (1, '2020-01-01', '` + long + `b', 9000000000000000000, '2'), (2, '0000-00-00', '` + long + `a', 9e18, '1');
			CREATE TABLE changed (n int); INSERT INTO changed VALUES (9), (10)`)
		f.exposeAll()
		f.do("ALTER TABLE changed MODIFY n varchar(9)")
		f.answers(map[string]string{
			"SELECT min(d), count(d) FROM t":         "2020-01-01|1",
			"SELECT count(*) FROM t WHERE d IS NULL": "1",
			"SELECT id FROM t ORDER BY d LIMIT 1":    "1",
			"SELECT sum(id) FROM t WHERE kind = '1'": "2",
			"SELECT max(n) FROM changed":             "10",
		})
		assert.ErrorIs(t, f.refused("SELECT sum(n) FROM t"), catalog.ErrInvalid)
		// The source sorts by only the start of a text, so it may have either row first.
		if rows, err := catalog.Select[int](t.Context(), f.Catalog, f.Member, catalog.Query{SQL: "SELECT id FROM t ORDER BY s LIMIT 1"}); err == nil {
			assert.Equal(t, []int{2}, rows)
		} else {
			assert.ErrorContains(t, err, "comes before")
		}
	})
}

func TestTheRowsDecideWhereSQLiteCannot(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite()
	f.do(`CREATE TABLE t (id integer PRIMARY KEY, n integer, b boolean, d date, s text);
		INSERT INTO t VALUES (1, 1, 'true', '2020-01-01 00:00:00', x'62'), (2, 'n/a', 1, '2020-01-01', 'c')`)
	f.exposeAll()
	f.answers(map[string]string{
		"SELECT count(*) FROM t WHERE b":       "2",
		"SELECT d, count(*) FROM t GROUP BY d": "2020-01-01|2",
	})
	f.differs("comes before", "SELECT max(s) FROM t") // There a blob comes after any text.
	assert.ErrorContains(t, f.refused("SELECT sum(n) FROM t"), "n/a")
}

func TestClickHouseTotalsAndSortsExactlyOrNotAtAll(t *testing.T) {
	f := embedded(t)
	address, db := clickHouseSource(t)
	f.switchTo(clickhouse.Kind(), address, db)
	f.do(`CREATE TABLE t (id UInt8, small Int8, n Int64, u UInt64, at DateTime('Asia/Tokyo'), level Enum8('low' = 1, 'high' = 2))
		ENGINE = Memory`)
	f.do(`INSERT INTO t VALUES (1, 100, 9000000000000000000, 18446744073709551615, '2024-06-03 09:00:00', 'low'),
		(2, 100, 9000000000000000000, 1, '2024-06-04 09:00:00', 'high')`)
	f.exposeAll()
	f.answers(map[string]string{
		"SELECT sum(small), sum(u), min(t.at) FROM t":                 "200|18446744073709551616|2024-06-03T00:00:00Z",
		"SELECT count(*), sum(small), max(small) FROM t WHERE id > 5": "0|NULL|NULL",
		"SELECT id FROM t WHERE level IN ('low')":                     "1",
		"SELECT count(*) FROM t WHERE level <> 'none'":                "2",
	})
	assert.ErrorIs(t, f.refused("SELECT sum(n) FROM t"), catalog.ErrInvalid)
	f.differs("Enum8", "SELECT max(level) FROM t", "SELECT id FROM t WHERE level > 'low'")
}

func TestALimitMayBeATextParameter(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE t AS SELECT g AS id FROM generate_series(1, 9) AS g")
		f.exposeAll()
		query := catalog.Query{SQL: "SELECT id FROM t ORDER BY id LIMIT ? OFFSET ?", Params: []any{"2", "1"}}
		rows, err := f.Query(t.Context(), f.Member, query)
		require.NoError(t, err)
		assert.Equal(t, []string{"2", "3"}, catalogtest.Text(t, rows))
		assert.Equal(t, 3, f.watch.take()[0].Limit)
	})
}

func TestACaptureIsToldThatATableIsNarrowed(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite()
	f.do("CREATE TABLE People (id int, pay int); CREATE TABLE hidden (id int)")
	f.expose(connector.Exposure{Table: "People", As: "staff", Columns: []string{"id"}})
	for _, column := range []string{"id", "pay", "absent"} {
		assert.ErrorContains(t, f.tryCapture(connector.Capture{Name: "c", Query: "SELECT " + column + " FROM people"}),
			"sees only some columns or rows: read staff with")
	}
	assert.ErrorContains(t, f.tryCapture(connector.Capture{Name: "c", Query: "SELECT id FROM hidden"}), "not a table exposed")
}
