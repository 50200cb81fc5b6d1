package connector

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// A source that grows for many runs makes more ranges than are kept, so some are joined.
func TestChecksumsStayTrueAsRangesAreCutAndJoined(t *testing.T) {
	random := rand.New(rand.NewPCG(64, 0))
	var rows []warehouse.Value
	var last checksums
	one := func(v warehouse.Value) checksum { return checksum{1, uint64(v.Int()) * 0x9e3779b97f4a7c15} }
	for run := range 2 * maxRanges {
		for range 1 + random.IntN(60) {
			rows = append(rows, warehouse.IntValue(int64(len(rows)-random.IntN(3))))
		}
		late := warehouse.IntValue(random.Int64N(int64(len(rows))))
		rows = append(rows, late)
		told := make([]RangeSum, len(last.bounds)+2)
		for _, v := range rows {
			s := &told[last.rangeOf(v)]
			if s.Rows == 0 || compare(v, s.Least) < 0 {
				s.Least = v
			}
			if s.Rows == 0 || compare(v, s.Greatest) > 0 {
				s.Greatest = v
			}
			s.Range, s.Rows, s.Hash = last.rangeOf(v), s.Rows+1, s.Hash+one(v).Hash
		}
		check := newRangeCheck(last, slices.DeleteFunc(told, func(s RangeSum) bool { return s.Rows == 0 }), nil)
		require.True(t, check.read[last.rangeOf(late)])
		read := 0
		for _, v := range rows {
			if check.read[last.rangeOf(v)] {
				check.seen.sums[check.seen.rangeOf(v)].add(one(v))
				read++
			}
		}
		require.Less(t, read, 3*minRangeRows, "run %d", run)
		var agree bool
		last, agree = check.result()
		require.True(t, agree)
		want := newChecksums(last.bounds)
		for _, v := range rows {
			want.sums[want.rangeOf(v)].add(one(v))
		}
		require.Equal(t, want.sums, last.sums)
	}
	require.Len(t, last.bounds, maxRanges)
}
