// Package compat keeps the promise that a program written against a release goes on working. Its
// testdata records what has been promised: the Go API, the OpenAPI document and the command
// line. Tests fail when the code breaks a record, or adds to what it lists.
//
// VINTAGE_TEST_RECORD=1 makes those tests record additions. It never records a break.
package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const advice = "this is new, and will be promised for good. Record it by running this test with VINTAGE_TEST_RECORD=1"

func recording() bool { return os.Getenv("VINTAGE_TEST_RECORD") != "" }

func recordPath(name string) string {
	return filepath.Join(enginetest.Checkout, "internal", "check", "compat", "testdata", name)
}

// Keeps requires that the promises, one on each line, are those in a record.
func Keeps(t *testing.T, record string, promises []string) {
	t.Helper()
	data, err := os.ReadFile(recordPath(record))
	require.NoError(t, err)
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	require.Empty(t, lacking(promises, recorded), "these were promised in %s, and have changed or gone", record)
	if recording() {
		sorted := slices.Compact(slices.Sorted(slices.Values(promises)))
		require.NoError(t, os.WriteFile(recordPath(record), []byte(strings.Join(sorted, "\n")+"\n"), 0o644))
		return
	}
	require.Empty(t, lacking(recorded, promises), advice)
}

// lacking lists those of the wanted lines that are not among some.
func lacking(some, wanted []string) []string {
	some = slices.Sorted(slices.Values(some))
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool {
		_, found := slices.BinarySearch(some, line)
		return found
	})
}
