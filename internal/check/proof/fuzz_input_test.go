package proof

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"io/fs"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// FuzzValue holds that text which is taken for a value loses no digit, and that the value's own text
// and JSON give it again. The same goes for types and durations.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{"-9223372036854775808", "+012.50e1", "0.000000000001", "true", "AP9c", "2024-02-29 23:59:59.000001+05:30", "0001-01-01", "decimal(10, 2)", "30d", "1h0.5s"} {
		f.Add(seed, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, scale uint8) {
		types := []warehouse.Type{{Kind: warehouse.Decimal, Scale: int(scale) % (warehouse.MaxDigits + 1)}}
		for _, kind := range []warehouse.Kind{warehouse.Boolean, warehouse.Integer, warehouse.Float, warehouse.String, warehouse.Bytes, warehouse.Date, warehouse.Timestamp} {
			types = append(types, warehouse.Type{Kind: kind})
		}
		for _, typ := range types {
			v, err := warehouse.Parse(typ, text)
			if err != nil {
				require.ErrorIs(t, err, warehouse.ErrInvalid)
				continue
			}
			require.Equal(t, typ, v.Type())
			require.Equal(t, v.String(), must(warehouse.Parse(typ, v.String()))(t).String())
			require.Equal(t, v.String(), must(warehouse.ParseJSON(typ, must(json.Marshal(v))(t)))(t).String())
			if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) < 5 && (typ.Kind == warehouse.Integer || typ.Kind == warehouse.Decimal) {
				written, ok := new(big.Rat).SetString(text)
				require.True(t, ok, "%q is no number, and gave %s", text, v)
				read, _ := new(big.Rat).SetString(v.String())
				require.Zero(t, written.Cmp(read), "%q gave %s", text, v)
			}
		}
		if typ, err := warehouse.ParseType(text); err == nil {
			require.Equal(t, typ, must(warehouse.ParseType(typ.String()))(t))
		}
		var duration, again catalog.Duration
		if duration.UnmarshalText([]byte(text)) == nil {
			require.NoError(t, again.UnmarshalText([]byte(duration.String())))
			require.Equal(t, duration, again)
		}
	})
}

// FuzzNames holds that any headings give distinct names, each of which is a name as it stands.
func FuzzNames(f *testing.F) {
	f.Add("a,A,a_2,,column_4,9,İ," + strings.Repeat("x", 130) + "," + strings.Repeat("x", 131))
	f.Fuzz(func(t *testing.T, header string) {
		var headings warehouse.Schema
		for heading := range strings.SplitSeq(header, ",") {
			headings = append(headings, warehouse.Column{Name: heading})
		}
		names := headings.Normalize().Names()
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(names))), strings.Count(header, ",")+1)
		for _, name := range names {
			require.Regexp(t, `^[\pL\pM_][\pL\pM\p{Nd}_]*$`, name)
			require.Equal(t, name, must(naming.Declared("", name))(t))
		}
	})
}

// FuzzSniff holds that no cell misleads the guess of a file's format, encoding, delimiter or header:
// what Vintage writes, it reads back with no option but that the columns are text.
func FuzzSniff(f *testing.F) {
	f.Add("a;b;c", "1\t2|3", " \"x\"\r\n", uint8(0))
	f.Add("", "=1+1", "_x000D_ é\x01", uint8(1))
	f.Add(`{"a":1}`, "\ufeff", "007", uint8(2))
	f.Fuzz(func(t *testing.T, a, b, c string, format uint8) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) || !utf8.ValidString(c) {
			return
		}
		output := []tabular.Output{tabular.CSV, tabular.XLSX, tabular.JSON}[format%3]
		text := warehouse.Type{Kind: warehouse.String}
		rows := []warehouse.Row{
			{warehouse.StringValue("r1"), warehouse.StringValue(a), warehouse.StringValue(b)},
			{warehouse.StringValue("r2"), warehouse.StringValue(c), {}},
		}
		var written bytes.Buffer
		err := tabular.Write(t.Context(), &written, output, warehouse.FromRows(warehouse.Schema{{Name: "id", Type: text}, {Name: "x", Type: text}, {Name: "y", Type: text}}, rows...))
		var file *tabular.File
		if err == nil {
			file, err = tabular.Open(t.Context(), "", bytes.NewReader(written.Bytes()), int64(written.Len()))
		}
		var table *tabular.Table
		if err == nil {
			defer file.Close()
			table, err = file.Table(t.Context(), tabular.Options{AllText: true}, nil)
		}
		if err != nil {
			// A NUL is how a binary file or UTF-16 is known, and a sheet's cell has a limit.
			require.True(t, fault.Refused(err) && (strings.Contains(a+b+c, "\x00") || len(a+b+c) > 32767), "%v\n%q", err, &written)
			return
		}
		read := must(warehouse.ReadAll(t.Context(), table.Rows()))(t)
		require.Len(t, read, len(rows))
		for i, row := range rows {
			for j, want := range row {
				// A sheet has no empty text.
				if output != tabular.XLSX || want.String() != "" {
					require.Equal(t, string(must(json.Marshal(want))(t)), string(must(json.Marshal(read[i][j]))(t)), "%q", &written)
				}
			}
		}
	})
}

// stocked returns a library with two releases of three tables.
func stocked(f *testing.F) *library {
	l := open(f, catalog.Config{})
	_, err := l.managed.Declare(l.ctx, l.Admin, "", managed.Declaration{Name: "notes", Writers: []string{"ops"}, Columns: []managed.Column{{Name: "n", Type: "integer"}}}, catalog.SaveOptions{})
	require.NoError(f, err)
	for _, rows := range [][]string{{"1|a", "2|NULL"}, {"3|c", "4|", "5|e"}} {
		l.LoadText("a", "n integer; s string", rows...)
		l.LoadText("b", "d decimal(38,2)", "1.50")
		_, err = l.managed.Add(l.ctx, l.Admin, ref("notes"), managed.Addition{Values: managed.Values{"n": len(rows)}})
		require.NoError(f, err)
		require.NoError(f, errOf(l.releases.SaveDataset(l.ctx, l.Admin, "", release.Definition{Name: "d", Members: []string{"a", "b", "notes"}})))
		require.NoError(f, errOf(l.releases.Create(l.ctx, l.Admin, ref("d"), "")))
	}
	return l
}

func itemsOf[T any](page catalog.Page[T], err error) ([]string, error) {
	items := []string{}
	for _, item := range page.Items {
		encoded, _ := json.Marshal(item)
		items = append(items, string(encoded))
	}
	return items, err
}

// FuzzCursor holds that a list refuses a forged cursor, or else gives an end of itself.
func FuzzCursor(f *testing.F) {
	for _, seed := range []string{`"a"`, "1", `{"Name":"b","ID":"'"}`, `{"v":2,"o":1}`, `{"v":[1,2],"o":3}`, "null", `"\u0000?"`, "-9223372036854775808"} {
		f.Add(seed)
	}
	l := stocked(f)
	ctx, who := l.ctx, l.Admin
	type paging = catalog.Paging
	lists := map[string]func(paging) ([]string, error){
		"tables":   func(p paging) ([]string, error) { return itemsOf(l.Tables(ctx, who, "", catalog.TableFilter{}, p)) },
		"versions": func(p paging) ([]string, error) { return itemsOf(l.Versions(ctx, who, ref("a"), p)) },
		"runs":     func(p paging) ([]string, error) { return itemsOf(l.Runs(ctx, who, ref("a"), p)) },
		"spaces":   func(p paging) ([]string, error) { return itemsOf(l.Spaces(ctx, who, p)) },
		"records":  func(p paging) ([]string, error) { return itemsOf(l.managed.Records(ctx, who, ref("notes"), p)) },
		"releases": func(p paging) ([]string, error) { return itemsOf(l.releases.Releases(ctx, who, ref("d"), p)) },
		"diff": func(p paging) ([]string, error) {
			return itemsOf(l.releases.DiffRows(ctx, who, ref("d"), release.Span{From: "1", To: "2"}, "a", p))
		},
		"rows": func(p paging) ([]string, error) {
			page, err := l.Rows(ctx, who, ref("b"), 0, p)
			return itemsOf(page.Page, err)
		},
	}
	whole := map[string][]string{}
	for name, list := range lists {
		var err error
		whole[name], err = list(paging{})
		require.NoError(f, err)
		require.NotEmpty(f, whole[name])
	}
	f.Fuzz(func(t *testing.T, key string) {
		for name, list := range lists {
			items, err := list(paging{Cursor: base64.RawURLEncoding.EncodeToString([]byte(key))})
			if err != nil {
				require.True(t, fault.Refused(err), "%s: %v", name, err)
				continue
			}
			require.LessOrEqual(t, len(items), len(whole[name]), name)
			require.Equal(t, whole[name][len(whole[name])-len(items):], items, name)
		}
	})
}

// FuzzDefinitions holds that a file of definitions passes a dry run or is refused for a reason, and
// that neither saves anything.
func FuzzDefinitions(f *testing.F) {
	f.Add(`models:
  - &m {name: M, published: true, schedule: "0 3 * * 7", retention: 30d, sources: [{alias: a, table: a}], filters: [n > 0],
     columns: [{name: n, key: true}, {name: t, expr: upper(s)}], checks: [{kind: row_count, min: 1}]}
  - {<<: *m, name: other}
rollups: [{name: r, model: m, dimensions: [{name: t}], measures: [{name: n, aggregate: sum}]}]
---
managed: [{name: k, writers: [ops], columns: [{name: e, type: enum, values: [x, 1]}, {name: d, type: decimal, scale: 2}]}]`)
	f.Add(`{"views":[{"name":"v","sources":[{"alias":"b","table":"b"},{"alias":"a","table":"a","parent":"b","join":"left","condition":"n = d"}],"columns":[{"name":"d"}]}],
"datasets":[{"name":"e","members":["a"],"license":{"id":"MIT"},"links":[{"url":"https://example.org"}],"labels":{"a":"b"}}]}`)
	l := stocked(f)
	applier := apply.New(l.Catalog, slices.Concat(l.models.Sections(), l.managed.Sections(), l.releases.Sections())...)
	f.Fuzz(func(t *testing.T, content string) {
		_, err := applier.Apply(t.Context(), l.Admin, apply.Request{Files: []apply.File{{Name: "f", Content: content}}, DryRun: true})
		require.True(t, err == nil || fault.Refused(err), err)
		require.Len(t, must(l.Tables(t.Context(), l.Admin, "", catalog.TableFilter{}, catalog.Paging{}))(t).Items, 3)
		require.Len(t, must(l.releases.Datasets(t.Context(), l.Admin, "default", "", catalog.Paging{}))(t).Items, 1)
	})
}

// FuzzPackage changes one file of an export. A package is refused for a reason or gets verdicts, and
// changed rows never pass.
func FuzzPackage(f *testing.F) {
	l, dir := stocked(f), filepath.Join(f.TempDir(), "out")
	export, err := l.releases.Export(l.ctx, l.Admin, ref("d@2"), "csv")
	require.NoError(f, err)
	require.NoError(f, export.WriteFolder(l.ctx, dir))
	original := fstest.MapFS{}
	var names []string
	require.NoError(f, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		f.Add(uint8(len(names)), data)
		original[name], names = &fstest.MapFile{Data: data}, append(names, name)
		return err
	}))
	f.Add(uint8(slices.Index(names, "notes.csv")), []byte("n\n3\n2")) // The same rows, in another order.
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		name, files := names[int(which)%len(names)], maps.Clone(original)
		files[name] = &fstest.MapFile{Data: data}
		checks, err := release.VerifyPackage(t.Context(), files)
		passed := err == nil && !slices.ContainsFunc(checks, func(c release.Check) bool { return c.Verdict == release.Failed })
		require.True(t, err == nil || fault.Refused(err), err)
		require.True(t, passed || !bytes.Equal(data, original[name].Data), "%v", checks)
		if passed && name != "datapackage.json" {
			require.ElementsMatch(t, recordsIn(t, original[name].Data), recordsIn(t, data))
		}
	})
}

// recordsIn reads CSV by another reader than Vintage's, and spells each number in one way.
func recordsIn(t *testing.T, data []byte) [][]string {
	records := must(csv.NewReader(bytes.NewReader(data)).ReadAll())(t)
	for _, record := range records {
		for i, field := range record {
			if number, ok := new(big.Rat).SetString(field); ok {
				record[i] = number.String()
			}
		}
	}
	return records
}
