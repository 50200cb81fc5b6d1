package tabular_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestSpacesThatTheCallerRemovesAreNotReportedAsKept(t *testing.T) {
	f, text := open(t, "", "Code,Note\na ,b \n"), typeNamed(t, "string")
	f.Into, f.IntoTrims = warehouse.Schema{{Name: "code", Type: text}, {Name: "note", Type: text}}, []string{"code"}
	table, err := f.Table(t.Context(), options{}, nil)
	require.NoError(t, err)
	require.Len(t, table.Guesses, 1)
	require.Contains(t, table.Guesses[0], "column note: kept the spaces")
}
