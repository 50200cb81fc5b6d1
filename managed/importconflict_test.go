package managed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
)

func (f *fixture) importWith(content string, opts managed.ImportOptions) (string, error) {
	got, err := f.m.Import(f.t.Context(), operator, stops, strings.NewReader(content), opts)
	return fmt.Sprintf("+%d ~%d =%d !%d", got.Added, got.Updated, got.Unchanged, got.Skipped), err
}

func (f *fixture) importsWith(conflicts catalog.OnConflict, want, content string) {
	f.t.Helper()
	got, err := f.importWith(content, managed.ImportOptions{Conflicts: conflicts})
	require.NoError(f.t, err)
	require.Equal(f.t, want, got)
}

// conflicts returns a preview's changes, and its conflicts as text.
func (f *fixture) conflicts(content string) (_ *catalog.RecordChanges, texts []string) {
	f.t.Helper()
	preview, err := f.m.PreviewImport(f.t.Context(), operator, stops, strings.NewReader(content), managed.ImportOptions{})
	require.NoError(f.t, err)
	for _, row := range preview.Records.Conflicts {
		texts = append(texts, fmt.Sprint(row.Line, ": ", row.Conflict))
	}
	return preview.Records, texts
}

func TestASecondImportUndoesNoEdit(t *testing.T) {
	t.Parallel()
	each(t, func(t *testing.T, f *fixture) {
		f.imports("+5 ~0 =0", "stop_id,benches\na,1\nb,1\nc,1\nd,1\ne,1\n")
		page, _ := f.find(managed.RecordQuery{}, "", 0)
		f.edit(page.Items[0], managed.Values{"benches": 2})
		f.retract(page.Items[1])
		f.edit(page.Items[2], managed.Values{"stop_id": "c2"})
		other := f.edit(page.Items[3], managed.Values{"shelter": "open"})
		f.edit(f.add(managed.Values{"stop_id": "typed", "benches": 1}), managed.Values{"benches": 2})
		f.edit(f.add(managed.Values{"stop_id": "undone"}), managed.Values{"benches": 2})
		before := f.rows()

		const file = "stop_id,benches\na,5\nb,1\nc,1\nd,5\ne,1\ntyped,5\nundone,\nnew,5\n"
		changes, conflicts := f.conflicts(file)
		require.Equal(t, []string{
			`2: it would undo an edit: operator changed benches to "2" on 2026-01-01`,
			"3: it would bring back a record that operator retracted on 2026-01-01",
			`4: the record that had this key now has stop_id "c2"`,
			`8: it would undo an edit: operator changed benches to "2" on 2026-01-01`,
		}, conflicts)
		require.Equal(t, "[d 1] [d 5] [new 5]", fmt.Sprint(changes.Updates[0].Before, changes.Updates[0].After, changes.Additions[0].After))
		_, err := f.tryImport(file, "")
		require.ErrorIs(t, err, catalog.ErrConflict)
		require.ErrorContains(t, err, "4 of the file's 8 rows")
		require.Equal(t, before, f.rows())

		f.edit(other, managed.Values{"shelter": "heated"})
		_, err = f.importWith(file, managed.ImportOptions{Conflicts: catalog.AcceptConflicts, Expect: changes.Fingerprint})
		require.ErrorContains(t, err, "preview it again")

		f.importsWith(catalog.SkipConflicts, "+1 ~2 =1 !4", file)
		require.Equal(t, []string{"a|2|NULL", "c2|1|NULL", "d|5|heated", "e|1|NULL", "new|5|NULL", "typed|5|NULL", "undone|2|NULL"}, f.rows())
		f.importsWith(catalog.AcceptConflicts, "+2 ~2 =4 !0", file)
		f.imports("+0 ~1 =0", "stop_id,benches\na,1\n") // An import may change what an import wrote.
	})
}

func TestASecondImportDoublesNoRow(t *testing.T) {
	t.Parallel()
	each(t, func(t *testing.T, f *fixture) {
		d := stopsDeclaration()
		d.Columns[0].Key = false
		f.declare(d)
		const file = "stop_id,benches\na,1\na,1\nb,\nc,3\n"
		f.imports("+4 ~0 =0", file)
		page, _ := f.find(managed.RecordQuery{}, "", 0)
		f.edit(page.Items[0], managed.Values{"shelter": "open"})
		f.edit(page.Items[2], managed.Values{"benches": 2})
		f.retract(page.Items[3])

		const grown = file + "a,1\nd,4\n"
		_, conflicts := f.conflicts(grown)
		require.Equal(t, []string{
			"2: the table has this row already", "3: the table has this row already",
			"4: it repeats a record that operator edited on 2026-01-01",
			"5: it would bring back a record that operator retracted on 2026-01-01",
		}, conflicts)
		_, err := f.tryImport(grown, "")
		require.ErrorIs(t, err, catalog.ErrConflict)
		f.importsWith(catalog.SkipConflicts, "+2 ~0 =0 !4", grown)
		f.importsWith(catalog.SkipConflicts, "+0 ~0 =0 !6", grown)
		f.importsWith(catalog.AcceptConflicts, "+6 ~0 =0 !0", grown)
	})
}

func TestTwoImportsOfOneFileAtOnceAddItOnce(t *testing.T) {
	t.Parallel()
	each(t, func(t *testing.T, f *fixture) {
		d := stopsDeclaration()
		d.Columns[0].Key = false
		f.declare(d)
		errs := make(chan error)
		for range 3 {
			go func() {
				_, err := f.tryImport("stop_id\n"+strings.Repeat("a\n", 400), "")
				errs <- err
			}()
		}
		for range 3 {
			if err := <-errs; err != nil {
				require.ErrorIs(t, err, catalog.ErrConflict)
			}
		}
		require.EqualValues(t, 400, f.state().Records)
	})
}
