package duckdb

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A plan costs as much as a small query, so it is read only if one of these columns is text.
func TestOnlyWhatCanBeCastIsListed(t *testing.T) {
	wh := mustOpen(t, Config{})
	for sql, want := range map[string][]string{
		"SELECT name FROM t WHERE name = 'x' AND day >= '2024-01-01' AND id IN ('5')": nil,
		"SELECT name FROM t WHERE id = 5 AND price > 1":                               {"id"},
		"SELECT name AS id FROM t WHERE id = 5":                                       {""},
		"SELECT name FROM t WHERE price > '1.5'":                                      {""},
	} {
		_, found, err := wh.Approve(t.Context(), sql, nil)
		require.NoError(t, err)
		assert.Equal(t, want, found.Cast, sql)
	}
}
