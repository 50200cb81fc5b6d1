package managed_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func (f *fixture) tryAdd(values managed.Values) error {
	_, err := f.m.Add(f.t.Context(), operator, stops, managed.Addition{Values: values})
	return err
}

func (f *fixture) tryEdit(r managed.Record, values managed.Values) error {
	_, err := f.m.Edit(f.t.Context(), operator, stops, r.ID, managed.Edit{BaseRevision: r.Revision, Values: values, Merge: true})
	return err
}

func TestSpacesMakeNoOtherKeyOrEnumValue(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		first := f.add(managed.Values{"stop_id": "\u3000a b ", "benches": " 2\u00a0", "shelter": "\topen\u202f"})
		require.Equal(t, "a b|2|open", text(first.Values))
		for _, key := range []any{"a b", " a b", "a b\u00a0", "\ufeffa b\u200b", json.RawMessage(`"a b\n"`)} {
			require.Equal(t, first.ID, conflict(t, f.tryAdd(managed.Values{"stop_id": key})).Current.(managed.Record).ID, "%q", key)
		}
		f.imports("+1 ~1 =0", "stop_id,shelter\n\" a b\u00a0\",\"heated \"\n\"\u3000c\",\" \"\n")
		require.Equal(t, []string{"a b|2|heated", "c|NULL|NULL"}, f.rows())
		_, err := f.tryImport("stop_id,benches\nd,1\n\"d \",2\n", "")
		require.ErrorContains(t, err, "line 2 has stop_id")
	})
}

func TestSpacesAloneFillNoRequiredColumn(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns[1].Required, d.Columns[2].Required = true, true
	d.Columns = append(d.Columns, managed.Column{Name: "town", Type: "string", Required: true}, managed.Column{Name: "note", Type: "string"})
	f.declare(d)
	err := f.tryAdd(managed.Values{"stop_id": " ", "benches": "\t", "shelter": "\u00a0", "town": "\u3000", "note": " "})
	require.Equal(t, []string{"values.stop_id", "values.benches", "values.shelter", "values.town"}, fields(t, err))
	_, err = f.tryImport("stop_id,benches,shelter,town\n\" \",1,open,x\nb,1,open,\u3000\nc,1,open, \n", "")
	require.Equal(t, []string{"line 2, column stop_id", "line 3, column town", "line 4, column town"}, fields(t, err))

	kept := f.add(managed.Values{"stop_id": "a", "benches": 1, "shelter": "open", "town": " Ayr ", "note": " "})
	require.Equal(t, "a|1|open| Ayr | ", text(kept.Values), "other text is stored as it was typed")
	d.Columns[4].Required = true
	_, err = f.m.Change(t.Context(), f.Admin, "", d, 0, catalog.SaveOptions{})
	require.ErrorContains(t, err, "only spaces")
}

func TestDeclaredEnumValuesLoseTheirSpaces(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns[2].Values = []string{"open", "heated", " tent\u00a0"}
	saved := f.declare(d)
	require.Equal(t, saved.Declaration, f.declare(d).Declaration, "saving it again changes nothing")
	require.Equal(t, "a|NULL|tent", text(f.add(managed.Values{"stop_id": "a", "shelter": " tent\u00a0"}).Values))
	for value, reason := range map[string]string{"open ": "listed twice", " ": "is empty"} {
		d.Columns[2].Values = []string{"open", "tent", value}
		_, err := f.m.Change(t.Context(), f.Admin, "", d, 0, catalog.SaveOptions{})
		require.ErrorContains(t, err, reason)
	}
}

func TestKeysStoredWithSpacesAreFoundAndNeverMerged(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func(testing.TB) *bun.DB) {
		f := newFixture(t, catalogtest.Open(t, keyed(t, open(t), newKey(t))))
		f.declare(stopsDeclaration())
		old := map[string]managed.Record{}
		for _, key := range []string{" a", "b ", " b", longMarker + "\u00a0", "  "} {
			var err error
			old[key], err = f.m.AddAsFormat1(t.Context(), operator, stops, warehouse.StringValue(key), warehouse.Value{}, warehouse.Value{})
			require.NoError(t, err)
		}
		f = f.another()

		for _, key := range []string{"a", " a", "b", longMarker} {
			require.ErrorIs(t, f.tryAdd(managed.Values{"stop_id": key}), catalog.ErrConflict)
		}
		require.Equal(t, "  |1|NULL", text(f.edit(old["  "], managed.Values{"stop_id": "  ", "benches": 1}).Values))
		twin := f.edit(old["b "], managed.Values{"benches": 2})
		require.ErrorIs(t, f.tryEdit(twin, managed.Values{"stop_id": "b"}), catalog.ErrConflict)

		f.imports("+0 ~2 =2", "stop_id,benches\na,3\n\"b \",2\n\" b\",4\n"+longMarker+",\n")
		require.Equal(t, []string{"  |1|NULL", " a|3|NULL", " b|4|NULL", "b |2|NULL", longMarker + "\u00a0|NULL|NULL"}, f.rows())
		_, err := f.tryImport("stop_id,benches\nb,5\n", "")
		require.ErrorContains(t, err, "differ only in spaces")

		f.retract(twin)
		require.ErrorIs(t, f.tryAdd(managed.Values{"stop_id": "b"}), catalog.ErrConflict)
		f.imports("+0 ~1 =0", "stop_id,benches\nb,5\n")
		require.Equal(t, longMarker+"|NULL|NULL", text(f.edit(old[longMarker+"\u00a0"], managed.Values{"stop_id": longMarker}).Values))
	})
}

func TestACommaInANumberIsNeverDropped(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns = append(d.Columns[:2], managed.Column{Name: "fee", Type: "decimal", Scale: 2}, managed.Column{Name: "slope", Type: "float"})
	f.declare(d)
	for _, typed := range []any{"1,50", json.RawMessage(`"1,50"`), "1,500", "1 50", "1，50", "1_50"} {
		err := f.tryAdd(managed.Values{"stop_id": "a", "benches": typed, "fee": typed, "slope": typed})
		require.Equal(t, []string{"values.benches", "values.fee", "values.slope"}, fields(t, err), typed)
	}
	for _, file := range []string{
		"stop_id,benches\na,\"1,50\"\n", "stop_id,fee\na,\"1,50\"\nb,2.25\n", "stop_id,slope\na,\"1,50\"\nb,\"1,200.5\"\n",
	} {
		_, err := f.tryImport(file, "")
		require.ErrorIs(t, err, catalog.ErrInvalid, file)
	}
	f.imports("+1 ~0 =0", "stop_id;fee;slope\na;1,50;1,50\n")
	require.Equal(t, []string{"a|NULL|1.50|1.5"}, f.rows())
}

func TestValuesAreGivenByNameOrLabel(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns = []managed.Column{
		d.Columns[0], {Name: "数量", Type: "integer"}, {Name: "pct", Label: "Growth %", Type: "integer"},
		{Name: "usd", Label: "Growth $", Type: "integer"}, {Name: "x", Label: "pct", Type: "integer"},
		{Name: "y", Label: "Spare", Type: "integer"}, {Name: "z", Label: "Spare", Type: "integer"},
	}
	f.declare(d)
	require.Equal(t, "a|3|5|900|NULL|NULL|NULL", text(f.add(managed.Values{"Stop": "a", "数量": 3, "pct": 5, "Growth $": 900}).Values))
	err := f.tryAdd(managed.Values{"stop_id": "b", "Stop": "c", "Growth $": "much", "Spare": 1, "単価": 1})
	require.Equal(t, []string{"values.Growth $", "values.Spare", "values.Stop", "values.単価"}, fields(t, err))
	require.ErrorContains(t, err, "a second value for the column stop_id")
	require.ErrorContains(t, err, "could be the column y or z")
}
