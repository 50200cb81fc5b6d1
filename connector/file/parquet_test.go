package file_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

// parquetOf has another implementation write the rows of a query.
func parquetOf(t *testing.T, query, options string) string {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	require.NoError(t, err)
	defer db.Close()
	path := filepath.Join(t.TempDir(), "rows.parquet")
	_, err = db.ExecContext(t.Context(), "COPY ("+query+") TO '"+path+"' (FORMAT parquet"+options+")")
	require.NoError(t, err)
	return readFile(t, path)
}

func TestParquetFromAnotherWriter(t *testing.T) {
	flat := parquetOf(t, `SELECT 1::TINYINT "Row", 4294967295::UINTEGER u32, 18446744073709551615::UBIGINT u64, 0.1::FLOAT f,
		-1.5::DECIMAL(4,2) d4, -1.5::DECIMAL(18,3) d18, -12345678901234567890.1::DECIMAL(38,1) d38, '007' code, '12' digits, ''::BLOB b,
		DATE '1955-04-02' AS "day", TIMESTAMP_MS '1969-12-31 23:59:59.5' ms, TIMESTAMP_NS '2026-03-04 09:30:00.000001' ns,
		TIME '09:30:00.25' clock, UUID '00112233-4455-6677-8899-aabbccddeeff' id, NULL::BOOLEAN unknown`, ", COMPRESSION zstd")
	nested := parquetOf(t, `SELECT * FROM (VALUES
		(1, [4, NULL], [[1, 2], [], NULL, [3]], {'a': 1.10, 'b': ['x']}, MAP {'k': 1, 'l': 2}),
		(2, [], NULL, {'a': NULL, 'b': NULL}, MAP {}), (3, NULL, [], NULL, NULL)) v(n, list, grid, struct, map)`, "")
	each(t, func(t *testing.T, i importer) {
		i.ok("flat", flat, file.Options{})
		require.Equal(t, "row integer, u32 integer, u64 decimal(38,0), f float, d4 decimal(38,2), d18 decimal(38,3), d38 decimal(38,1), code string, "+
			"digits string, b bytes, day date, ms timestamp, ns timestamp, clock string, id string, unknown boolean", i.columns("flat"))
		require.Equal(t, `1,4294967295,18446744073709551615,0.1,-1.50,-1.500,-12345678901234567890.1,007,12,"",1955-04-02,1969-12-31T23:59:59.5Z,`+
			`2026-03-04T09:30:00.000001Z,09:30:00.25,00112233-4455-6677-8899-aabbccddeeff,`, strings.Fields(i.csv("SELECT * FROM flat"))[1])

		i.ok("nested", nested, file.Options{})
		require.Equal(t, []string{
			`1|[4,null]|[[1,2],[],null,[3]]|{"a":"1.10","b":["x"]}|[{"key":"k","value":1},{"key":"l","value":2}]`,
			`2|[]|NULL|{"a":null,"b":null}|[]`,
			`3|NULL|[]|NULL|NULL`,
		}, i.QueryText("SELECT * FROM nested ORDER BY n"))
	})
}

func TestParquetKeepsTypesAndRoundsNothing(t *testing.T) {
	many := parquetOf(t, "SELECT range AS kept, range / 2 AS widened, '007' AS code FROM range(5000)", ", ROW_GROUP_SIZE 2048")
	fine := parquetOf(t, "SELECT TIMESTAMP_NS '2026-03-04 09:30:00.000000001' ns", "")
	each(t, func(t *testing.T, i importer) {
		i.ok("t", "kept,widened,code\n0.5,1,7\n", file.Options{})
		run := i.ok("t", many, file.Options{})
		require.Equal(t, []string{
			"column code: was integer and is now string, as not every value fits",
			"column widened: was integer and is now float, as not every value fits",
		}, run.Warnings)
		require.Equal(t, []string{"5000|12497500.0"}, i.QueryText("SELECT count(*), sum(kept) FROM t"))

		_, err := i.try("fine", fine, file.Options{})
		require.ErrorContains(t, err, "line 1: column ns: 2026-03-04T09:30:00.000000001Z is finer than a microsecond")
		i.ok("fine", fine, file.Options{Read: warehouse.FileOptions{Types: map[string]warehouse.Type{"ns": {Kind: warehouse.String}}}})
		require.Equal(t, []string{"2026-03-04T09:30:00.000000001Z"}, i.QueryText("SELECT * FROM fine"))

		for _, damaged := range []string{many[:len(many)/2], many[:20] + strings.Repeat("\xff", 200) + many[220:]} {
			_, err = i.try("t", damaged, file.Options{})
			require.ErrorIs(t, err, catalog.ErrInvalid)
			require.ErrorContains(t, err, "the Parquet file is damaged")
		}
	})
}

// asDuckDBReads returns a file's rows as Vintage reads them once DuckDB has written them again, plainly.
func asDuckDBReads(t *testing.T, path string) string {
	return parquetOf(t, "SELECT * FROM read_parquet('"+path+"')", "")
}

func TestPublicParquetFiles(t *testing.T) {
	dir := enginetest.Shared(t, "data/parquet")
	legacyLZ4 := []string{"1593604800|YWJj|42", "1593604800|ZGVm|7.7", "1593604801|YWJj|42.125", "1593604801|ZGVm|7.7"}
	// DuckDB cannot read these.
	stated := map[string][]string{"hadoop_lz4_compressed": legacyLZ4, "non_hadoop_lz4_compressed": legacyLZ4}
	counts := map[string]int{
		"column_chunk_key_value_metadata": 0, "datapage_v2_empty_datapage.snappy": 1, "float16_nonzeros_and_nans": 8,
		"hadoop_lz4_compressed": 4, "non_hadoop_lz4_compressed": 4, "repeated_no_annotation": 6,
	}
	each(t, func(t *testing.T, i importer) {
		for name, count := range counts {
			path, want := filepath.Join(dir, name+".parquet"), stated[name]
			i.ok("got", readFile(t, path), file.Options{Forget: true})
			if want == nil {
				i.ok("want", asDuckDBReads(t, path), file.Options{Forget: true})
				want = i.QueryText("SELECT * FROM want")
				require.Equal(t, i.columns("want"), i.columns("got"), name)
			}
			require.Len(t, want, count, name)
			require.ElementsMatch(t, want, i.QueryText("SELECT * FROM got"), name)
		}
	})
}
