package managed_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
)

var visits = catalog.Ref{Name: "visits"}

func visitsDeclaration(stop *managed.Reference) managed.Declaration {
	return managed.Declaration{Name: "visits", Writers: []string{"ops"}, Columns: []managed.Column{
		{Name: "stop_id", Type: "string", Reference: stop}, {Name: "note", Type: "string"},
	}}
}

func (f *fixture) visit(stop any) (managed.Record, error) {
	return f.m.Add(f.t.Context(), operator, visits, managed.Addition{Values: managed.Values{"stop_id": stop}})
}

func (f *fixture) tryChange(d managed.Declaration) error {
	_, err := f.m.Change(f.t.Context(), f.Admin, "", d, 0, catalog.SaveOptions{})
	return err
}

func (f *fixture) importInto(table catalog.Ref, csv string) error {
	_, err := f.m.Import(f.t.Context(), operator, table, strings.NewReader(csv), managed.ImportOptions{Name: "rows.csv"})
	return err
}

func TestRanges(t *testing.T) {
	f := inMemory(t)
	f.add(managed.Values{"stop_id": "a", "benches": 9})
	d := stopsDeclaration()
	d.Columns[1].Min, d.Columns[1].Max = "0", "8"
	require.ErrorContains(t, f.tryChange(d), "benches: must be at most 8, and is 9")
	d.Columns[1].Max = "9"
	d.Columns = append(d.Columns, managed.Column{Name: "fee", Type: "decimal", Scale: 2, Min: "0.5"},
		managed.Column{Name: "opened", Type: "date", Max: "2026-01-01"}, managed.Column{Name: "slope", Type: "float", Max: "1"})
	f.declare(d)

	f.add(managed.Values{"stop_id": "b", "benches": 0, "fee": "0.50", "opened": "2026-01-01", "slope": 1})
	_, err := f.m.Add(t.Context(), operator, stops, managed.Addition{
		Values: managed.Values{"stop_id": "c", "benches": -1, "fee": "0.49", "opened": "2026-01-02", "slope": "NaN"},
	})
	assert.Equal(t, []string{"values.benches", "values.fee", "values.opened", "values.slope"}, fields(t, err))
	assert.Equal(t, []string{"line 3, column benches"}, fields(t, f.importInto(stops, "stop_id,benches\nc,1\nd,10\n")))
	assert.Len(t, f.rows(), 2)

	d.Columns[0].Min, d.Columns[1].Min, d.Columns[3].Min = "a", "10", "0.001"
	assert.Equal(t, []string{"columns[0].min", "columns[1].max", "columns[3].min"}, fields(t, f.tryChange(d)))
}

func TestReferenceToManagedTable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		stop := f.add(managed.Values{"stop_id": "a"})
		f.declare(visitsDeclaration(&managed.Reference{Table: "Stops"}))
		visit, err := f.visit("a")
		require.NoError(t, err)
		_, err = f.visit(nil)
		require.NoError(t, err)
		for _, missing := range []string{"b", "a ", ""} {
			_, err = f.visit(missing)
			assert.Equal(t, []string{"values.stop_id"}, fields(t, err))
		}

		stop = f.edit(stop, managed.Values{"benches": 1})
		_, err = f.m.Retract(t.Context(), operator, stops, stop.ID, managed.Retraction{BaseRevision: stop.Revision})
		require.ErrorContains(t, err, "record "+visit.ID+" of visits refers to this one")
		_, err = f.m.Edit(t.Context(), operator, stops, stop.ID, managed.Edit{BaseRevision: stop.Revision, Values: managed.Values{"stop_id": "z"}})
		require.ErrorIs(t, err, catalog.ErrConflict)
		rekeyed := stopsDeclaration()
		rekeyed.Columns[1].Key = true
		require.ErrorContains(t, f.tryChange(rekeyed), "visits refers to it")

		_, err = f.m.Retract(t.Context(), operator, visits, visit.ID, managed.Retraction{BaseRevision: 1})
		require.NoError(t, err)
		f.retract(stop)
		_, err = f.visit("a")
		require.ErrorContains(t, err, `stops has no row whose stop_id is "a"`)
	})
}

func TestRacingWritersLeaveNoOrphan(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.declare(visitsDeclaration(&managed.Reference{Table: "stops"}))
		var work sync.WaitGroup
		for i := range 10 {
			stop := f.add(managed.Values{"stop_id": fmt.Sprint(i)})
			work.Go(func() {
				var pair sync.WaitGroup
				var added, retracted error
				pair.Go(func() { _, added = f.visit(fmt.Sprint(i)) })
				pair.Go(func() {
					_, retracted = f.m.Retract(t.Context(), operator, stops, stop.ID, managed.Retraction{BaseRevision: 1})
				})
				pair.Wait()
				assert.NotEqual(t, added == nil, retracted == nil, "exactly one succeeds: %v, %v", added, retracted)
			})
		}
		work.Wait()
	})
}

func TestReferenceToItself(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns = append(d.Columns, managed.Column{Name: "hub", Type: "string", Reference: &managed.Reference{Table: "stops", Column: "Stop"}})
	f.declare(d)
	own := f.add(managed.Values{"stop_id": "a", "hub": "a"})
	_, err := f.m.Edit(t.Context(), operator, stops, own.ID, managed.Edit{BaseRevision: 1, Merge: true, Values: managed.Values{"stop_id": "z"}})
	assert.Equal(t, []string{"values.hub"}, fields(t, err))
	own = f.edit(own, managed.Values{"stop_id": "z", "hub": "z"})

	assert.Equal(t, []string{"line 3, column hub"}, fields(t, f.importInto(stops, "stop_id,hub\nb,c\nc,a\n")))
	require.NoError(t, f.importInto(stops, "stop_id,hub\nb,c\nc,z\n"))
	_, err = f.m.Retract(t.Context(), operator, stops, own.ID, managed.Retraction{BaseRevision: own.Revision})
	require.ErrorIs(t, err, catalog.ErrConflict)
	require.NoError(t, f.importInto(stops, "stop_id,hub\nc,b\n"))
	f.retract(own)
}

func TestReferenceToLoadedTable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		codes, file := []string{"it's"}, "stop_id,note\n"
		for i := range 150 {
			codes, file = append(codes, fmt.Sprint("s", i)), file+fmt.Sprint("s", i, ",x\n")
		}
		f.LoadText("places", "code string", codes...)
		f.declare(visitsDeclaration(nil))
		stray, err := f.visit("nowhere")
		require.NoError(t, err)
		ruled := visitsDeclaration(&managed.Reference{Table: "places", Column: "code"})
		require.ErrorContains(t, f.tryChange(ruled), "record "+stray.ID+" would no longer be valid")
		_, err = f.m.Edit(t.Context(), operator, visits, stray.ID, managed.Edit{BaseRevision: 1, Values: managed.Values{"stop_id": "it's"}})
		require.NoError(t, err)
		f.declare(ruled)

		assert.Equal(t, []string{"line 152, column stop_id"}, fields(t, f.importInto(visits, file+"nowhere,x\n")))
		require.NoError(t, f.importInto(visits, file))
		assert.Equal(t, []string{"151"}, f.QueryText("SELECT count(*) FROM visits"))

		f.LoadText("places", "code string", "s1")
		_, err = f.visit("s2")
		assert.Equal(t, []string{"values.stop_id"}, fields(t, err))
		_, err = f.m.Edit(t.Context(), operator, visits, stray.ID, managed.Edit{BaseRevision: 2, Merge: true, Values: managed.Values{"note": "x"}})
		require.NoError(t, err, "the value that has gone is not written again")
		require.ErrorContains(t, f.Delete(t.Context(), f.Member, catalog.Ref{Name: "places"}), "a rule of the table visits")
	})
}

func TestReferencesLeakNothing(t *testing.T) {
	f := inMemory(t)
	f.LoadText("suspects", "stop_id string", "a")
	f.declare(visitsDeclaration(&managed.Reference{Table: "suspects"}))
	_, err := f.Revoke(t.Context(), f.Member, catalog.KindTable, catalog.Ref{Name: "suspects"}, access.Grant{Space: true})
	require.NoError(t, err)
	_, present := f.visit("a")
	_, absent := f.visit("b")
	require.ErrorIs(t, present, catalog.ErrForbidden)
	require.EqualError(t, absent, present.Error())
	assert.NotContains(t, present.Error(), "suspects")
	shown, err := f.m.Table(t.Context(), operator, visits)
	require.NoError(t, err)
	assert.Nil(t, shown.Declaration.Columns[0].Reference)
	revision, err := f.Revision(t.Context(), operator, visits, 0)
	require.NoError(t, err)
	assert.Nil(t, revision.Body)

	private := visitsDeclaration(&managed.Reference{Table: "stops"})
	private.Private = true
	f.declare(private)
	stop := f.add(managed.Values{"stop_id": "a"})
	_, err = f.m.Add(t.Context(), f.Admin, visits, managed.Addition{Values: managed.Values{"stop_id": "a"}})
	require.NoError(t, err)
	_, err = f.m.Retract(t.Context(), operator, stops, stop.ID, managed.Retraction{BaseRevision: 1})
	require.ErrorIs(t, err, catalog.ErrConflict)
	assert.NotContains(t, err.Error(), "visits")
}

func TestReferencesAreDeclaredTogetherAndValidated(t *testing.T) {
	f := inMemory(t)
	referring := func(name, other, kind string) catalog.Definition {
		def, err := managed.Declaration{Name: name, Columns: []managed.Column{
			{Name: "id", Type: "integer", Key: true}, {Name: "other", Type: kind, Reference: &managed.Reference{Table: other, Column: "id"}},
		}}.Definition()
		require.NoError(t, err)
		return def
	}
	save := func(defs ...catalog.Definition) error {
		_, err := f.SaveAll(t.Context(), f.Admin, "", defs, catalog.SaveOptions{})
		return err
	}
	require.ErrorContains(t, save(referring("a", "b", "integer"), referring("b", "a", "string")), "other is string, and id of a is integer")
	require.NoError(t, save(referring("a", "b", "integer"), referring("b", "a", "integer")))
	require.ErrorContains(t, f.Delete(t.Context(), f.Admin, catalog.Ref{Name: "a"}), "a rule of the table b")

	for reference, message := range map[managed.Reference]string{
		{}: "a table is required", {Table: "missing"}: "there is no table", {Table: "stops", Column: "shelter"}: "its one key column",
	} {
		require.ErrorContains(t, f.tryChange(visitsDeclaration(&reference)), message)
	}
}
