package release_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

func (s *shop) diff(from, to string) []release.TableDiff {
	s.t.Helper()
	return must(s.r.Diff(s.t.Context(), s.Member, ref("shop"), release.Span{From: from, To: to}))(s.t)
}

// diffRows follows every page, and gives "CHANGE COUNT KEY FROM TO" for each row.
func (s *shop) diffRows(from, to, table string, limit int) (lines []string) {
	s.t.Helper()
	for paging := (catalog.Paging{Limit: limit}); ; {
		page := must(s.r.DiffRows(s.t.Context(), s.Member, ref("shop"), release.Span{From: from, To: to}, table, paging))(s.t)
		for _, row := range page.Items {
			lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s %d %v %v %v", row.Change, row.Count, row.Key, row.From, row.To), "map", ""))
		}
		if paging.Cursor = page.NextCursor; paging.Cursor == "" {
			return lines
		}
	}
}

func counts(d release.TableDiff) [3]int64 { return [3]int64{d.Added, d.Removed, d.Changed} }

func TestDiffByKeyShowsTheCells(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		const columns = "id integer; name string; f float"
		s.load("a", keyed("id"), columns, "1|same|NaN", "2|gone|1", "3|NULL|1", "4|x|0", "10|x|NULL")
		s.LoadText("old", "n integer", "1", "1")
		s.LoadText("still", "n integer", "1")
		s.dataset("a", "old", "still")
		s.release("r1")
		s.load("a", keyed("id"), columns, "1|same|NaN", "3||1", "4|x|-0", "5|new|NULL", "10|x|NULL")
		s.load("young", keyed("n"), "n integer", "7")
		s.dataset("a", "young", "still")

		want := []release.TableDiff{
			{Table: "a", Change: release.Changed, Added: 1, Removed: 1, Changed: 2, Key: []string{"id"}, FromVersion: 1, ToVersion: 2},
			{Table: "old", Change: release.Removed, Removed: 2, FromVersion: 1},
			{Table: "still", Change: release.Unchanged, FromVersion: 1, ToVersion: 1},
			{Table: "young", Change: release.Added, Added: 1, Key: []string{"n"}, ToVersion: 1},
		}
		want[0].Totals = []catalog.Total{{Name: "f", Before: new("NaN"), After: new("NaN"), Approximate: true}}
		want[1].Totals = []catalog.Total{{Name: "n", Before: new("2")}}
		require.Equal(t, want, s.diff("r1", "now"))
		s.release("r2")
		require.Equal(t, want, s.diff("1", "latest"))
		require.Equal(t, []string{
			"removed 1 [id:2] [f:1 id:2 name:gone] []",
			"changed 1 [id:3] [name:NULL] [name:]",
			"changed 1 [id:4] [f:0] [f:-0]",
			"added 1 [id:5] [] [f:NULL id:5 name:new]",
		}, s.diffRows("r1", "r2", "a", 3))
		require.Equal(t, []string{"removed 2 [] [n:1] []"}, s.diffRows("r1", "r2", "old", 0))
		require.Equal(t, []string{"added 1 [n:7] [] [n:7]"}, s.diffRows("r1", "r2", "young", 0))
		require.Empty(t, s.diffRows("r1", "r2", "still", 0))
		refused(s.r.Diff(t.Context(), s.Member, ref("shop"), release.Span{From: "r1", To: "r9"}))(t, catalog.ErrNotFound, "r9")
		refused(s.r.DiffRows(t.Context(), s.Member, ref("shop"), release.Span{From: "r1"}, "none", catalog.Paging{}))(t, catalog.ErrNotFound)
	})
}

func TestDiffMatchesAKeyThatIsNull(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.LoadText("src", "genre string; n integer", "NULL|1", "|1", "rock|1")
		s.apply(`
models: [{name: m, published: true, sources: [{alias: s, table: src}], columns: [{name: genre, expr: s.genre}, {name: n, expr: s.n}]}]
rollups: [{name: totals, model: m, dimensions: [{name: genre, expr: genre}], measures: [{name: n, expr: n, aggregate: sum}]}]`)
		s.build()
		s.dataset("totals")
		s.release("r1")
		s.LoadText("src", "genre string; n integer", "NULL|2", "|1", "rock|1")
		s.build()
		require.Equal(t, []string{"changed 1 [genre:NULL] [n:1] [n:2]"}, s.diffRows("r1", "", "totals", 0))
	})
}

func TestDiffAcrossAChangeOfColumns(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.load("a", keyed("id"), "id integer; price decimal(38,1); code integer; gone string", "10|1.5|NULL|x", "20|100.0|NULL|x", "30|0.0|7|x", "40|-0.5|NULL|x")
		s.LoadText("bag", "n integer; gone string", "1|x", "1|y", "2|z")
		s.LoadText("apart", "x integer", "NULL")
		s.dataset("a", "bag", "apart")
		s.release("r1")
		s.load("a", keyed("id"), "fresh boolean; id decimal(38,1); price decimal(38,3); code string", "true|10|1.5|NULL", "true|20|1|NULL", "true|30|0|7", "true|40|-0.5|NULL")
		s.load("bag", keyed("n"), "n integer", "1", "2")
		s.LoadText("apart", "y string", "NULL")

		diff := s.diff("r1", "")
		kind := func(name string) warehouse.Type { return must(warehouse.ParseType(name))(t) }
		require.Equal(t, []release.ColumnDiff{
			{Column: "id", Change: release.Changed, From: kind("integer"), To: kind("decimal(38,1)")},
			{Column: "price", Change: release.Changed, From: kind("decimal(38,1)"), To: kind("decimal(38,3)")},
			{Column: "code", Change: release.Changed, From: kind("integer"), To: kind("string")},
			{Column: "gone", Change: release.Removed, From: kind("string")},
			{Column: "fresh", Change: release.Added, To: kind("boolean")},
		}, diff[0].Columns)
		require.Equal(t, [3]int64{0, 0, 2}, counts(diff[0]))
		require.Equal(t, []string{"changed 1 [id:20.0] [price:100.0] [price:1.000]", "changed 1 [id:30.0] [code:7] [code:7]"}, s.diffRows("r1", "", "a", 0))
		require.Equal(t, []string{"removed 1 [] [x:NULL] []", "added 1 [] [] [y:NULL]"}, s.diffRows("r1", "", "apart", 1))
		require.Equal(t, []string{"removed 1 [] [n:1] []"}, s.diffRows("r1", "", "bag", 0))
	})
}

func TestDiffOfEveryType(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.everyType("a")
		s.dataset("a")
		s.release("r1")
		s.LoadText("a", "b boolean; i integer; d decimal(38,2); f float; s string; y bytes; day date; at timestamp", "NULL|0|0.00|NaN| é\\N |NULL|NULL|NULL")
		require.Equal(t, [3]int64{0, 6, 0}, counts(s.diff("r1", "")[0]))
		rows := s.diffRows("r1", "", "a", 0)
		require.Len(t, rows, 6)
		require.Equal(t, "removed 1 [] [at:2026-03-31T09:30:00.00012Z b:true d:123456789012345678901234567890123456.78 day:1955-04-02 f:0.1 i:9007199254740995 s:say \"hi\", twice\r\n =1+1 y:AP8=] []", rows[2])

		s.LoadText("a", "b string; i float; d string; f string; s bytes; y string; day timestamp; at date", "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL")
		require.Equal(t, [3]int64{0, 6, 0}, counts(s.diff("r1", "")[0]), "only NULL is equal across these types")
		require.Len(t, s.diffRows("r1", "", "a", 0), 5)
	})
}

func TestDiffWithoutAKeyAgreesWithCounting(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		random, surplus := rand.New(rand.NewPCG(8, 1)), map[[2]string]int64{}
		load := func(sign int64) {
			rows := make([]string, 200)
			for i := range rows {
				row := [2]string{[]string{"NULL", "", "a", "A", "a "}[random.IntN(5)], []string{"NULL", "0", "-0", "NaN", "1.5"}[random.IntN(5)]}
				rows[i] = row[0] + "|" + row[1]
				surplus[row] += sign
			}
			s.LoadText("a", "s string; f float", rows...)
		}
		load(-1)
		s.dataset("a")
		s.release("r1")
		load(1)
		var total [3]int64
		var want []string
		for row, n := range surplus {
			if cells := fmt.Sprintf("[f:%s s:%s]", row[1], row[0]); n > 0 {
				total[0], want = total[0]+n, append(want, fmt.Sprintf("added %d [] [] %s", n, cells))
			} else if n < 0 {
				total[1], want = total[1]-n, append(want, fmt.Sprintf("removed %d [] %s []", -n, cells))
			}
		}
		require.Equal(t, total, counts(s.diff("r1", "")[0]))
		require.ElementsMatch(t, want, s.diffRows("r1", "", "a", 5))
	})
}

func TestLaterPagesOfADiffKeepTheirVersions(t *testing.T) {
	s := embedded(t)
	s.LoadText("a", "n integer")
	s.dataset("a")
	s.release("r1")
	s.LoadText("a", "n integer", "1", "2")
	s.release("r2")
	page := func(to, cursor string) (catalog.Page[release.RowDiff], error) {
		return s.r.DiffRows(t.Context(), s.Member, ref("shop"), release.Span{From: "r1", To: to}, "a", catalog.Paging{Limit: 1, Cursor: cursor})
	}
	cursor := must(page("now", ""))(t).NextCursor
	s.LoadText("a", "n integer", "8", "9")
	require.Equal(t, warehouse.IntValue(2), must(page("now", cursor))(t).Items[0].To["n"])
	s.release("r3")
	refused(page("latest", cursor))(t, catalog.ErrInvalid, "cursor")
}
