package server_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"
)

// arrowText is the types of an Arrow stream, and then its rows.
func arrowText(r answer) (lines []string) {
	require.Equal(r.t, "application/vnd.apache.arrow.stream", r.is(200).header.Get("Content-Type"))
	reader, err := ipc.NewReader(strings.NewReader(r.body))
	require.NoError(r.t, err)
	defer reader.Release()
	var types []string
	for _, field := range reader.Schema().Fields() {
		types = append(types, field.Name+" "+field.Type.String())
	}
	lines = []string{strings.Join(types, "|")}
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			var values []string
			for _, column := range reader.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	require.NoError(r.t, reader.Err())
	return lines
}

// parquetText is what DuckDB finds in a Parquet file: the types of its first row, and that row.
func parquetText(r answer) (types, row string) {
	require.Equal(r.t, "application/vnd.apache.parquet", r.is(200).header.Get("Content-Type"))
	path := filepath.Join(r.t.TempDir(), "result.parquet")
	require.NoError(r.t, os.WriteFile(path, []byte(r.body), 0o600))
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	require.NoError(r.t, err)
	defer db.Close()
	const first = "SELECT typeof(t), concat_ws('|', b, i, d, f, s, y, day, epoch_us(t.moment)) FROM read_parquet(?) AS t WHERE b"
	require.NoError(r.t, db.QueryRowContext(r.t.Context(), first, path).Scan(&types, &row))
	return types, row
}

func TestResultsKeepTheirTypes(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("every", "b boolean; i integer; d decimal(38,2); f float; s string; y bytes; day date; moment timestamp",
			"true|-9223372036854775808|-123456789012345678901234567890123456.78|0.1|é|AP8=|1969-12-31|1969-12-31T23:59:59.999999Z",
			"NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL")
		const (
			query, download = "POST " + space + "/query", "GET " + space + "/tables/every/download"
			body            = `{"sql": "SELECT * FROM every"}`
			types           = "b bool|i int64|d decimal(38, 2)|f float64|s utf8|y binary|day date32|moment timestamp[us, tz=UTC]"
			numbers         = "true|-9223372036854775808|-123456789012345678901234567890123456.78|0.1|é|"
		)
		want := []string{types, numbers + "AP8=|1969-12-31|1969-12-31T23:59:59.999999Z", "(null)" + strings.Repeat("|(null)", 7)}
		require.Equal(t, want, arrowText(a.call("member", query+"?format=arrow", body)))
		require.Equal(t, want, arrowText(a.call("member", download, "", "Accept", "application/vnd.apache.arrow.stream")))
		require.Equal(t, want[:1], arrowText(a.call("member", query+"?format=arrow", `{"sql": "SELECT * FROM every WHERE i = 1"}`)))

		for _, file := range []answer{
			a.call("member", download+"?format=parquet", ""), a.call("member", query, body, "Accept", "application/vnd.apache.parquet"),
		} {
			types, row := parquetText(file)
			require.Equal(t, `STRUCT(b BOOLEAN, i BIGINT, d DECIMAL(38,2), f DOUBLE, s VARCHAR, y BLOB, day DATE, moment TIMESTAMP WITH TIME ZONE)`,
				strings.ReplaceAll(types, `"`, ""))
			require.Equal(t, numbers+`\x00\xFF|1969-12-31|-1`, row)
		}

		const columns = `{"columns": [{"name": "s", "type": "string"}, {"name": "day", "type": "date"}], `
		typed := a.call("member", query+"?format=typed-json", `{"sql": "SELECT s, day FROM every WHERE b"}`).is(200)
		require.JSONEq(t, columns+`"rows": [{"s": "é", "day": "1969-12-31"}]}`, typed.body)
		typed = a.call("member", query, `{"sql": "SELECT s, day FROM every WHERE i = 1"}`, "Accept", "application/json;profile=typed").is(200)
		require.JSONEq(t, columns+`"rows": []}`, typed.body)
	})
}
