package postgres_test

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/warehouse"
)

func open(t *testing.T) sourcetest.Source {
	address := sourcetest.Server(t, "VINTAGE_TEST_POSTGRES")
	address.Path = "/" + sourcetest.CreateDatabase(t, sourcetest.Pool(t, "pgx", address.String()))
	return sourcetest.Open(t, connectortest.Source{
		Kind: postgres.Kind(), Settings: connector.Settings{URL: address.String()}, Schema: "public",
		Integer: "bigint", Text: "varchar(40)", Decimal: "numeric(10,2)", Date: "date",
	}, sourcetest.Pool(t, "pgx", address.String()))
}

func TestConformance(t *testing.T) { connectortest.Run(t, open(t).Source) }

func TestConformanceThroughPgBouncer(t *testing.T) {
	s := open(t)
	direct, err := url.Parse(s.Settings.URL)
	require.NoError(t, err)
	pooled := sourcetest.Server(t, "VINTAGE_TEST_PGBOUNCER")
	pooled.Path = direct.Path
	admin := sourcetest.Pool(t, "pgx", sourcetest.Server(t, "VINTAGE_TEST_POSTGRES").String())
	t.Cleanup(func() { // PgBouncer's connections would keep the database from being dropped.
		const end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1"
		_, err := admin.ExecContext(context.WithoutCancel(t.Context()), end, direct.Path[1:])
		require.NoError(t, err)
	})
	connectortest.Run(t, s.With(connector.Settings{URL: pooled.String()}).Source)
}

func TestValuesArriveWholeWhateverTheSessionsSettings(t *testing.T) {
	s := open(t)
	host := sourcetest.Pool(t, "pgx", s.Settings.URL+"&TimeZone=Asia/Tokyo&DateStyle=German&bytea_output=escape&extra_float_digits=-5&IntervalStyle=sql_standard")
	host.SetMaxOpenConns(1)
	s = s.With(connector.Settings{DB: host})
	s.Do("CREATE TYPE mood AS ENUM ('ok')", "CREATE DOMAIN price AS numeric(6,2)", "CREATE DOMAIN fare AS price", "CREATE DOMAIN code AS char(5)")
	s.Values("v", [][4]string{
		{"boolean", "false", "boolean", "false"},
		{"bigint", "9007199254740995", "integer", "9007199254740995"},
		{"numeric(20,0)", "18446744073709551615", "decimal(38,0)", "18446744073709551615"},
		{"numeric(38,10)", "-1234567890123456789012345678.0123456789", "decimal(38,10)", "-1234567890123456789012345678.0123456789"},
		{"numeric", "12345678901234567.891", "string", "12345678901234567.891"},
		{"numeric", "0.000000000001", "string", "0.000000000001"},
		{"numeric(50,2)", "1", "string", "1.00"},
		{"fare", "2.5", "decimal(38,2)", "2.50"},
		{"real", "0.1", "float", "0.1"},
		{"double precision", "0.30000000000000004", "float", "0.30000000000000004"},
		{"double precision", "'-Infinity'", "float", "-Infinity"},
		{"text", `E'a\tb\nc\\N\r\b\f\x0b\\.'`, "string", "a\tb\nc\\N\r\b\f\v\\."},
		{"text", `'\N'`, "string", `\N`},
		{"char(3)", "'é'", "string", "é"},
		{"code", `E' a\t'`, "string", " a\t"},
		{"money", "-92233720368547758.08", "decimal(38,2)", "-92233720368547758.08"},
		{"bytea", `'\x00ff5c'`, "bytes", "AP9c"},
		{"date", "'0001-01-01'", "date", "0001-01-01"},
		{"timestamp", "'2024-06-03 01:02:03.000004'", "timestamp", "2024-06-03T01:02:03.000004Z"},
		{"timestamptz", "'1850-01-01 00:00+02'", "timestamp", "1849-12-31T22:00:00Z"},
		{"int[]", "NULL", "string", "NULL"},
		{"int[]", "'{}'", "string", "[]"},
		{"int[]", "'[0:1]={4,5}'", "string", `"[0:1]={4,5}"`},
		{"int[]", "'{4,NULL}'", "string", "[4,null]"},
		{"int[]", "'{{1,2},{3,4}}'", "string", "[[1,2],[3,4]]"},
		{"json", `'{"a": 1.10}'`, "string", `{"a": 1.10}`},
		{"uuid", "'00112233-4455-6677-8899-aabbccddeeff'", "string", "00112233-4455-6677-8899-aabbccddeeff"},
		{"interval", "'1 month 2 seconds'", "string", "P1MT2S"},
		{"time", "'24:00'", "string", "24:00:00"},
		{"mood", "'ok'", "string", "ok"},
	})
	var zone string
	require.NoError(t, host.QueryRowContext(t.Context(), "SHOW TimeZone").Scan(&zone))
	assert.Equal(t, "Asia/Tokyo", zone, "the host's session is as it was")
}

func TestAValueWithNoMatchNamesItsColumn(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE odd (amount numeric(6,2), due date, born timestamptz)", "INSERT INTO odd VALUES ('NaN', 'infinity', '0044-03-15 00:00Z BC')")
	for i, text := range []string{"NaN", "infinity", "0044-03-15 00:00:00+00 BC"} {
		r := s.Whole("odd")
		r.Columns = r.Columns[i : i+1]
		err := s.Fail(r)
		assert.ErrorIs(t, err, warehouse.ErrInvalid)
		assert.ErrorContains(t, err, "column "+r.Columns[0].Name)
		r.Columns[0].Type = warehouse.Type{Kind: warehouse.String}
		assert.Equal(t, []string{text}, s.Read(r))
	}
}

func TestFiltersArePushedOnlyWhereTheyAreExact(t *testing.T) {
	s := open(t)
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	s.Do(`CREATE TABLE "odd ""name" (id int, tenant text, "U u" uuid, at timestamp)`,
		`INSERT INTO "odd ""name" VALUES (1, 'a''\', '`+id+`', '2024-01-01 00:00:00.000001'), (2, 'B', NULL, '2024-01-01')`)
	const table = `odd "name`
	assert.Equal(t, []string{"1"}, s.Where(table, "tenant", "=", `a'\`))
	assert.Equal(t, []string{"1", "2"}, s.Where(table, "tenant", "<", "a"))
	assert.Equal(t, []string{"1"}, s.Where(table, "U u", "=", id))
	assert.Equal(t, []string{"1", "2"}, s.Where(table, "U u", "=", "no uuid"))
	assert.Equal(t, []string{"1"}, s.Where(table, "at", ">", "2024-01-01T00:00:00Z"))
	assert.Equal(t, []string{"1", "2"}, s.Where(table, "id", ">", "-9223372036854775808"))
}

func TestApproval(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (id int, name text, at timestamptz, doc jsonb)", "CREATE TABLE b (id int)",
		"CREATE FUNCTION peek(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT max(id) FROM b'")
	s.Reads(map[string][]string{
		"TABLE a":                                                               {"a"},
		"WITH b AS (TABLE b) TABLE b":                                           {"b"},
		"WITH b AS (TABLE a) TABLE b":                                           {"a"},
		"WITH b AS (TABLE a) TABLE public.b":                                    {"a", "b"},
		"WITH x AS (TABLE b), b AS (SELECT 1) TABLE x":                          {"b"},
		"(WITH b AS (SELECT 1) TABLE b) UNION TABLE b":                          {"b"},
		"WITH RECURSIVE b AS (SELECT 1 AS n UNION SELECT n FROM b) TABLE b":     nil,
		"SELECT 1 FROM a ORDER BY (SELECT 1 FROM b) LIMIT (SELECT 1 FROM gone)": {"a", "b", "gone"},
		`SELECT a.name, date_trunc('day', at), extract(year FROM at), now() AT TIME ZONE 'UTC', doc->>'k', trim(name), count(*) OVER (),
			substring(name FROM 1), name LIKE 'a' ESCAPE '!', id::numeric(6,2), current_date, to_char(at, 'YYYY'), length(name), g
			FROM a, generate_series(1, 2) AS g WHERE id BETWEEN 1 AND 2 AND id = ANY (ARRAY[1])`: {"a"},
		"SELECT sum(id), avg(id), string_agg(name, ','), percentile_cont(0.5) WITHIN GROUP (ORDER BY id), jsonb_agg(doc) FROM a": {"a"},
	})
	sourcetest.Refuses(t, s.Driver, map[string]string{
		"WITH gone AS (DELETE FROM a RETURNING *) TABLE gone":     "writes",
		"SELECT * INTO c FROM a":                                  "writes",
		"SELECT * FROM a FOR UPDATE":                              "locks",
		"SELECT $1":                                               "parameters",
		"EXPLAIN ANALYZE TABLE a":                                 "one SELECT",
		"SELECT nextval('s')":                                     "nextval",
		"SELECT pg_read_file('absent')":                           "pg_read_file",
		"SELECT ('absent'::text).pg_read_file":                    "pg_read_file",
		"SELECT f.pg_read_file FROM unnest(ARRAY['absent']) AS f": "pg_read_file",
		"SELECT * FROM query_to_xml('TABLE b', true, true, '')":   "query_to_xml",
		"SELECT set_config('transaction_read_only', 'off', true)": "set_config",
		"SELECT current_setting('port'), 1":                       "current_setting",
		"SELECT pg_sleep(1)":                                      "pg_sleep",
		"SELECT peek(1)":                                          "peek",
		"SELECT public.peek(1)":                                   "not built in",
		"SELECT 1 OPERATOR(public.+) 1":                           "not built in",
		"SELECT (NULL::b).*":                                      "not a type",
		"SELECT 'b'::regclass":                                    "not a type",
		"SELECT 1" + strings.Repeat("+1", 50_000):                 "at most",
		"SELECT " + strings.Repeat("NOT ", 5000) + "true":         "at most",
	})
	for _, deep := range []string{"SELECT 1" + strings.Repeat("+1", 1990), "SELECT 1" + strings.Repeat(" UNION SELECT 1", 1990)} {
		s.Reads(map[string][]string{deep: nil})
	}
}

func TestACaptureCannotWriteEvenThroughAView(t *testing.T) {
	s := open(t)
	s.Do("CREATE SEQUENCE tickets", "CREATE VIEW ticket AS SELECT nextval('tickets')")
	rows, err := s.Start(t.Context(), "TABLE ticket")
	require.NoError(t, err)
	_, err = warehouse.ReadAll(t.Context(), rows)
	assert.ErrorContains(t, err, "read-only transaction")
}

func TestColumnsOfOneNameAreToldApart(t *testing.T) {
	types, rows := open(t).Capture("/* é */ ; SELECT 1 AS n, 'x' AS n ; -- done")
	assert.Equal(t, "integer|string", types)
	assert.Equal(t, []string{"1|x"}, rows)
}

func TestALostOrSlowSource(t *testing.T) {
	s := open(t)
	s.Cut("SELECT generate_series(1, 1000000000)")
	s.TimesOut("WITH RECURSIVE r AS (SELECT 1 UNION ALL TABLE r) SELECT count(*) FROM r")
}

func TestBadURLsAreRefusedWithoutBeingShown(t *testing.T) {
	sourcetest.RefusesURLs(t, postgres.Kind(), "", "mysql://u:hunter2@h/d", "postgres://u:hunter2@h:port/d", "postgres://u:hunter2@h/d?sslmode=maybe")
}
