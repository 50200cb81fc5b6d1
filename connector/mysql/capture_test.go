package mysql_test

import (
	"database/sql"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestApprovalListsEveryTable(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE a (id INT, at DATETIME, s TEXT)", "CREATE TABLE b (id INT)", "INSERT INTO a VALUES (1, '2024-06-03', 'x')")
		queries := map[string][]string{
			"SELECT 1 FROM DUAL":                                                                           nil,
			"SELECT * FROM `" + s.Schema + "`.`a` # FROM b":                                                {"a"},
			"SELECT 1--(SELECT max(id) FROM b) AS n":                                                       {"b"},
			`SELECT 'c:\\' AS s, (SELECT 1 FROM b) AS n -- '`:                                              {"b"},
			"SELECT 1 FROM (a, b)":                                                                         {"a", "b"},
			"SELECT 1 FROM a STRAIGHT_JOIN b":                                                              {"a", "b"},
			"SELECT 1 FROM a LEFT JOIN b USING (id), a AS c":                                               {"a", "b"},
			"SELECT 1 FROM ((SELECT id FROM a) x NATURAL JOIN b)":                                          {"a", "b"},
			"WITH b AS (SELECT id FROM a) SELECT * FROM b":                                                 {"a"},
			"WITH b AS (SELECT id FROM b) SELECT * FROM b":                                                 {"b"},
			"WITH x AS (SELECT id FROM b), b AS (SELECT 1 AS id) SELECT * FROM x":                          {"b"},
			"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n": nil,
			"(SELECT id FROM a) UNION (SELECT id FROM b) ORDER BY 1 LIMIT 1, 2":                            {"a", "b"},
			"SELECT id FROM a ORDER BY (SELECT 1 FROM b) DESC":                                             {"a", "b"},
			"SELECT CASE WHEN NOT EXISTS (SELECT * FROM b) THEN 1 ELSE 0 END AS n":                         {"b"},
			"SELECT SUBSTRING(s FROM 1 FOR (SELECT 1 FROM b)) AS t FROM a":                                 {"a", "b"},
			`SELECT EXTRACT(YEAR FROM at) y, TRIM(LEADING 'x' FROM s) t, CAST(id AS DECIMAL(10, 2)) d, CONVERT(s USING utf8mb4) u,
			at + INTERVAL 1 DAY n, TIMESTAMPDIFF(DAY, at, NOW()) age, POSITION('x' IN s) p, LEFT(s, 1) l, IF (id, "a", 'b') i,
			SUM(id) OVER (PARTITION BY s ORDER BY at ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS 'running sum'
			FROM a WHERE id BETWEEN 1 AND 2 AND s NOT LIKE 'a%' AND at IS NOT NULL AND at > DATE '2020-01-01' AND id IN (1, 2.5e0)`: {"a"},
			"SELECT s, COUNT(DISTINCT id) AS n FROM a GROUP BY s WITH ROLLUP HAVING n > 0": {"a"},
		}
		s.Reads(queries)
		for query := range queries {
			s.Capture(query)
		}
	})
}

func TestApprovalRefuses(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE FUNCTION `sum`(n INT) RETURNS INT DETERMINISTIC RETURN 7")
		sourcetest.Refuses(t, s.Driver, map[string]string{
			"SELECT 1 /*!50000 UNION SELECT id FROM b */":                    "executable comment",
			"SELECT 1 /*M! UNION SELECT id FROM b */":                        "executable comment",
			"SELECT /*+ SET_VAR(sql_select_limit = 1) */ 1":                  "executable comment",
			"SELECT 1 /* /* */ FROM b -- */":                                 "comment inside a comment",
			"SELECT * FROM a INTO OUTFILE 'out'":                             "INTO is not allowed",
			"SELECT 1 INTO @n":                                               "INTO is not allowed",
			"SELECT * FROM a FOR UPDATE":                                     "locking",
			"SELECT * FROM (SELECT * FROM a LOCK IN SHARE MODE) x":           "locking",
			"SELECT @n := 1":                                                 "variables",
			"SELECT @@datadir":                                               "variables",
			"SELECT * FROM a WHERE id = ?":                                   "parameters",
			"SELECT LOAD_FILE('in')":                                         "function LOAD_FILE",
			"SELECT sleep/**/(1)":                                            "function sleep",
			"SELECT GET_LOCK('a', 1)":                                        "function GET_LOCK",
			"SELECT other.abs(1)":                                            "function other.abs",
			"SELECT `abs`(1)":                                                "function abs",
			"SELECT sum (1)":                                                 "stored function",
			"SELECT NEXT VALUE FOR s":                                        "sequence",
			"SELECT s.nextval":                                               "sequence",
			"SELECT CURRENT_USER":                                            "CURRENT_USER",
			"SELECT * FROM JSON_TABLE('[]', '$' COLUMNS (a INT PATH '$')) j": "table function",
			"SELECT 1 IN (TABLE b)":                                          "TABLE",
			"SELECT * FROM a PROCEDURE ANALYSE()":                            "PROCEDURE",
			"SELECT * FROM a USE INDEX (i)":                                  "hints",
			"SELECT * FROM { OJ a LEFT JOIN b ON 1 }":                        "not understood",
			`SELECT 'a\' FROM b -- '`:                                        "write a quote",
			"SELECT 1e0FROM b":                                               "put a space",
			"SELECT 1.e(1)":                                                  "put a space",
			`SELECT \NFROM b`:                                                "not understood",
			"SELECT 1 -- \x00\nFROM b":                                       "control character",
			"SELECT 1) AS x, (SELECT 2":                                      "not understood",
			"WITH b AS (SELECT 1) SELECT * FROM B":                           "differs only in case",
			"WITH x AS (SELECT 1) DELETE FROM a":                             "DELETE is not allowed",
			"SELECT * FROM (WITH x AS (SELECT 1) SELECT * FROM x) y":         "only at the start",
			"SET STATEMENT max_statement_time = 0 FOR SELECT 1":              "only a SELECT",
		})
	})
}

func TestCapturesCannotWriteEvenThroughAView(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE log (id INT)", "CREATE FUNCTION note() RETURNS INT DETERMINISTIC BEGIN INSERT INTO log VALUES (1); RETURN 1; END",
			"CREATE VIEW noisy AS SELECT note() AS n")
		rows, err := s.Start(t.Context(), "SELECT n FROM noisy")
		if err == nil {
			_, err = warehouse.ReadAll(t.Context(), rows)
		}
		require.ErrorContains(t, err, "READ ONLY")
		assert.Empty(t, s.Read(s.Whole("log")))
	})
}

func TestCaptureTypesAndCursor(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE a (id BIGINT, price DECIMAL(30,2))", "INSERT INTO a VALUES (1, 0.10), (2, 0.20)")
		types, rows := s.Capture("SELECT count(*), sum(id), sum(price), NULLIF('a', 'a') AS nothing FROM a")
		assert.Equal(t, "integer|decimal(38,0)|decimal(38,2)|string", types)
		assert.Equal(t, []string{"2|3|0.30|NULL"}, rows)

		_, rows = s.Capture("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500) SELECT max(i) FROM n")
		assert.Equal(t, []string{"1500"}, rows)

		capturer := s.Driver.(connector.Capturer)
		q := connector.Query{Text: "WITH x AS (SELECT id FROM a) SELECT id FROM x ORDER BY id;"}
		var err error
		q.Columns, err = capturer.Columns(t.Context(), q.Text)
		require.NoError(t, err)
		q.Filters = []connector.Filter{{Column: q.Columns[0], Op: ">", Value: warehouse.IntValue(1)}}
		reader, err := capturer.Capture(t.Context(), q)
		require.NoError(t, err)
		got, err := warehouse.ReadAll(t.Context(), reader)
		require.NoError(t, err)
		assert.Equal(t, []warehouse.Row{{warehouse.IntValue(2)}}, got)
	})
}

func TestDescribingACaptureDoesNotRunIt(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE a (id INT)", "INSERT INTO a VALUES (1), (2)")
		// The subquery has two rows, which is an error only if it is run.
		const fails = "SELECT min(x.id) AS id, max((SELECT id FROM a WHERE id > x.id - 9)) AS n FROM a AS x"
		for _, query := range []string{
			fails, fails + " ORDER BY 1 LIMIT 5", fails + " UNION SELECT 1, 2", "WITH w AS (SELECT 1) " + fails,
		} {
			columns, err := s.Driver.(connector.Capturer).Columns(t.Context(), query)
			assert.NoError(t, err, query)
			assert.Len(t, columns, 2, query)
		}
	})
}

func TestAHashWorksOrSaysWhatToUse(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		rows, err := s.Start(t.Context(), "SELECT left(md5('a'), 4) AS m, left(sha1('a'), 4) AS s")
		if err != nil {
			assert.ErrorContains(t, err, "classic_hashing")
			return
		}
		assert.Equal(t, []string{"0cc1|86f7"}, connectortest.Text(t, rows))
	})
}

func TestValueThatTheServerDropsIsAnError(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		rows, err := s.Start(t.Context(), "SELECT REPEAT('ab', 1000000000) AS s")
		require.NoError(t, err)
		_, err = warehouse.ReadAll(t.Context(), rows)
		assert.ErrorIs(t, err, warehouse.ErrTooLarge)
	})
}

// The server is the judge of what a text means: one that yields the table's row must list the table.
func TestServerSplitsTextAsApprovalDoes(t *testing.T) {
	each(t, func(t *testing.T, s sourcetest.Source) {
		s.Do("CREATE TABLE b (s TEXT)", "INSERT INTO b VALUES ('marker')")
		pieces := []string{"'", "'", `"`, "`", `\`, "--", "-- ", "#", "/*", "*/", "\n", "\r", " ", "1", "e", ".", "-", "*", "/", ",", "N", "x", "!"}
		random := rand.New(rand.NewPCG(1, 2))
		noise := func() (text string) {
			for range random.IntN(5) {
				text += pieces[random.IntN(len(pieces))]
			}
			return text
		}
		modes := []*sql.DB{pool(t, s, ""), pool(t, s, "sql_mode='NO_BACKSLASH_ESCAPES,ANSI_QUOTES,IGNORE_SPACE'")}
		compared := 0
		for range 5000 {
			query := "SELECT " + noise() + "1" + noise() + " UNION SELECT s FROM b " + noise()
			tables, err := s.Driver.(connector.Capturer).Approve(t.Context(), query)
			if err != nil || len(tables) > 0 {
				continue
			}
			for _, db := range modes {
				var found int
				if db.QueryRowContext(t.Context(), "WITH q (c) AS (\n"+query+"\n) SELECT count(*) FROM q WHERE BINARY c = 'marker'").Scan(&found) == nil {
					compared++
					require.Zero(t, found, query)
				}
			}
		}
		assert.Greater(t, compared, 50)
	})
}
