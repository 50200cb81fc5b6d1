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
	f.imports("+1 ~0 =0", "stop_id,benches\nb,200%\n")
	require.ElementsMatch(t, []string{"NA|NULL|NULL", "a|1200|NULL", "b|2|NULL"}, f.rows())
}
