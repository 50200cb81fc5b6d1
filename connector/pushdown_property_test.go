package connector_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/warehouse"
)

// drawnColumns have the values that rows and constants are drawn from, as SQL.
var drawnColumns = []struct {
	name, kind string
	values     []string
}{
	{"n", "integer", []string{"-2", "0", "1", "9", "10", "9007199254740993"}},
	{"m", "decimal(38,2)", []string{"-1.50", "0.00", "2", "10.25"}},
	{"s", "string", []string{"'a'", "'A'", "'B'", "'b'", "'é'", "'a b'", "'it''s'", "'Z'"}},
	{"d", "date", []string{"'1960-05-01'", "'2020-01-01'", "'2020-02-29'", "'2024-12-31'"}},
	{"ts", "timestamp", []string{"'2020-01-01 00:00:00'", "'2020-01-01 00:00:00.5'", "'2021-06-30 23:59:59'"}},
	{"b", "boolean", []string{"true", "false"}},
	{"f", "float", []string{"-0.5", "0.25", "8"}},
}

// queryMaker makes random queries, in which {t} and {u} stand for two tables with the same rows.
type queryMaker struct {
	*rand.Rand
	params []any
}

func (g *queryMaker) one(options ...string) string { return options[g.IntN(len(options))] }

func (g *queryMaker) column() string { return drawnColumns[g.IntN(len(drawnColumns))].name }

func (g *queryMaker) condition(table string) string {
	c := drawnColumns[g.IntN(len(drawnColumns))]
	value := func() string {
		text := g.one(c.values...)
		if g.IntN(4) > 0 || c.kind == "boolean" {
			return text
		}
		param, err := warehouse.Parse(must(warehouse.ParseType(c.kind)), unquoted(text))
		g.params = append(g.params, must(param, err))
		return "?"
	}
	switch name := table + c.name; g.IntN(9) {
	case 0, 1:
		return name + g.one(" IN (", " IN (", " IN (", " NOT IN (") + value() + ", " + value() + ")"
	case 2:
		return name + " BETWEEN " + value() + " AND " + value()
	case 3:
		return name + g.one(" IS NULL", " IS NOT NULL")
	case 4:
		return g.one(table+"b", "NOT "+table+"b", "("+table+"n = 1 OR "+table+"b)", table+"ts >= DATE '2020-01-01'", table+"n < 9.5")
	case 5:
		return value() + g.one(" < ", " >= ") + name
	default:
		return name + g.one(" = ", " <> ", " < ", " <= ", " > ", " >= ") + value()
	}
}

func (g *queryMaker) where(tables ...string) string {
	var conditions []string
	for range g.IntN(3) {
		conditions = append(conditions, g.condition(g.one(tables...)))
	}
	if conditions == nil {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (g *queryMaker) total() string {
	return g.one("count(*)", "count("+g.column()+")", "sum(n)", "sum(m)", g.one("min(", "max(")+g.column()+")")
}

// query has only one right answer, in one order.
func (g *queryMaker) query() string {
	g.params = nil
	direction := g.one("", " DESC", " DESC", " DESC NULLS LAST", " NULLS FIRST")
	limit := g.one("", " LIMIT 1", " LIMIT 4", " LIMIT 3 OFFSET 2")
	switch key := g.column(); g.IntN(8) {
	case 0:
		return "SELECT " + g.total() + " AS x, " + g.total() + " AS y FROM {t}" + g.where("")
	case 1, 2:
		return fmt.Sprintf("SELECT %s, %s AS x FROM {t}%s GROUP BY %s ORDER BY %s%s, 1%s",
			key, g.total(), g.where(""), g.one(key, "1", "ALL"), g.one(key, "x", "count(*)"), direction, limit)
	case 3, 4:
		return "SELECT " + g.one("*", "id, "+key, key+" AS k") + " FROM {t}" + g.where("") + " ORDER BY " + g.column() + direction + ", id" + limit
	case 5:
		return "SELECT x.id AS l, y.id AS r FROM {t} AS x " + g.one("INNER", "LEFT", "RIGHT", "FULL") + " JOIN " + g.one("{u}", "{u}", "{t}") +
			" AS y ON x.id = y.n" + g.where("x.", "y.") + " ORDER BY 1, 2" + limit
	case 6: // Each alias is also the name of a column.
		return "SELECT id, " + g.column() + " AS " + key + " FROM {t}" + g.where("") + " ORDER BY " + key + direction + ", id" + limit
	default:
		return "SELECT count(*) AS x FROM (SELECT id FROM {t}" + g.where("") + g.one(" LIMIT 3", " LIMIT 100") + ") AS q"
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unquoted(literal string) string {
	return strings.ReplaceAll(strings.Trim(literal, "'"), "''", "'")
}

// drawRows imports the table "copy", and returns the statement that gives a source's table t the same rows.
func drawRows(f *fixture, g *queryMaker) (insert string) {
	columns := "id integer"
	for _, c := range drawnColumns {
		columns += "; " + c.name + " " + c.kind
	}
	var tuples, rows []string
	for id := range 40 {
		values := []string{strconv.Itoa(id)}
		for _, c := range drawnColumns {
			values = append(values, g.one(append(slices.Clone(c.values), "NULL")...))
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
		for i, value := range values {
			values[i] = unquoted(value)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	f.LoadText("copy", columns, rows...)
	return "INSERT INTO t VALUES " + strings.Join(tuples, ", ")
}

// connectCopies exposes the same rows in each source twice, as NAME_t and NAME_u. All but ClickHouse ignore letter case.
func connectCopies(f *fixture, insert string) (names []string) {
	const create = "CREATE TABLE t (id integer PRIMARY KEY, n bigint, m decimal(9,2), s %s, d date, ts %s, b boolean, f double precision)"
	for _, kind := range []connector.Kind{sqlite.Kind(), mysql.Kind(), clickhouse.Kind()} {
		f.config.Kinds = append(f.config.Kinds, f.watch.computing(kind))
	}
	f.reopen()
	add := func(name, kind, url string, db *sql.DB, create string) {
		for _, statement := range []string{create, insert} {
			_, err := db.ExecContext(f.t.Context(), statement)
			require.NoError(f.t, err)
		}
		f.connect(connector.Definition{Name: name, Kind: kind, URL: url, Spaces: []string{"default"}})
		// MySQL's boolean is an integer. The text has several spellings of one value, and is to compare as the copy's does.
		types := map[string]warehouse.Type{"b": {Kind: warehouse.Boolean}, "s": {Kind: warehouse.String}}
		_, err := f.tryExpose(name,
			connector.Exposure{Table: "t", As: name + "_t", Types: types}, connector.Exposure{Table: "t", As: name + "_u", Types: types})
		require.NoError(f.t, err)
		names = append(names, name)
	}
	f.do("CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	add("pg", "postgres", f.line.URL, f.source, fmt.Sprintf(create, "text COLLATE anycase", "timestamp"))
	path := filepath.Join(f.t.TempDir(), "source.db")
	add("lite", "sqlite", path, sourcetest.Pool(f.t, "sqlite", path), fmt.Sprintf(create, "text COLLATE NOCASE", "timestamp"))
	server := sourcetest.Server(f.t, "VINTAGE_TEST_MYSQL")
	database := sourcetest.CreateDatabase(f.t, sourcetest.MySQLPool(f.t, *server, "", ""))
	server.Path = "/" + database
	add("my", "mysql", server.String(), sourcetest.MySQLPool(f.t, *server, database, ""),
		fmt.Sprintf(create, "varchar(9) CHARACTER SET utf8mb4", "datetime(6)"))
	url, db := clickHouseSource(f.t)
	add("ch", "clickhouse", url, db, `CREATE TABLE t (id Int32, n Nullable(Int64), m Nullable(Decimal(9, 2)), s Nullable(String),
		d Nullable(Date32), ts Nullable(DateTime64(6, 'UTC')), b Nullable(Bool), f Nullable(Float64)) ENGINE = Memory`)
	return names
}

func TestLiveAnswersEqualThoseOfAnImportedCopy(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		g, queries := &queryMaker{Rand: rand.New(rand.NewPCG(23, 1))}, 60
		sources := connectCopies(f, drawRows(f, g))
		if f.Config.Warehouse.Dialect() == warehouse.ClickHouse {
			sources = sources[:1] // The warehouse decides what is needed, whichever source is asked.
		}
		answer := func(sql, first, second string) []string {
			sql = strings.NewReplacer("{t}", first, "{u}", second).Replace(sql)
			rows, err := f.Query(t.Context(), f.Member, catalog.Query{SQL: sql, Params: g.params})
			require.NoError(t, err, sql)
			return append([]string{fmt.Sprint(rows.Schema())}, catalogtest.Text(t, rows)...)
		}
		pushed := map[string]int{}
		for range queries {
			sql := g.query()
			want := answer(sql, "copy", "copy")
			for _, source := range sources {
				assert.Equal(t, want, answer(sql, source+"_t", source+"_u"), "%s: %s %v", source, sql, g.params)
				reads := f.watch.take()
				for what, sent := range map[string]func(connector.Read) bool{
					"columns": func(r connector.Read) bool { return len(r.Columns) <= len(drawnColumns) },
					"filters": func(r connector.Read) bool { return len(r.Filters) > 0 },
					"matches": func(r connector.Read) bool { return len(r.Matches) > 0 },
					"order":   func(r connector.Read) bool { return len(r.Order) > 0 },
					"totals":  func(r connector.Read) bool { return len(r.Totals) > 0 },
				} {
					if slices.ContainsFunc(reads, sent) {
						pushed[source+" "+what]++
					}
				}
				assert.False(t, reads[0].Exact && len(reads) > 1, "%s refused an exact read: %s", source, sql)
			}
		}
		t.Logf("of %d queries each, the sources were sent: %v", queries, pushed)
		assert.Len(t, pushed, 5*len(sources))
	})
}
