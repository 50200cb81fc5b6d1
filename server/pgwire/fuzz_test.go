package pgwire_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/system"
	"github.com/vintage-data/vintage/server/pgwire/internal/translate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/warehouse"
)

// FuzzTranslate holds that a query with a parameter is refused with a code, or becomes one statement in each dialect.
func FuzzTranslate(f *testing.F) {
	for _, seed := range [][2]string{
		{`SELECT n + 1, d / 3, -f, s || $1, b AND NOT n IS NULL FROM t WHERE s LIKE 'a\%' ORDER BY 1 DESC LIMIT 2 OFFSET 1`, `'\); --`},
		{`SELECT s AS "a""b", sum(d) FILTER (WHERE b), count(DISTINCT n) FROM t GROUP BY ROLLUP (s) HAVING min(n) > $1`, "-1"},
		{`WITH w(a) AS (VALUES (1), (2)) SELECT * FROM w LEFT JOIN t ON a = n UNION ALL SELECT 1, * FROM t`, ""},
		{`SELECT lag(n, 1) OVER w, avg(d) OVER (w ROWS 1 PRECEDING), ntile(2) OVER () FROM t WINDOW w AS (ORDER BY at)`, ""},
		{`SELECT to_char(at, 'YYYY "Q"Q'), date_trunc('week', at AT TIME ZONE 'CET'), day + $1::interval FROM t`, "1 mon 2.5 days"},
		{`SELECT extract(epoch FROM at), round(d, 1), substring(s FROM 2 FOR 3), s ~* $1, d::numeric(5, 1) FROM t`, "^[a-z]+$"},
		{`SELECT CASE n WHEN 1 THEN d ELSE coalesce(f, 0) END FROM t WHERE n = ANY($1) OR (n, s) IN (SELECT n, s FROM t)`, "{1,NULL}"},
		{`SELECT DISTINCT ON (s) (SELECT max(n) FROM t u WHERE u.s = t.s) FROM t JOIN t v USING (s) WHERE t.n BETWEEN 1 AND 2`, ""},
		{`SELECT string_agg(s, ',' ORDER BY n), percentile_cont(0.5) WITHIN GROUP (ORDER BY f) FROM t`, ""},
		{`SELECT c.oid::regclass, format_type(23, -1), (ARRAY[1, 2])[g] FROM pg_class c, generate_series(1, 2) g WHERE relname = $1`, "t"},
		{`SELECT set_config('a.b', $1, false), current_setting('x', true); COPY t TO STDOUT (FORMAT csv); SET x = 1`, "/*"},
	} {
		f.Add(seed[0], seed[1])
	}
	definitions, err := system.Load()
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, sql, param string) {
		statements, err := tree.Parse(sql)
		if err != nil {
			require.ErrorAs(t, err, new(*sqlstate.Error))
		}
		for _, s := range statements {
			if s.Select == nil {
				continue
			}
			for _, dialect := range []warehouse.Dialect{warehouse.DuckDB, warehouse.ClickHouse} {
				plan, err := translate.Select(s.Select, translate.Env{
					Dialect: dialect, System: &definitions.System, Columns: columnsOfT, Zone: time.UTC, Params: []*string{&param},
					SearchPath: []string{"public"}, Setting: func(string) (string, bool) { return "", false },
				})
				if err != nil {
					require.ErrorAs(t, err, new(*sqlstate.Error))
					continue
				}
				if plan.System {
					dialect = warehouse.DuckDB
				}
				requireOneStatement(t, dialect, plan.SQL)
			}
		}
	})
}

func columnsOfT(table string) (schema warehouse.Schema, _ error) {
	if table != "t" {
		return nil, sqlstate.UndefinedTable.Errorf("there is only t")
	}
	kinds := []warehouse.Kind{
		warehouse.Integer, warehouse.Decimal, warehouse.Float, warehouse.String, warehouse.Boolean, warehouse.Date, warehouse.Timestamp,
	}
	for i, name := range strings.Fields("n d f s b day at") {
		schema = append(schema, warehouse.Column{Name: name, Type: warehouse.Type{Kind: kinds[i]}})
	}
	return schema, nil
}

// requireOneStatement requires that each quote and bracket is closed, and that there is no comment, placeholder or semicolon.
func requireOneStatement(t *testing.T, dialect warehouse.Dialect, sql string) {
	tokens, err := sqltext.Of(string(dialect)).Split(sql)
	require.NoError(t, err, sql)
	depth := 0
	for _, token := range tokens {
		depth += map[string]int{"(": 1, ")": -1}[token.Text]
		comment := token.Kind == sqltext.Space && len(token.Text) > 1
		if depth < 0 || comment || token.Text == ";" || token.Text[0] == '$' {
			t.Fatalf("%s has %q in %s", dialect, token.Text, sql)
		}
	}
	require.Zero(t, depth, sql)
}
