package managed_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func TestOnlyAdministratorsDeclareByAnyPath(t *testing.T) {
	f, ctx := inMemory(t), t.Context()
	require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, stops, access.Grant{User: operator.ID, Level: access.Manage}))
	other := stopsDeclaration()
	other.Name = "other"
	def, err := other.Definition()
	require.NoError(t, err)
	for name, try := range map[string]func() error{
		"declare":  func() error { _, err := f.m.Declare(ctx, operator, "", other, catalog.SaveOptions{}); return err },
		"save":     func() error { _, err := f.Save(ctx, operator, "", def, catalog.SaveOptions{}); return err },
		"amend":    func() error { _, err := f.Amend(ctx, operator, stops, catalog.Amendment{Label: new("x")}); return err },
		"restore":  func() error { _, err := f.RestoreRevision(ctx, operator, stops, 1, catalog.SaveOptions{}); return err },
		"retry":    func() error { _, err := f.m.Retry(ctx, operator, stops); return err },
		"template": func() error { _, err := f.m.Template(ctx, operator, stops); return err },
		"delete":   func() error { return f.Delete(ctx, operator, stops) },
	} {
		require.ErrorIs(t, try(), catalog.ErrForbidden, name)
	}
}

func TestADryRunReportsTheTableAndMakesNone(t *testing.T) {
	f, d := inMemory(t), stopsDeclaration()
	d.Name = "Other"
	table, err := f.m.Declare(t.Context(), f.Admin, "", d, catalog.SaveOptions{DryRun: true})
	require.NoError(t, err)
	require.Equal(t, "other", table.Declaration.Name)
	_, err = f.m.Table(t.Context(), f.Admin, catalog.Ref{Name: "other"})
	require.ErrorIs(t, err, catalog.ErrNotFound)
}

func TestDeclarationReportsEveryFaultAndSavesNothing(t *testing.T) {
	f := inMemory(t)
	_, err := f.m.Declare(t.Context(), f.Admin, "", managed.Declaration{Name: "bad", Writers: []string{"ops", "ops"}, Columns: []managed.Column{
		{Name: "_position", Type: "integer"},
		{Name: "A b", Type: "bytes"},
		{Name: "a-b", Type: "enum"},
		{Name: "", Type: "string", Values: []string{"x"}},
		{Name: "e", Type: "enum", Values: []string{"x", "x", ""}},
		{Name: "d", Type: "decimal", Scale: 39},
		{Name: "f", Type: "float", Scale: 2},
		{Name: "_row_exists", Type: "boolean"},
	}}, catalog.SaveOptions{})
	require.Equal(t, []string{
		"writers[1]", "columns[0].name", "columns[1].type", "columns[2].values", "columns[2].name", "columns[3].name", "columns[3].values",
		"columns[4].values[1]", "columns[4].values[2]", "columns[5].scale", "columns[6].scale", "columns[7].name",
	}, fields(t, err))
	_, err = f.Table(t.Context(), f.Admin, catalog.Ref{Name: "bad"})
	require.ErrorIs(t, err, catalog.ErrNotFound)

	taken := stopsDeclaration()
	taken.Name = "STOPS"
	_, err = f.m.Declare(t.Context(), f.Admin, "", taken, catalog.SaveOptions{})
	require.Equal(t, "name", conflict(t, err).Field)
}

func TestChangeThatRecordsDoNotFitIsRefused(t *testing.T) {
	f := inMemory(t)
	a := f.add(managed.Values{"stop_id": "a", "benches": 1, "shelter": "open"})
	f.edit(a, managed.Values{"benches": nil})
	f.add(managed.Values{"stop_id": "b", "shelter": "open"})
	for want, change := range map[string]func(c []managed.Column) []managed.Column{
		"benches cannot be removed":  func(c []managed.Column) []managed.Column { return []managed.Column{c[0], c[2]} },
		"benches must stay integer":  func(c []managed.Column) []managed.Column { c[1].Type = "float"; return c },
		"benches: a value is requir": func(c []managed.Column) []managed.Column { c[1].Required = true; return c },
		`"open" is not one of`:       func(c []managed.Column) []managed.Column { c[2].Values = []string{"heated"}; return c },
		`stop_id: "a" is not one of`: func(c []managed.Column) []managed.Column { c[0].Type, c[0].Values = "enum", []string{"b"}; return c },
		"would have the same key":    func(c []managed.Column) []managed.Column { c[0].Key, c[2].Key = false, true; return c },
		"lit: a value is required": func(c []managed.Column) []managed.Column {
			return append(c, managed.Column{Name: "lit", Type: "boolean", Required: true})
		},
	} {
		d := stopsDeclaration()
		d.Columns = change(d.Columns)
		def, err := d.Definition()
		require.NoError(t, err)
		_, err = f.Save(t.Context(), f.Admin, "", def, catalog.SaveOptions{Force: true})
		require.ErrorIs(t, err, catalog.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	require.Equal(t, 1, f.state().Revision)
}

func TestOldVersionsKeepTheirShape(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.add(managed.Values{"stop_id": "a", "shelter": "open"})
		before, err := f.Table(t.Context(), f.Admin, stops)
		require.NoError(t, err)

		// Benches has never had a value, so it can take another type.
		d := f.state().Declaration
		d.Columns = []managed.Column{d.Columns[2], {Name: "benches", Type: "string"}, d.Columns[0]}
		d.Columns[0].Values, d.Columns[0].Label = []string{"open", "glass"}, "Roof"
		changed := f.declare(d)
		_, err = f.m.Change(t.Context(), f.Admin, "", d, 0, catalog.SaveOptions{})
		require.ErrorIs(t, err, catalog.ErrConflict, "it was read at the revision before")
		d = changed.Declaration
		d.Columns = append(d.Columns, managed.Column{Name: "select", Type: "decimal(10,2)"})
		f.declare(d)
		f.add(managed.Values{"stop_id": "b", "shelter": "glass", "benches": "two", "select": "1.5"})

		require.Equal(t, []string{"open|NULL|a|NULL", "glass|two|b|1.50"}, f.rows())
		require.Equal(t, f.rows(), f.outside())
		require.Len(t, f.storage(), 2, "a part that never held an entry is dropped")
		old, err := f.Read(t.Context(), f.Member, stops, before.Version)
		require.NoError(t, err)
		require.True(t, old.Schema().Equal(before.Columns))
		require.Equal(t, []string{"a|NULL|open"}, catalogtest.Text(t, old))
	})
}

func TestNewKeyHoldsForRecordsAlreadyThere(t *testing.T) {
	f := inMemory(t)
	f.add(managed.Values{"stop_id": "a", "benches": 1})
	d := stopsDeclaration()
	d.Columns[0].Key, d.Columns[1].Key = false, true
	f.declare(d)
	f.add(managed.Values{"stop_id": "a", "benches": 2})
	_, err := f.m.Add(t.Context(), operator, stops, managed.Addition{Values: managed.Values{"benches": 1}})
	require.Equal(t, "values.benches", conflict(t, err).Field)
}

func TestDeletingIsRefusedOnceThereIsHistory(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		table, err := f.Table(ctx, f.Admin, stops)
		require.NoError(t, err)
		require.NoError(t, enginetest.Parts(f.Catalog).Versions.Pin(ctx, "default", "holder", []meta.Pin{{TableID: table.ID}}))
		require.NoError(t, f.Delete(ctx, f.Admin, stops))
		require.Empty(t, f.storage())

		f.declare(stopsDeclaration())
		f.retract(f.add(managed.Values{"stop_id": "a"}))
		require.ErrorContains(t, f.Delete(ctx, f.Admin, stops), "current or retracted")
		pinned, err := enginetest.Parts(f.Catalog).Versions.Query(ctx, f.Admin, catalog.Query{SQL: "SELECT count(*) FROM stops"}, enginetest.Parts(f.Catalog).Names.Pinned("holder"))
		require.NoError(t, err)
		require.Equal(t, []string{"0"}, catalogtest.Text(t, pinned))
	})
}

func TestDeletingASpaceTakesItsRecords(t *testing.T) {
	f, ctx := inMemory(t), t.Context()
	f.add(managed.Values{"stop_id": "kept"})
	_, err := f.CreateSpace(ctx, f.Admin, "other")
	require.NoError(t, err)
	_, err = f.m.Declare(ctx, f.Admin, "other", stopsDeclaration(), catalog.SaveOptions{})
	require.NoError(t, err)
	gone, err := f.m.Add(ctx, f.Admin, catalog.Ref{Space: "other", Name: "stops"}, managed.Addition{Group: "ops", Values: managed.Values{"stop_id": "gone"}})
	require.NoError(t, err)
	_, err = f.m.Record(ctx, f.Admin, stops, gone.ID)
	require.ErrorIs(t, err, catalog.ErrNotFound, "a record is found only through its own table")

	require.NoError(t, f.DeleteSpace(ctx, f.Admin, "other"))
	var entries int
	require.NoError(t, f.Config.DB.QueryRowContext(ctx, "SELECT count(*) FROM vintage_managed_log").Scan(&entries))
	require.Equal(t, 1, entries)
	require.Len(t, f.storage(), 1)
}

func TestTemplateLeavesOutBytes(t *testing.T) {
	f := inMemory(t)
	_, err := f.Load(t.Context(), f.Member, catalog.Ref{Name: "photos"}, catalogtest.Rows(t, "id integer; image bytes; price decimal(38,2)"), catalog.LoadOptions{Key: []string{"id"}})
	require.NoError(t, err)
	template, err := f.m.Template(t.Context(), f.Admin, catalog.Ref{Name: "photos"})
	require.NoError(t, err)
	require.Equal(t, []managed.Column{{Name: "id", Type: "integer", Key: true}, {Name: "price", Type: "decimal", Scale: 2}}, template.Declaration.Columns)
	require.Equal(t, []string{"the column image is left out, since a record cannot hold bytes"}, template.Notes)
	template.Declaration.Name = "prices"
	f.declare(template.Declaration)

	template, err = f.m.Template(t.Context(), f.Admin, stops)
	require.NoError(t, err)
	require.Equal(t, stopsDeclaration().Columns, template.Declaration.Columns)
}

func TestFailureIsKeptAndRetriedForOneTable(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		f, ctx, wh := newFixture(t, env), t.Context(), env.Config.Warehouse
		for _, name := range []string{"stops", "other"} {
			stranger := warehouse.Name{Schema: "default", Table: name}
			_, err := wh.Load(ctx, stranger, catalogtest.Rows(t, "stop_id string", "theirs"))
			require.NoError(t, err)
			d := stopsDeclaration()
			d.Name = name
			table, err := f.m.Declare(ctx, f.Admin, "", d, catalog.SaveOptions{})
			require.NoError(t, err)
			require.Equal(t, managed.Failed, table.State)
			require.Contains(t, table.Error, "the warehouse already has")
			if name == "stops" {
				f.add(managed.Values{"stop_id": "a"})
				require.Equal(t, []string{"a|NULL|NULL"}, f.rows())
				require.Equal(t, []string{"theirs"}, f.outside())
			}
			require.NoError(t, wh.Drop(ctx, stranger))
		}

		table, err := f.m.Retry(ctx, f.Admin, stops)
		require.NoError(t, err)
		require.Equal(t, managed.Ready, table.State)
		require.Empty(t, table.Error)
		require.Equal(t, []string{"a|NULL|NULL"}, f.outside())
		other, err := f.m.Table(ctx, f.Admin, catalog.Ref{Name: "other"})
		require.NoError(t, err)
		require.Equal(t, managed.Failed, other.State)
	})
}
