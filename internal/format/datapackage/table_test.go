package datapackage

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestAKeyIsCheckedInSeveralReadings(t *testing.T) {
	var rows strings.Builder
	for i := range 50 {
		fmt.Fprintf(&rows, "[%d],", i)
	}
	for last, repeats := range map[int]bool{7: true, 49: true, 50: false} {
		descriptor := fmt.Appendf(nil, `{"resources": [{"schema": {"fields": [{"name": "n"}]}, "data": [["n"], %s [%d]]}]}`, &rows, last)
		p, err := openForeign(fstest.MapFS{}, descriptor)
		require.NoError(t, err)
		table, err := p.Resources[0].Read(t.Context(), nil)
		require.NoError(t, err)
		require.NoError(t, table.Check(t.Context(), nil, func(warehouse.Value) error { return nil }))
		require.Equal(t, repeats, table.checkUnique(t.Context(), []int{0}, 10) != nil, last)
	}
}
