package warehouse

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHashesSortTheSameWhenTheySpill(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	random := rand.New(rand.NewPCG(8, 2))
	for count := range 40 {
		sorter := hashSorter{limit: 4}
		var want, got []rowHash
		for range count {
			h := rowHash{0: byte(random.IntN(4)), 31: byte(random.IntN(4))}
			want = append(want, h)
			require.NoError(t, sorter.add(h))
			require.Less(t, len(sorter.pending), sorter.limit)
		}
		slices.SortFunc(want, func(a, b rowHash) int { return bytes.Compare(a[:], b[:]) })
		require.NoError(t, sorter.sorted(t.Context(), func(h *rowHash) { got = append(got, *h) }))
		require.Equal(t, want, got)
		require.NoError(t, sorter.close())
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
