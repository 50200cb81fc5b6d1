package sqlserver

import (
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	engine "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestCheckListsEveryTable(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT TOP (3) WITH TIES a.*, n = 1 FROM dbo.[a]]b] a ORDER BY 1 DESC; --x":                       "dbo.a]b",
		`SELECT 'c:\' AS s FROM "b" --'`:                                                                   ".b",
		"SELECT 1--(SELECT 1 FROM b)\r\nFROM a":                                                            ".a",
		"SELECT * FROM a OUTER APPLY (SELECT TOP 1 * FROM s.b WHERE b.id = a.id) x":                        ".a s.b",
		"SELECT * FROM a FULL JOIN (b JOIN c ON 1 = 1) ON 2 = 2, (VALUES (1), (2)) v (n)":                  ".a .b .c",
		"SELECT * FROM (VALUES ((SELECT max(id) FROM b))) v (n)":                                           ".b",
		"WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n, dbo.n":                    "dbo.n",
		"SELECT id FROM a WHERE id > ALL (SELECT id FROM b) EXCEPT SELECT id FROM c":                       ".a .b .c",
		"SELECT s FROM a GROUP BY GROUPING SETS ((s), ()) ORDER BY s OFFSET 1 ROWS FETCH NEXT 2 ROWS ONLY": ".a",
		`SELECT CONVERT(nvarchar(max), at, 126), TRY_CAST(s AS decimal(9, 2)), DATEADD(day, -1, at AT TIME ZONE 'UTC'), N'é' COLLATE Latin1_General_BIN2,
			STRING_AGG(s, ',') WITHIN GROUP (ORDER BY s), IIF(id % 2 = 0, 0x1F, NULL), ROW_NUMBER() OVER (ORDER BY (SELECT NULL)) FROM a`: ".a",
	} {
		parsed, err := language.Parse(query)
		require.NoError(t, err, query)
		var names []string
		for _, table := range parsed.Tables {
			names = append(names, table.Schema+"."+table.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "), query)
	}
}

func TestCheckRefuses(t *testing.T) {
	// The check comes before any use of the server.
	sourcetest.Refuses(t, driver{}, map[string]string{
		"SELECT 1 DELETE FROM a":                             "DELETE is not allowed",
		"SELECT 1 SELECT 2":                                  "one statement",
		"SELECT 1 SHUTDOWN":                                  "SHUTDOWN",
		"SELECT * FROM a COMMIT":                             "COMMIT",
		"SELECT 1 WAITFOR DELAY '01:00'":                     "WAITFOR",
		"SELECT 1EXEC('DROP TABLE a')":                       "put a space",
		"SELECT 0xEXEC('DROP TABLE a')":                      "put a space",
		"SELECT 1 AS n\u00a0DROP":                            "not understood",
		"SELECT 1 --\rDROP TABLE a":                          "control character",
		"SELECT 1 /* /* */ ' */ DROP TABLE a --'":            "comment inside a comment",
		"SELECT * INTO b FROM a":                             "INTO is not allowed",
		"WITH x AS (SELECT * FROM a) UPDATE x SET n = 1":     "UPDATE is not allowed",
		"SELECT * FROM (DELETE a OUTPUT deleted.*) x":        "DELETE is not allowed",
		"EXEC sp_who":                                        "only a SELECT",
		"sp_who":                                             "only a SELECT",
		"SELECT * FROM linked.db.dbo.a":                      "linked server",
		"SELECT * FROM db.dbo.a":                             "another database",
		"SELECT * FROM db..a":                                "another database",
		"SELECT * FROM OPENQUERY(linked, 'SELECT 1')":        "table function OPENQUERY",
		"SELECT * FROM OPENROWSET(BULK 'in', SINGLE_CLOB) x": "table function OPENROWSET",
		"SELECT * FROM a CROSS APPLY dbo.f(a.id)":            "table function f",
		"SELECT * FROM ::fn_trace_gettable('in', 1)":         "not allowed",
		"SELECT * FROM #scratch":                             "not understood",
		"SELECT * FROM a WITH (TABLOCKX)":                    "hints",
		"SELECT * FROM a HOLDLOCK":                           "HOLDLOCK",
		"SELECT * FROM a OPTION (MAXRECURSION 0)":            "hints",
		"SELECT * FROM a FOR SYSTEM_TIME ALL":                "FOR",
		"SELECT dbo.f(1)":                                    "function dbo.f",
		"SELECT OBJECT_DEFINITION(1)":                        "function OBJECT_DEFINITION",
		"SELECT NEXT VALUE FOR s":                            "sequence",
		"SELECT @@VERSION":                                   "variables",
		"SELECT SYSTEM_USER":                                 "SYSTEM_USER",
		"SELECT FROM WHERE":                                  "FROM",
		"SELECT id, FROM a":                                  "FROM",
		"SELECT * FROM a WHERE":                              "ends too soon",
		"SELECT [a":                                          "never closed",
		"SELECT " + strings.Repeat("(", 5000):                "nests at most",
	})
}

func TestNamesStayNames(t *testing.T) {
	assert.Contains(t, resolveQuery(grammar.Table{Schema: "o'x", Name: "a]b"}), "OBJECT_ID(N'[o''x].[a]]b]')")
	r := connector.Read{
		Table:   connector.SourceTable{TableName: connector.TableName{Schema: "dbo", Name: "a]b"}},
		Columns: []connector.SourceColumn{column("select", "int"), column("node", "hierarchyid")}, Limit: 5,
	}
	assert.Equal(t, "SELECT TOP (5) t.[select] AS vintage_1, CAST(t.[node] AS nvarchar(max)) AS vintage_2 FROM [dbo].[a]]b] AS t", dialect().TableSQL(r))
}

func TestConditions(t *testing.T) {
	for _, c := range []struct{ native, op, value, want string }{
		{"tinyint", ">", "-9223372036854775808", "c > CAST('-9223372036854775808' AS bigint)"},
		{"decimal(9,2)", "<=", "-0.01", "c <= CAST('-0.01' AS decimal(38,2))"},
		{"bit", "=", "true", "c = CAST('true' AS bit)"},
		{"date", "<>", "0001-01-01", "c <> CAST('0001-01-01' AS date)"},
		{"datetime", "<=", "2024-06-03T10:00:00.003Z", "c < CAST('2024-06-03T10:00:01.003000' AS datetime2)"},
		{"datetime2(6)", ">", "2024-06-03T10:00:00Z", "c > CAST('2024-06-03T09:59:59.000000' AS datetime2)"},
		{"datetime2(6)", "<", "9999-12-31T23:59:59.5Z", ""},
		{"datetime2(7)", "=", "2024", ""},
		{"nvarchar", "=", "ann", "c = 'ann'"},
		{"nvarchar", "<>", "ann", ""},
		{"varchar", "=", "O'Néil", ""},
		{"ntext", "=", "ann", ""},
		{"uniqueidentifier", "=", "none", ""},
		{"real", "=", "0.1", ""},
	} {
		value, err := warehouse.Parse(typeOf(c.native), c.value)
		require.NoError(t, err)
		assert.Equal(t, c.want, condition("c", connector.Filter{Column: column("c", c.native), Op: c.op, Value: value}), c.native)
	}
}

func TestCaptureIsWrappedOnlyForACursor(t *testing.T) {
	const outside = "\n) SELECT t.[c1] AS vintage_1 FROM vintage_result AS t WHERE t.[c1] > CAST('7' AS bigint)"
	for query, want := range map[string]string{
		"WITH x AS (SELECT id FROM a) SELECT id FROM x": "WITH x AS (SELECT id FROM a) , vintage_result (c1) AS (\nSELECT id FROM x",
		"SELECT id FROM a ORDER BY id":                  "WITH vintage_result (c1) AS (\nSELECT id FROM a ORDER BY id OFFSET 0 ROWS",
		"SELECT TOP 5 id FROM a ORDER BY id":            "WITH vintage_result (c1) AS (\nSELECT TOP 5 id FROM a ORDER BY id",
	} {
		q := connector.Query{Text: query + "; -- done", Columns: []connector.SourceColumn{column("id", "int")}}
		plain, _, err := captureSQL(q)
		require.NoError(t, err)
		assert.Equal(t, query, plain)

		q.Filters = []connector.Filter{{Column: q.Columns[0], Op: ">", Value: warehouse.IntValue(7)}}
		wrapped, _, err := captureSQL(q)
		require.NoError(t, err)
		assert.Equal(t, want+outside, wrapped)
	}
}

func TestValuesAsTheDriverScansThem(t *testing.T) {
	instant := time.Date(2024, 6, 3, 12, 0, 0, 123456700, time.FixedZone("", 2*60*60))
	for _, c := range []struct {
		native     string
		raw        any
		kind, text string
	}{
		{"uniqueidentifier", []byte("\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff"), "string", "00112233-4455-6677-8899-aabbccddeeff"},
		{"bit", true, "boolean", "true"},
		{"bigint", int64(9007199254740995), "integer", "9007199254740995"},
		{"numeric(38,0)", []byte("18446744073709551615"), "decimal(38,0)", "18446744073709551615"},
		{"money", []byte("-922337203685477.5808"), "decimal(38,4)", "-922337203685477.5808"},
		{"real", float64(float32(0.1)), "float", "0.1"},
		{"date", time.Time{}, "date", "0001-01-01"},
		{"datetime", time.Date(1753, 1, 1, 0, 0, 0, 3e6, time.UTC), "timestamp", "1753-01-01T00:00:00.003Z"},
		{"datetime2(7)", instant.UTC(), "string", "2024-06-03T10:00:00.1234567Z"},
		{"datetimeoffset(3)", instant.Truncate(time.Millisecond), "timestamp", "2024-06-03T10:00:00.123Z"},
		{"datetimeoffset(7)", instant, "string", "2024-06-03T12:00:00.1234567+02:00"},
		{"time(7)", instant, "string", "12:00:00.1234567"},
		{"nvarchar(max)", "🍇 ", "string", "🍇 "},
		{"char", " shop  ", "string", " shop"},
		{"nchar(6)", "é\t    ", "string", "é\t"},
		{"timestamp", []byte{0, 0xff}, "bytes", "AP8="},
	} {
		value, err := decode(c.raw, column("c", c.native), nil)
		require.NoError(t, err, c.native)
		assert.Equal(t, []string{c.kind, c.text}, []string{value.Type().String(), value.String()}, c.native)
	}
	overridden := connector.SourceColumn{Native: "datetime2(7)", Type: warehouse.Type{Kind: warehouse.Timestamp}}
	_, err := decode(instant, overridden, nil)
	assert.ErrorContains(t, err, "finer than a microsecond")
}

func TestTheSourceIsAskedToCompare(t *testing.T) {
	code, note := column("code", "char"), column("note", "ntext")
	key := connector.ForeignKey{Columns: []string{"code"}, Table: connector.TableName{Schema: "dbo", Name: "p"}, References: []string{"k"}}
	r := connector.Read{
		Table: connector.SourceTable{TableName: connector.TableName{Name: "a"}}, Columns: []connector.SourceColumn{code},
		Tests: []connector.Test{{Column: code, Op: "<>", Value: "x", Narrows: true}, {Column: note, Op: ">", Value: "é'"}, {Column: code, Key: key}},
	}
	assert.Equal(t, "SELECT t.[code] AS vintage_1, CASE WHEN t.[code] <> 'x' THEN 1 ELSE 0 END, "+
		"CASE WHEN CAST(t.[note] AS nvarchar(max)) > CAST(0xE9002700 AS nvarchar(max)) THEN 1 ELSE 0 END, "+
		"CASE WHEN (SELECT MIN(CAST(CAST(RTRIM(vintage_key.[k]) AS nvarchar(max)) + N'.' AS varbinary(max))) "+
		"FROM [dbo].[p] AS vintage_key WHERE vintage_key.[k] = t.[code]) <> "+
		"CAST(CAST(RTRIM(t.[code]) AS nvarchar(max)) + N'.' AS varbinary(max)) THEN 1 ELSE 0 END "+
		"FROM [a] AS t WHERE t.[code] <> 'x'", dialect().TableSQL(r))
}

func TestReadOnlyIntentInAnyCase(t *testing.T) {
	for intent, readOnly := range map[string]bool{"readonly": true, "READONLY": true, "ReadOnly": true, "readwrite": false} {
		options := url.Values{"database": {"d"}, "applicationintent": {intent}}
		require.NoError(t, spellIntent(options))
		config, err := msdsn.Parse("sqlserver://u@127.0.0.1?" + options.Encode())
		require.NoError(t, err)
		assert.Equal(t, readOnly, config.ReadOnlyIntent, intent)
	}
	sourcetest.RefusesURLs(t, Kind(), "sqlserver://u@127.0.0.1?database=d&applicationintent=read", "sqlserver://u@127.0.0.1?applicationintent=readonly")
}

func TestErrorKinds(t *testing.T) {
	assert.ErrorIs(t, classify(engine.Error{Number: 208, Class: 16}), warehouse.ErrNotFound)
	assert.ErrorIs(t, classify(engine.Error{Number: 18456, Class: 14}), warehouse.ErrUnavailable)
	assert.ErrorIs(t, classify(engine.Error{Number: 8134, Class: 16}), warehouse.ErrInvalid)
}

func TestURLs(t *testing.T) {
	sourcetest.RefusesURLs(t, Kind(), "", "server=127.0.0.1;password=hunter2", "sqlserver://127.0.0.1", "sqlserver://u:hunter2@127.0.0.1?encrypt=maybe",
		"sqlserver://u:hunter2@127.0.0.1?certificate=local.pem", "sqlserver://u:hunter2@127.0.0.1?change+password=x")

	assert.Contains(t, sourcetest.Unreachable(t, Kind(), "sqlserver://u@"+sourcetest.Listen(t, func(net.Conn) {})), "not answering")
}
