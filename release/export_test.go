package release_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/release"
)

func verifyFolder(t *testing.T, dir string) []string {
	t.Helper()
	return verdicts(must(release.VerifyPackage(t.Context(), os.DirFS(dir)))(t))
}

func readDescriptor(t *testing.T, dir string) datapackage.Descriptor {
	t.Helper()
	return must(datapackage.Open(os.DirFS(dir)))(t).Descriptor
}

// validate runs the Frictionless project's own validator, which also checks sizes, hashes and keys.
func validate(t *testing.T, dir string) {
	t.Helper()
	program, err := exec.LookPath("frictionless")
	if err != nil {
		enginetest.Missing(t, "frictionless is not on PATH")
	}
	cmd := exec.CommandContext(t.Context(), program, "validate", "--json", datapackage.DescriptorName)
	cmd.Dir = dir
	report, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", report)
}

// lookahead stands in for the profile's one pattern that package regexp cannot compile: a relative
// path that stays inside the package, or a web address.
func lookahead(pattern string) (jsonschema.Regexp, error) {
	if strings.HasPrefix(pattern, "^((?=[^./~])") {
		pattern = `^([a-z0-9_]+\.[a-z]+|(http|ftp)s?://.*)$`
	}
	return regexp.Compile(pattern)
}

// awkward releases tables with the keys and rows that the standard has rules about.
func (s *shop) awkward() {
	s.everyType("every_type")
	s.load("orders", catalog.LoadOptions{Key: []string{"id", "line"}, Label: "Orders", Description: "As placed."}, "id string; line integer", "007|2", "07|1", "007|1")
	s.LoadText("nothing", "n integer")
	s.LoadText("one_column", "s string", "NULL", "", "a;b")
	s.apply(`
models: [{name: m, published: true, sources: [{alias: c, table: one_column}], columns: [{name: s, expr: c.s}]}]
rollups: [{name: null_key, model: m, dimensions: [{name: s, expr: s}], measures: [{name: n, expr: s, aggregate: count}]}]`)
	s.build()
	s.dataset("every_type", "orders", "nothing", "one_column", "null_key")
	s.release("r1")
}

func TestExportsPassTheProfileAndTheValidator(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(lookahead)
	profile := must(compiler.Compile(enginetest.Shared(t, "data/frictionless/datapackage.json")))(t)
	s := embedded(t)
	s.awkward()
	for _, format := range []release.Format{release.Parquet, release.CSV} {
		dir := s.export("shop@r1", format)
		text := must(os.ReadFile(filepath.Join(dir, "datapackage.json")))(t)
		require.NoError(t, profile.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))(t)))
		require.NotContains(t, string(text), "night shift")
		d := readDescriptor(t, dir)
		require.Equal(t, "CC-BY-4.0", d.Licenses[0].Name)
		require.Equal(t, [][]string{{"s"}}, d.Resources[2].Schema.UniqueKeys)
		require.Equal(t, []string{"id", "line"}, d.Resources[4].Schema.PrimaryKey)
		require.Equal(t, format == release.CSV, d.Resources[0].Bytes > 0, "the validator rejects a Parquet file's size")
		if format == release.CSV {
			require.Equal(t, "id,line\n007,1\n007,2\n07,1\n", string(must(os.ReadFile(filepath.Join(dir, "orders.csv")))(t)))
			validate(t, dir)
		}
	}
}

func TestImportingAnExportGivesTheSameDigests(t *testing.T) {
	source := embedded(t)
	source.awkward()
	var zipped bytes.Buffer
	require.NoError(t, must(source.r.Export(t.Context(), source.Member, ref("shop@r1"), release.Parquet))(t).WriteZip(t.Context(), &zipped))
	packages := map[string]fs.FS{
		"csv_":     os.DirFS(source.export("shop@r1", release.CSV)),
		"parquet_": must(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len())))(t),
	}
	want := source.digests("shop@r1")
	each(t, func(t *testing.T, s *shop) {
		for prefix, files := range packages {
			var tables []string
			for _, run := range must(s.r.ImportPackage(t.Context(), s.Member, "", files, release.ImportOptions{Prefix: prefix}))(t) {
				tables = append(tables, run.Table)
			}
			require.Len(t, tables, len(want))
			s.dataset(tables...)
			s.release(prefix)
			for table, digest := range s.digests("shop@latest") {
				require.Equal(t, want[strings.TrimPrefix(table, prefix)], digest, table)
			}
			orders := must(s.Table(t.Context(), s.Member, ref(prefix+"orders")))(t)
			require.Equal(t, []string{"id", "line", "Orders", "As placed."}, append(orders.Key, orders.Label, orders.Description))
		}
	})
	refused(source.r.ImportPackage(t.Context(), source.Member, "", packages["csv_"], release.ImportOptions{}))(t, catalog.ErrConflict, "null_key", "prefix")
}

func TestADamagedExportFailsAndImportsNothing(t *testing.T) {
	s, elsewhere := embedded(t), embedded(t)
	s.LoadText("a", "n integer", "1")
	s.LoadText("b", "n integer; s string", "1|x", "2|")
	s.dataset("a", "b")
	s.release("r1")
	for _, c := range []struct{ file, old, new, want string }{
		{"b.csv", "x", "y", "the rows now have the digest"},
		{"b.csv", `""`, "", "the rows now have the digest"},
		{"b.csv", "2,", "two,", "b.csv: line 3"},
		{"b.csv", "n,s", "s,n", "the header is not"},
		{"b.csv", "", "", "b.csv: no such file"},
		{"b.parquet", "PAR1", "", "b.parquet"},
		{"datapackage.json", "", "", "not a whole export"},
		{"datapackage.json", "{", "[", "datapackage.json: invalid character"},
		{"datapackage.json", `"b.csv"`, `"../b.csv"`, "resources[1].path: must be b.csv"},
		{"datapackage.json", `"name": "s"`, `"name": "n"`, "the names must differ"},
		{"datapackage.json", `"vintage:rows": 2`, `"vintage:rows": 3`, "it has 2 rows, and the descriptor says 3"},
		{"datapackage.json", `"resources"`, `"vintage:erased": [{"name": "c sha256:00 ok\nd"}], "resources"`, "vintage:erased[0].name"},
		{"datapackage.json", `"resources"`, `"vintage:erased": [{"name": "c", "vintage:digest": "sha256:00 ok\nd"}], "resources"`, "is malformed"},
		{"datapackage.json", `"resources"`, `"vintage:erased": [{"name": "b"}], "resources"`, "listed twice"},
		{"datapackage.json", "vintage:digest", "digest", "Vintage did not export this"},
		{"datapackage.json", "vintage:type", "kind", "each needs a vintage:type"},
	} {
		format := release.CSV
		if c.file == "b.parquet" {
			format = release.Parquet
		}
		dir := s.export("shop@r1", format)
		path := filepath.Join(dir, c.file)
		text := string(must(os.ReadFile(path))(t))
		require.NoError(t, os.Remove(path))
		if c.old != "" {
			require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, c.old, c.new)), 0o600))
		}
		if c.file != "datapackage.json" {
			require.Equal(t, []string{"a ok", "b failed"}, verifyFolder(t, dir))
		}
		refused(elsewhere.r.ImportPackage(t.Context(), s.Member, "", os.DirFS(dir), release.ImportOptions{}))(t, catalog.ErrInvalid, c.want)
	}
	refused(elsewhere.Table(t.Context(), s.Member, ref("a")))(t, catalog.ErrNotFound)
}

func TestAnExportReplacesNoFile(t *testing.T) {
	s, dir := embedded(t), t.TempDir()
	s.LoadText("a", "n integer", "1")
	s.LoadText("b", "n integer", "1")
	s.dataset("a", "b")
	s.release("r1")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b.csv"), []byte("mine"), 0o600))
	err := must(s.r.Export(t.Context(), s.Member, ref("shop@r1"), ""))(t).WriteFolder(t.Context(), dir)
	require.ErrorIs(t, err, catalog.ErrConflict)
	require.Len(t, must(os.ReadDir(dir))(t), 1)
	require.Equal(t, "mine", string(must(os.ReadFile(filepath.Join(dir, "b.csv")))(t)))
	refused(s.r.Export(t.Context(), s.Member, ref("shop@r1"), "xlsx"))(t, catalog.ErrInvalid, "format")
}
