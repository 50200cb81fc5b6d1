package datapackage_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/warehouse"
)

// foreign returns a package of the resources. The rest are the names and contents of its files, in turn.
func foreign(resources string, rest ...string) fstest.MapFS {
	files := fstest.MapFS{datapackage.DescriptorName: {Data: []byte(`{"resources": [` + resources + `]}`)}}
	for i := 0; i < len(rest); i += 2 {
		files[rest[i]] = &fstest.MapFile{Data: []byte(rest[i+1])}
	}
	return files
}

// firstTable reads a package's first table as "NAME TYPE, ... / VALUE|... / ...".
func firstTable(t *testing.T, files fs.FS) (string, error) {
	source, err := datapackage.OpenAny(files)
	if err != nil {
		return "", err
	}
	var tables []*datapackage.Table
	for _, resource := range source.(*datapackage.Foreign).Resources {
		table, err := resource.Read(t.Context(), nil)
		if err != nil {
			return "", err
		}
		t.Cleanup(func() { require.NoError(t, table.Close()) })
		if err := table.Check(t.Context(), table.Key, func(warehouse.Value) error { return nil }); err != nil {
			return "", err
		}
		tables = append(tables, table)
	}
	if err := datapackage.CheckForeignKeys(t.Context(), tables); err != nil {
		return "", err
	}
	table := tables[0]
	var columns []string
	for _, c := range table.Columns {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	lines := []string{strings.Join(columns, ", ")}
	for row, err := range warehouse.All(t.Context(), table.Rows(t.Context(), table.Columns)) {
		require.NoError(t, err)
		var texts []string
		for _, v := range row {
			texts = append(texts, v.String())
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return strings.Join(lines, " / "), nil
}

// expect checks the table, or if want begins with ! the refusal.
func expect(t *testing.T, files fs.FS, want string) {
	t.Helper()
	got, err := firstTable(t, files)
	descriptor, _ := fs.ReadFile(files, datapackage.DescriptorName)
	if message, refused := strings.CutPrefix(want, "!"); refused {
		assert.True(t, fault.Refused(err), "%s gave %q, %v", descriptor, got, err)
		assert.ErrorContains(t, err, message, "%s", descriptor)
		return
	}
	assert.NoError(t, err, "%s", descriptor)
	assert.Equal(t, want, got, "%s", descriptor)
}

const (
	twoFields = `"schema": {"fields": [{"name": "n", "type": "integer"}, {"name": "s"}]}`
	twoTypes  = "n integer, s string / "
)

func TestDialects(t *testing.T) {
	long := strings.Repeat("é", 70_000)
	for _, c := range []struct{ dialect, content, want string }{
		{`{}`, "\uFEFFn,s\r\n1,\"a,\"\"\r\nb\"\r\n\r\n2,\"\"\r\n3, c ", "1|a,\"\r\nb / 2|NULL / 3| c "},
		{`{}`, "n;s\r1;a,b\r", "1|a,b"},
		{`{"delimiter": "::", "lineTerminator": "~"}`, "n::s~1::a:\nb~", "1|a:\nb"},
		{`{"csv": {"delimiter": "§", "quoteChar": "'"}}`, "n§s\n1§'it''s § \"'\n", `1|it's § "`},
		{`{"quoteChar": ""}`, "n,s\n1,\"a\n", `1|"a`},
		{`{"escapeChar": "\\", "doubleQuote": false, "nullSequence": "\\N"}`, `n,s` + "\n" + `\N,a\,b` + "\n" + `2,"\"\\"` + "\n" + `3,\\N`,
			`NULL|a,b / 2|"\ / 3|\N`},
		{`{"nullSequence": "NULL"}`, "n,s\nNULL,\"NULL.\"\n", "NULL|NULL."},
		{`{"skipInitialSpace": true}`, "n, s\n1,  \"a, b\"\n", "1|a, b"},
		{`{"header": false}`, "1,a\n2,b\n", "1|a / 2|b"},
		{`{"commentChar": "#"}`, "# it's \"new\nn,s\n#2,b\n1,\"a\n#\"\n", "1|a\n#"},
		{`{"headerRows": [3], "commentRows": [4]}`, "Title\n\nn,s\nkg,text\n1,a\n", "1|a"},
		{`{}`, "n,s\n  \n,\n1,a\n\"\",\n", "1|a / NULL|NULL"},
		{`{}`, "n,s\n1,\"" + long + "\"\n2," + long, "1|" + long + " / 2|" + long},
		{`{}`, "N,S\n1,a\n", "1|a"},
		{`{}`, "n,s\n1,a\n2\n", "!t.csv: line 3: the table has 2 columns, and this row has 1"},
		{`{}`, "n,s\n1,\"a\nb\"\nx,c\n", `!t.csv: line 4: column n: "x" is not a valid integer`},
		{`{}`, "n,s\n1,\"a\n", "!line 2: a quote is never closed"},
		{`{}`, "n,s\n1,\"a\"b\n", "!line 2: text follows a closing quote"},
		{`{}`, "n,s\n1,caf\xe9\n", "!line 2: the text is not in the encoding utf-8"},
		{`{}`, "s,n\na,1\n", `!set fieldsMatch to "equal"`},
		{`{}`, "1,a\n2,b\n", `!column 1 is headed "1", and the schema has "n" there`},
		{`{}`, "", "!the file has no header"},
		{`{"delimiter": ","}`, "n;s\n", "!the schema has 2 fields, and the header has 1"},
		{`{"delimiter": 1}`, "", "!resources[0].dialect.delimiter: cannot be a JSON number"},
	} {
		if c.want[0] != '!' {
			c.want = twoTypes + c.want
		}
		expect(t, foreign(`{"path": "t.csv", "dialect": `+c.dialect+`, `+twoFields+`}`, "t.csv", c.content), c.want)
	}
	const stacked = `{"path": "t.csv", "dialect": {"headerRows": [1, 2], "headerJoin": "-"},
		"schema": {"fields": [{"name": "a-x"}, {"name": "%s"}]}}`
	for _, second := range []string{"a-y", "y"} {
		expect(t, foreign(fmt.Sprintf(stacked, second), "t.csv", "a,\nx,y\n1,2\n"), "a-x string, "+second+" string / 1|2")
	}
}

func TestFieldsMatchAndKeys(t *testing.T) {
	const fields = `"fields": [{"name": "n", "type": "integer"}, {"name": "s"}]`
	for _, c := range []struct{ rule, content, want string }{
		{`"fieldsMatch": "equal"`, "s,n\na,1\n", twoTypes + "1|a"},
		{`"fieldsMatch": "equal"`, "s\na\n", `!lacks the schema's field "n"`},
		{`"fieldsMatch": "equal"`, "s,n,n\na,1,2\n", `!has "n" twice`},
		{`"fieldsMatch": "subset"`, "x,s,n\n007,a,1\n", "n integer, s string, x string / 1|a|007"},
		{`"fieldsMatch": "superset"`, "s\na\n", twoTypes + "NULL|a"},
		{`"fieldsMatch": "superset"`, "s,x\na,b\n", `!"x" is no field`},
		{`"fieldsMatch": ["partial"]`, "s,x\na,b\n", "n integer, s string, x string / NULL|a|b"},
		{`"fieldsMatch": "partial"`, "x\nb\n", "!lacks the schema's field"},
		{`"fieldsMatch": "some"`, "", "!fieldsMatch: must be"},
		{`"primaryKey": ["n", "s"]`, "n,s\n1,a\n1,b\n", twoTypes + "1|a / 1|b"},
		{`"primaryKey": "n"`, "n,s\n1,a\n2,b\n01,c\n", `!t.csv: line 4: the key "1" is also in line 2 of t.csv`},
		{`"primaryKey": "s"`, "n,s\n1,\n", "!line 2: column s: a key cannot be missing"},
		{`"primaryKey": "x"`, "", `!schema.primaryKey: "x" is no field`},
		{`"missingValues": ["NA", {"value": "-9", "label": "refused"}]`, "n,s\n-9,\n NA ,NA\n", twoTypes + "NULL| / NULL|NULL"},
		{`"missingValues": []`, "n,s\n,a\n", `!"" is not among the missingValues`},
	} {
		expect(t, foreign(`{"path": "t.csv", "schema": {`+fields+`, `+c.rule+`}}`, "t.csv", c.content), c.want)
	}
}

func TestOnlyTablesAreTakenAndCopied(t *testing.T) {
	files := foreign(`{"name": "notes", "path": "README.md"}, {"name": "site", "path": "https://example.org/a.pdf"},
		{"name": "map", "path": "m.geojson", `+twoFields+`}, {"name": "config", "path": "c.json"}, {"name": "facts", "data": {"a": 1}},
		{"name": "My Table", "path": "data/t.txt", "schema": "meta/s.json", "dialect": "meta/d.json"}`,
		"README.md", "a,b", "c.json", `{"a": []}`, "data/t.txt", "1/a", "meta/d.json", `{"delimiter": "/", "header": false}`,
		"meta/s.json", strings.TrimPrefix(twoFields, `"schema":`), "secret.csv", "a")
	source, err := datapackage.OpenAny(files)
	require.NoError(t, err)
	require.Equal(t, []string{"My Table"}, source.TableNames())
	notes := source.(*datapackage.Foreign).Notes
	require.Len(t, notes, 5)
	require.Equal(t, `left out the resource "notes", which is not a table`, notes[0])

	dir := t.TempDir()
	var zipped bytes.Buffer
	require.NoError(t, datapackage.ToZip(&zipped, time.Time{}, source.Copy))
	copied, err := datapackage.Unzip(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, copied))
	require.NoFileExists(t, filepath.Join(dir, "secret.csv"))
	expect(t, os.DirFS(dir), twoTypes+"1|a")

	expect(t, foreign(`{"path": "a.pdf"}`), "!no resource is a table")
	expect(t, foreign(`{"name": "a-b", "data": [[1]]}, {"name": "a.b", "data": [[1]]}`), "!would both be the table a_b")
	_, err = datapackage.Open(files)
	require.ErrorContains(t, err, "has no digests to verify")
}

func TestNothingOutsideThePackageIsRead(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "package")
	require.NoError(t, os.CopyFS(outer, fstest.MapFS{"t.csv": {Data: []byte("a\n1\n")}, "package/t.csv": {Data: []byte("a\n2\n")}}))
	require.NoError(t, os.Symlink(outer, filepath.Join(dir, "link")))
	for resource, want := range map[string]string{
		`"path": "../t.csv"`: "!not the path of a file inside", `"path": "a/../../t.pdf"`: "!not the path of a file inside",
		`"path": "` + outer + `/t.csv"`: "!not the path of a file inside", `"path": "..\\t.csv"`: "!not the path of a file inside",
		`"path": "link/t.csv"`: "!is a link", `"path": "file://` + outer + `/t.csv"`: "!is a URL, and nothing is fetched",
		`"path": ["t.csv", "https://example.org/t.csv"]`: "!is a URL", `"url": "https://example.org/t.csv"`: "!is a URL",
		`"path": "t.csv", "schema": "https://example.org/s.json"`: "!schema: ", `"path": "t.csv", "dialect": "../d.json"`: "!dialect: ",
	} {
		descriptor := foreign("{" + resource + "}")[datapackage.DescriptorName]
		require.NoError(t, os.WriteFile(filepath.Join(dir, datapackage.DescriptorName), descriptor.Data, 0o600))
		expect(t, os.DirFS(dir), want)
	}
}
