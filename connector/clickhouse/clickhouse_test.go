package clickhouse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/warehouse"
)

func open(t *testing.T) sourcetest.Source {
	address := sourcetest.Server(t, "VINTAGE_TEST_CLICKHOUSE")
	address.Path = ""
	name := sourcetest.CreateDatabase(t, sourcetest.Pool(t, "clickhouse", address.String()))
	address.Path = "/" + name
	return sourcetest.Open(t, connectortest.Source{
		Kind: clickhouse.Kind(), Settings: connector.Settings{URL: address.String()}, Schema: name,
		Integer: "Nullable(Int64)", Text: "LowCardinality(Nullable(String))", Decimal: "Nullable(Decimal(10,2))", Date: "Nullable(Date32)",
		Engine: "ENGINE = MergeTree ORDER BY tuple()",
	}, sourcetest.Pool(t, "clickhouse", address.String()+"?async_insert=0"))
}

func TestConformance(t *testing.T) {
	t.Run("url", func(t *testing.T) { connectortest.Run(t, open(t).Source) })
	t.Run("host's pool", func(t *testing.T) {
		s := open(t)
		db := sourcetest.Pool(t, "clickhouse", s.Settings.URL+"?limit=1&session_timezone=Asia/Tokyo&date_time_output_format=iso")
		connectortest.Run(t, s.With(connector.Settings{DB: db}).Source)
	})
}

func TestValuesArriveWhole(t *testing.T) {
	open(t).Values("v", [][4]string{
		{"Bool", "true", "boolean", "true"},
		{"UInt8", "3", "integer", "3"},
		{"Int64", "9007199254740995", "integer", "9007199254740995"},
		{"UInt64", "18446744073709551615", "decimal(38,0)", "18446744073709551615"},
		{"Int128", "'-170141183460469231731687303715884105728'", "string", "-170141183460469231731687303715884105728"},
		{"Decimal(38,10)", "'1234567890123456789012345678.01'", "decimal(38,10)", "1234567890123456789012345678.0100000000"},
		{"Decimal(76,40)", "'0.0000000000000000000000000000000000000001'", "string", "0.0000000000000000000000000000000000000001"},
		{"Float32", "0.1", "float", "0.1"},
		{"BFloat16", "0.5", "float", "0.5"},
		{"Nullable(Float64)", "nan", "float", "NaN"},
		{"Date", "'2149-06-06'", "date", "2149-06-06"},
		{"Date32", "'1900-01-01'", "date", "1900-01-01"},
		{"DateTime('Asia/Tokyo')", "'2024-06-03 09:00:00'", "timestamp", "2024-06-03T00:00:00Z"},
		{"DateTime64(6, 'UTC')", "'2299-12-31 23:59:59.999999'", "timestamp", "2299-12-31T23:59:59.999999Z"},
		{"DateTime64(3, 'UTC')", "'1955-04-02 01:02:03.25'", "timestamp", "1955-04-02T01:02:03.25Z"},
		{"DateTime64(9, 'UTC')", "'2024-06-03 09:00:00.000000001'", "string", "2024-06-03T09:00:00.000000001Z"},
		{"LowCardinality(String)", `'a\0🍇'`, "string", "a\x00🍇"},
		{"FixedString(4)", "'ab'", "string", "ab"},
		{"Enum8('a' = 1, 'Float' = 2)", "'Float'", "string", "Float"},
		{"UUID", "'00112233-4455-6677-8899-aabbccddeeff'", "string", "00112233-4455-6677-8899-aabbccddeeff"},
		{"IPv6", "'::1'", "string", "::1"},
		{"Array(Array(Nullable(Int32)))", "[[4, NULL], []]", "string", "[[4,null],[]]"},
		{"Array(Float64)", "[nan, 0.1]", "string", "[nan,0.1]"},
		{"Map(String, String)", `{'a': 'it''s'}`, "string", `{"a":"it's"}`},
		{"Tuple(a Int8, b String)", "(1, 'x')", "string", `{"a":1,"b":"x"}`},
		{"JSON", `'{"a": "b"}'`, "string", `{"a":"b"}`},
		{"Variant(Int8, String)", "NULL", "string", "NULL"},
		{"Dynamic", "'x'", "string", "x"},
		{"Point", "(1, 2)", "string", "(1,2)"},
		{"SimpleAggregateFunction(max, Int32)", "7", "integer", "7"},
		{"Nullable(DateTime)", "NULL", "timestamp", "NULL"},
	})
}

func TestTextThatIsNotUTF8IsRefusedUntilOverridden(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE b (`a\\`b?` String, hash FixedString(2)) ENGINE = Memory", `INSERT INTO b VALUES ('\xff', '\xff\0')`)
	r := s.Whole("b")
	assert.ErrorContains(t, s.Fail(r), "column a`b?")
	r.Columns[0].Type.Kind, r.Columns[1].Type.Kind = warehouse.Bytes, warehouse.Bytes
	assert.Equal(t, []string{"/w==|/wA="}, s.Read(r))
}

func TestFiltersAtTheEdgesOfTypes(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE f (id UInt8, day Date, at DateTime('Asia/Tokyo'), big UInt64) ENGINE = MergeTree ORDER BY (at, day)",
		"INSERT INTO f VALUES (1, '2024-06-03', '2024-06-03 09:00:00', 18446744073709551615), (2, '1970-01-01', 0, 18446744073709551614)")
	assert.Equal(t, []string{"1", "2"}, s.Where("f", "id", ">", "-1"))
	assert.Equal(t, []string{"1", "2"}, s.Where("f", "id", "<", "256"))
	assert.Equal(t, []string{"1"}, s.Where("f", "day", "=", "2024-06-03"))
	assert.Equal(t, []string{"1", "2"}, s.Where("f", "day", ">", "1969-12-31"))
	assert.Equal(t, []string{"1"}, s.Where("f", "at", "=", "2024-06-03T00:00:00Z"))
	assert.Equal(t, []string{"1", "2"}, s.Where("f", "at", "<", "2024-06-03T00:00:00.5Z"))
	assert.Equal(t, []string{"1"}, s.Where("f", "big", ">", "18446744073709551614"))
}

func TestApproval(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (id Int64) ENGINE = Memory", "CREATE TABLE b (id Int64) ENGINE = Memory", "CREATE TABLE `"+s.Schema+".b` (id Int64) ENGINE = Memory")
	s.Reads(map[string][]string{
		"SELECT number FROM numbers(3)":                                nil,
		"SELECT * FROM " + s.Schema + ".a":                             {"a"},
		"SELECT * FROM a WHERE id IN b":                                {"a", "b"},
		"SELECT * FROM `" + s.Schema + ".b`":                           {"b", s.Schema + ".b"},
		"WITH (SELECT * FROM b) AS c, b AS (SELECT c) SELECT * FROM b": {"b"},
	})
	tables, err := s.Driver.(connector.Capturer).Approve(t.Context(), "SELECT * FROM system.settings")
	require.NoError(t, err)
	assert.Equal(t, []connector.TableName{{Schema: "system", Name: "settings"}}, tables, "it is listed, and can never be exposed")
	sourcetest.Refuses(t, s.Driver, map[string]string{
		"SELECT * FROM file('in.csv')":          "table function file",
		"SELECT * FROM merge('.*')":             "table function merge",
		"SELECT file('in.csv')":                 "function file",
		"SELECT dictGet('d', 'a', 1)":           "function dictGet",
		"SELECT joinGet('b', 'id', 1)":          "function joinGet",
		"SELECT * FROM a SETTINGS readonly = 0": "SETTINGS",
		"SELECT * FROM a INTO OUTFILE 'out'":    "Syntax error",
		"SELECT {name:String}":                  "parameters",
		"SELECT 1) UNION ALL (SELECT 2":         "never opened",
		"SELECT * FROM nowhere":                 "nowhere",
		"SYSTEM FLUSH LOGS":                     "only a SELECT",
	})
}

func TestCapturesAreReadOnlyAndTyped(t *testing.T) {
	s := open(t)
	s.Do("CREATE VIEW mode AS SELECT toInt64(value) AS level FROM system.settings WHERE name = 'readonly'")
	types, rows := s.Capture("SELECT level, count(), NULL, 'a?$1' FROM mode GROUP BY level")
	assert.Equal(t, "integer|decimal(38,0)|string|string", types)
	assert.Equal(t, []string{"1|1|NULL|a?$1"}, rows)
}

const endless = "SELECT number FROM numbers(1000000000000000)"

func TestLostConnectionIsAnError(t *testing.T) { open(t).Cut(endless) }

func TestTimeLimit(t *testing.T) { open(t).TimesOut("SELECT max(number % 7) FROM (" + endless + ")") }

func TestErrorAfterTheFirstRowsFailsTheRead(t *testing.T) {
	rows, err := open(t).Start(t.Context(), "SELECT throwIf(number = 70000, 'halfway') FROM numbers(80000)")
	require.NoError(t, err)
	_, err = warehouse.ReadAll(t.Context(), rows)
	assert.ErrorContains(t, err, "halfway")
}

func TestRefusedURLs(t *testing.T) {
	sourcetest.RefusesURLs(t, clickhouse.Kind(), "", "http://u:hunter2@127.0.0.1/d", "clickhouse://u:hunter2%@127.0.0.1/d",
		"clickhouse://u:hunter2@127.0.0.1/d?readonly=0", "clickhouse://u:hunter2@127.0.0.1/d?secure=maybe")
}
