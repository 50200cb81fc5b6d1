package file_test

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func ref(table string) catalog.Ref { return catalog.Ref{Space: "default", Name: table} }

// importer imports text as the administrator.
type importer struct {
	*catalogtest.Env
	t *testing.T
}

func each(t *testing.T, test func(*testing.T, importer)) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) { test(t, importer{env, t}) })
}

func (i importer) try(table, content string, opts file.Options) ([]catalog.Run, error) {
	return file.ImportAll(i.t.Context(), i.Catalog, i.Admin, ref(table), strings.NewReader(content), opts)
}

func (i importer) ok(table, content string, opts file.Options) catalog.Run {
	i.t.Helper()
	runs, err := i.try(table, content, opts)
	require.NoError(i.t, err)
	return runs[0]
}

func (i importer) table(name string) catalog.Table {
	i.t.Helper()
	table, err := i.Table(i.t.Context(), i.Admin, ref(name))
	require.NoError(i.t, err)
	return table
}

func (i importer) columns(name string) string {
	var columns []string
	for _, c := range i.table(name).Columns {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	return strings.Join(columns, ", ")
}

func (i importer) output(output tabular.Output, sql string) string {
	i.t.Helper()
	rows, err := i.Query(i.t.Context(), i.Admin, catalog.Query{Space: "default", SQL: sql})
	require.NoError(i.t, err)
	var text strings.Builder
	require.NoError(i.t, tabular.Write(i.t.Context(), &text, output, rows))
	return text.String()
}

func (i importer) csv(sql string) string { return i.output(tabular.CSV, sql) }

// zipped takes pairs of a name and its content.
func zipped(t *testing.T, entries ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.Create(entries[i])
		require.NoError(t, err)
		_, err = entry.Write([]byte(entries[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.String()
}

func TestExactOutputImportsAsTheSameRows(t *testing.T) {
	const exact = "id,code,price,ratio,ok,day,at,note\n" +
		"1,007,0.99,1e+300,true,1955-04-02,2026-03-04T09:30:00.000001Z,\"a,\"\"b\"\"\r\n\"\n" +
		"2,07,-12345678901234567.89,NaN,false,,,\"\"\n" +
		"9007199254740995,7,,,,,,\n"
	each(t, func(t *testing.T, i importer) {
		i.ok("t", exact, file.Options{})
		require.Equal(t, "id integer, code string, price decimal(38,2), ratio float, ok boolean, day date, at timestamp, note string", i.columns("t"))
		require.Equal(t, exact, i.csv("SELECT * FROM t ORDER BY id"))
		require.False(t, i.ok("t", i.output(tabular.JSON, "SELECT * FROM t"), file.Options{}).Changed)
	})
}

func TestOptionsAndTypesAreRemembered(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		_, err := i.try("t", "id;day;n\n1;03/04/2026;1,50\n", file.Options{Name: "a.csv"})
		require.ErrorContains(t, err, `a.csv: column day: line 2 has "03/04/2026"`)

		run := i.ok("t", "id;day;n\n1;03/04/2026;1,50\n", file.Options{
			Read:        warehouse.FileOptions{DateOrder: "dmy", Nulls: []string{"-"}, Types: map[string]warehouse.Type{"ID": {Kind: warehouse.String}}},
			LoadOptions: catalog.LoadOptions{Key: []string{"id"}, Description: "Takings"},
		})
		require.Contains(t, strings.Join(run.Warnings, "\n"), "read ';' as the delimiter")
		i.ok("t", "id,day,n\n2,05/06/2026,3\n3,-,-\n", file.Options{})
		require.Equal(t, "id string, day date, n decimal(38,2)", i.columns("t"))
		require.Equal(t, "id,day,n\n2,2026-06-05,3.00\n3,,\n", i.csv("SELECT * FROM t ORDER BY id"))
		revision, err := i.Revision(t.Context(), i.Admin, ref("t"), 0)
		require.NoError(t, err)
		require.Equal(t, 1, revision.Number)
		require.JSONEq(t, `{"name":"t","description":"Takings","file":{"date_order":"dmy","nulls":["-"],"types":{"id":"string"}}}`, string(revision.Body))

		_, err = i.try("t", "id,day,n\n2,,\n2,,\n", file.Options{})
		require.ErrorIs(t, err, catalog.ErrInvalid, "the key is remembered")
		i.ok("t", "id,day,n\n2,-,3\n", file.Options{Forget: true})
		require.Equal(t, "id integer, day string, n integer", i.columns("t"))
	})
}

func TestARememberedLayoutLosesNoRows(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		const plain = "a,n\nx,1\ny,2\nz,3\n"
		for table, c := range map[string]struct {
			first, message string
			layout         warehouse.FileOptions
		}{
			"footed": {"a,n\nx,1\nTotal,1\n", "footer_rows (--footer-rows) leaves out line 4", warehouse.FileOptions{FooterRows: 1}},
			"titled": {"Title\na,n\nx,1\n", "header_row (--header-row) picks line 2", warehouse.FileOptions{HeaderRow: 2}},
			"split":  {"a;n\nx;1\n", "delimiter (--delimiter) finds none", warehouse.FileOptions{Delimiter: ";"}},
		} {
			i.ok(table, c.first, file.Options{Read: c.layout})
			i.ok(table, c.first, file.Options{})
			_, err := i.try(table, plain, file.Options{})
			require.ErrorContains(t, err, "the remembered "+c.message)
			require.Equal(t, "a,n\nx,1\n", i.csv("SELECT * FROM "+table))
			require.True(t, i.ok(table, plain, file.Options{Read: c.layout}).Changed)
		}
	})
}

func TestARefusedFileChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		i.ok("t", "n\n1\n", file.Options{})
		integer := func(column string) file.Options {
			return file.Options{Name: "a.csv", Read: warehouse.FileOptions{Types: map[string]warehouse.Type{column: {Kind: warehouse.Integer}}}}
		}
		for _, table := range []string{"t", "fresh"} {
			_, err := i.try(table, "n\n2\n3,4\n", file.Options{Name: "a.csv"})
			require.ErrorContains(t, err, "a.csv: line 3: has 2 fields")
			_, err = i.try(table, "n\n"+strings.Repeat("2\n", 5000)+"x\n", integer("n"))
			require.EqualError(t, err, `a.csv: line 5002: column n: "x" is not a valid integer`)
			_, err = i.try(table, "n\n2\n", integer("m"))
			require.EqualError(t, err, `types: the file has no column "m"; its columns are n`)
		}
		require.Equal(t, "n\n1\n", i.csv("SELECT * FROM t"))
		require.Equal(t, 1, i.table("t").Revision)
		_, err := i.Table(t.Context(), i.Admin, ref("fresh"))
		require.ErrorIs(t, err, catalog.ErrNotFound)
		_, err = file.ImportAll(t.Context(), i.Catalog, access.Principal{}, ref("fresh"), strings.NewReader("n\n1\n"), file.Options{})
		require.ErrorIs(t, err, catalog.ErrForbidden)
	})
}

func TestEachEntryOfAZipIsATable(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		feed := func(stops, trips string) string {
			return zipped(t, "feed/stops.txt", stops, "feed/Trips.json", trips, "map.png", "x")
		}
		runs, err := i.try("bus", feed("id\n1\n", `[{"n":2}]`), file.Options{Read: warehouse.FileOptions{Types: map[string]warehouse.Type{"n": {Kind: warehouse.Float}}}})
		require.NoError(t, err)
		require.Len(t, runs, 2)
		require.Equal(t, []string{`left out "map.png": its name is not that of a table's format`}, runs[0].Warnings)
		require.Equal(t, "id integer", i.columns("bus_stops"))
		require.Equal(t, "n float", i.columns("bus_trips"))

		_, err = i.try("bus", feed("id\n5\n", `[{"n":"x"}]`), file.Options{Name: "a.zip"})
		require.EqualError(t, err, `a.zip: feed/Trips.json: line 1: column n: "x" is not a valid float`)
		require.Equal(t, "id\n1\n", i.csv("SELECT * FROM bus_stops"))

		i.ok("bus_stops", feed("id\n6\n", `[{"n":3}]`), file.Options{})
		require.Equal(t, "id\n6\n", i.csv("SELECT * FROM bus_stops"), "it remembers its entry")

		require.Equal(t, "bus_stops", i.ok("bus", zipped(t, "feed/stops.txt", "id\n7\n"), file.Options{}).Table, "the one entry that is left")

		i.ok("single", "n\n1\n", file.Options{})
		_, err = i.try("single", feed("id\n5\n", `[{"n":3}]`), file.Options{})
		require.ErrorContains(t, err, "the file holds 2 tables: set sheet")

		_, err = i.try("bus", feed("id\n7\n", `[{"n":3}]`), file.Options{LoadOptions: catalog.LoadOptions{Key: []string{"id"}}})
		require.ErrorContains(t, err, "imported bus_stops, and then stopped at bus_trips")
	})
}

func TestProgressGoesThroughCheckingAndLoading(t *testing.T) {
	i := importer{catalogtest.New(t), t}
	var seen []file.Progress
	i.ok("t", "n\n"+strings.Repeat(" 1\n", 3000), file.Options{Progress: func(p file.Progress) { seen = append(seen, p) }})
	require.Equal(t, []file.Progress{{Table: "t", Rows: 2048}, {Table: "t", Total: 3000}, {Table: "t", Rows: 2048, Total: 3000}}, seen)
}
