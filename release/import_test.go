package release_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

func (s *shop) importPackage(files fs.FS) ([]catalog.Run, error) {
	return s.r.ImportPackage(s.t.Context(), s.Member, "", files, release.ImportOptions{})
}

func inline(resources string) fs.FS {
	return fstest.MapFS{"datapackage.json": {Data: []byte(`{"resources": [` + resources + `]}`)}}
}

func withoutFirstResource(t *testing.T, files fs.FS) fs.FS {
	var descriptor struct{ Resources []json.RawMessage }
	require.NoError(t, json.Unmarshal(must(fs.ReadFile(files, "datapackage.json"))(t), &descriptor))
	descriptor.Resources = descriptor.Resources[1:]
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "datapackage.json"), must(json.Marshal(descriptor))(t), 0o600))
	return os.DirFS(dir)
}

func TestAPublicPackageIsImportedByItsSchema(t *testing.T) {
	files := os.DirFS(enginetest.Shared(t, "data/gold-prices"))
	refused(release.VerifyPackage(t.Context(), files))(t, catalog.ErrInvalid, "no digests")
	each(t, func(t *testing.T, s *shop) {
		kinds := map[string]warehouse.Kind{"annual": warehouse.Integer, "monthly": warehouse.String, "monthly-processed": warehouse.Date}
		source := files
		if first := must(warehouse.Parse(warehouse.Type{Kind: warehouse.Date}, "1833-01-01"))(t); s.Config.Warehouse.Check(first) != nil {
			// ClickHouse has no dates so early. The other tables are imported without that one.
			refused(s.importPackage(files))(t, catalog.ErrInvalid, "monthly-processed.csv: line 2: column Date: 1833-01-01 is outside")
			refused(s.Table(t.Context(), s.Member, ref("annual")))(t, catalog.ErrNotFound)
			source = withoutFirstResource(t, files)
			delete(kinds, "monthly-processed")
		}
		require.Len(t, must(s.importPackage(source))(t), len(kinds))
		for name, kind := range kinds {
			table := must(s.Table(t.Context(), s.Member, ref(name)))(t)
			require.Equal(t, kind, table.Columns[0].Type.Kind)
			require.Equal(t, warehouse.Decimal, table.Columns[1].Type.Kind)
			require.Contains(t, table.Columns[1].Description, "USD per troy ounce")
			require.Contains(t, table.Description, "troy ounce")
			var want []string
			for _, row := range must(csv.NewReader(bytes.NewReader(must(fs.ReadFile(files, "data/"+name+".csv"))(t))).ReadAll())(t)[1:] {
				want = append(want, row[0]+"|"+decimal.RequireFromString(row[1]).StringFixed(int32(table.Columns[1].Type.Scale)))
			}
			require.Equal(t, want, s.QueryText("SELECT * FROM "+table.Name+" ORDER BY 1"))
		}
	})
}

func TestAForeignPackageKeepsNamesKeysAndTitles(t *testing.T) {
	const percent, dollars = `{"name": "Growth %", "title": "Growth"}`, `{"name": "Growth $", "title": "Growth"}`
	const resource = `{"name": "firms", "title": "Firms", "data": [{"Growth %%": "5", "Growth $": "900", "n": 1}],
		"schema": {"fields": [%s, %s, {"name": "n", "title": "Staff", "type": "integer"}], "primaryKey": "Growth $"}}, {"path": "a.pdf"}`
	each(t, func(t *testing.T, s *shop) {
		for _, fields := range [][]any{{percent, dollars}, {dollars, percent}} {
			run := must(s.importPackage(inline(fmt.Sprintf(resource, fields...))))(t)[0]
			require.Contains(t, run.Warnings, `left out the resource "a.pdf", which is not a table`)
			require.Equal(t, []string{"5|900|1"}, s.QueryText("SELECT growth__, growth___2, n FROM firms"))
			table := must(s.Table(t.Context(), s.Member, ref("firms")))(t)
			require.Equal(t, []string{"growth___2", "Firms", "Staff"}, append(table.Key, table.Label, table.Columns[2].Label))
		}
		must(s.importPackage(inline(`{"name": "firms", "data": [{"n": 2, "Growth $": "800", "Growth %": "4"}]}`)))(t)
		require.Equal(t, []string{"4|800|2"}, s.QueryText("SELECT growth__, growth___2, n FROM firms"))
	})
}

func TestARunSaysThatRowsWithNoValueWereLeftOut(t *testing.T) {
	files := inline(`{"format": "csv", "data": "a,b\n,\n1,2\n\n", "schema": {"fields": [{"name": "a"}, {"name": "b"}]}}`)
	run := must(embedded(t).importPackage(files))(t)[0]
	require.EqualValues(t, 1, run.Rows)
	require.Contains(t, run.Warnings, "left out the rows that have no value, of which there are 1")
}

func TestAForeignPackageWithAFaultImportsNothing(t *testing.T) {
	s := embedded(t)
	s.load("keyed", keyed("n"), "n integer", "1")
	const schema = `"schema": {"fields": [{"name": "n", "type": "integer"}], "primaryKey": "n"}`
	for resource, want := range map[string]string{
		`"name": "b", "data": [{"n": 1}, {"n": "two"}], ` + schema: `the data of b: row 2: column n: "two" is not a valid integer`,
		`"name": "b", "data": [{"n": 1}, {"n": 1}], ` + schema:     `row 2: the key "1" is also in row 1`,
		`"name": "keyed", "data": [{"n": 1}, {"n": 1}]`:            `the key "1" is also in`,
		`"name": "keyed", "data": [{"m": 1}]`:                      "keyed lacks n, which is in the key",
	} {
		refused(s.importPackage(inline(`{"name": "a", "data": [{"n": 1}]}, {`+resource+`}`)))(t, catalog.ErrInvalid, want)
	}
	refused(s.Table(t.Context(), s.Member, ref("a")))(t, catalog.ErrNotFound)
}

func TestAnExportWithoutItsDigestsIsNotTakenForVerified(t *testing.T) {
	s := embedded(t)
	s.LoadText("a", "n integer", "1")
	s.dataset("a")
	s.release("r1")
	dir := s.export("shop@r1", release.CSV)
	edit := func(name, pattern, replacement string) {
		path := filepath.Join(dir, name)
		edited := regexp.MustCompile(pattern).ReplaceAll(must(os.ReadFile(path))(t), []byte(replacement))
		require.NoError(t, os.WriteFile(path, edited, 0o600))
	}
	edit("a.csv", "1", "2")
	edit("datapackage.json", `"vintage:(digest|rows)`, `"x`)
	refused(s.importPackage(os.DirFS(dir)))(t, catalog.ErrInvalid, "vintage:digest")
	edit("datapackage.json", `"vintage:`, `"x`)
	refused(s.importPackage(os.DirFS(dir)))(t, catalog.ErrInvalid, "a.csv has the sha256 hash")
	edit("datapackage.json", `"hash`, `"x`)
	require.Contains(t, must(s.importPackage(os.DirFS(dir)))(t)[0].Warnings[0], "its rows were not verified")
	refused(release.VerifyPackage(t.Context(), os.DirFS(dir)))(t, catalog.ErrInvalid, "no digests")
}

func TestExportsKeepNamesInAnyScript(t *testing.T) {
	source, long := embedded(t), strings.Repeat("売", naming.MaxLength-1)
	tables := []string{"Продажи Q1", "在庫", long + "上", long + "下"}
	for _, name := range tables {
		source.load(name, keyed("Цена_₽"), "Цена_₽ integer; "+long+"量 string", "1|é")
	}
	must(source.save(release.Definition{Name: "Δ" + long, Members: tables, Metadata: described()}))(t)
	must(source.r.Create(t.Context(), source.Member, ref("Δ"+long), "r1"))(t)
	at := "Δ" + long + "@r1"

	dir := source.export(at, release.CSV)
	validate(t, dir)
	require.Equal(t, "δ"+long, readDescriptor(t, dir).Name)
	require.FileExists(t, filepath.Join(dir, "在庫.csv"))
	var zipped bytes.Buffer
	require.NoError(t, must(source.r.Export(t.Context(), source.Member, ref(at), release.Parquet))(t).WriteZip(t.Context(), &zipped))
	archive := must(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len())))(t)
	for _, entry := range archive.File {
		const utf8Flag = 1 << 11
		require.True(t, naming.IsASCII(entry.Name) || entry.Flags&utf8Flag != 0, entry.Name)
	}
	each(t, func(t *testing.T, s *shop) {
		for _, files := range []fs.FS{os.DirFS(dir), archive} {
			require.ElementsMatch(t, source.verdicts(at), verdicts(must(release.VerifyPackage(t.Context(), files))(t)))
			must(s.importPackage(files))(t)
			for _, name := range tables {
				want, got := must(source.Table(t.Context(), s.Member, ref(name)))(t), must(s.Table(t.Context(), s.Member, ref(name)))(t)
				require.Equal(t, []any{want.Name, want.Label, want.Columns, want.Key}, []any{got.Name, got.Label, got.Columns, got.Key})
			}
		}
	})
}
