package connector_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

func asString(column string) map[string]warehouse.Type {
	return map[string]warehouse.Type{column: {Kind: warehouse.String}}
}

// switchTo makes the connection db one of another kind.
func (f *fixture) switchTo(kind connector.Kind, address string, source *sql.DB) {
	require.NoError(f.t, f.connections.Delete(f.t.Context(), f.Admin, "db"))
	f.config.Kinds, f.source = append(f.config.Kinds, kind), source
	f.reopen()
	f.connect(connector.Definition{Name: "db", Kind: kind.Name, URL: address, Spaces: []string{"default"}})
}

func (f *fixture) switchToMySQL(server url.URL) {
	name := sourcetest.CreateDatabase(f.t, sourcetest.MySQLPool(f.t, server, "", ""))
	server.Path = "/" + name
	f.switchTo(mysql.Kind(), server.String(), sourcetest.MySQLPool(f.t, server, name, "multiStatements=true"))
}

func (f *fixture) switchToSQLite() {
	path := filepath.Join(f.t.TempDir(), "source.sqlite")
	f.switchTo(sqlite.Kind(), path, sourcetest.Pool(f.t, "sqlite", path+"?_pragma=synchronous(off)"))
}

func (f *fixture) buildFails(table, reason string) {
	f.t.Helper()
	_, err := f.tryBuild(table)
	assert.ErrorContains(f.t, err, reason, table)
}

// checkCollation takes a type of text in which other equals abc, and the name of its collation.
func (f *fixture) checkCollation(text, other, collation string) {
	t := f.t
	f.do(fmt.Sprintf(`CREATE TABLE shops (zone int, code %[1]s, PRIMARY KEY (zone, code));
		CREATE TABLE sales (zone int, code %[1]s, amount int, FOREIGN KEY (zone, code) REFERENCES shops (zone, code));
		CREATE VIEW recent AS SELECT * FROM sales; INSERT INTO shops VALUES (1, 'abc'), (1, 'xyz'), (2, '%[2]s');
		INSERT INTO sales VALUES (1, 'abc', 10), (1, 'abc', 60), (1, 'xyz', 0), (1, NULL, 0)`, text, other))
	f.exposeAll()
	f.define(`
models:
  - name: m
    sources: [{alias: p, table: shops}, {alias: s, table: sales, parent: p, join: inner, condition: s.zone = p.zone and s.code = p.code}]
    columns: [{name: amount, expr: s.amount}]
captures:
  - {name: copy, connection: db, query: "SELECT amount, code, zone FROM sales"}
  - {name: renamed, connection: db, query: "SELECT amount, code AS shop FROM sales"}
  - {name: joined, connection: db, query: "SELECT p.zone, p.code, amount FROM shops p JOIN sales s ON p.zone = s.zone AND p.code = s.code"}`)
	f.build("m")
	f.build("copy")
	f.build("renamed")

	f.do("UPDATE sales SET code = '" + other + "' WHERE amount = 60")
	f.buildFails("m", collation)
	f.buildFails("copy", collation)
	f.buildFails("renamed", collation)
	assert.Equal(t, []string{"70"}, f.QueryText("SELECT sum(amount) FROM m"))
	assert.ErrorContains(t, f.refused("SELECT code FROM recent"), collation)
	assert.ErrorContains(t, f.refused("SELECT amount FROM sales WHERE code = 'abc'"), collation)
	assert.Equal(t, []string{"60"}, f.QueryText("SELECT amount FROM sales WHERE amount > 10"), "the other columns can be read")
	f.build("joined")
	assert.Equal(t, []string{"70"}, f.QueryText("SELECT sum(amount) FROM joined WHERE code = 'abc'"))

	f.expose(
		connector.Exposure{Table: "sales", As: "others", Filters: where("code", "<>", "abc")},
		connector.Exposure{Table: "sales", As: "same", Filters: where("code", "=", "abc")},
		connector.Exposure{Table: "sales", As: "small", Filters: append(where("code", "=", "abc"), where("amount", "<", "60")...)},
		connector.Exposure{Table: "sales", As: "bytes", Filters: where("code", "=", "abc"), Types: asString("code")},
	)
	assert.Equal(t, []string{"xyz"}, f.QueryText("SELECT code FROM others"))
	assert.ErrorContains(t, f.refused("SELECT amount FROM same"), "by the source's collation, but not byte by byte")
	assert.Equal(t, []string{"abc|10"}, f.QueryText("SELECT code, amount FROM small"))
	assert.Equal(t, []string{"abc|10"}, f.QueryText("SELECT code, amount FROM bytes"))
}

func TestTextThatOnlyTheSourceTakesForEqual(t *testing.T) {
	t.Run("citext", func(t *testing.T) {
		each(t, func(_ *testing.T, f *fixture) {
			f.do("CREATE EXTENSION citext")
			f.checkCollation("citext", "ABC", "citext")
		})
	})
	t.Run("ICU", func(t *testing.T) {
		f := embedded(t)
		f.do("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
		f.checkCollation("text COLLATE loose", "ábc", "loose")
	})
	for collation, other := range map[string]string{"NOCASE": "ABC", "RTRIM": "abc "} {
		t.Run(collation, func(t *testing.T) {
			check := func(_ *testing.T, f *fixture) {
				f.switchToSQLite()
				f.checkCollation("TEXT COLLATE "+collation, other, collation)
			}
			if collation == "NOCASE" {
				each(t, check)
			} else {
				check(t, embedded(t))
			}
		})
	}
	t.Run("MySQL on each warehouse", func(t *testing.T) {
		each(t, func(t *testing.T, f *fixture) {
			f.switchToMySQL(*sourcetest.Server(t, "VINTAGE_TEST_MYSQL"))
			f.checkCollation("varchar(9)", "ABC", "_ci")
		})
	})
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		t.Parallel()
		for _, c := range [][3]string{{"", "ÁBC", "_ci"}, {"COLLATE latin1_bin", "abc ", "latin1_bin"}} {
			f := newFixture(t, catalogtest.New(t))
			f.switchToMySQL(server)
			f.checkCollation("varchar(9) "+c[0], c[1], c[2])
		}
	})
}

func TestCitextOffTheSearchPath(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE SCHEMA x; CREATE EXTENSION citext SCHEMA x; CREATE TABLE p (k x.citext PRIMARY KEY); CREATE TABLE c (k x.citext REFERENCES p);
		INSERT INTO p VALUES ('abc'); INSERT INTO c VALUES ('ABC')`)
	f.expose(whole("c"), connector.Exposure{Table: "c", As: "others", Filters: where("k", "<>", "abc")})
	assert.ErrorContains(t, f.refused("SELECT k FROM c"), "x.citext")
	assert.Empty(t, f.QueryText("SELECT k FROM others"))
}

func TestACaptureCannotProbeTheKeysOfAHiddenTable(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE EXTENSION citext; CREATE TABLE people (mail citext PRIMARY KEY); CREATE TABLE visits (mail citext REFERENCES people);
		INSERT INTO people VALUES ('ann'), ('bob'); INSERT INTO visits VALUES ('ann')`)
	f.expose(whole("visits"))
	f.capture(connector.Capture{Name: "guess", Query: "SELECT 'BOB'::citext AS mail FROM visits"})
	f.build("guess")
	f.expose(whole("people"))
	f.buildFails("guess", "citext")
}

// checkOrder takes a type, and two values that the source orders as given and their texts the other way.
func (f *fixture) checkOrder(native, low, high string) {
	name := "t_" + strings.ToLower(strings.FieldsFunc(native, func(r rune) bool { return r == '(' || r == ' ' })[0])
	f.do(fmt.Sprintf("CREATE TABLE %[1]s (id int, v %[2]s); INSERT INTO %[1]s VALUES (1, '%[3]s'), (2, '%[4]s'), (3, NULL)", name, native, low, high))
	f.expose(connector.Exposure{Table: name, As: name + "_over", Filters: where("v", ">", low)},
		connector.Exposure{Table: name, As: name + "_under", Filters: where("v", "<", high)})
	assert.Equal(f.t, []string{"2"}, f.QueryText("SELECT id FROM "+name+"_over"), native)
	assert.Equal(f.t, []string{"1"}, f.QueryText("SELECT id FROM "+name+"_under"), native)
}

func TestAFilterOnWhatIsNotTextComparesAsTheSourceDoes(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TYPE level AS ENUM ('low', 'high'); CREATE DOMAIN rank AS level")
	for _, c := range [][3]string{
		{"rank", "low", "high"}, {"numeric", "9", "10"}, {"interval", "P9D", "P10D"}, {"inet", "9.0.0.1", "10.0.0.1"},
		{"timetz", "12:00:00+05", "11:00:00+00"}, {"jsonb", "9", "10"}, {"money", "9", "10"},
	} {
		f.checkOrder(c[0], c[1], c[2])
	}
	f.expose(connector.Exposure{Table: "t_rank", As: "typo", Filters: where("v", "<>", "hihg")})
	assert.ErrorContains(t, f.refused("SELECT id FROM typo"), `"hihg"`)

	f = newFixture(t, catalogtest.New(t))
	f.switchToSQLite()
	f.checkOrder("NUMERIC", "9", "10")
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		f.switchToMySQL(server)
		f.checkOrder("TIME", "99:00:00", "100:00:00")
		f.checkOrder("DECIMAL(50,0)", strings.Repeat("9", 40), "1"+strings.Repeat("0", 40))
	})
}

func TestACursorThatTheSourceOrdersOtherwiseMissesNoRow(t *testing.T) {
	check := func(f *fixture, native string, values ...string) {
		f.do("CREATE TABLE events (v " + native + ")")
		f.exposeAll()
		f.capture(connector.Capture{Name: "log", Query: "SELECT v FROM events", Mode: connector.Append, Cursor: "v"})
		for _, value := range values {
			f.do("INSERT INTO events VALUES ('" + value + "')")
			f.build("log")
		}
		assert.ElementsMatch(f.t, values, f.QueryText("SELECT v FROM log"))
	}
	check(embedded(t), "interval", "P8D", "P9D", "P10D")
	f := newFixture(t, catalogtest.New(t))
	f.switchToSQLite()
	check(f, "TEXT COLLATE NOCASE", "a1", "a2", "B1")
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		f.switchToMySQL(server)
		check(f, "varchar(9)", "a1", "a2", "B1")
	})
}

func TestPaddingIsNoPartOfAValueAndMoneyIsADecimal(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do(`CREATE TABLE sales (kind char(6), price money); CREATE TABLE kinds AS SELECT 'shop'::text AS kind;
			INSERT INTO sales VALUES ('shop', 1200.50), ('shop', -30), ('web', 9)`)
		f.exposeAll()
		f.capture(connector.Capture{Name: "sums", Query: "SELECT kind, sum(price) AS total FROM sales GROUP BY 1"})
		f.build("sums")
		assert.Equal(t, []string{"shop|1170.50", "web|9.00"}, f.QueryText("SELECT * FROM sums ORDER BY 1"))
		assert.Equal(t, []string{"1200.50|-30.00"}, f.QueryText("SELECT max(price), min(price) FROM sales JOIN kinds USING (kind)"))
		assert.Equal(t, []string{"web"}, f.QueryText("SELECT kind FROM sales WHERE kind <> 'shop'"))
		f.expose(connector.Exposure{Table: "sales", As: "others", Filters: where("kind", "<>", "shop")},
			connector.Exposure{Table: "sales", As: "padded", Filters: where("kind", "=", "web   ")})
		assert.Equal(t, []string{"web|9.00"}, f.QueryText("SELECT * FROM others"))
		assert.Equal(t, []string{"web|9.00"}, f.QueryText("SELECT * FROM padded"))
	})
}

func TestWhatFormat1ReadAsPlainText(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE EXTENSION citext; CREATE TABLE sales (region citext, price text);
		INSERT INTO sales VALUES ('north', '9'), ('SECRET', '10')`)
	f.expose(whole("sales"), connector.Exposure{Table: "sales", As: "open", Filters: where("region", "<>", "secret")})
	history := connector.Capture{Name: "history", Query: "SELECT price FROM sales", Mode: connector.Append}
	latest := connector.Capture{Name: "latest", Query: history.Query}
	f.capture(history)
	f.capture(latest)
	f.build("history")
	f.build("latest")
	f.do("ALTER TABLE sales ALTER price TYPE money USING price::money")
	_, err := enginetest.Parts(f.Catalog).Meta.DB.Exec(t.Context(),
		"UPDATE vintage_source_tables SET traced = false, described = json_remove(described, '$.columns[0].comparison')")
	require.NoError(t, err)

	assert.Equal(t, []string{"north"}, f.QueryText("SELECT region FROM open"))
	const advice = "price is money, which is now a decimal"
	assert.ErrorContains(t, f.refused("SELECT max(price) FROM sales"), advice)
	f.buildFails("history", advice)
	f.buildFails("latest", advice)

	f.expose(whole("sales"))
	assert.Equal(t, []string{"10.00"}, f.QueryText("SELECT max(price) FROM sales"))
	f.capture(latest)
	f.build("latest")
	assert.Equal(t, []string{"10.00"}, f.QueryText("SELECT max(price) FROM latest"))
	history.Types = asString("price")
	f.capture(history)
	f.build("history")
	assert.Equal(t, []string{"$10.00", "$9.00", "10", "9"}, f.QueryText("SELECT price FROM history ORDER BY 1"))
}
