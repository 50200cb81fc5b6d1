package managed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func (f *fixture) tryImport(content, key string) (string, error) {
	got, err := f.m.Import(f.t.Context(), operator, stops, strings.NewReader(content), managed.ImportOptions{IdempotencyKey: key})
	return fmt.Sprintf("+%d ~%d =%d", got.Added, got.Updated, got.Unchanged), err
}

func (f *fixture) imports(want, content string) {
	f.t.Helper()
	got, err := f.tryImport(content, "")
	require.NoError(f.t, err)
	require.Equal(f.t, want, got)
}

func TestImportUpdatesOnlyWhatDiffers(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const file = "Stop,benches,shelter\n007,1,open\n07,,heated\n7,9007199254740995,\n"
		f.imports("+3 ~0 =0", file)
		require.Equal(t, []string{"007|1|open", "07|NULL|heated", "7|9007199254740995|NULL"}, f.outside())
		version := f.version()
		f.imports("+0 ~0 =3", file)
		require.Equal(t, version, f.version())

		f.imports("+1 ~1 =1", `[{"benches": null, "stop_id": "007"}, {"benches": null, "stop_id": "07"}, {"benches": 3, "stop_id": "8"}]`)
		require.Equal(t, []string{"007|NULL|open", "07|NULL|heated", "7|9007199254740995|NULL", "8|3|NULL"}, f.rows())
	})
}

func TestImportRefusesTypesOfItsOwn(t *testing.T) {
	f := inMemory(t)
	for _, read := range []warehouse.FileOptions{{AllText: true}, {Types: map[string]warehouse.Type{"benches": {Kind: warehouse.String}}}} {
		_, err := f.m.Import(t.Context(), operator, stops, strings.NewReader("stop_id,benches\na,007\n"), managed.ImportOptions{Read: read})
		require.ErrorIs(t, err, catalog.ErrInvalid)
		require.ErrorContains(t, err, "its declaration gives the types")
	}
	require.Empty(t, f.rows())
}

func TestImportOfManyPages(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for round, want := range []string{"+1000 ~0 =0", "+0 ~1000 =0"} {
			var file strings.Builder
			file.WriteString("stop_id,benches\n")
			for n := range 1000 {
				fmt.Fprintf(&file, "s%d,%d\n", n, round)
			}
			f.imports(want, file.String())
		}
		require.Equal(t, []string{"1000|1"}, f.QueryText("SELECT count(*), min(benches) FROM stops"))
	})
}

func TestImportIsAllOrNone(t *testing.T) {
	f := inMemory(t)
	_, err := f.m.Add(t.Context(), surveyor, stops, managed.Addition{Values: managed.Values{"stop_id": "theirs"}})
	require.NoError(t, err)
	_, err = f.tryImport("stop_id,benches,shelter\ngood,1,open\ntheirs,1,open\nb,two,tent\n,1,open\ngood,2,open\n", "")
	require.Equal(t, []string{"line 3", "line 4, column benches", "line 4, column shelter", "line 5, column stop_id", "line 6, column stop_id"}, fields(t, err))
	require.ErrorContains(t, err, "only a member of the group field")
	require.ErrorContains(t, err, `line 2 has stop_id "good" too`)

	_, err = f.tryImport("benches,colour\n1,red\n", "")
	require.Equal(t, []string{"column colour", "column stop_id"}, fields(t, err))
	_, err = f.tryImport("stop_id,benches\n"+strings.Repeat(",1\n", 150), "")
	require.Len(t, fields(t, err), 101)
	require.ErrorContains(t, err, "and 50 more faults")
	_, err = f.tryImport("stop_id,benches\n"+strings.Repeat("a,1\n", 100_001), "")
	require.ErrorIs(t, err, catalog.ErrTooLarge)
	require.Equal(t, []string{"theirs|NULL|NULL"}, f.rows())
	status, err := f.Status(t.Context(), f.Admin, "")
	require.NoError(t, err)
	require.Empty(t, status.Tables, "the table is whole, and the caller was told")
}

func TestImportNeedsRequiredColumnsOnlyForNewRecords(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns[2].Required = true
	f.declare(d)
	f.add(managed.Values{"stop_id": "a", "shelter": "open"})
	f.imports("+0 ~1 =0", "stop_id,benches\na,1\n")
	_, err := f.tryImport("stop_id,benches\nb,1\n", "")
	require.Equal(t, []string{"line 2, column shelter"}, fields(t, err))
}

func TestImportWithoutAKeyAddsUnlessItIsARetry(t *testing.T) {
	f := inMemory(t)
	d := stopsDeclaration()
	d.Columns[0].Key = false
	f.declare(d)
	const file = "stop_id,benches\na,1\na,1\n"
	for _, want := range []string{"+2 ~0 =0", "+0 ~0 =2"} {
		got, err := f.tryImport(file, "key")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := f.tryImport(file+"b,2\n", "key")
	require.ErrorIs(t, err, catalog.ErrConflict)
	require.Len(t, f.rows(), 2)
}
