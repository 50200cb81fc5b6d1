package grammar_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/internal/fault"
)

var (
	reserved = grammar.NewWords(`and as by case cross delete else end for from group in inner into join left limit not on or order
		select then top union use when where with`)
	mysql    = grammar.Language{Reserved: reserved, Functions: grammar.NewWords("cast count sum")}
	transact = grammar.Language{Reserved: reserved, Functions: mysql.Functions, Transact: true}
)

func TestParseListsWhatAQueryReads(t *testing.T) {
	for _, c := range []struct {
		language               grammar.Language
		sql, tables, functions string
	}{
		{mysql, "select 1--1 # from hidden", "", ""},
		{mysql, "SELECT 'FROM x', \"FROM y\" FROM `a``b` /* , z */", ".a`b", ""},
		{mysql, "SELECT count(*), SUM(n) OVER (ORDER BY n) FROM s.a LEFT JOIN b ON 1 = 1, s.a", "s.a .b", "COUNT SUM"},
		{mysql, "SELECT (SELECT 1 FROM a) FROM (SELECT 1 FROM b) x WHERE n IN (SELECT n FROM c UNION SELECT n FROM d)", ".a .b .c .d", ""},
		{mysql, "SELECT CASE WHEN EXISTS (SELECT 1 FROM a) THEN cast(n AS DECIMAL(9, 2)) END", ".a", "CAST"},
		// Without RECURSIVE, a name in its own definition is the table's.
		{mysql, "WITH a AS (SELECT * FROM a), b AS (SELECT * FROM a) SELECT * FROM b, s.b", ".a s.b", ""},
		{mysql, "WITH RECURSIVE a AS (SELECT 1 UNION SELECT * FROM a) SELECT * FROM a", "", ""},
		{transact, "WITH a AS (SELECT 1 UNION SELECT * FROM a) SELECT * FROM a", "", ""},
		{transact, `SELECT TOP 5 N'x' FROM [s].[a]]b] CROSS APPLY (SELECT 1 FROM "c") AS x --, d`, "s.a]b .c", ""},
	} {
		got, err := c.language.Parse(c.sql)
		require.NoError(t, err, c.sql)
		var tables []string
		for _, table := range got.Tables {
			tables = append(tables, table.Schema+"."+table.Name)
		}
		assert.Equal(t, c.tables, strings.Join(tables, " "), c.sql)
		assert.Equal(t, c.functions, strings.Join(got.Functions, " "), c.sql)
	}
}

func TestDefineKeepsTheWithClauseOutside(t *testing.T) {
	for sql, want := range map[string]string{
		"/* a */ SELECT 1; -- b":                "WITH q AS (\nSELECT 1\n) ",
		"WITH a AS (SELECT 1) SELECT * FROM a;": "WITH a AS (SELECT 1) , q AS (\nSELECT * FROM a\n) ",
	} {
		got, err := mysql.Parse(sql)
		require.NoError(t, err, sql)
		assert.Equal(t, want, got.Define("q"))
	}
}

func TestOnlyOrderedIsForAnOutermostOrderWithNoLimit(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT n FROM a ORDER BY n":                      true,
		"SELECT TOP 1 n FROM a UNION SELECT 1 ORDER BY n": true,
		"SELECT TOP 1 n FROM a ORDER BY n":                false,
		"SELECT n FROM a ORDER BY n OFFSET 1 ROWS":        false,
		"SELECT n FROM (SELECT n FROM a ORDER BY n) AS x": false,
	} {
		got, err := transact.Parse(sql)
		require.NoError(t, err, sql)
		assert.Equal(t, want, got.OnlyOrdered, sql)
	}
}

func TestParseRefuses(t *testing.T) {
	both := []grammar.Language{mysql, transact}
	for _, c := range []struct {
		languages []grammar.Language
		sql, want string
	}{
		{both, " ; -- nothing", "the query is empty"},
		{both, "DELETE FROM a", "only a SELECT is allowed"},
		{both, "SELECT 1; SELECT 2", "only one statement"},
		{both, "SELECT 1 SELECT 2", "only one statement"},
		{both, "WITH a AS (SELECT 1) DELETE FROM b", "DELETE is not allowed"},
		{both, "SELECT n INTO b FROM a", "INTO is not allowed"},
		{both, "SELECT n FROM a FOR UPDATE", "a locking clause"},
		{both, "SELECT @n", "variables and parameters"},
		{both, "SELECT n FROM a WITH (NOLOCK)", "hints are not allowed"},
		{both, "SELECT sleep(1)", "the function sleep is not allowed"},
		{both, "SELECT s.sum(1)", "the function s.sum is not allowed"},
		{both, "SELECT * FROM s.f(1)", "the table function f is not allowed"},
		{both, "SELECT * FROM other.s.a", "another database"},
		{both, "SELECT NEXT VALUE FOR s", "a sequence is not allowed"},
		{both, "WITH a AS (SELECT 1) SELECT * FROM A", "differs only in case"},
		{both, "SELECT n FROM a WHERE", "ends too soon"},
		{both, "SELECT " + strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101), "nests at most 100"},
		{both, "SELECT 1 /*! , 2 */", "an executable comment"},
		{both, "SELECT 1 /* /* */", "a comment inside a comment"},
		{both, "SELECT 1 -- a\r, 2", "a control character"},
		{both, "SELECT\n1from a", "line 2: put a space after the number 1"},
		{both, "SELECT 'a", "never closed"},
		{both[:1], `SELECT 'a\' FROM b -- '`, "write a quote inside a string as ''"},
		{both[:1], "SELECT n FROM order", "put it in backticks"},
		{both[1:], "SELECT n FROM order", "put it in square brackets"},
		{both[1:], "SELECT `n`", "was not understood"},
	} {
		for _, language := range c.languages {
			_, err := language.Parse(c.sql)
			require.ErrorIs(t, err, fault.ErrInvalid, c.sql)
			assert.ErrorContains(t, err, c.want, c.sql)
		}
	}
}
