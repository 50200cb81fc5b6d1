package release_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

func TestAnExportIsSortedHoweverItsRowsAreStored(t *testing.T) {
	stored := map[string][]string{
		"in_order": {"a|1", "a|2", "b|1"}, "second_column": {"a|2", "a|1", "b|1"}, "last_row": {"a|2", "b|1", "a|1"}, "first_row": {"b|1", "a|1", "a|2"},
	}
	each(t, func(t *testing.T, s *shop) {
		for name, rows := range stored {
			s.load(name, catalog.LoadOptions{Key: []string{"id", "line"}}, "id string; line integer", rows...)
		}
		s.dataset(slices.Collect(maps.Keys(stored))...)
		s.release("r1")
		read := func(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))(t)) }
		text, parquet := s.export("shop@r1", release.CSV), s.export("shop@r1", release.Parquet)
		for name := range stored {
			require.Equal(t, "id,line\na,1\na,2\nb,1\n", read(text, name+".csv"), name)
			require.Equal(t, read(parquet, "in_order.parquet"), read(parquet, name+".parquet"), name)
		}
	})
}
