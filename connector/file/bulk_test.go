package file_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// plainCSV has plain values of each type at their extremes, and text that parsers disagree on.
func plainCSV(delimiter, lineEnd string) string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{``, `""`, ` a `, `NULL`, `\N`, `a\`, `#b`, `'c'`, `"a""b"`, `""""`, `"x,;|` + "\t\"", "\"a\nb\"", "\"a\r\nb\"", "é\x00東", `" "`}
	floats := []string{"-0", "5e-324", "1.7976931348623157e+308", "0.1", ""}
	var csv strings.Builder
	csv.WriteString(strings.Join([]string{"Text", "n", "exact", "float", "ok", "day", "at"}, delimiter) + lineEnd)
	for i := range 10_000 {
		at := time.UnixMicro(random.Int64N(315537897600e6) - 62135596800e6).UTC()
		float := strconv.FormatFloat(math.Float64frombits(random.Uint64()&^(1<<52)), 'e', -1, 64)
		if i < len(floats) {
			float = floats[i]
		}
		csv.WriteString(strings.Join([]string{
			texts[i%len(texts)], strconv.FormatInt(int64(random.Uint64()), 10),
			fmt.Sprintf("%d.%d", int64(random.Uint64()), random.Int64()>>(i%63)), float, []string{"true", "false", ""}[i%3], at.Format(time.DateOnly),
			at.Format([]string{time.RFC3339Nano, time.DateTime, time.DateOnly}[i%3]),
		}, delimiter) + lineEnd)
	}
	return csv.String()
}

// watchedRows notes whether its rows were read one by one.
type watchedRows struct {
	warehouse.Reader
	read bool
	// anySize offers the engine a small file too.
	anySize bool
}

func (r *watchedRows) CSV(leastRows int64) (bulk.CSV, bool) {
	if r.anySize {
		leastRows = 1
	}
	return r.Reader.(bulk.CSVSource).CSV(leastRows)
}

func (r *watchedRows) Next(ctx context.Context) (warehouse.Batch, error) {
	r.read = true
	return r.Reader.Next(ctx)
}

func readTable(t *testing.T, content string, opts warehouse.FileOptions) (*tabular.Table, error) {
	f, err := tabular.Open(t.Context(), "", strings.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return f.Table(t.Context(), opts, nil)
}

// loadAndCompare requires that the warehouse gets the rows that Go reads, and tells whether the engine read the file.
func loadAndCompare(t *testing.T, wh *warehouse.Warehouse, table *tabular.Table, anySize bool, about string) (inBulk bool) {
	rows := &watchedRows{Reader: table.Rows(), anySize: anySize}
	stored, err := wh.Load(t.Context(), warehouse.Name{Schema: "s", Table: "t" + naming.NewID()}, rows)
	require.NoError(t, errors.Join(err, rows.Close()), about)
	require.Equal(t, table.Count, stored.Rows, about)

	want, err := warehouse.ReadAll(t.Context(), table.Rows())
	require.NoError(t, err, about)
	got, err := wh.QueryAll(t.Context(), wh.Scan(stored.Relation))
	require.NoError(t, err)
	require.Len(t, got, len(want), about)
	for i := range want {
		if !slices.Equal(want[i], got[i]) {
			require.Equal(t, want[i], got[i], "row %d of %s", i+1, about)
		}
	}
	return !rows.read
}

func TestTheBulkPathGivesTheSameRows(t *testing.T) {
	dir := t.TempDir()
	wh, err := duckdb.Open(t.Context(), duckdb.Config{Path: filepath.Join(dir, "store.duckdb")})
	require.NoError(t, err)
	defer wh.Close()
	many := "n,s\n" + strings.Repeat("1,a\n", 10_000)
	for _, c := range []struct {
		name, content string
		opts          warehouse.FileOptions
		bulk, anySize bool
	}{
		{name: "commas", content: plainCSV(",", "\n"), bulk: true},
		{name: "from Windows", content: "\uFEFF" + plainCSV("\t", "\r\n"), bulk: true},
		{name: "no last line end", content: many + "2,", bulk: true},
		{name: "from a spreadsheet", content: "\uFEFFn;day;ok\r\n1.234,5;31.01.2026;WAHR\r\n2;1.2.2026;FALSCH\r\n",
			bulk: true, anySize: true},
		{name: "one in America", content: "n,at\r\n\"1,234.5\",1/31/2026 9:05\r\n2,2/1/2026\r\n", bulk: true, anySize: true},
		{name: "another encoding", content: "sep=;\ns;n\n\xe9;1\n", opts: warehouse.FileOptions{Encoding: "latin1"},
			bulk: true, anySize: true},
		{name: "a first value like a mark", content: "s,n\n\uFEFFa,1\nb,2\n", bulk: true, anySize: true},
		{name: "subtotals", content: "s,n\na,11\nb,22\nSubtotal,33\nc,5\nd,7\nSubtotal,12\n", anySize: true},
		{name: "two layouts of date", content: "n,day\n1,31.01.2026\n2,2026-02-01\n", anySize: true},
		{name: "a small file", content: "n,s\n1,a\n"},
		{name: "a padded number", content: many + " 2,a\n"},
		{name: "a blank row", content: many + ",\n2,b\n"},
		{name: "blank rows at the end", content: many + ",\n\n", bulk: true},
		{name: "a blank row that is kept", content: many + ",\n", opts: warehouse.FileOptions{BlankRows: "keep"}},
		{name: "a stray quote", content: many + "2, \"a\"\n"},
		{name: "a title", content: "A title\n\n" + many, bulk: true},
		{name: "a total", content: "s,n\n" + strings.Repeat("a,1\n", 10_000) + "Total,10000\n", bulk: true},
		{name: "a note", content: many + "Source: the till\n", bulk: true},
		{name: "units", content: "n,s\nkg,\n" + many[len("n,s\n"):], bulk: true},
		{name: "a firm named Total", content: many + "1,Total\n", bulk: true},
		{name: "a NULL spelling", content: many + "2,-\n", opts: warehouse.FileOptions{Nulls: []string{"-"}}},
		{name: "a NULL spelling for one column", content: many + "2,-\n", opts: warehouse.FileOptions{Nulls: []string{"s=-"}}},
		{name: "one for another column", content: many + "2,-\n", opts: warehouse.FileOptions{Nulls: []string{"n=-"}}, bulk: true},
		{name: "money", content: many + "$2,a\n"},
		{name: "a guarded formula", content: "\uFEFF" + strings.ReplaceAll(many+"2,\"'=a\"\n", "\n", "\r\n")},
		{name: "a line that the engine refuses", content: many + "2," + strings.Repeat("x", 3<<20) + "\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			table, err := readTable(t, c.content, c.opts)
			require.NoError(t, err)
			require.Equal(t, c.bulk, loadAndCompare(t, wh, table, c.anySize, c.name))
		})
	}
	left, err := filepath.Glob(filepath.Join(dir, "*", "staging", "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

// BenchmarkImport lands a million rows in DuckDB, in memory. One padded number keeps a file from the bulk path.
func BenchmarkImport(b *testing.B) {
	var csv strings.Builder
	csv.WriteString("id,customer,amount,day,at,paid\n")
	for i := range 1_000_000 {
		fmt.Fprintf(&csv, "%d,Customer %d,%d.%02d,2026-03-%02d,2026-03-04T09:%02d:00Z,%t\n", i, i%977, i%5000, i%100, 1+i%28, i%60, i%3 == 0)
	}
	for name, content := range map[string]string{"bulk": csv.String(), "rows": csv.String() + " 1,,,,,\n"} {
		b.Run(name, func(b *testing.B) {
			env, n := catalogtest.New(b), 0
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				n++
				_, err := file.Import(b.Context(), env.Catalog, env.Admin, ref("t"+strconv.Itoa(n)), strings.NewReader(content), file.Options{})
				require.NoError(b, err)
			}
		})
	}
}
