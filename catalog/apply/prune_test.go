package apply_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
)

func prune(_ *access.Principal, r *apply.Request) { r.Prune = true }

// only keeps one file of a folder, as if it had been given by itself.
func only(path string) option {
	return func(_ *access.Principal, r *apply.Request) {
		for _, file := range r.Files {
			if file.Path == path {
				file.Alone = true
				r.Files = []apply.File{file}
			}
		}
	}
}

func (files folder) without(paths ...string) folder {
	rest := maps.Clone(files)
	for _, path := range paths {
		delete(rest, path)
	}
	return rest
}

const anyRows = "SELECT n FROM a"

func TestPruningTrashesWhatWasDroppedAndIsNotInUse(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("URL", 1)
		const connection = `connections: [{name: c, kind: sqlite, url: "${URL}", spaces: [default]`
		files := folder{
			"c.yaml": connection + ", expose: [{table: staff}]}]", "t.csv": "n\n1\n",
			"low.sql": "SELECT n FROM t", "top.sql": "SELECT n FROM low",
			"read.sql": anyRows, "member.sql": anyRows, "watched.sql": anyRows,
			"more.yaml": "files: [{name: t, path: t.csv}]\ndatasets: [{name: d, members: [top]}]\nconsumers: [{name: app, tables: [top]}]",
		}
		f.apply("", f.from("p", files))
		f.apply("derived: [{name: other, sql: SELECT n FROM read}]\ndatasets: [{name: theirs, members: [member]}]\n" +
			"consumers: [{name: board, tables: [watched]}]")
		rest := f.from("p", folder{"c.yaml": connection + "}]"})
		want := []string{
			"deleted app", "deleted d", "trashed top", "trashed staff", "trashed low", "trashed t",
			"kept member", "kept read", "kept watched",
		}
		require.ElementsMatch(t, want, f.apply("", rest, prune, dryRun))
		f.apply("", rest)
		require.Equal(t, catalog.Active, f.table("top").State)
		require.ElementsMatch(t, want, f.apply("", rest, prune))
		require.Equal(t, catalog.Trashed, f.table("t").State)
		require.Equal(t, catalog.Active, f.table("other").State)

		f.must(f.Trash(t.Context(), f.Admin, ref("other")))
		require.Contains(t, f.apply("", rest, prune), "trashed read")

		f.apply("", f.from("p", files))
		require.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM t"), "what is defined again comes back")
		require.Empty(t, f.apply("", f.from("p", files), prune))
		require.Equal(t, catalog.Active, f.table("staff").State)
	})
}

func TestPruningTouchesOnlyThisProject(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const imports = "files: [{name: t, path: t.csv}, {name: u, path: t.csv}]"
		one := folder{"p.yaml": imports, "t.csv": "n\n1\n", "x1.sql": anyRows, "x2.sql": anyRows, "x3.sql": anyRows, "x4.sql": anyRows}
		two := folder{"p.yaml": imports, "t.csv": "n\n1\n", "y.sql": anyRows}
		f.apply("", f.from("one", one))
		require.Equal(t, []string{"created y"}, f.apply("", f.from("two", two), prune))
		require.Empty(t, f.apply("", f.from("one", one), prune))
		require.Empty(t, f.apply("", f.from("one", one), only("x1.sql"), prune))
		require.Equal(t, []string{"trashed x4"}, f.apply("", f.from("clone", one.without("x4.sql")), prune))

		two["x3.sql"] = anyRows
		f.apply("", f.from("two", two))
		require.Equal(t, []string{"kept x3"}, f.apply("", f.from("clone", one.without("x3.sql", "x4.sql")), prune), "it has moved")

		require.NoError(t, f.Delete(t.Context(), f.Admin, ref("x2")))
		f.apply("derived: [{name: x2, sql: SELECT m FROM a}]")
		require.Empty(t, f.apply("", f.from("clone", one.without("x2.sql", "x3.sql", "x4.sql")), prune), "this x2 is another table")

		_, err := f.try("derived: []", prune)
		require.ErrorContains(t, err, "nothing says which project")
	})
}

func TestANamedProjectIsKnownInAnyFolder(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		files := folder{"x.sql": anyRows, "y.sql": anyRows, "z.sql": anyRows}
		f.apply("", f.from("here", files))
		files["name.yaml"] = "project: Shop"
		f.apply("", f.from("here", files))
		require.Empty(t, f.apply("", f.from("here", files), only("name.yaml"), prune))
		require.Empty(t, f.apply("", f.from("here", folder{"name.yaml": "project: other"}), prune))

		f.apply("", f.from("copy", files.without("name.yaml")))
		dropped := f.from("there", files.without("y.sql", "z.sql"))
		require.Equal(t, []string{"kept y", "kept z"}, f.apply("", dropped, prune, as(f.Member)))
		require.Equal(t, []string{"trashed y", "trashed z"}, f.apply("", dropped, prune))
	})
}

func TestWhatAPromotionMadeCanBePruned(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		files := folder{"x.sql": anyRows, "y.sql": anyRows}
		project, err := files.read("p", nil)
		require.NoError(t, err)
		plan, err := f.applier.Plan(t.Context(), f.Admin, project.Request())
		require.NoError(t, err)
		f.must(f.applier.Promote(t.Context(), f.Admin, "", plan.ID))
		require.Equal(t, []string{"trashed y"}, f.apply("", f.from("p", files.without("y.sql")), prune))
	})
}
