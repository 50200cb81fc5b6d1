package sqlserver_test

import (
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/sqlserver"
)

// open needs the URL of an account that may create databases. CI has no SQL Server, so it skips too.
func open(t *testing.T) sourcetest.Source {
	const variable = "VINTAGE_TEST_SQLSERVER"
	if os.Getenv(variable) == "" {
		t.Skip("skipped: " + variable + " is not set")
	}
	address, err := url.Parse(os.Getenv(variable))
	require.NoError(t, err)
	admin := sourcetest.Pool(t, "sqlserver", address.String())
	name := sourcetest.CreateDatabase(t, admin)
	_, err = admin.ExecContext(t.Context(), "ALTER DATABASE "+name+" SET ALLOW_SNAPSHOT_ISOLATION ON")
	require.NoError(t, err)
	options := address.Query()
	options.Set("database", name)
	address.RawQuery = options.Encode()
	return sourcetest.Open(t, connectortest.Source{
		Kind: sqlserver.Kind(), Settings: connector.Settings{URL: address.String()}, Schema: "dbo",
		Integer: "bigint", Text: "nvarchar(40)", Decimal: "decimal(10,2)", Date: "date",
	}, sourcetest.Pool(t, "sqlserver", address.String()))
}

func TestServerConformance(t *testing.T) {
	t.Run("url", func(t *testing.T) { connectortest.Run(t, open(t).Source) })
	t.Run("host's pool", func(t *testing.T) {
		s := open(t)
		connectortest.Run(t, s.With(connector.Settings{DB: sourcetest.Pool(t, "sqlserver", s.Settings.URL)}).Source)
	})
}

func TestServerValuesArriveWhole(t *testing.T) {
	open(t).Values("v", [][4]string{
		{"uniqueidentifier", "'00112233-4455-6677-8899-AABBCCDDEEFF'", "string", "00112233-4455-6677-8899-aabbccddeeff"},
		{"bit", "1", "boolean", "true"},
		{"tinyint", "255", "integer", "255"},
		{"bigint", "9007199254740995", "integer", "9007199254740995"},
		{"numeric(38,0)", "18446744073709551615", "decimal(38,0)", "18446744073709551615"},
		{"money", "922337203685477.5807", "decimal(38,4)", "922337203685477.5807"},
		{"real", "0.1", "float", "0.1"},
		{"date", "'0001-01-01'", "date", "0001-01-01"},
		{"datetime", "'1753-01-01T00:00:00.003'", "timestamp", "1753-01-01T00:00:00.003Z"},
		{"datetime2(6)", "'9999-12-31T23:59:59.999999'", "timestamp", "9999-12-31T23:59:59.999999Z"},
		{"datetime2", "'2024-06-03T10:00:00.1234567'", "string", "2024-06-03T10:00:00.1234567Z"},
		{"datetimeoffset(0)", "'2024-06-03T12:00:00+02:00'", "timestamp", "2024-06-03T10:00:00Z"},
		{"time", "'12:00:00.1234567'", "string", "12:00:00.1234567"},
		{"nvarchar(max)", "N'🍇'", "string", "🍇"},
		{"nchar(6)", "N'shop'", "string", "shop"},
		{"sysname", "N'name'", "string", "name"},
		{"xml", "'<a>1</a>'", "string", "<a>1</a>"},
		{"hierarchyid", "'/1/2/'", "string", "/1/2/"},
		{"sql_variant", "CAST(1.2345 AS money)", "string", "1.2345"},
		{"varbinary(4)", "0x00FF", "bytes", "AP8="},
		{"int", "NULL", "integer", "NULL"},
	})
}

func TestServerResolvesNames(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE Orders (id int)", "CREATE SYNONYM alias FOR Orders")
	s.Reads(map[string][]string{"SELECT id FROM Orders": {"Orders"}, "SELECT id FROM [dbo].[Orders]": {"Orders"}})
	sourcetest.Refuses(t, s.Driver, map[string]string{"SELECT * FROM alias": "alias", "SELECT * FROM sysobjects": "sysobjects"})
}

const endless = "WITH d AS (SELECT n FROM (VALUES (1), (2), (3), (4), (5), (6)) v (n)), e AS (SELECT a.n FROM d a, d b, d c) " +
	"SELECT a.n FROM e a, e b, e c, e f, e g"

func TestServerLostConnectionIsAnError(t *testing.T) { open(t).Cut(endless) }

func TestServerTimeLimit(t *testing.T) { open(t).TimesOut(endless) }

func TestServerRefusesRowsThatAPolicyFilters(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (id int)", "INSERT INTO a VALUES (1), (2)", "CREATE VIEW v AS SELECT id FROM a",
		"CREATE FUNCTION dbo.first(@id int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 AS ok WHERE @id = 1",
		"CREATE SECURITY POLICY p ADD FILTER PREDICATE dbo.first(id) ON dbo.a")
	require.ErrorContains(t, s.Fail(s.Whole("a")), "row-level security")
	require.ErrorContains(t, s.Fail(s.Whole("v")), "row-level security")
	s.Do("CREATE SYNONYM alias FOR a", "CREATE VIEW aliased AS SELECT id FROM alias",
		"CREATE VIEW outside AS SELECT number FROM master.dbo.spt_values")
	require.ErrorContains(t, s.Fail(s.Whole("aliased")), "synonym")
	require.ErrorContains(t, s.Fail(s.Whole("outside")), "another database")
	s = s.With(connector.Settings{URL: s.Settings.URL, Options: map[string]string{connector.OptionRowSecurity: "true"}})
	require.Equal(t, []string{"1"}, s.Read(s.Whole("v")))
}
