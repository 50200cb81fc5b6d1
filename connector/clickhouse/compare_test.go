package clickhouse_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/warehouse"
)

// In each case the first value passes at the source and the second does not, and as text one is the other way.
func TestTheSourceComparesWhatIsNotTextThere(t *testing.T) {
	s := open(t)
	answers := func(r connector.Read) []string {
		rows, err := s.Driver.(connector.TableReader).Read(t.Context(), r)
		require.NoError(t, err)
		return connectortest.Text(t, rows)
	}
	const uuid = "00000000-0000-0000-ffff-00000000000a"
	for _, c := range [][5]string{
		{"Enum8('low' = 1, 'high' = 2)", "'high'", "'low'", ">", "low"},
		{"Nullable(Enum8('low' = 1, 'high' = 2))", "'high'", "NULL", ">", "low"},
		{"LowCardinality(Nullable(FixedString(4)))", "'cd'", "'ab'", "<>", "ab\x00\x00"},
		{"UUID", "'" + uuid + "'", "'10000000-0000-0000-0000-000000000000'", ">", "10000000-0000-0000-0000-000000000000"},
		{"UUID", "'10000000-0000-0000-0000-000000000000'", "'" + uuid + "'", "<>", strings.ToUpper(uuid)},
		{"IPv4", "'10.0.0.10'", "'10.0.0.1'", ">", "10.0.0.9"},
		{"IPv6", "'::2'", "'::1'", "<>", "0:0:0:0:0:0:0:1"},
		{"Int128", "'-170141183460469231731687303715884105728'", "-1", "<", "-170141183460469231731687303715884105727"},
		{"UInt256", "10", "2", ">", "9"},
		{"Decimal(76,40)", "'1.5'", "'15'", "=", "1.50"},
		{"DateTime64(9, 'Asia/Tokyo')", "'2024-06-03 09:00:00'", "'2024-06-03 09:00:00.000000001'", "=", "2024-06-03T00:00:00Z"},
		{"Array(Int32)", "[10]", "[2]", ">", "[9]"},
	} {
		s.Do("CREATE OR REPLACE TABLE c (id UInt8, v "+c[0]+") ENGINE = Memory", "INSERT INTO c VALUES (1, "+c[1]+"), (2, "+c[2]+")")
		r := s.Whole("c")
		require.Equal(t, connector.Typed, r.Columns[1].Comparison, c)
		r.Columns, r.Tests = r.Columns[:1], []connector.Test{{Column: r.Columns[1], Op: c[3], Value: c[4]}}
		assert.Equal(t, []string{"1|1", "2|0"}, answers(r), c)
		r.Tests[0].Narrows = true
		assert.Equal(t, []string{"1|1"}, answers(r), c)
	}
}

func TestAValueThatItsColumnCannotHoldFailsTheRead(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE c (e Enum8('a' = 1), id UUID, n UInt128, m Int128, d Decimal(40,1), l Array(String)) ENGINE = Memory")
	r := s.Whole("c")
	for i, value := range []string{"b", "none", "340282366920938463463374607431768211461", "", "1.55", `["a"]`} {
		r.Tests = []connector.Test{{Column: r.Columns[i], Op: "<>", Value: value, Narrows: true}}
		assert.ErrorContains(t, s.Fail(r), "cannot compare the column "+r.Columns[i].Name)
	}
}

func TestACapturesColumnIsComparedAtTheSource(t *testing.T) {
	capturer, query := open(t).Driver.(connector.Capturer), "SELECT toInt128(number) AS n, 'x' AS s FROM numbers(9, 2)"
	columns, err := capturer.Columns(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, []connector.Comparison{connector.Typed, ""}, []connector.Comparison{columns[0].Comparison, columns[1].Comparison})
	tests := []connector.Test{{Column: columns[0], Op: ">", Value: "9"}}
	rows, err := capturer.Capture(t.Context(), connector.Query{Text: query, Columns: columns, Tests: tests})
	require.NoError(t, err)
	require.Equal(t, []string{"10|x|1", "9|x|0"}, connectortest.Text(t, rows))
}

// The test server's users.xml has the policies, since it cannot make one by SQL.
func TestRowPoliciesFailAReadUnlessTheyAreMeant(t *testing.T) {
	s := open(t)
	s.Do("CREATE DATABASE IF NOT EXISTS vintage_policies")
	for _, table := range []string{"some ENGINE = MergeTree ORDER BY id", "none ENGINE = Memory", "every ENGINE = MergeTree ORDER BY id"} {
		s.Do("CREATE TABLE IF NOT EXISTS vintage_policies." + table + " AS SELECT number AS id FROM numbers(3)")
	}
	hiding := map[string]string{
		"plain":  "VIEW plain AS SELECT id FROM vintage_policies.some",
		"empty":  "VIEW empty AS SELECT id FROM vintage_policies.none",
		"scalar": "VIEW scalar AS SELECT (SELECT count() FROM vintage_policies.some) AS id",
		"listed": "VIEW listed AS SELECT id FROM vintage_policies.every WHERE id IN (SELECT id FROM vintage_policies.some)",
		"unfit":  "VIEW unfit AS SELECT (SELECT count() FROM vintage_policies.some) AS id, hostName() AS host",
		"opaque": "VIEW opaque AS SELECT (SELECT count() FROM merge(vintage_policies, '^some$')) AS id",
		"merged": "TABLE merged (id UInt64) ENGINE = Merge(vintage_policies, '^some$')",
	}
	meant := s.With(connector.Settings{URL: s.Settings.URL, Options: map[string]string{"row_security": "true"}})
	for name, create := range hiding {
		s.Do("CREATE " + create)
		r := s.Whole(name)
		_, captured := s.Start(t.Context(), "SELECT count() FROM "+name)
		for _, err := range []error{s.Fail(r), captured, s.Driver.(connector.Checker).Check(t.Context(), r)} {
			assert.ErrorContains(t, err, "row-level security", name)
		}
		assert.Len(t, meant.Read(r), map[bool]int{false: 1}[name == "empty"], name)
	}
	_, err := s.Start(t.Context(), "SELECT * FROM vintage_policies.some")
	require.ErrorContains(t, err, "row_security")
	_, rows := s.Capture("SELECT count() FROM vintage_policies.every")
	require.Equal(t, []string{"3"}, rows, "a policy that passes every row hides none")
}

func TestAnOldServerIsRefusedByItsVersion(t *testing.T) {
	s := open(t)
	var version string
	require.NoError(t, sourcetest.Pool(t, "clickhouse", s.Settings.URL).QueryRowContext(t.Context(), "SELECT version()").Scan(&version))
	line := proxy.New(t, s.Settings.URL)
	driver := connectortest.Open(t, clickhouse.Kind(), connector.Settings{URL: line.URL})
	claim := func(release string) { line.Replace(version, release+strings.Repeat("1", len(version)-len(release))) }
	claim("24.3.")
	err := driver.Ping(t.Context())
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
	require.ErrorContains(t, err, "the server is ClickHouse 24.3.")
	require.ErrorContains(t, err, "needs 24.8 or later")
	claim("24.8.")
	require.NoError(t, driver.Ping(t.Context()))
}

func TestASurveyOfTwoSizesOfATypeKeepsEachText(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE c (a DateTime64(7, 'UTC'), b DateTime64(9, 'UTC')) ENGINE = Memory", "INSERT INTO c VALUES (0, 0)")
	r, other := s.Whole("c"), s.Whole("c")
	other.Columns, other.Survey = other.Columns[1:], &connector.Survey{}
	r.Columns, r.Survey = r.Columns[:1], &connector.Survey{Others: []connector.Read{other}}
	rows, err := s.Driver.(connector.TableReader).Read(t.Context(), r)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"1970-01-01T00:00:00.0000000Z|1", "1970-01-01T00:00:00.000000000Z|1"}, connectortest.Text(t, rows))
}
