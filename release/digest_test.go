package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
)

func (s *shop) chores() error {
	for _, chore := range enginetest.Parts(s.Catalog).Origins.Tasks() {
		if chore.Name == "record digests" {
			return chore.Do(s.t.Context())
		}
	}
	s.t.Fatal("there is no chore for digests")
	return nil
}

func TestChinookHasEqualDigestsAndFilesOnBothEngines(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(enginetest.Shared(t, "data/chinook"), "*.csv")))(t)
	var first map[string]string
	each(t, func(t *testing.T, s *shop) {
		s.everyType("every_type")
		tables := []string{"every_type"}
		for _, path := range paths {
			content := must(os.Open(path))(t)
			defer content.Close()
			tables = append(tables, strings.TrimSuffix(filepath.Base(path), ".csv"))
			must(file.Import(t.Context(), s.Catalog, s.Member, ref(tables[len(tables)-1]), content, file.Options{}))(t)
		}
		s.dataset(tables...)
		s.release("r1")
		found := s.digests("shop@r1")
		require.Len(t, found, 12)
		dir := s.export("shop@r1", release.CSV)
		for _, resource := range readDescriptor(t, dir).Resources {
			found[resource.Path] = resource.Hash
		}
		if first == nil {
			first = found
			t.Run("validator", func(t *testing.T) { validate(t, dir) })
		}
		require.Equal(t, first, found)
	})
}

func TestRowsAlteredBehindVintagesBackFailVerify(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		const columns = "a string; b string"
		s.LoadText("kept", "n integer", "1")
		s.LoadText("t", columns, "x|NULL", "y|z")
		s.dataset("t", "kept")
		require.Empty(t, s.release("r1").Members[0].Digest, "releasing reads no row")
		require.NoError(t, s.chores())

		for _, rows := range [][]string{{"x|NULL", "y|Z"}, {"x|", "y|z"}, {"NULL|x", "y|z"}, {"x|NULL", "y|z", "y|z"}, {}} {
			s.tamper("t", columns, rows...)
			require.Equal(t, []string{"kept ok", "t failed"}, s.verdicts("shop@r1"), rows)
		}
		s.tamper("t", "")
		require.Equal(t, []string{"kept ok", "t failed"}, s.verdicts("shop@r1"))
		s.tamper("t", columns, "y|z", "x|NULL")
		require.Equal(t, []string{"kept ok", "t ok"}, s.verdicts("shop@r1"))

		s.tamper("t", columns, "y|z", "X|NULL")
		dir := filepath.Join(t.TempDir(), "out")
		export := must(s.r.Export(t.Context(), s.Member, ref("shop@r1"), release.CSV))(t)
		require.ErrorContains(t, export.WriteFolder(t.Context(), dir), "t was changed outside Vintage")
		require.NoDirExists(t, dir)
	})
}

func TestVerifySaysWhenItHadNothingToCompareWith(t *testing.T) {
	s := embedded(t)
	s.LoadText("a", "n integer", "1")
	s.LoadText("b", "n integer", "1")
	s.dataset("a", "b")
	s.release("r1")
	s.tamper("b", "n integer", "1", "2")
	require.Equal(t, []string{"a recorded", "b failed"}, s.verdicts("shop@r1"))
	require.Equal(t, []string{"a ok", "b failed"}, s.verdicts("shop@r1"))
	require.ErrorContains(t, s.chores(), "version 1 of b is damaged")
	require.NoError(t, s.chores(), "it does not read the table again and again")

	s.LoadText("b", "n integer", "5")
	require.NotEmpty(t, s.release("r2").Members[0].Digest, "a version's digest is computed once")
}

func TestErasureKeepsTheSchemaCountAndDigest(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("people", "name string", "a", "b")
		s.LoadText("copy", "name string", "b", "a")
		s.dataset("people", "copy")
		want := s.release("r1").Members[1]
		id := must(s.r.Publish(ctx, s.Member, ref("shop@r1")))(t).ID
		before := must(s.r.Download(ctx, id, "package.csv.zip"))(t).ETag
		stored := must(enginetest.Parts(s.Catalog).Versions.HoldUnchecked(ctx, "", version.Want{Table: "people"}))(t)
		stored.Close()

		refused(s.r.Erase(ctx, s.Member, ref("shop@r1"), "people", release.EraseOptions{}))(t, catalog.ErrForbidden)
		refused(s.r.Erase(ctx, s.Admin, ref("shop@r1"), "none", release.EraseOptions{}))(t, catalog.ErrNotFound)
		reply := must(s.r.Erase(ctx, s.Admin, ref("shop@r1"), "people", release.EraseOptions{}))(t)
		require.Len(t, reply.Warnings, 1)
		require.Contains(t, reply.Warnings[0], "erased version 1 of people (shop@r1, current)")
		pins := reply.Members
		want.Erased, want.Digest = true, pins[0].Digest
		require.Equal(t, want, pins[1])
		require.Empty(t, must(s.Config.Warehouse.List(ctx, stored.Sources[0].Relation.Tables[0]))(t))

		refused(s.query(s.Member, "shop@r1", "SELECT * FROM people"))(t, catalog.ErrConflict, "erased")
		refused(s.r.Download(ctx, id, "people.csv"))(t, catalog.ErrNotFound)
		require.NotEqual(t, before, must(s.r.Download(ctx, id, "package.csv.zip"))(t).ETag)
		require.Equal(t, []string{"copy ok", "people erased"}, s.verdicts("shop@r1"))
		require.Equal(t, []string{"copy ok", "people erased"}, verifyFolder(t, s.export("shop@r1", release.CSV)))
		s.dataset("people")
		refused(s.create(""))(t, catalog.ErrConflict, "erased")

		s.LoadText("people", "name string", "c")
		require.Contains(t, s.diff("r1", "")[1].Withheld, "erased")
		s.release("r2")
		require.Equal(t, []string{"c"}, catalogtest.Text(t, must(s.query(s.Member, "shop@r2", "SELECT * FROM people"))(t)))
		reply = must(s.r.Erase(ctx, s.Admin, ref("shop@r2"), "people", release.EraseOptions{}))(t)
		require.NotEmpty(t, reply.Members[0].Digest, "it is computed first")
		refused(s.r.Export(ctx, s.Member, ref("shop@r2"), release.CSV))(t, catalog.ErrConflict, "erased")
	})
}

func TestAManagedVersionCannotBeErased(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	records := must(managed.Open(ctx, s.Catalog))(t)
	must(records.Declare(ctx, s.Admin, "", managed.Declaration{Name: "notes", Writers: []string{"ops"}, Columns: []managed.Column{{Name: "id", Type: "string", Key: true}}}, catalog.SaveOptions{}))(t)
	require.NoError(t, s.Grant(ctx, s.Admin, catalog.KindTable, ref("notes"), access.Grant{Space: true, Level: access.Read}))
	s.dataset("notes")
	for _, id := range []string{"a", "b"} {
		must(records.Add(ctx, s.Admin, ref("notes"), managed.Addition{Values: managed.Values{"id": id}}))(t)
		s.release(id)
	}
	refused(s.r.Erase(ctx, s.Admin, ref("shop@a"), "notes", release.EraseOptions{}))(t, catalog.ErrConflict, "would remove nothing")
	require.Equal(t, []string{"a"}, s.read("shop@a", "SELECT id FROM notes"))
}
