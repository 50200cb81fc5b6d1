package mysql_test

import (
	"database/sql"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/warehouse"
)

// pool opens the source's database as a host would.
func pool(t *testing.T, s sourcetest.Source, options string) *sql.DB {
	address, err := url.Parse(s.Settings.URL)
	require.NoError(t, err)
	return sourcetest.MySQLPool(t, *address, s.Schema, options)
}

func open(t *testing.T, server url.URL) sourcetest.Source {
	name := sourcetest.CreateDatabase(t, sourcetest.MySQLPool(t, server, "", ""))
	server.Path = "/" + name
	return sourcetest.Open(t, connectortest.Source{
		Kind: mysql.Kind(), Settings: connector.Settings{URL: server.String()}, Schema: name,
		Integer: "BIGINT", Text: "VARCHAR(40) CHARACTER SET utf8mb4", Decimal: "DECIMAL(10,2)", Date: "DATE",
	}, sourcetest.MySQLPool(t, server, name, "sql_mode=''&time_zone='%2B02:00'"))
}

// each runs a test on an empty database of each server.
func each(t *testing.T, test func(*testing.T, sourcetest.Source)) {
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) { test(t, open(t, server)) })
}

// awkward has each option of a host's pool that could change an answer.
const awkward = "parseTime=true&loc=Asia%2FTokyo&multiStatements=true&charset=latin1&time_zone='-07:00'&sql_select_limit=1&" +
	"group_concat_max_len=4&sql_mode='PAD_CHAR_TO_FULL_LENGTH,NO_ENGINE_SUBSTITUTION'"

func bothPools(t *testing.T, test func(*testing.T, sourcetest.Source)) {
	t.Run("url", func(t *testing.T) { each(t, test) })
	t.Run("host's pool", func(t *testing.T) {
		each(t, func(t *testing.T, s sourcetest.Source) { test(t, s.With(connector.Settings{DB: pool(t, s, awkward)})) })
	})
}

func TestConformance(t *testing.T) {
	bothPools(t, func(t *testing.T, s sourcetest.Source) { connectortest.Run(t, s.Source) })
}

func TestValuesArriveWhole(t *testing.T) {
	bothPools(t, func(_ *testing.T, s sourcetest.Source) {
		s.Values("v", [][4]string{
			{"TINYINT(1)", "3", "integer", "3"},
			{"BIGINT", "9007199254740995", "integer", "9007199254740995"},
			{"BIGINT", "-9223372036854775808", "integer", "-9223372036854775808"},
			{"BIGINT UNSIGNED", "18446744073709551615", "decimal(38,0)", "18446744073709551615"},
			{"INT(12) UNSIGNED ZEROFILL", "4294967295", "integer", "4294967295"},
			{"DECIMAL(38,10)", "-1234567890123456789012345678.0123456789", "decimal(38,10)", "-1234567890123456789012345678.0123456789"},
			{"DECIMAL(65,30)", "0.5", "string", "0.500000000000000000000000000000"},
			{"FLOAT", "16777216", "float", "16777216"},
			{"FLOAT", "0.1", "float", "0.1"},
			{"DOUBLE", "1.7976931348623157e308", "float", "1.7976931348623157e+308"},
			{"BIT(1)", "1", "integer", "1"},
			{"BIT(12)", "2049", "integer", "2049"},
			{"YEAR", "2155", "integer", "2155"},
			{"DATE", "'0001-01-01'", "date", "0001-01-01"},
			{"DATETIME(6)", "'9999-12-31 23:59:59.999999'", "timestamp", "9999-12-31T23:59:59.999999Z"},
			{"TIMESTAMP(3) NULL", "'2024-06-03 12:00:00.125'", "timestamp", "2024-06-03T10:00:00.125Z"},
			{"TIME(2)", "'-838:59:58.25'", "string", "-838:59:58.25"},
			{"VARCHAR(9) CHARACTER SET latin1", "'é '", "string", "é "},
			{"CHAR(6)", "'shop'", "string", "shop"},
			{"TEXT CHARACTER SET utf8mb4", "'🍇'", "string", "🍇"},
			{"VARCHAR(9) COLLATE utf8mb4_bin", "''", "string", ""},
			{"ENUM('a(1)', 'unsigned')", "'unsigned'", "string", "unsigned"},
			{"SET('a', 'b')", "'b,a'", "string", "a,b"},
			{"JSON", `'{"a": 18446744073709551615}'`, "string", `{"a": 18446744073709551615}`},
			{"VARBINARY(4)", "x'00ff'", "bytes", "AP8="},
			{"POINT", "POINT(0, 0)", "bytes", "AAAAAAEBAAAAAAAAAAAAAAAAAAAAAAAAAA=="},
			{"INT", "NULL", "integer", "NULL"},
		})
	})
}

func TestZeroDatesAreNullWithAWarning(t *testing.T) {
	bothPools(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE d (day DATE, at DATETIME(3))", "INSERT INTO d VALUES ('0000-00-00', '0000-00-00'), ('2024-06-03', NULL)")
		r, warned := s.Whole("d"), []string{}
		r.Warn = func(column, note string) { warned = append(warned, column+": "+note) }
		assert.Equal(t, []string{"2024-06-03|NULL", "NULL|NULL"}, s.Read(r))
		assert.Equal(t, []string{"day: a zero date was read as NULL", "at: a zero date was read as NULL"}, warned)

		s.Do("INSERT INTO d VALUES ('2024-00-15', NULL)")
		assert.ErrorContains(t, s.Fail(r), `column day: "2024-00-15"`)
		r.Columns = r.Columns[:1]
		r.Columns[0].Type = warehouse.Type{Kind: warehouse.String}
		assert.Equal(t, []string{"0000-00-00", "2024-00-15", "2024-06-03"}, s.Read(r))
	})
}

func TestFiltersCompareAsVintageDoes(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE f (id INT, name VARCHAR(9) CHARACTER SET latin1, y YEAR, at TIMESTAMP NULL, big BIGINT UNSIGNED)",
			"INSERT INTO f VALUES (1, 'é', 2024, '2024-06-03 12:00:00', 18446744073709551615), (2, 'E', 1999, NULL, 18446744073709551614), (3, 'e ', NULL, NULL, 0)")
		assert.Equal(t, []string{"1"}, s.Where("f", "name", "=", "é"))
		assert.Empty(t, s.Where("f", "name", "=", "🍇"))
		assert.Equal(t, []string{"1", "3"}, s.Where("f", "name", ">", "e"))
		assert.Subset(t, s.Where("f", "y", ">", "24"), []string{"1", "2"})
		assert.Equal(t, []string{"1"}, s.Where("f", "at", "=", "2024-06-03T10:00:00Z"))
		assert.Contains(t, s.Where("f", "at", "<", "9999-01-01"), "1")
		assert.Equal(t, []string{"1"}, s.Where("f", "big", "=", "18446744073709551615"))
	})
}

func TestDiscoversCompositeKeysAndOddNames(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE `a``b?` (`x y` INT, `select` INT, PRIMARY KEY (`x y`, `select`)) COMMENT 'odd'", "INSERT INTO `a``b?` VALUES (1, 2)",
			"CREATE TABLE child (q INT, p INT, FOREIGN KEY (p, q) REFERENCES `a``b?` (`x y`, `select`))")
		parent := s.Whole("a`b?")
		assert.Equal(t, "odd", parent.Table.Comment)
		assert.Equal(t, []string{"x y", "select"}, parent.Table.Key)
		assert.Equal(t, []string{"1|2"}, s.Read(parent))
		assert.Equal(t, []connector.ForeignKey{{Columns: []string{"p", "q"}, Table: parent.Table.TableName, References: parent.Table.Key}}, s.Whole("child").Table.ForeignKeys)
	})
}

func TestHostsSessionIsLeftAsItWas(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE a (id INT)", "INSERT INTO a VALUES (1), (2), (3)")
		db := pool(t, s, awkward)
		db.SetMaxOpenConns(1)
		state := func() (text string) {
			require.NoError(t, db.QueryRowContext(t.Context(), `SELECT CONCAT_WS(' ', CONNECTION_ID(), @@time_zone, @@character_set_client,
			@@character_set_results, @@sql_select_limit, @@group_concat_max_len, @@net_write_timeout, @@sql_mode)`).Scan(&text))
			return text
		}
		before := state()
		borrower := s.With(connector.Settings{DB: db})
		_, rows := borrower.Capture("SELECT GROUP_CONCAT(id ORDER BY id SEPARATOR '--') AS ids FROM a")
		assert.Equal(t, []string{"1--2--3"}, rows)
		require.NoError(t, borrower.Driver.Close())
		assert.Equal(t, before, state())
		_, err := db.ExecContext(t.Context(), "INSERT INTO a VALUES (4)")
		assert.NoError(t, err)
	})
}

// endless has wide rows and few joins, since MySQL gathers all but one side of a join before it sends a row.
const endless = "WITH d AS (SELECT 1 AS n UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6), " +
	"e AS (SELECT a.n FROM d a, d b, d c) SELECT REPEAT(a.n, 1000) AS s FROM e a, e b, e c"

func TestLostConnectionIsAnError(t *testing.T) {
	each(t, func(_ *testing.T, s sourcetest.Source) { s.Cut(endless) })
}

func TestTimeLimit(t *testing.T) {
	each(t, func(_ *testing.T, s sourcetest.Source) { s.TimesOut(endless) })
}

func TestWrongPassword(t *testing.T) {
	sourcetest.EachMySQL(t, func(t *testing.T, address url.URL) {
		address.User = url.User(address.User.Username())
		err := connectortest.Open(t, mysql.Kind(), connector.Settings{URL: address.String(), Secret: "hunter2"}).Ping(t.Context())
		require.ErrorIs(t, err, warehouse.ErrUnavailable)
		assert.ErrorContains(t, err, "Access denied")
		assert.NotContains(t, err.Error(), "hunter2")
	})
}

func TestRefusedURLs(t *testing.T) {
	sourcetest.RefusesURLs(t, mysql.Kind(), "", "u:hunter2@tcp(127.0.0.1)/d", "mysql://u:hunter2%@127.0.0.1/d", "mysql://u:1?hunter2@127.0.0.1/d",
		"mysql://u:hunter2@127.0.0.1/d?allowAllFiles=true", "mysql://u:hunter2@127.0.0.1/d?multiStatements=true", "mysql://u:hunter2@127.0.0.1/d?tls=maybe")
}

func TestAKeyMayMatchSeveralSpellings(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE p (k VARCHAR(9), KEY (k))", "INSERT INTO p VALUES ('abc'), ('ABC'), ('x'), ('x')",
			"CREATE TABLE c (k VARCHAR(9))", "INSERT INTO c VALUES ('abc'), ('ABC'), ('x'), ('none'), (NULL)")
		r := s.Whole("c")
		key := connector.ForeignKey{Columns: []string{"k"}, Table: s.Whole("p").Table.TableName, References: []string{"k"}}
		r.Tests = []connector.Test{{Column: r.Columns[0], Key: key}}
		assert.Equal(t, []string{"ABC|1", "NULL|0", "abc|1", "none|0", "x|0"}, s.Read(r))
	})
}
