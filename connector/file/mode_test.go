package file_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/warehouse"
)

func inMode(mode catalog.LoadMode, key ...string) file.Options {
	return file.Options{LoadOptions: catalog.LoadOptions{Mode: mode, Key: key}}
}

func TestAppendingKeepsTheRowsAndTheKey(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		appending := inMode(catalog.LoadAppend)
		i.ok("t", "id,price\n1,10\n", appending)
		i.ok("t", "price,id\n20,2\n", inMode(catalog.LoadAppend, "id"))
		require.EqualValues(t, 3, i.ok("t", "id,price,note\n3,0.25,new\n", appending).Rows)
		type row struct {
			ID, Price int
			Note      string
		}
		_, err := connector.LoadStructs(t.Context(), i.Catalog, i.Admin, ref("t"), []row{{4, 7, "Go"}}, appending.LoadOptions)
		require.NoError(t, err)
		require.False(t, i.ok("t", "id,price,note\n", appending).Changed)

		for content, want := range map[string]string{
			"id,price,note\n5,1,a\n2,1,b\n": "must be unique and never NULL, but has 2 on 2 rows",
			"id,cost,note\n5,1,a\n":         `the new rows lack the column "price", and have "cost" instead`,
			"id,price,note\n5,free,a\n":     "price is decimal(38,2) in the table, and string in the new rows",
		} {
			_, err := i.try("t", content, appending)
			require.ErrorContains(t, err, want)
		}
		_, err = i.try("t", "id\n1\n", inMode("add"))
		require.ErrorContains(t, err, "is not replace, append or merge")
		require.Equal(t, "id,price,note\n1,10.00,\n2,20.00,\n3,0.25,new\n4,7.00,Go\n", i.csv("SELECT * FROM t ORDER BY id"))

		i.ok("late", "id,n\n", appending)
		i.ok("late", "[]", appending)
		i.ok("late", "id,n\n1,\n", appending)
		i.ok("late", "id,n\n2,5\n3,10\n", appending)
		require.Equal(t, "n\n10\n", i.csv("SELECT max(n) AS n FROM late"))

		const kg, g = "k,Mass (net)\n,kg\na,1\n", "k,Mass (net)\n,g\nb,1000\n"
		i.ok("units", kg, file.Options{Read: warehouse.FileOptions{Nulls: []string{"-999"}}})
		i.ok("units", "k,Mass (net)\n,Kg\nc,-999\nd,4\n", file.Options{Forget: true, LoadOptions: appending.LoadOptions})
		require.Equal(t, "n\n5\n", i.csv("SELECT sum(mass__net_) AS n FROM units"), "the options stay")
		i.ok("units", g, file.Options{Forget: true})
		_, err = i.RestoreVersion(t.Context(), i.Admin, ref("units"), 1, catalog.SaveOptions{})
		require.NoError(t, err)
		_, err = i.try("units", g, appending)
		require.ErrorContains(t, err, `is in "g", and was in "kg"`)
		_, err = i.try("units", "k,Mass (gross)\ne,1\n", appending)
		require.ErrorContains(t, err, `lack the column "Mass (net)", and have "Mass (gross)" instead`)

		require.EqualValues(t, 1, i.ok("t", "id,price,note\n9,1,a\n", file.Options{}).Rows, "the mode is not remembered")
	})
}

func TestAnImportReplacesOnlyWhatWasPreviewed(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		previewed := func() (opts file.Options) {
			previews, err := file.Preview(t.Context(), i.Catalog, i.Admin, ref("My T"), strings.NewReader("n\n9\n"), opts)
			require.NoError(t, err)
			opts.Expect = map[string]catalog.TableVersion{previews[0].Table: previews[0].Base}
			return opts
		}
		for _, between := range []string{"n\n1\n", "n\n2\n"} { // The first makes the table.
			stale := previewed()
			i.ok("My T", between, file.Options{})
			_, err := i.try("My T", "n\n9\n", stale)
			require.ErrorIs(t, err, catalog.ErrConflict)
			require.Equal(t, between, i.csv("SELECT * FROM my_t"))
		}
		i.ok("My T", "n\n9\n", previewed())
		require.Equal(t, "n\n9\n", i.csv("SELECT * FROM my_t"))
	})
}

func TestMergingGoesByTheKey(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		merging := inMode(catalog.LoadMerge)
		i.ok("t", "shop,day,n\na,1,1\na,2,2\nb,1,3\n", file.Options{})
		_, err := i.try("t", "shop,day,n\na,1,5\n", merging)
		require.ErrorContains(t, err, "t has none: set key")
		_, err = i.try("t", "shop,day,n\na,1,5\n", inMode(catalog.LoadMerge, "shop"))
		require.ErrorContains(t, err, `in the rows that t has: the key (shop) must be unique and never NULL, but has "a" on 2 rows`)
		i.ok("t", "shop,day,n\na,1,5\n", inMode(catalog.LoadMerge, "shop", "day"))
		require.False(t, i.ok("t", "shop,day,n\nb,1,3\na,1,5\n", merging).Changed)

		const next = "shop,day,n\nb,1,\n\nb,2,4\na,2,2\n"
		previews, err := file.Preview(t.Context(), i.Catalog, i.Admin, ref("t"), strings.NewReader(next), merging)
		require.NoError(t, err)
		require.Equal(t, &catalog.RowChanges{Added: 1, Changed: 1}, previews[0].RowChanges)
		require.Len(t, previews[0].FirstRows, 3)

		i.ok("t", next, merging)
		require.Equal(t, "shop,day,n\na,1,5\na,2,2\nb,1,\nb,2,4\n", i.csv("SELECT * FROM t ORDER BY shop, day"))
	})
}

func TestRandomMergesLeaveTheLastRowOfEachKey(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		random, want := rand.New(rand.NewPCG(1, 2)), map[int]int{}
		text := func(rows map[int]int) string {
			lines := "id,n\n"
			for _, id := range slices.Sorted(maps.Keys(rows)) {
				lines += fmt.Sprintf("%d,%d\n", id, rows[id])
			}
			return lines
		}
		for range 12 {
			rows := map[int]int{}
			for range 1 + random.IntN(3) {
				rows[random.IntN(12)] = random.IntN(2)
			}
			before := text(want)
			maps.Copy(want, rows)
			run := i.ok("t", text(rows), inMode(catalog.LoadMerge, "id"))
			require.Equal(t, text(want), i.csv("SELECT * FROM t ORDER BY id"))
			require.Equal(t, before != text(want), run.Changed)
			require.EqualValues(t, len(want), run.Rows)
		}
	})
}

func TestOnlyAReaderOfTheRowsAddsToThem(t *testing.T) {
	i := importer{catalogtest.New(t), t}
	_, err := file.Import(t.Context(), i.Catalog, i.Member, ref("t"), strings.NewReader("n\n7\n7\n"), file.Options{})
	require.NoError(t, err)
	_, err = i.Restrict(t.Context(), i.Member, ref("t"), true)
	require.NoError(t, err)
	_, err = i.try("t", "n\n1\n", inMode(catalog.LoadAppend, "n"))
	require.ErrorIs(t, err, catalog.ErrForbidden)
	_, err = file.Preview(t.Context(), i.Catalog, i.Admin, ref("t"), strings.NewReader("n\n1\n"), inMode(catalog.LoadMerge, "n"))
	require.ErrorIs(t, err, catalog.ErrForbidden)
}

func TestAppendingRowsAgainIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		appending := func(choice catalog.OnConflict) file.Options {
			return file.Options{LoadOptions: catalog.LoadOptions{Mode: catalog.LoadAppend, Conflicts: choice}}
		}
		refused := func(content, message string) {
			_, err := i.try("t", content, appending(""))
			require.ErrorIs(t, err, catalog.ErrConflict)
			require.ErrorContains(t, err, message)
		}
		const first, overlapping = "k,n\na,10\nb,\n", "k,n\nb,\nc,1.5\n"
		i.ok("t", first, file.Options{})
		refused(`[{"n": null, "k": "b"}, {"n": 10, "k": "a"}]`, "t has 2 of the 2 rows already")
		require.False(t, i.ok("t", first, appending(catalog.SkipConflicts)).Changed)
		refused(overlapping, "t has 1 of the 2 rows already")
		require.EqualValues(t, 3, i.ok("t", overlapping, appending(catalog.SkipConflicts)).Rows)

		require.EqualValues(t, 5, i.ok("t", first, appending(catalog.AcceptConflicts)).Rows)
		refused("k,n\nc,1.5\nd,2\n", "t has 1 of the 2 rows already")

		// Rows are compared in the columns that they were stored with, however many appends later.
		const wider = "k,n,till\nc,1.5,A\nd,2,B\n"
		refused(wider, "t has 1 of the 2 rows already")
		require.EqualValues(t, 6, i.ok("t", wider, appending(catalog.SkipConflicts)).Rows)
		require.False(t, i.ok("t", wider, appending(catalog.SkipConflicts)).Changed)
		refused("k,n,till\nc,1.5,A\nc,1.5,B\n", "from before it had the columns that tell them")
		i.ok("t", "k,n,till,by\na,10,A,x\nd,2,B,x\nd,2,C,x\n", appending(catalog.SkipConflicts))
		require.Equal(t, "n\n25.5\n", i.csv("SELECT sum(n) AS n FROM t"))
	})
}
