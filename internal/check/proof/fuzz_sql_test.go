package proof

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

func FuzzApproveDuckDB(f *testing.F)     { fuzzApprove(f, false) }
func FuzzApproveClickHouse(f *testing.F) { fuzzApprove(f, true) }

// reachedOut matches an engine's complaint about a table, schema or file that it looked for.
var reachedOut = regexp.MustCompile(`^(Catalog Error: (Table|Schema) with name|Binder Error: Catalog "|Permission Error|Unknown table|the warehouse has lost)`)

// fuzzApprove holds that approval names all that a query reads. The warehouse is empty, and only the
// names that approval gave are bound, so the engine itself reports any other that it looks for.
func fuzzApprove(f *testing.F, clickHouse bool) {
	for _, seed := range []string{
		`SELECT n, 'it''s; --' AS "x""y" FROM a JOIN "b" USING (n) /* FROM c */ WHERE n IN (SELECT n FROM d) ORDER BY 1 LIMIT 2;`,
		"WITH a AS (SELECT * FROM a), b AS (SELECT n FROM a) SELECT (SELECT max(n) FROM c) FROM b UNION ALL SELECT n FROM (SELECT n FROM e) -- f",
		"WITH RECURSIVE r AS (SELECT n FROM a UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT sum(n) OVER (ORDER BY n) FROM r, b AS c",
		`SELECT $$ FROM c $$, E'\' FROM d', '\', n FROM a WHERE EXISTS (SELECT 1 FROM b) /* ' */`,
		"SELECT n IN b, [1, 2][1], `n` FROM a # FROM c", "FROM a SELECT n", "SELECT * FROM s.t", "SELECT * FROM read_csv('t.csv'), 't.csv'",
	} {
		f.Add(seed)
	}
	wh, empty := enginetest.Warehouse(f, clickHouse), warehouse.Relation{Schema: catalogtest.Rows(f, "n integer").Schema()}
	f.Fuzz(func(t *testing.T, sql string) {
		q, inspection, err := wh.Approve(t.Context(), sql, nil)
		if err != nil {
			require.True(t, fault.Refused(err), err)
			return
		}
		_, again, err := wh.Approve(t.Context(), "/* ' */ "+sql+"\n-- \" FROM z", nil)
		require.NoError(t, err, "comments change nothing")
		require.Equal(t, inspection.Tables, again.Tables)
		require.Error(t, errOf2(wh.Approve(t.Context(), sql+"\n; SELECT 1", nil)), "a second statement")

		for _, name := range inspection.Tables {
			// A catalog refuses such a name before anything runs.
			if name != naming.Name(name) || name == "" {
				return
			}
			q.With = append(q.With, warehouse.Binding{Name: name, Relation: empty})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if _, err := wh.Describe(ctx, q); err != nil && ctx.Err() == nil {
			require.NotRegexp(t, reachedOut, err.Error(), "approval listed %v", inspection.Tables)
			require.True(t, fault.Refused(err), err)
		}
	})
}

// FuzzSplit holds that tokens add up to their text, and that any text that Vintage quotes is one token.
func FuzzSplit(f *testing.F) {
	f.Add(strings.Join(pieces, " "))
	f.Add("SELECT $a$ ' $a$, e'\\'', /* /* */ */ `x` # y\n// z")
	f.Fuzz(func(t *testing.T, text string) {
		for dialect, syntax := range map[warehouse.Dialect]sqltext.Syntax{warehouse.DuckDB: {}, warehouse.ClickHouse: sqltext.ClickHouse()} {
			if tokens, err := syntax.Split(text); err == nil {
				var joined strings.Builder
				for _, token := range tokens {
					require.NotEmpty(t, token.Text)
					joined.WriteString(token.Text)
				}
				require.Equal(t, text, joined.String())
			}
			plain := strings.ReplaceAll(text, "\x00", "") // DuckDB's literal spells NUL as a call.
			for _, quoted := range []string{dialect.Quote(plain), dialect.Literal(warehouse.StringValue(plain))} {
				require.Equal(t, []sqltext.Token{{Kind: sqltext.Quoted, Text: quoted}}, must(syntax.Split(quoted))(t))
			}
		}
	})
}

var (
	// mayDiffer matches what docs/expressions.md lets the engines disagree on.
	mayDiffer = regexp.MustCompile(`(?i)exp|ln|log|pow|median|stddev|zone|upper|lower|ilike`)
	// misspelt matches an engine's refusal of the SQL itself, as against a value in it.
	misspelt = regexp.MustCompile(`^(Parser Error|Binder Error|Catalog Error|syntax error|Illegal (type|column)|Unknown (function|expression)|There is no supertype|No operation)`)
)

// FuzzExpression holds that both engines accept the SQL of any expression that compiles, and give the same answer.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"CASE n WHEN 1 THEN -d * 1.5 ELSE round(d / 3, 2) END NOT BETWEEN 1 AND position('a' IN s || day)",
		`concat_ws('\', s, left(s, -1), lpad(s, 5, '''?'), n % 2, at) LIKE '%\_$1%' ESCAPE '\'`,
		"date_diff('month', day, date_add('day', n, at)) + coalesce(try_cast(s AS integer), nullif(n, 0), 7)",
		"greatest(f, d, n) >= 1e0 OR s IN ('a', NULL) AND NOT day IS NULL", "regexp_replace(split_part(s, 'b', 1), '(a)', '\\1{}')", "sum(d) - count(*) * max(n)",
	} {
		f.Add(seed)
	}
	const columns = "n integer; d decimal(38,2); f float; s string; day date; at timestamp"
	engines := []*warehouse.Warehouse{enginetest.Warehouse(f, false), enginetest.Warehouse(f, true)}
	tables := make([]warehouse.Relation, len(engines))
	for i, wh := range engines {
		stored, err := wh.Load(f.Context(), warehouse.Name{Schema: "s", Table: "t"}, catalogtest.Rows(f, columns,
			"1|2.50|0.5|ab'é|2024-02-29|2024-01-31T23:59:59.5Z", "-7|-0.05|-2||1969-12-31|1970-01-01T00:00:00Z", "NULL|NULL|NULL|NULL|NULL|NULL"))
		require.NoError(f, err)
		tables[i] = stored.Relation
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := expr.Compile(text, []expr.Source{{Alias: "t", Columns: tables[0].Schema}})
		// A model refuses a bare NULL, and groups by what is outside an aggregate.
		if err != nil || e.Type().Kind == 0 || len(e.Aggregates()) > 0 && len(e.Ungrouped()) > 0 {
			return
		}
		var answers [][]string
		for i, wh := range engines {
			sql := e.SQL(expr.Target{Dialect: wh.Dialect(), Now: time.Unix(1e9, 0)})
			rows, err := wh.QueryAll(t.Context(), warehouse.Query{
				SQL: "SELECT " + sql + " AS v FROM t", With: []warehouse.Binding{{Name: "t", Relation: tables[i]}}, Schema: warehouse.Schema{{Name: "v", Type: e.Type()}},
			})
			if err != nil {
				require.True(t, fault.Refused(err), err)
				require.NotRegexp(t, misspelt, err.Error(), sql)
				return
			}
			answers = append(answers, catalogtest.Text(t, warehouse.FromRows(warehouse.Schema{{Name: "v", Type: e.Type()}}, rows...)))
		}
		if !mayDiffer.MatchString(text) {
			require.ElementsMatch(t, answers[0], answers[1])
		}
	})
}
