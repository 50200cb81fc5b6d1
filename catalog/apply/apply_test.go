package apply_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/model"
)

// derived is a file with the table d, and any further fields.
func derived(fields string) string {
	return "derived: [{name: d, sql: SELECT n FROM a, " + fields + "}]"
}

const everySection = `
groups: [{name: Ops}]
connections: [{name: Shop, kind: sqlite, url: "${SHOP}", spaces: [default], expose: [{table: ORDERS, as: Sold, cache: 60s}, {table: "*"}]}]
captures: [{name: c, connection: shop, query: SELECT id FROM orders, types: {id: "decimal(38, 0)"}}]
managed: [{name: Kept Notes, writers: [Ops], columns: [{name: Day, type: date, key: true}]}]
models:
  - {name: M, published: true, private: false, retention: 720h, active: true, keywords: [], sources: [{table: a}],
     columns: [{name: n, visible: true}], checks: [{kind: row_count, min: 0}]}
rollups: [{name: r, model: m, measures: [{name: n, aggregate: sum}]}]
views: [{name: v, sources: [{table: a}], columns: [{name: n}]}]
derived: [{name: d, sql: SELECT n FROM m WHERE n < 5}]
datasets: [{name: The Set, private: true, members: [M, r], license: {id: mit}, creators: [{name: Finance}], labels: {a.b: c}}]`

func TestWhatSavingFillsInIsNoDrift(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		require.Len(t, f.apply(everySection), 9)
		require.Empty(t, f.apply(everySection))
		require.Empty(t, f.apply(everySection, overwrite))
		f.forget()
		require.Empty(t, f.apply(everySection))
		require.Empty(t, f.apply(everySection))
	})
}

func TestOnlyWhatTheFileHasChangedIsChanged(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived("label: One, retention: 30d"))
		f.describe("d", "ours")
		drift := `drift d: description is "ours" in the store, and not set in the file`
		require.Equal(t, []string{drift}, f.apply(derived("label: One, retention: 30d")))
		require.Equal(t, 2, f.table("d").Revision)

		require.Equal(t, []string{"updated d", drift}, f.apply(derived("label: Two")))
		table := f.table("d")
		require.Equal(t, []string{"Two", "ours"}, []string{table.Label, table.Description})
		require.Zero(t, table.Retention)

		require.Empty(t, f.apply(derived("label: Two, description: ours")))
		require.Equal(t, []string{"updated d"}, f.apply(derived("label: Two")))
		require.Empty(t, f.table("d").Description)
	})
}

func TestAFieldThatBothChangedIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived("description: first"))
		f.describe("d", "ours")
		changed := "views: [{name: v, sources: [{table: a}], columns: [{name: n}]}]\n" + derived("description: theirs")
		_, err := f.try(changed)
		var conflict *catalog.ConflictError
		require.ErrorAs(t, err, &conflict)
		require.Contains(t, conflict.Message, `f.yaml:2: derived/d: description is "ours" in the store, and "theirs" in the file`)
		require.Equal(t, []apply.Conflict{{
			Section: "derived", Name: "d",
			Mismatch: apply.Mismatch{Field: "description", File: []byte(`"theirs"`), Store: []byte(`"ours"`)},
		}}, conflict.Current)
		require.False(t, f.sees(f.Admin, "v"))
		f.conflict(changed, force)
		f.conflict(derived(""))

		require.Contains(t, f.apply(changed, overwrite), `replaced d: description is "ours" in the store, and "theirs" in the file`)
		require.Equal(t, "theirs", f.table("d").Description)
		require.Empty(t, f.apply(changed))
	})
}

func TestADryRunOrAFailureIsNotRemembered(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived("label: One"))
		require.Equal(t, []string{"updated d"}, f.apply(derived("label: Two"), dryRun))
		_, err := f.try(derived("label: Two") + "\ndatasets: [{name: s, members: [missing]}]")
		require.ErrorIs(t, err, catalog.ErrInvalid)
		require.Equal(t, "One", f.table("d").Label)
		require.Equal(t, []string{"updated d"}, f.apply(derived("label: Two")))
	})
}

func TestWithNoRecordWhatTheFileDoesNotMentionStays(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived("label: One, description: first, keywords: [k]"))
		year := catalog.Duration(365 * 24 * time.Hour)
		f.must(f.Amend(t.Context(), f.Admin, ref("d"), catalog.Amendment{Retention: &year}))
		f.forget()
		require.Equal(t, []string{
			"updated d",
			`drift d: keywords is ["k"] in the store, and not set in the file`,
			`drift d: retention is "365d" in the store, and not set in the file`,
			`replaced d: description is "first" in the store, and not set in the file`,
			`replaced d: label is "One" in the store, and "Two" in the file`,
		}, f.apply(derived(`label: Two, description: ""`)))
		require.Equal(t, year, f.table("d").Retention)
		require.Contains(t, f.conflict(derived("label: Two, retention: 0s")), `retention is "365d"`)
	})
}

func TestColumnsMergeByName(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply("views: [{name: v, sources: [{table: a}], columns: [{name: x, expr: n}]}]")
		f.must(f.models.Save(t.Context(), f.Admin, "", model.View{
			Name: "v", Sources: []model.Source{{Table: "a"}}, Columns: []model.Column{{Name: "x", Expr: "n"}, {Name: "y", Expr: "a.m"}},
		}, catalog.SaveOptions{}))
		f.apply("views: [{name: v, sources: [{table: a}], columns: [{name: x, expr: n + 1}]}]")
		require.Equal(t, []string{"2|10", "3|20"}, f.QueryText("SELECT x, y FROM v ORDER BY x"))

		_, err := f.try("views: [{name: v, sources: [{table: b}], columns: [{name: x, expr: n + 1}]}]")
		require.ErrorContains(t, err, "merged with what the store has in columns[y]")
	})
}

func TestANewTableCanReadAColumnThatReachesItThroughAnUnchangedOne(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const file = "derived:\n- {name: first, sql: SELECT n FROM a}\n- {name: second, sql: SELECT * FROM first}\n"
		f.apply(file)
		changed := strings.Replace(file, "SELECT n", "SELECT *", 1) + "- {name: third, sql: SELECT m FROM second}"
		require.Equal(t, []string{"updated first", "created third"}, f.apply(changed))
	})
}

func TestWhatWasTrashedOrDeletedStaysSo(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		const file = `
groups: [{name: ops}]
derived: [{name: d, sql: SELECT n FROM a}, {name: reader, sql: SELECT n FROM d}, {name: gone, sql: SELECT n FROM b}]
datasets: [{name: s, members: [a]}]`
		f.apply(file)
		f.must(f.Trash(ctx, f.Admin, ref("d")))
		require.NoError(t, f.Delete(ctx, f.Admin, ref("gone")))
		require.NoError(t, f.releases.DeleteDataset(ctx, f.Admin, ref("s")))
		f.must(f.accounts.UpdateGroup(ctx, f.Admin, "ops", access.Group{Name: "operations"}))
		require.Equal(t, []string{
			"drift ops: it is deleted in the store", "drift d: it is trashed in the store",
			"drift gone: it is deleted in the store", "drift s: it is deleted in the store",
		}, f.apply(file))
		require.Equal(t, catalog.Trashed, f.table("d").State)
		require.False(t, f.sees(f.Admin, "gone"))

		require.Contains(t, f.conflict(strings.Replace(file, "FROM a", "FROM b", 1)), "derived/d: it is trashed in the store")
		anew := strings.Replace(file, "n FROM b", "n FROM a", 1)
		require.Contains(t, f.apply(anew), "created gone")

		require.Subset(t, f.apply(anew, overwrite), []string{"created ops", "updated d", "created s"})
		require.Empty(t, f.apply(anew))
	})
}

func TestMembersAndGrantsStay(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, everyone := t.Context(), access.Grant{Space: true, Level: access.Read}
		file := derived("private: true") + "\ndatasets: [{name: s, members: [a]}]"
		f.apply(file)
		require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, ref("d"), everyone))
		f.must(f.releases.AddMembers(ctx, f.Admin, ref("s"), "b"))
		drift := `drift s: members[b] is "b" in the store, and not set in the file`
		require.Equal(t, []string{drift}, f.apply(file))

		file = derived("private: true, label: Two") + "\ndatasets: [{name: s, members: [d]}]"
		require.Equal(t, []string{"updated d", "updated s", drift}, f.apply(file))
		require.True(t, f.sees(f.Member, "d"))
		dataset, err := f.releases.Dataset(ctx, f.Member, ref("s"))
		require.NoError(t, err)
		require.Len(t, dataset.Members, 2)
		require.Equal(t, []string{"d", "b"}, []string{dataset.Members[0].Table, dataset.Members[1].Table})
	})
}

func TestTurningPrivateOnTakesTheSpacesGrantAndTurningItOffGivesNone(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		file := func(private string) string { return derived(private) + "\ndatasets: [{name: s, " + private + "}]" }
		f.apply(file(""))
		require.Equal(t, []string{"updated d", "updated s"}, f.apply(file("private: true")))
		f.apply(file(""))
		require.False(t, f.sees(f.Member, "d"))
		_, err := f.releases.Dataset(t.Context(), f.Member, ref("s"))
		require.ErrorIs(t, err, catalog.ErrNotFound)
	})
}

func TestDriftIsShownOnlyToThoseWhoMayReadTheDefinition(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		private, dataset := derived("private: true"), "datasets: [{name: s, private: true}]"
		reader := "derived: [{name: e, sql: SELECT n FROM d}]"
		for _, file := range []string{private, dataset, reader} {
			f.apply(file)
		}
		f.describe("d", "classified")
		f.describe("e", "classified")
		require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, ref("e"), access.Grant{User: "member", Level: access.Read}))
		for _, file := range []string{private, dataset, reader} {
			_, err := f.try(file, as(f.Member))
			require.Error(t, err, file)
			require.NotContains(t, err.Error(), "classified")
		}
	})
}

func TestAReadersFileIsNotRemembered(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived(""))
		f.describe("d", "ours")
		require.Empty(t, f.apply(derived("description: ours"), as(f.Member)))
		_, err := f.try(derived(""), as(f.Member), overwrite)
		require.ErrorIs(t, err, catalog.ErrForbidden)
		f.apply(derived(""))
		require.Equal(t, "ours", f.table("d").Description)
	})
}

func TestEachSpaceRemembersItsOwnUntilItIsDeleted(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const file = "datasets: [{name: s}]"
		f.apply(file)
		require.Equal(t, []string{"created s"}, f.apply(file, inDev))
		require.NoError(t, f.DeleteSpace(t.Context(), f.Admin, "dev"))
		f.must(f.CreateSpace(t.Context(), f.Admin, "dev"))
		require.Equal(t, []string{"created s"}, f.apply(file, inDev))
	})
}

func TestAppliesAtOnceMakeEachThingOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		var lines [4][]string
		var errs [4]error
		var group sync.WaitGroup
		for i := range lines {
			group.Go(func() { lines[i], errs[i] = f.try(everySection) })
		}
		group.Wait()
		total := 0
		for i := range lines {
			require.NoError(t, errs[i])
			total += len(lines[i])
		}
		require.Equal(t, 9, total)
	})
}

func TestAFileIsRefusedWithItsLineAndField(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived(""))
		for file, want := range map[string]string{
			derived("") + "\nviews: [{name: D}]":                                        "f.yaml:2: views[0].name: d is defined twice",
			"datasets: [{name: s, revision: 1}]":                                        "f.yaml:1: datasets[0].revision: unknown field",
			derived("") + "\n---\nderived: [{name: e, sql: SELECT 1, schedule: never}]": "f.yaml:3: derived[0].schedule",
		} {
			_, err := f.try(file)
			require.ErrorContains(t, err, want)
		}
	})
}
