package managed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func TestImportReadsAmountsAndAColumnsNulls(t *testing.T) {
	f := inMemory(t)
	importWith := func(null string) error {
		const file = "Stop,benches\nNA,NA\na,\"$1,200\"\n"
		opts := managed.ImportOptions{Read: warehouse.FileOptions{Nulls: []string{null}}}
		_, err := f.m.Import(t.Context(), operator, stops, strings.NewReader(file), opts)
		return err
	}
	require.ErrorContains(t, importWith("bench=NA"), `the file has no column "bench"`)
	require.NoError(t, importWith("benches=NA"))
	require.Contains(t, f.rows(), "a|1200|NULL")
	f.imports("+0 ~1 =0", "stop_id,benches\na,3\n")

	const percentages = "stop_id,benches\nb,200%\n"
	_, err := f.m.PreviewImport(t.Context(), operator, stops, strings.NewReader(percentages), managed.ImportOptions{})
	require.ErrorContains(t, err, `column benches: is in "%", and was in "$"`)
	_, err = f.m.Import(t.Context(), operator, stops, strings.NewReader(percentages), managed.ImportOptions{})
	require.ErrorContains(t, err, "set forget")
	_, err = f.m.Import(t.Context(), operator, stops, strings.NewReader(percentages), managed.ImportOptions{Forget: true})
	require.NoError(t, err)
	require.ErrorContains(t, importWith("benches=NA"), `is in "$", and was in "%"`)
	require.ElementsMatch(t, []string{"NA|NULL|NULL", "a|3|NULL", "b|2|NULL"}, f.rows())
}
