package warehousetest

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/warehouse"
)

func objectChecks() []check {
	return []check{
		{"a table is never overwritten", newNamesOnly},
		{"a view moves in one step", movingView},
		{"a view has its columns' descriptions as comments", columnComments},
		{"a stranger's object is left alone", strangers},
		{"builds run side by side", parallelBuilds},
	}
}

func (s *suite) list(match warehouse.Name) []string {
	s.Helper()
	objects, err := s.wh.List(s.Context(), match)
	require.NoError(s, err)
	var names []string
	for _, o := range objects {
		names = append(names, o.Name.String())
	}
	return names
}

func newNamesOnly(s *suite) {
	t := s.table("t", "n integer", "1")
	_, err := s.wh.Build(s.Context(), t.Tables[0], s.approve("SELECT 2 AS n"))
	require.Error(s, err)
	_, err = s.wh.Load(s.Context(), t.Tables[0], warehouse.FromRows(t.Schema, warehouse.Row{warehouse.IntValue(2)}))
	require.Error(s, err)
	require.Equal(s, []string{"1"}, s.lines(s.wh.Scan(t)))

	require.Equal(s, []string{"_store.t1"}, s.list(warehouse.Name{}))
	for _, name := range []warehouse.Name{t.Tables[0], t.Tables[0], {Schema: "nowhere", Table: "t"}} {
		require.NoError(s, s.wh.Drop(s.Context(), name))
	}
	require.Empty(s, s.list(warehouse.Name{Schema: "_store"}))
}

func movingView(s *suite) {
	three, four := s.table("t", "n integer", "1", "2", "3"), s.table("t", "n integer; m string", "1|a", "2|b", "3|c", "4|d")
	view := warehouse.Name{Schema: "default", Table: "order"}
	require.NoError(s, s.wh.Point(s.Context(), view, three, warehouse.Mark{Owner: "me", Detail: "first"}))

	var moves errgroup.Group
	moves.Go(func() error {
		for i := range 20 {
			mark := warehouse.Mark{Owner: "me", Detail: fmt.Sprint("it's:", i)}
			if err := s.wh.Point(s.Context(), view, []warehouse.Relation{three, four}[i%2], mark); err != nil {
				return err
			}
		}
		return nil
	})
	count := warehouse.Query{SQL: "SELECT count(*) FROM " + s.wh.Qualify(view)}
	for range 20 {
		require.Contains(s, []string{"3", "4"}, s.lines(count)[0])
	}
	require.NoError(s, moves.Wait())
	require.Equal(s, []string{"4"}, s.lines(count))

	objects, err := s.wh.List(s.Context(), view)
	require.NoError(s, err)
	require.Len(s, objects, 1)
	mark, ours := objects[0].ViewMark()
	require.True(s, ours)
	require.Equal(s, warehouse.Mark{Owner: "me", Detail: "it's:19"}, mark)

	require.NoError(s, s.wh.Retire(s.Context(), view, "me"))
	require.Empty(s, s.list(view))
}

func strangers(s *suite) {
	table, ours := s.table("t", "n integer", "1"), s.table("t", "n integer", "2")
	view := warehouse.Name{Schema: "shared", Table: "v"}
	require.NoError(s, s.wh.Point(s.Context(), view, table, warehouse.Mark{Owner: "them"}))
	late := warehouse.Name{Schema: "shared", Table: "late"}
	_, err := s.wh.Build(s.Context(), late, s.wh.Scan(table))
	require.NoError(s, err)
	for _, name := range []warehouse.Name{late, table.Tables[0], view} {
		require.ErrorIs(s, s.wh.Point(s.Context(), name, ours, warehouse.Mark{Owner: "me"}), warehouse.ErrConflict)
		require.NoError(s, s.wh.Retire(s.Context(), name, "me"))
		require.Equal(s, []string{"1"}, s.lines(warehouse.Query{SQL: "SELECT n FROM " + s.wh.Qualify(name)}))
	}
}

func parallelBuilds(s *suite) {
	q := s.approve("SELECT 1 AS n")
	var builds errgroup.Group
	for i := range 8 {
		name := s.newName()
		builds.Go(func() error {
			stored, err := s.wh.Build(s.Context(), name, q)
			if err != nil {
				return err
			}
			return s.wh.Point(s.Context(), warehouse.Name{Schema: "new", Table: fmt.Sprint("v", i%4)}, stored.Relation,
				warehouse.Mark{Owner: "me", Detail: name.Table})
		})
	}
	require.NoError(s, builds.Wait())
	require.Len(s, s.list(warehouse.Name{Schema: "_store"}), 8)
	require.Len(s, s.list(warehouse.Name{Schema: "new"}), 4)
}

func columnComments(s *suite) {
	const text = "It's \\'; \"all\" of ? and $1 {p:Int8} @x -- /*\n größe\\"
	const row = "1|1.50|2026-01-02|true|NULL|a"
	t := s.table("t", "n integer; price decimal(38,2); day date; ok boolean; data bytes; größe string", row)
	view := warehouse.Name{Schema: "default", Table: "described"}
	shown := warehouse.Relation{Schema: slices.Clone(t.Schema), Tables: []warehouse.Name{view}}
	comments := warehouse.Query{With: []warehouse.Binding{{Name: "v", Relation: shown}}, Schema: s.schema("name string; comment string")}
	comments.SQL = s.pick("SELECT column_name, comment FROM duckdb_columns() WHERE table_name = 'described' AND comment <> ''",
		`SELECT name, comment FROM system.columns WHERE comment <> '' AND format('"{}"."{}"', database, table) = '`+s.wh.Qualify(view)+"'")

	t.Schema[5].Description = text
	require.NoError(s, s.wh.Point(s.Context(), view, t, warehouse.Mark{Owner: "me", Detail: "with"}))
	require.Equal(s, []string{"größe|" + text}, s.lines(comments))
	require.Equal(s, []string{row}, s.lines(s.wh.Scan(shown)))

	t.Schema[5].Description = ""
	require.NoError(s, s.wh.Point(s.Context(), view, t, warehouse.Mark{Owner: "me", Detail: "without"}))
	require.Empty(s, s.lines(comments))
}
