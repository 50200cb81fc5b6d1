package file_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

func readFile(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestCSVSpectrum(t *testing.T) {
	dir := enginetest.Shared(t, "data/csv-spectrum")
	paths, err := filepath.Glob(filepath.Join(dir, "csvs", "*.csv"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	each(t, func(t *testing.T, i importer) {
		for _, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".csv")
			i.ok(name, readFile(t, path), file.Options{Read: warehouse.FileOptions{AllText: true}})
			var want, got []map[string]*string
			require.NoError(t, json.Unmarshal([]byte(readFile(t, dir, "json", name+".json")), &want))
			require.NoError(t, json.Unmarshal([]byte(i.output("json", `SELECT * FROM "`+name+`"`)), &got))
			require.ElementsMatch(t, want, got, name)
		}
	})
}

func TestGTFSFeed(t *testing.T) {
	dir := enginetest.Shared(t, "data/gtfs")
	var expected struct {
		Counts  map[string]int64 `json:"row_counts"`
		Queries []struct {
			SQL  string
			Rows [][]json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, dir, "expected.json")), &expected))
	var entries []string
	for name := range expected.Counts {
		entries = append(entries, name+".txt", readFile(t, dir, name+".txt"))
	}
	each(t, func(t *testing.T, i importer) {
		runs, err := i.try("gtfs", zipped(t, entries...), file.Options{})
		require.NoError(t, err)
		counts := map[string]int64{}
		for _, run := range runs {
			counts[strings.TrimPrefix(run.Table, "gtfs_")] = run.Rows
			require.Empty(t, run.Warnings, run.Table)
		}
		require.Equal(t, expected.Counts, counts)

		var want []string
		for _, row := range expected.Queries[0].Rows {
			want = append(want, strings.ReplaceAll(fmt.Sprintf("%s,%s,%s", row[0], row[1], row[2]), `"`, ""))
		}
		got := i.csv(`SELECT r.route_id AS route, count(*) calls, count(DISTINCT s.stop_id) stops FROM gtfs_routes r
			JOIN gtfs_trips t ON t.route_id = r.route_id JOIN gtfs_stop_times st ON st.trip_id = t.trip_id
			JOIN gtfs_stops s ON s.stop_id = st.stop_id GROUP BY 1 ORDER BY 1`)
		require.Equal(t, want, strings.Fields(got)[1:])
	})
}
