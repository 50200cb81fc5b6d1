package connector_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
)

func TestARangeOfAMySQLEnumIsRefused(t *testing.T) {
	f := embedded(t)
	f.switchToMySQL(*sourcetest.Server(t, "VINTAGE_TEST_MYSQL"))
	f.do(`CREATE TABLE moods (e enum('sad', 'ok', 'happy')); CREATE TABLE later (e varchar(9));
		INSERT INTO moods VALUES ('sad'), ('ok'), ('happy')`)
	f.expose(connector.Exposure{Table: "moods", Filters: where("e", "<>", "sad")},
		connector.Exposure{Table: "later", Filters: where("e", ">=", "ok")})
	f.answers(map[string]string{"SELECT e FROM moods ORDER BY lower(e)": "happy ok"})
	_, err := f.tryExpose("db", connector.Exposure{Table: "moods", As: "glad", Filters: where("e", ">=", "ok")})
	assert.ErrorContains(t, err, "with a <> for each one to hide")

	f.do("ALTER TABLE later MODIFY e enum('sad', 'ok', 'happy')")
	_, err = f.connections.Discover(t.Context(), f.Admin, "db")
	require.NoError(t, err)
	assert.ErrorContains(t, f.refused("SELECT e FROM later"), "with a <> for each one to hide")
	f.expose(connector.Exposure{Table: "later", Filters: where("e", "<>", "sad")})
	f.answers(map[string]string{"SELECT count(*) FROM later": "0"})
}

func TestConstantsAndTiesAreComparedToo(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.switchToSQLite()
		f.fillCities("TEXT COLLATE NOCASE")
		f.define(`
views:
  - {name: filled, sources: [{table: clean}], columns: [{name: town, expr: "coalesce(city, 'york')"}]}
  - {name: again, sources: [{table: filled}], columns: [{name: town}]}
  - {name: matched, sources: [{table: clean}], columns: [{name: n}], filters: ["regexp_matches(city, '^lee')"]}
models:
  - {name: sums, sources: [{table: clean}], columns: [{name: town, expr: "coalesce(city, 'york')"}, {name: n, aggregate: sum}]}`)
		f.buildFails("sums", `"York" equals "york"`)
		f.differs("NOCASE",
			"SELECT count(*) FROM clean GROUP BY coalesce(city, 'york')",
			"SELECT count(DISTINCT CASE WHEN n = 50 THEN 'york' ELSE city END) FROM clean",
			"SELECT city FROM clean UNION DISTINCT SELECT 'york'",
			"SELECT 'york' INTERSECT SELECT city FROM clean",
			"SELECT DISTINCT town FROM again",
			"SELECT dense_rank() OVER (ORDER BY city) FROM mixed",
			"SELECT n FROM matched",
			"SELECT n FROM clean WHERE regexp_matches(city, '^lee')",
			"SELECT n FROM clean WHERE city LIKE 'lee' || '%'",
		)
		assert.ErrorContains(t, f.refused("SELECT n FROM mixed WHERE 'leeds' LIKE city"), "only for a constant pattern")
		f.answers(map[string]string{
			"SELECT count(DISTINCT coalesce(city, 'York')), count(DISTINCT coalesce(city, '')) FROM clean": "3|4",
			"SELECT count(town) FROM again":                                                                       "5",
			"SELECT sum(n) OVER (ORDER BY city) FROM clean WHERE n < 30":                                          "30 30",
			"SELECT sum(n) FROM mixed WHERE regexp_matches(city, '(?i)^lee') AND regexp_matches(city, '(?-i)^L')": "10",
		})
	})
}

func TestPatternsWithEscapesAreChecked(t *testing.T) {
	check := func(f *fixture, text string) {
		f.do("CREATE TABLE t (v " + text + "); INSERT INTO t VALUES ('A_b'), ('axb'), ('[C]!')")
		f.exposeAll()
		f.differs("is like", "SELECT v FROM t WHERE v LIKE 'a#_b' ESCAPE '#'", "SELECT v FROM t WHERE v NOT LIKE 'a_b' ESCAPE '!'",
			"SELECT v FROM t WHERE v LIKE '[c]!'")
		f.differs("without regard to case", "SELECT v FROM t WHERE v ~ '^a_.'", "SELECT v FROM t WHERE v !~ '^a_.'")
		f.answers(map[string]string{"SELECT count(*) FROM t WHERE v LIKE 'A!_b' ESCAPE '!' OR v LIKE '[C]!'": "2"})
	}
	f := embedded(t)
	f.do("CREATE SCHEMA x; CREATE EXTENSION citext SCHEMA x")
	check(f, "x.citext")
	f = newFixture(t, catalogtest.New(t))
	f.switchToSQLite()
	check(f, "TEXT COLLATE NOCASE")
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := embedded(t)
		f.switchToMySQL(server)
		check(f, "varchar(9)")
	})
}

func TestAJoinOfTwoTypesLosesNoRow(t *testing.T) {
	check := func(f *fixture, name, left, right, value string) {
		a, b := name+"_a", name+"_b"
		f.do("CREATE TABLE " + a + " (v " + left + "); CREATE TABLE " + b + " (v " + right + ");" +
			"INSERT INTO " + a + " VALUES (" + value + "); INSERT INTO " + b + " VALUES (" + value + ")")
		f.expose(whole(a), whole(b))
		f.differs("equals", "SELECT 1 FROM "+a+" JOIN "+b+" USING (v)", "SELECT 1 FROM "+b+" JOIN "+a+" USING (v)")
	}
	f := embedded(t)
	check(f, "padded", "char(4)", "varchar(4)", "'A '")
	check(f, "wide", "numeric(50,2)", "numeric(50,4)", "10")
	f.do("UPDATE padded_b SET v = 'A'")
	f.answers(map[string]string{"SELECT v FROM padded_a JOIN padded_b USING (v)": "A"})
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := embedded(t)
		f.switchToMySQL(server)
		check(f, "wide", "decimal(50,2)", "decimal(50,4)", "10")
		check(f, "span", "time", "time(3)", "'10:00:00'")
	})
}

func TestSQLiteColumnsWithNoType(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite()
	f.do(`CREATE TABLE t (id int, x); INSERT INTO t VALUES (1, 10), (2, '10'), (3, 'a'), (4, 10);
		CREATE VIEW v AS SELECT id, id * 5 AS k FROM t`)
	f.expose(whole("t"), connector.Exposure{Table: "v", Filters: where("k", "<", "15")})
	f.differs("as a number differs", "SELECT count(DISTINCT x) FROM t")
	f.answers(map[string]string{
		"SELECT count(DISTINCT x) FROM t WHERE id > 2": "2", "SELECT id FROM v ORDER BY id": "1 2", "SELECT count(DISTINCT k) FROM v": "2",
	})
}
