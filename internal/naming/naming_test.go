package naming

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
)

func TestName(t *testing.T) {
	for text, want := range map[string]string{
		"Stop Amenities": "stop_amenities", "2024 sales": "_2024_sales", "Größe": "gr__e",
		"select": "select", `a"; --`: "a_____", "_x": "_x", "": "",
	} {
		require.Equal(t, want, Name(text), text)
		require.Equal(t, want, Name(want), "the rule changes no name that it made")
	}
}

func TestColumns(t *testing.T) {
	require.Equal(t, []string{"a", "a_3", "a_2", "column_4", "a_4"}, Columns([]string{"A", "a", "a_2", "", "a"}))
}

func TestDeclared(t *testing.T) {
	for _, text := range []string{"", "  ", "a\x00", "\xff", strings.Repeat("x", MaxLength+1)} {
		_, err := Declared("name", text)
		require.ErrorIs(t, err, fault.ErrInvalid, "%q", text)
	}
}
