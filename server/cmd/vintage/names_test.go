package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// onEachPairing runs a test with a shell on the embedded stores, and with one on the servers.
func onEachPairing(t *testing.T, test func(*testing.T, *shell)) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) { test(t, newShell(t, pairingFlags(t, p)...)) })
}

// archive writes a zip of the given names and contents, in their order.
func (s *shell) archive(pairs ...string) string {
	var content bytes.Buffer
	files := zip.NewWriter(&content)
	for i := 0; i < len(pairs); i += 2 {
		entry, err := files.Create(pairs[i])
		require.NoError(s.t, err)
		_, err = entry.Write([]byte(pairs[i+1]))
		require.NoError(s.t, err)
	}
	require.NoError(s.t, files.Close())
	return s.file("book.zip", content.String())
}

func TestNamesInAnyScript(t *testing.T) {
	onEachPairing(t, func(t *testing.T, s *shell) {
		sales := s.file("sales.csv", "単価,数量,Цена\n100,3,1\n100,4,2\n")
		require.Contains(t, s.refused("import", "売上", sales, "--key", "在庫"), `no column "在庫"`)
		require.Contains(t, s.refused("import", "売上", sales, "--type", "在庫=string"), `no column "在庫"`)
		s.ok("import", "売上", sales, "--key", "数量", "--type", "ЦЕНА=float")
		s.ok("import", "在庫", s.file("stock.csv", "数量\n9\n"))
		long := strings.Repeat("長", 127)
		s.ok("import", "Товары", s.file("goods.csv", long+"上,"+long+"下\n1,2\n"))
		s.ok("apply", s.file("defs.yaml", `
models:
  - {name: 合計, sources: [{table: 売上}], columns: [{name: 数量, aggregate: sum}, {name: Итого, expr: 売上.Цена, aggregate: sum}]}
  - {name: `+long+`上, sources: [{table: Товары}], columns: [{name: `+long+`, expr: `+long+`下}]}
derived:
  - {name: 差, sql: SELECT 在庫.数量 - 合計.数量 AS 残り FROM 在庫 CROSS JOIN 合計}
datasets:
  - {name: 月報, members: [合計, `+long+`上]}
  - {name: 年報, members: [在庫]}
`))
		require.NotContains(t, s.run("build").err, "warning")
		require.Equal(t, []string{"7,3"}, s.csv("SELECT 数量, Итого FROM 合計"))
		require.Equal(t, []string{"2"}, s.csv("SELECT 残り FROM 差"))
		require.Equal(t, "Всего\n3\n", s.ok("query", "SELECT sum(ЦЕНА) AS Всего FROM 売上 ORDER BY Всего", "--format", "csv"))
		require.Equal(t, []string{"1,2"}, s.csv("SELECT * FROM Товары"))
		require.Contains(t, s.refused("apply", s.file("bad.yaml", "views: [{name: v, sources: [{table: 売上}], columns: [{name: 在庫}]}]")),
			"there is no column 在庫")

		s.ok("release", "月報", "--label", "r1")
		require.Equal(t, []string{"2"}, s.csv(`SELECT * FROM "`+long+`上"`, "--release", "月報@r1"))
		require.Contains(t, s.refused("query", "SELECT * FROM 在庫", "--release", "月報@r1"), "the release has no table")
		exported := filepath.Join(s.dir, "out")
		s.ok("export", "月報@r1", exported)
		require.FileExists(t, filepath.Join(exported, "合計.csv"))
		s.ok("space", "add", long)
		require.NotContains(t, s.run("--space", long, "import-package", exported).err, "warning")
		require.Equal(t, []string{"7"}, s.csv("SELECT 数量 FROM 合計", "--space", long))
	})
}

func TestHeadingsThatGiveOneNameKeepTheirOwn(t *testing.T) {
	onEachPairing(t, func(t *testing.T, s *shell) {
		s.ok("import", "t", s.file("a.csv", "Growth %,Growth $\n5,900\n"), "--type", "Growth $=float")
		s.ok("import", "t", s.file("b.csv", "Growth $,Growth %\n900,5\n"), "--forget")
		require.Equal(t, []string{"5,900"}, s.csv("SELECT growth__, growth___2 FROM t"))

		s.ok("import", "u", s.file("c.csv", "Growth $,Growth %\n100,1\n"))
		s.ok("apply", s.file("defs.yaml", `views:
  - {name: stacked, sources: [{table: t, stack: [u]}], columns: [{name: dollars, expr: '"Growth $"', aggregate: sum}]}`))
		require.Equal(t, []string{"1000"}, s.csv("SELECT dollars FROM stacked"))
		require.Contains(t, s.refused("import", "u", s.file("d.csv", "Growth €,Growth %\n100,1\n")), "stacked uses the removed column")

		s.ok("import", "book", s.archive("Growth %.csv", "n\n5\n", "Growth $.csv", "n\n900\n"))
		s.ok("import", "book", s.archive("Growth $.csv", "n\n901\n", "Growth %.csv", "n\n6\n"))
		s.ok("import", "book", s.archive("Growth $.csv", "n\n902\n"))
		require.Equal(t, []string{"6,902"}, s.csv("SELECT a.n, b.n FROM book_growth__ AS a CROSS JOIN book_growth___2 AS b"))

		s.ok("import", "Rate %", s.file("one.csv", "n\n1\n"))
		require.Contains(t, s.refused("import", "Rate $", s.file("two.csv", "n\n2\n")), "gives the name rate__, which is taken")
		require.Equal(t, []string{"1"}, s.csv("SELECT n FROM rate__"))
	})
}

func TestALabelNeverChangesWhatASavedDefinitionReads(t *testing.T) {
	s := newShell(t)
	s.ok("import", "t", s.file("t.csv", "a,b\n1,2\n"))
	base := func(label, first, second string) string {
		return s.file("base.yaml", "views: [{name: base, label: "+label+", sources: [{table: t}], "+
			"columns: [{name: a, label: "+first+"}, {name: b, label: "+second+"}]}]")
	}
	s.ok("apply", base("Sales", "Net", "Gross"))
	s.ok("apply", s.file("top.yaml", "views: [{name: top, sources: [{table: Sales}], columns: [{name: n, expr: Net}]}]"))
	require.Contains(t, s.refused("apply", base("Sales", "Gross", "Net")), "now means another column")
	require.Contains(t, s.refused("apply", base("Other", "Net", "Gross")), "top would fail")

	// A label is found only where no table has the name, and nothing is saved over a table because of its label.
	s.ok("import", "Sales", s.file("sales.csv", "net\n9\n"))
	require.Equal(t, []string{"1,9"}, s.csv("SELECT n, net FROM top, Sales"))
	require.Equal(t, []string{"1,2"}, s.csv("SELECT * FROM base"))
}

// The release of storage format 1 wrote the store. It imported 売上, 担当者一覧, one and a zip named book, applied the
// names.yaml beside it, built every table, released 月報, and imported t into the space 東京.
func TestNamesOfFormat1StayAndAreFoundByTheirLabels(t *testing.T) {
	t.Chdir(unzipped(t, "testdata/ascii-names.zip"))
	s := &shell{t, ".", []string{"--data", "data", "--key-file", "key", "--allow-folder", "drop"}}
	require.Equal(t, []string{"100"}, s.csv("SELECT __ FROM misread"), "it summed 単価, and says 数量")
	require.Contains(t, s.ok("table", "show", "unknown"), "there is no column 在庫")
	s.ok("build", "downstream")
	require.Equal(t, []string{"3,3"}, s.csv("SELECT __, n FROM misread, downstream"))
	require.Contains(t, s.ok("build", "plain"), "the same as before")

	s.ok("import", "在庫", s.file("stock.csv", "n\n9\n"))
	s.ok("import", "売上", s.file("sales.csv", "数量,個数,Größe,単価\n4,1,8,200\n"), "--key", "数量")
	require.Equal(t, []string{"200,4,8,1"}, s.csv("SELECT __, ___2, gr__e, 個数 FROM __"))
	require.Equal(t, []string{"4,9"}, s.csv("SELECT ___2, n FROM 売上, 在庫"))
	s.ok("import", "book", s.archive("西.csv", "n\n20\n", "北.csv", "n\n30\n", "東.csv", "n\n10\n"))
	require.Equal(t, []string{"10,20,30"}, s.csv("SELECT * FROM book__, book___2, book_北"))
	s.ok("import", "担当者一覧", s.file("names.csv", "名前\nい\n"), "--group", "ops")
	require.Equal(t, []string{"あ", "い"}, s.csv("SELECT __ FROM _____ ORDER BY 1"))

	written, err := os.ReadFile("names.yaml")
	require.NoError(t, err)
	applied := s.ok("apply", s.file("names.yaml", strings.Replace(string(written), "expr: 在庫", "expr: 単価", 1)))
	require.NotContains(t, applied, "created")
	require.Equal(t, 1, strings.Count(applied, "updated"), applied)
	s.ok("build", "--force")
	require.Equal(t, []string{"200,1,1,2"}, s.csv("SELECT n, aliased.__, snapshot._, snapshot.__2 FROM unknown, aliased, snapshot"))
	require.Equal(t, []string{"5,2"}, s.csv("SELECT __, ___2 FROM 商品表"))

	require.Equal(t, []string{"3"}, s.csv("SELECT ___2 FROM 売上", "--release", "月報@r1"))
	require.Contains(t, s.ok("release", "月報"), "released __@2")
	require.Contains(t, s.refused("release", "年報"), "there is no dataset")
	s.ok("--space", "東京", "import", "t", s.file("t.csv", "n\n5\n"))
	require.Equal(t, []string{"5"}, s.csv("SELECT n FROM t", "--space", "__"))
	require.Contains(t, s.refused("space", "add", "東京"), "already a space")
	s.ok("space", "add", "大阪")
	require.Contains(t, s.refused("--space", "大阪", "query", "SELECT n FROM t"), "no table")
}
