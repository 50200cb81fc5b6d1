package exact_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/exact"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

var selects = []string{
	"SELECT (a + 1) * -b AS a, CAST(a / 3, 'Decimal(38, 2)'), 'it\\'s (' FROM t AS u WHERE (u.a >= 1.50) AND (`b c` != {p1:String})",
	"SELECT a, sum(b) AS b FROM t GROUP BY a WITH ROLLUP HAVING b > 0 ORDER BY a ASC LIMIT 1",
	"WITH w AS (SELECT * FROM t) SELECT lagInFrame(a, 1, 0) OVER (ORDER BY a ASC), quantile(0.5)(b) OVER v FROM w WINDOW v AS ()",
	"SELECT a FROM t UNION ALL SELECT 0.12345678901234567890 EXCEPT SELECT 1e3 INTERSECT SELECT 2 ORDER BY 1 ASC LIMIT 3",
	"SELECT (SELECT max(b) FROM u WHERE u.a = t.a) FROM t INNER JOIN v ON t.a = v.a WHERE (a, b) NOT IN (SELECT 1, 2) OR (a IN (1, NULL))",
	"SELECT d + toIntervalMonth(1), arrayMap(x -> (x % 2), [1, 2]), (1, 2) < (a, b) FROM t",
	"SELECT count() FROM t GROUP BY a LIKE 'x%', b IN (1, 2) WITH ROLLUP",
	"SELECT count() FROM t WHERE n IN (1, 1.5) GROUP BY NOT (n > 1) WITH ROLLUP",
	"SELECT GROUP BY WITH ROLLUP",
	"SELECT 1 " + exact.Mark("SELECT 2") + " -- ",
}

// textsIn lists the distinct strings in SQL, in order. It is not ok if a quote, comment or bracket is left open.
func textsIn(sql string) (texts []string, ok bool) {
	tokens, err := sqltext.ClickHouse().Split(sql)
	open := ""
	for _, token := range tokens {
		switch text := token.Text; {
		case text == "(" || text == "[":
			open += map[string]string{"(": ")", "[": "]"}[text]
		case text == ")" || text == "]":
			if open, ok = strings.CutSuffix(open, text); !ok {
				return nil, false
			}
		case text[0] == '\'':
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts), err == nil && open == ""
}

// requireTextsKept requires that a rewrite leaves nothing open, and changes none of the user's strings.
func requireTextsKept(t *testing.T, texts []string, rewritten string) {
	t.Helper()
	kept, ok := textsIn(rewritten)
	require.True(t, ok, rewritten)
	require.Subset(t, kept, texts, rewritten)
}

// FuzzWritten holds that the steps before ClickHouse sees a user's SQL leave no mark in it, and keep its strings.
func FuzzWritten(f *testing.F) {
	for _, sql := range selects {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		written := exact.Unmark(sql)
		require.False(t, exact.IsMarked(written), written)
		rewritten, err := exact.KeepDigits(exact.OrderUnions(written))
		if texts, ok := textsIn(sql); ok && err == nil {
			requireTextsKept(t, texts, rewritten)
		}
	})
}

// FuzzCanonical holds that each step that reads canonical SQL refuses it, or leaves nothing open and keeps its strings.
func FuzzCanonical(f *testing.F) {
	for _, sql := range selects {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		texts, ok := textsIn(sql)
		if !ok || !strings.HasPrefix(sql, "SELECT ") && !strings.HasPrefix(sql, "WITH ") {
			return // ClickHouse prints no such text.
		}
		for _, step := range []func(string) (string, error){exact.AsCalls, exact.StandardNames} {
			var err error
			if sql, err = step(sql); err != nil {
				return
			}
			requireTextsKept(t, texts, sql)
		}
		exact.CastOperands(sql)
		s, err := exact.Read(exact.Mark(sql), true)
		if err != nil {
			require.True(t, fault.Refused(err), err)
			return
		}
		requireTextsKept(t, nil, s.Probe())
		requireTextsKept(t, nil, s.Typed())
		require.True(t, exact.IsMarked(s.Typed()))
	})
}
