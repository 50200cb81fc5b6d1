package connector_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/warehouse"
)

// fillCities takes a type of text that ignores letter case. Only the table mixed has two spellings of one city.
func (f *fixture) fillCities(text string) {
	for table, rows := range map[string]string{
		"clean": "(1, 'Leeds', 10), (2, 'Leeds', 20), (3, 'York', 30), (4, 'de Panne', 40), (5, NULL, 50)",
		"mixed": "(1, 'Leeds', 10), (2, 'leeds', 20), (3, 'York', 10)",
		"loud":  "(1, 'LEEDS', 10)",
	} {
		f.do(fmt.Sprintf("CREATE TABLE %[1]s (id int PRIMARY KEY, city %[2]s, n int); INSERT INTO %[1]s VALUES %[3]s", table, text, rows))
	}
	f.exposeAll()
}

func (f *fixture) answers(want map[string]string) {
	f.t.Helper()
	for sql, rows := range want {
		assert.Equal(f.t, "["+rows+"]", fmt.Sprint(f.QueryText(sql)), sql)
	}
}

func (f *fixture) differs(reason string, queries ...string) {
	f.t.Helper()
	for _, sql := range queries {
		rows, err := f.Query(f.t.Context(), f.Member, catalog.Query{SQL: sql})
		if err == nil {
			_ = rows.Close()
		}
		if assert.ErrorContains(f.t, err, "so the result would differ", sql) {
			assert.ErrorContains(f.t, err, reason, sql)
		}
	}
}

// checkCities tries each kind of survey once.
func (f *fixture) checkCities(text, collation string) {
	f.fillCities(text)
	f.differs(collation,
		"SELECT n FROM clean WHERE city = 'leeds'", "SELECT n FROM clean WHERE city < 'M'",
		"SELECT city, sum(n) FROM mixed GROUP BY city", "SELECT a.n FROM clean AS a JOIN loud AS b ON a.city = b.city",
		"SELECT max(city) FROM clean", "SELECT id FROM clean ORDER BY city LIMIT 2", "SELECT rank() OVER (ORDER BY city) FROM clean",
		"SELECT a.id FROM clean AS a JOIN clean AS b ON a.city < b.city", "SELECT max(city) OVER () FROM clean GROUP BY id, city")
	f.answers(map[string]string{
		"SELECT city FROM mixed ORDER BY city":                                             "Leeds York leeds",
		"SELECT sum(n) FROM clean WHERE city = 'Leeds'":                                    "30",
		"SELECT sum(n) FROM mixed WHERE city IN ('York', 'Leeds', 'leeds', '🙂')":           "40",
		"SELECT count(*) FROM clean WHERE city > 'A'":                                      "4",
		"SELECT count(DISTINCT city) FROM clean":                                           "3",
		"SELECT max(city) FROM clean WHERE n < 40":                                         "York",
		"SELECT max(city) FROM clean GROUP BY n ORDER BY n LIMIT 1 OFFSET 3":               "de Panne",
		"SELECT city FROM clean ORDER BY id, city LIMIT 1":                                 "Leeds",
		"SELECT count(*) FROM (SELECT DISTINCT city, n FROM mixed) AS q":                   "3",
		"SELECT count(*) FROM mixed AS a JOIN mixed AS b ON a.city = b.city AND b.n = a.n": "3",
		"SELECT count(DISTINCT city) FROM mixed WHERE n = 10":                              "2",
		"SELECT sum(a.n) FROM clean AS a JOIN mixed AS b USING (city) WHERE b.id <> 2":     "60",
	})
}

func TestEachSourceIsAskedAboutWhatAReadCompares(t *testing.T) {
	t.Run("citext", func(t *testing.T) {
		f := embedded(t)
		f.do("CREATE SCHEMA x; CREATE EXTENSION citext SCHEMA x")
		f.checkCities("x.citext", "citext")
		f.differs("is like", "SELECT n FROM clean WHERE city LIKE 'lee%'")
	})
	t.Run("ICU", func(t *testing.T) {
		f := embedded(t)
		f.do("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
		f.checkCities("text COLLATE loose", "loose")
		f.differs("loose", "SELECT median(city) FROM clean", "SELECT quantile_disc(city, 0.5) FROM clean",
			"SELECT list_sort(list(city)) FROM clean", "SELECT string_agg(n, ',' ORDER BY city) FROM clean")
		f.answers(map[string]string{"SELECT sum(n) FROM clean WHERE city LIKE 'Lee%'": "30"})
	})
	t.Run("SQLite", func(t *testing.T) {
		f := embedded(t)
		f.switchToSQLite()
		f.do("CREATE TABLE plain (city text); INSERT INTO plain VALUES ('Leeds'), ('leeds')")
		f.checkCities("TEXT COLLATE NOCASE", "NOCASE")
		f.answers(map[string]string{"SELECT count(DISTINCT city) FROM plain": "2"})
		f.differs("NOCASE", "SELECT 1 FROM plain JOIN loud USING (city)")
	})
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := embedded(t)
		f.switchToMySQL(server)
		f.do(`CREATE TABLE a (city varchar(9) COLLATE utf8mb4_unicode_ci); CREATE TABLE b (city text COLLATE utf8mb4_general_ci);
			INSERT INTO a VALUES ('York'); INSERT INTO b VALUES ('York')`)
		f.checkCities("varchar(9) COLLATE latin1_swedish_ci", "latin1_swedish_ci")
		f.differs("is like", "SELECT n FROM clean WHERE city LIKE 'lee%'")
		f.answers(map[string]string{"SELECT count(*) FROM a JOIN b USING (city)": "1"})
	})
}

func TestWhereAQueryComparesText(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.switchToSQLite()
		f.fillCities("TEXT COLLATE NOCASE")
		f.differs("clean.city",
			"SELECT n FROM clean WHERE n > 99 OR 'leeds' <> city",
			"SELECT n FROM clean WHERE city NOT IN ('x', 'york')",
			"SELECT n FROM clean WHERE city IN ['x', 'york']",
			"SELECT n FROM clean WHERE (n, city) IN ((1, 'x'), (30, 'york'))",
			"SELECT n FROM clean WHERE city BETWEEN 'a' AND 'z'",
			"SELECT n FROM clean WHERE city NOT LIKE '_ORK'",
			"SELECT max(DISTINCT city) FROM clean",
			"SELECT CASE city WHEN 'x' THEN 1 WHEN 'york' THEN 2 END FROM clean",
			"SELECT nullif(coalesce(city, ''), 'york') FROM clean",
			"WITH c AS (SELECT city AS town FROM clean) SELECT * FROM (SELECT * FROM c) AS d WHERE d.town = 'york'",
			"SELECT n FROM clean WHERE city IN (SELECT city FROM loud)",
			"SELECT n FROM clean WHERE (n, city) IN (SELECT n, city FROM loud)",
			"SELECT 1 FROM clean JOIN loud USING (n, city)",
			"SELECT 1 FROM clean AS a, loud AS b WHERE a.city = b.city AND a.n <> b.n",
			"SELECT n FROM clean WHERE city = (SELECT max(city) FROM loud)",
			"SELECT city FROM clean UNION DISTINCT SELECT city FROM loud",
			"SELECT city FROM clean EXCEPT SELECT city FROM loud",
			"SELECT count(DISTINCT c) FROM (SELECT city AS c FROM loud UNION ALL SELECT city FROM clean) AS u",
		)
		f.differs("mixed.city",
			"SELECT DISTINCT city FROM mixed",
			"SELECT city AS c, count(*) FROM mixed GROUP BY c",
			"SELECT city, count(*) FROM mixed GROUP BY 1",
			"SELECT city, count(*) FROM mixed GROUP BY ALL",
			"SELECT city, id, count(*) FROM mixed GROUP BY ROLLUP (city, id)",
			"SELECT sum(n) OVER (PARTITION BY city) FROM mixed",
			"SELECT sum(n) OVER w FROM mixed WINDOW w AS (PARTITION BY city)",
			"SELECT a.id, b.city FROM mixed AS a CROSS JOIN mixed AS b GROUP BY a.id, b.city",
			"SELECT DISTINCT c FROM (SELECT city FROM mixed) AS q(c)",
			"WITH q(c) AS (SELECT city FROM mixed) SELECT DISTINCT c FROM q",
		)
		f.answers(map[string]string{
			"SELECT count(*) FROM (SELECT DISTINCT * FROM mixed) AS q":                               "3",
			"SELECT count(*) FROM (SELECT city FROM mixed UNION ALL SELECT city FROM loud) AS q":     "4",
			"SELECT count(DISTINCT n * 2) FROM mixed WHERE city IS NOT NULL":                         "2",
			"SELECT count(DISTINCT city) FROM (SELECT lower(city) AS city FROM mixed) AS q":          "2",
			"SELECT sum(n) FROM mixed WHERE lower(city) = 'leeds' AND city IS NOT NULL":              "30",
			"SELECT sum(n) FROM mixed WHERE city ILIKE 'lee%'":                                       "30",
			"SELECT count(b.city) FROM clean AS a JOIN mixed AS b USING (id) WHERE a.city = 'Leeds'": "2",
		})
		_, err := f.Query(t.Context(), f.Member, catalog.Query{SQL: "SELECT n FROM clean WHERE city = ?", Params: []any{"york"}})
		assert.EqualError(t, err, `clean.city: under the source's collation NOCASE, "York" equals "york", and Vintage compares text byte by `+
			`byte, so the result would differ: spell them alike, or compare what lower or another function makes of the column; `+
			`to compare the column byte by byte, give it the type string under types`)
	})
}

func TestViewsAndModelsAreCheckedLikeQueries(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite()
	f.fillCities("TEXT COLLATE NOCASE")
	f.define(`
views:
  - {name: towns, sources: [{table: mixed}], columns: [{name: town, expr: city}, {name: n}]}
  - {name: again, sources: [{table: towns}], columns: [{name: place, expr: town}]}
  - {name: both, sources: [{table: clean, stack: [loud]}], columns: [{name: city}]}
  - {name: york, sources: [{table: clean}], columns: [{name: n}], filters: ["city IN ('york')"]}
models:
  - {name: copied, sources: [{table: towns}], columns: [{name: town}, {name: n}]}
  - {name: grouped, sources: [{table: towns}], columns: [{name: town}, {name: n, aggregate: sum}]}
  - name: joined
    sources: [{table: clean}, {table: loud, parent: clean, join: left, condition: loud.city = clean.city}]
    columns: [{name: n, expr: loud.n}]`)
	f.differs("NOCASE", "SELECT DISTINCT place FROM again", "SELECT DISTINCT city FROM \"both\"", "SELECT n FROM york")
	f.buildFails("grouped", "mixed.city: under the source's collation NOCASE")
	f.buildFails("joined", `"LEEDS" equals "Leeds"`)
	f.build("copied")
	f.answers(map[string]string{"SELECT count(place) FROM again": "3", "SELECT count(DISTINCT town) FROM copied": "3"})

	f.expose(connector.Exposure{Table: "mixed", Types: asString("city")})
	f.build("grouped")
}

func TestAHiddenRowFailsNoComparison(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite()
	f.fillCities("TEXT COLLATE NOCASE")
	// Neither of these filters can be sent to the source.
	floats := map[string]warehouse.Type{"n": {Kind: warehouse.Float}}
	f.expose(whole("mixed"),
		connector.Exposure{Table: "mixed", As: "ours", Types: floats, Filters: where("n", "<", "15"), Cache: catalog.Duration(time.Minute)})
	f.define(`views:
  - {name: open, sources: [{table: mixed}], columns: [{name: city}], filters: ["id % 2 = 1"]}
  - {name: above, sources: [{table: open}], columns: [{name: cities, expr: count(DISTINCT city)}]}
  - {name: counted, sources: [{table: mixed}], columns: [{name: cities, expr: count(DISTINCT city)}]}`)
	for _, table := range []string{"ours", "ours", "open"} {
		f.answers(map[string]string{
			"SELECT count(DISTINCT city) FROM " + table:               "2",
			"SELECT count(*) FROM " + table + " WHERE city = 'Leeds'": "1",
		})
		f.differs(`"Leeds" equals "LEEDS"`, "SELECT 1 FROM "+table+" WHERE city = 'LEEDS'")
	}
	f.answers(map[string]string{"SELECT cities FROM above": "2"})
	assert.NotContains(t, f.refused("SELECT cities FROM counted").Error(), "eeds")
}

// checkSorting takes a type, and two values that the source orders as given and their texts the other way.
func (f *fixture) checkSorting(name, native, low, high string) {
	f.do(fmt.Sprintf("CREATE TABLE %[1]s (id int, v %[2]s); INSERT INTO %[1]s VALUES (1, %[3]s), (2, %[4]s), (3, NULL)",
		name, native, low, high))
	f.expose(whole(name))
	f.differs("comes before", "SELECT max(v) FROM "+name, "SELECT id FROM "+name+" ORDER BY v LIMIT 1")
	f.answers(map[string]string{
		"SELECT count(max) FROM (SELECT max(v) AS max FROM " + name + " WHERE id > 1) AS q":     "1",
		"SELECT count(DISTINCT v) FROM " + name:                                                 "2",
		"SELECT id FROM (SELECT id, CAST(v AS text) AS v FROM " + name + ") ORDER BY v LIMIT 1": "2",
	})
}

func TestWhatIsNotTextSortsAsAtTheSourceOrFails(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TYPE level AS ENUM ('low', 'high'); CREATE DOMAIN rank AS level")
	f.checkSorting("ranks", "rank", "'low'", "'high'")
	f.checkSorting("spans", "interval", "'P9D'", "'P10D'")
	f.checkSorting("hosts", "inet", "'9.0.0.1'", "'10.0.0.1'")
	f.do(`CREATE TABLE t (id uuid, n numeric, kind char(5));
		INSERT INTO t VALUES ('00000000-0000-0000-0000-00000000000a', 1.0, 'a'), (NULL, 1.00, 'b')`)
	f.expose(whole("t"))
	f.differs("type", "SELECT id FROM ranks WHERE v > 'low'", "SELECT id FROM spans WHERE v = '9 days'", "SELECT DISTINCT n FROM t",
		"SELECT n FROM t WHERE id = '00000000-0000-0000-0000-00000000000A'")
	f.answers(map[string]string{
		"SELECT id FROM ranks WHERE v = 'low'": "1", "SELECT count(*) FROM ranks WHERE coalesce(v, '') <> ''": "2",
		"SELECT kind FROM t WHERE kind >= 'a' ORDER BY id, kind": "a b",
	})

	f = newFixture(t, catalogtest.New(t))
	f.switchToSQLite()
	f.checkSorting("untyped", "", "9", "10")
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		f.switchToMySQL(server)
		f.checkSorting("ranks", "enum('low', 'high')", "'low'", "'high'")
		f.checkSorting("spans", "time", "'99:00:00'", "'100:00:00'")
	})
}
