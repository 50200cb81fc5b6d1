package main

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestEachBenchmarkAgreesWithItsBaseline(t *testing.T) {
	data := t.TempDir()
	for _, b := range benchmarks {
		t.Run(b.name, func(t *testing.T) {
			var out, notes bytes.Buffer
			require.NoError(t, run(t.Context(), options{only: b.name, json: true, scale: 0.001, rounds: 1, dir: t.TempDir(), data: data}, &out, &notes))
			if notes.Len() > 0 {
				enginetest.Missing(t, notes.String())
			}
			var results []result
			require.NoError(t, json.Unmarshal(out.Bytes(), &results))
			require.Len(t, results, 1)
			require.Equal(t, b.name, results[0].Name)
			require.Positive(t, results[0].Ratio)
		})
	}
}

func TestDifferentRowsAreNoticed(t *testing.T) {
	ctx, l := t.Context(), &lab{root: t.TempDir()}
	defer func() { require.NoError(t, l.close()) }()
	cat, err := l.catalog(ctx)
	require.NoError(t, err)
	bare, err := l.duckDB()
	require.NoError(t, err)
	require.NoError(t, makeTable(ctx, cat, "t", "SELECT * FROM range(3) AS r(n)"))
	require.NoError(t, execAll(ctx, bare, "CREATE TABLE t AS SELECT 2 - n AS n FROM range(3) AS r(n)"))
	require.NoError(t, sameRows(ctx, cat, bare, "t", "*"))
	require.NoError(t, execAll(ctx, bare, "UPDATE t SET n = 1"))
	require.ErrorContains(t, sameRows(ctx, cat, bare, "t", "*"), "the work gave")
}

func TestTheRatioIsTheMedianOfThePairs(t *testing.T) {
	samples := func(heap uint64, times ...time.Duration) (all []sample) {
		for _, took := range times {
			all = append(all, sample{took * time.Second, memory{heap: heap}})
		}
		return all
	}
	work, baseline := samples(20, 1, 9, 4), samples(10, 1, 3, 2)
	r := summarize(benchmark{target: 2}, work, baseline)
	require.Equal(t, []float64{1, 2, 3}, []float64{r.Lowest, r.Ratio, r.Highest})
	require.True(t, r.Met)
	require.False(t, summarize(benchmark{target: 1.9}, work, baseline).Met)
	require.False(t, summarize(benchmark{target: 2, heapTarget: 1.5}, work, baseline).Met)
}

func TestAnUnknownNameListsTheKnown(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), options{only: "dag", scale: 1}, io.Discard, io.Discard), "choose from dag-cold, dag-unchanged")
}
