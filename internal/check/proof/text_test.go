package proof

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// pieces each mean something to an engine, a driver, a template, a browser or a spreadsheet.
var pieces = []string{
	`'`, `"`, "`", `\'`, `\\`, `?`, `?0`, `$1`, `{p1:String}`, `@a`, `%s`, `{{.}}`, `${X}`, `$$`, `/*`, `);DROP TABLE t;--`, `</script><img src=x>`, `&lt;`, `]`, `#`, "é",
}

// sweep carries one text, which has every piece, through each part of the product.
type sweep struct {
	*api
	text string
	// values are the text, each piece alone, and what only a value can hold.
	values []string
}

func TestTextStaysText(t *testing.T) {
	rounds := map[bool]int{false: 1, true: 20}[long()]
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		random := seeded(t)
		for round := range rounds {
			t.Run(fmt.Sprint(round), func(t *testing.T) {
				mixed := slices.Clone(pieces)
				random.Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
				s := &sweep{api: newAPI(t, p.Config(t, catalog.Config{})), text: "=" + strings.Join(mixed, "") + `\`}
				s.values = append(mixed, s.text, `\`, `\N`, "NULL", "+1,2", "a\nSet-Cookie: b\tc")
				s.importFile()
				s.queryAndDownload()
				s.define()
				s.writeRecords()
				s.connect()
				s.release()
				s.publish()
			})
		}
	})
}

// named is a name as someone writes it, and name is what that becomes.
func (s *sweep) named(prefix string) string { return prefix + s.text }
func (s *sweep) name(prefix string) string  { return naming.Name(s.named(prefix)) }

func (s *sweep) table(prefix string) string {
	return space + "/tables/" + url.PathEscape(s.named(prefix))
}

// quote writes text as standard SQL and Vintage's expressions do.
func quote(mark, text string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

// holds requires a column's values, through the API, the library and, if it has one, the stable name.
func (s *sweep) holds(table, column string, want ...string) {
	s.t.Helper()
	s.ok("GET "+s.table(table)+"/download?format=json", nil).has(column, want...)
	wh := s.Config.Warehouse
	selected := "SELECT " + wh.Dialect().Quote(column) + " FROM "
	require.ElementsMatch(s.t, want, must(catalog.Select[string](s.ctx, s.Catalog, s.Admin, catalog.Query{SQL: selected + s.name(table)}))(s.t))
	if must(s.Table(s.ctx, s.Admin, ref(s.named(table))))(s.t).StableName != "" {
		rows := must(wh.Query(s.ctx, warehouse.Query{SQL: selected + wh.Qualify(warehouse.Name{Schema: "default", Table: s.name(table)})}))(s.t)
		require.ElementsMatch(s.t, want, must(warehouse.Collect[string](s.ctx, rows))(s.t))
	}
}

func (s *sweep) csv(values []string) []byte {
	var file bytes.Buffer
	w := csv.NewWriter(&file)
	require.NoError(s.t, w.Write([]string{s.named("v"), "n"}))
	for _, value := range values {
		require.NoError(s.t, w.Write([]string{value, "1"}))
	}
	w.Flush()
	return file.Bytes()
}

func (s *sweep) importFile() {
	s.ok("POST "+s.table("t")+"/import?wait=true&"+url.Values{"filename": {s.text + ".csv"}, "key": {s.name("v")}}.Encode(), s.csv(s.values))
	s.ok("PATCH "+s.table("t"), object{"description": s.text, "keywords": list{s.text}})
	s.ok("GET "+s.table("t"), nil).has("label", s.named("t")).has("description", s.text).has("keywords", s.text).has("columns.label", s.named("v"))
	s.holds("t", s.name("v"), s.values...)

	s.LoadText("plain", "n integer", "1")
	s.ok("GET "+space+"/tables?search="+url.QueryEscape(s.text), nil).has("items.name", s.name("t"))
	s.ok("GET "+space+"/tables?search=pl%25n", nil).has("items.name")
	s.ok("PUT "+space+"/consumers/"+url.PathEscape(s.named("c")), object{"name": s.named("c"), "label": s.text, "reads": list{object{"table": s.named("t")}}})
	s.ok("GET "+space+"/consumers", nil).has("items.label", s.text)

	// A refusal quotes the value, and is stored with its run.
	refused := s.send("POST "+s.table("t")+"/import?wait=true", s.csv([]string{`?0'\`, `?0'\`}))
	require.Contains(s.t, refused.at("detail")[0], `?0'\`)
	require.Contains(s.t, s.ok("GET "+s.table("t")+"/runs", nil).at("items.error")[0], `?0'\`)
}

func (s *sweep) queryAndDownload() {
	dialect, v := s.Config.Warehouse.Dialect(), s.name("v")
	from := " FROM " + s.name("t") + " WHERE " + v
	var params list
	for _, value := range s.values {
		params = append(params, value)
	}
	s.ok("POST "+space+"/query?format=json", object{"sql": "SELECT " + v + from + " IN (?" + strings.Repeat(", ?", len(params)-1) + ")", "params": params}).has(v, s.values...)
	literal := dialect.Literal(warehouse.StringValue(s.text))
	s.ok("POST "+space+"/query?format=json", object{"sql": "SELECT " + literal + " AS l, ? AS p" + from + " = " + literal, "params": list{s.text}}).has("l", s.text).has("p", s.text)

	column := func(rows [][]string) (cells []string) {
		for _, row := range rows[1:] {
			cells = append(cells, row[0])
		}
		return cells
	}
	download := func(format string) *bytes.Reader {
		r := s.ok("GET "+s.table("t")+"/download?format="+format, nil)
		s.isFile(r)
		return bytes.NewReader(bytes.TrimPrefix(r.body, []byte("\ufeff")))
	}
	require.ElementsMatch(s.t, s.values, column(must(csv.NewReader(download("csv")).ReadAll())(s.t)))
	// An apostrophe keeps a cell from running, also where a spreadsheet splits at semicolons.
	guarded, bare := column(must(csv.NewReader(download("excel-csv")).ReadAll())(s.t)), strings.NewReplacer("'", "").Replace
	require.Len(s.t, guarded, len(s.values))
	for _, cell := range guarded {
		require.NotRegexp(s.t, `(^|;)[=+@-]`, cell)
		require.True(s.t, slices.ContainsFunc(s.values, func(value string) bool { return bare(value) == bare(cell) }), cell)
	}
	book := must(excelize.OpenReader(download("xlsx")))(s.t)
	defer book.Close()
	sheet := book.GetSheetName(0)
	require.ElementsMatch(s.t, s.values, column(must(book.GetRows(sheet))(s.t)))
	for i := range s.values {
		require.Empty(s.t, must(book.GetCellFormula(sheet, fmt.Sprint("A", i+2)))(s.t))
	}
}

// isFile requires a reply that no browser takes for a page, with no name but a plain one, and no header that a text has added.
func (s *sweep) isFile(r reply) {
	s.t.Helper()
	require.Regexp(s.t, `^(attachment; filename(=\w[\w.-]*|\*=utf-8''([\w.-]|%[89A-F][0-9A-F])+))?$`, r.header.Get("Content-Disposition"))
	require.NotContains(s.t, r.header.Get("Content-Type"), "html")
	require.Equal(s.t, "nosniff", r.header.Get("X-Content-Type-Options"))
	require.Empty(s.t, r.header.Values("Set-Cookie"))
}

func (s *sweep) apply(sections object) {
	s.t.Helper()
	content := strings.ReplaceAll(string(must(json.Marshal(sections))(s.t)), "${", "$${") // It would begin a variable.
	s.ok("POST "+space+"/apply", object{"files": list{object{"name": s.text, "content": content}}})
	for _, state := range s.ok("POST "+space+"/build?wait=true", object{}).has("runs.error").at("runs.state") {
		require.Contains(s.t, []string{"succeeded", "skipped"}, state)
	}
}

func (s *sweep) define() {
	v, literal := s.name("v"), quote("'", s.text)
	sources := list{object{"alias": s.named("a"), "table": s.named("t")}}
	s.apply(object{
		"models": list{object{
			"name": s.named("m"), "grain": s.text, "published": true, "sources": sources, "filters": list{v + " <> " + quote("'", s.text+"x")},
			"columns": list{
				object{"name": s.named("v"), "key": true},
				object{"name": "both", "expr": "replace(" + v + " || " + literal + ", " + literal + ", " + quote("'", `\1?`) + ")"},
			},
			"checks": list{object{"kind": "accepted_values", "columns": list{v}, "values": s.values}},
		}},
		"rollups": list{object{
			"name": s.named("r"), "model": s.named("m"), "filters": list{v + " IN (" + literal + ", '?')"},
			"dimensions": list{object{"name": s.named("v")}}, "measures": list{object{"name": s.named("c"), "expr": "max(" + literal + ")"}},
		}},
		"views": list{object{
			"name": s.named("w"), "sources": sources, "columns": list{object{"name": s.named("v")}}, "order": list{object{"column": s.named("v")}},
			"filters": list{v + " LIKE " + literal + " AND regexp_matches(" + v + ", " + quote("'", regexp.QuoteMeta(s.text)) + ")"},
		}},
		"derived": list{object{"name": s.named("d"), "sql": "SELECT " + s.Config.Warehouse.Dialect().Literal(warehouse.StringValue(s.text)) + " AS l -- " + s.text}},
	})
	s.holds("m", v, s.values...)
	var both []string
	for _, value := range s.values {
		both = append(both, strings.ReplaceAll(value+s.text, s.text, `\1?`))
	}
	s.holds("m", "both", both...)
	s.holds("r", v, s.text, "?")
	s.holds("r", s.name("c"), s.text, s.text)
	s.holds("w", v, s.text)
	s.holds("d", "l", s.text)
	s.ok("GET "+space+"/models/"+url.PathEscape(s.named("m")), nil).has("definition.grain", s.text).has("definition.checks.values", s.values...)
}

func (s *sweep) writeRecords() {
	// A group's name has few of the pieces, and is refused with the others.
	group, v, records := "R&D's --/@a", s.name("v"), s.table("k")+"/records"
	s.send("POST /v1/groups", object{"name": s.text}).has("errors.location", "body.name")
	s.apply(object{"groups": list{object{"name": group}}, "managed": list{object{
		"name": s.named("k"), "writers": list{group},
		"columns": list{object{"name": s.named("v"), "type": "string", "key": true}, object{"name": "n", "type": "enum", "label": s.text, "values": list{"1", s.text}}},
	}}})
	s.ok("POST "+s.table("k")+"/import?wait=true&group="+url.QueryEscape(group), s.csv(s.values))
	addition := object{"group": group, "values": object{v: s.named("new"), "n": s.text}}
	id := s.ok("POST "+records, addition, "Idempotency-Key", s.text).at("id")[0]
	s.ok("POST "+records, addition, "Idempotency-Key", s.text).has("id", id)
	s.send("POST "+records, addition).has("head.values."+v, s.named("new"))
	s.ok("PATCH "+records+"/"+id, object{"base_revision": 1, "values": object{v: s.named("edited")}})
	s.ok("GET "+records+"/"+id+"/revisions", nil).has("items.values."+v, s.named("new"), s.named("edited")).has("items.values.n", s.text, s.text)
	s.holds("k", v, append(slices.Clone(s.values), s.named("edited"))...)
}

// connect reads a source whose own table and column have the text for names.
func (s *sweep) connect() {
	path, v := filepath.Join(s.t.TempDir(), "source.sqlite"), s.name("v")
	source := must(sql.Open("sqlite", path+"?_pragma=synchronous(off)"))(s.t)
	defer source.Close()
	table, column := quote(`"`, s.named("t")), quote(`"`, s.named("v"))
	must(source.ExecContext(s.ctx, "CREATE TABLE "+table+" ("+column+" TEXT)"))(s.t)
	for _, value := range s.values {
		must(source.ExecContext(s.ctx, "INSERT INTO "+table+" VALUES (?)", value))(s.t)
	}
	name := url.PathEscape(s.named("s"))
	s.ok("PUT /v1/connections/"+name, object{"name": s.named("s"), "kind": "sqlite", "url": path, "spaces": list{"default"}})
	s.ok("POST "+space+"/connections/"+name+"/expose", object{"expose": list{
		object{"table": s.named("t"), "as": s.named("l")},
		object{"table": s.named("t"), "as": s.named("f"), "filters": list{object{"column": s.named("v"), "op": "=", "value": s.text}}},
	}})
	s.apply(object{"captures": list{object{
		"name": s.named("p"), "connection": s.named("s"), "query": "SELECT " + column + " FROM " + table + " WHERE " + column + " <> " + quote("'", s.text+"x"),
	}}})
	s.holds("l", v, s.values...)
	s.holds("f", v, s.text)
	s.holds("p", v, s.values...)
}

func (s *sweep) dataset() string { return space + "/datasets/" + url.PathEscape(s.named("e")) }

// link is an address that holds the text.
func (s *sweep) link() string {
	return `https://example.org/?q="'><img/src=x>&a=` + url.QueryEscape(s.text)
}

func (s *sweep) release() {
	v, first := s.name("v"), s.dataset()+"/releases/1"
	s.ok("PUT "+s.dataset(), object{
		"name": s.named("e"), "members": list{s.named("t")}, "label": s.text, "description": s.text, "keywords": list{s.text}, "attribution": s.text,
		"license": object{"name": s.text, "url": s.link()}, "creators": list{object{"name": s.text}}, "links": list{object{"title": s.text, "url": s.link()}},
		"maintenance": s.text, "labels": object{"k": s.text},
	})
	s.send("POST "+s.dataset()+"/releases", object{"label": s.text}).has("errors.location", "body.label")
	s.ok("POST "+s.dataset()+"/releases", object{}).has("metadata.label", s.text).has("metadata.creators.name", s.text)

	s.ok("POST "+s.table("t")+"/import?wait=true", s.csv([]string{s.named("new")}))
	s.ok("GET "+s.dataset()+"/diff/"+url.PathEscape(s.named("t"))+"?from=1", nil).has("items.key."+v, append(slices.Clone(s.values), s.named("new"))...)
	s.ok("POST "+space+"/query?format=json", object{"sql": "SELECT * FROM " + s.name("t"), "release": s.name("e") + "@1"}).has(v, s.values...)

	for _, format := range []string{"csv", "parquet"} {
		export := s.ok("GET "+first+"/export?format="+format, nil)
		s.isFile(export)
		files := must(zip.NewReader(bytes.NewReader(export.body), int64(len(export.body))))(s.t)
		reply{t: s.t, body: must(fs.ReadFile(files, "datapackage.json"))(s.t)}.has("title", s.text).has("resources.schema.fields.title", s.named("v"))
		s.ok("POST "+space+"/import-package?wait=true&prefix="+format[:1], export.body)
		s.holds(format[:1]+"t", v, s.values...)
	}
}

func (s *sweep) publish() {
	address := "/published/" + s.ok("POST "+s.dataset()+"/releases/1/publish", nil).at("id")[0]
	s.ok("GET /published", nil).has("dcat:dataset.dct:title", s.text)
	s.isFile(s.ok("GET "+address+"/"+s.name("t")+".csv", nil))

	page := func() map[string][]string {
		texts := map[string][]string{}
		for n := range must(html.Parse(bytes.NewReader(s.send("GET "+address, nil, "Accept", "text/html").body)))(s.t).Descendants() {
			require.False(s.t, n.Type == html.ElementNode && n.Data == "img" || n.Type == html.CommentNode, "a text became markup")
			if n.Type == html.TextNode {
				texts[n.Parent.Data] = append(texts[n.Parent.Data], n.Data)
			}
		}
		return texts
	}
	texts := page()
	for _, element := range []string{"h1", "p", "a"} {
		require.Contains(s.t, texts[element], s.text, element)
	}
	require.Len(s.t, texts["script"], 1)
	reply{t: s.t, body: []byte(texts["script"][0])}.has("name", s.text).has("creator.name", s.text)

	s.ok("POST "+s.dataset()+"/releases/1/withdraw", object{"notice": s.named("gone")})
	require.Contains(s.t, page()["p"], " "+s.named("gone"))
}
