// Package connectortest defines what a kind of connection must do. A kind's own test calls [Run] if
// its source speaks SQL, and [Basics] otherwise.
package connectortest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// Open returns a driver that is closed when the test ends.
func Open(t testing.TB, kind connector.Kind, settings connector.Settings) connector.Driver {
	t.Helper()
	require.NotEmpty(t, kind.Name)
	driver, err := kind.Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, driver.Close()) })
	return driver
}

// Basics checks what holds for every kind. The source must be online, and if it has tables, each
// must be readable and one must have at least two rows.
func Basics(t *testing.T, kind connector.Kind, settings connector.Settings) {
	t.Helper()
	driver := Open(t, kind, settings)
	require.NoError(t, driver.Ping(t.Context()))
	source, discovers := driver.(connector.Discoverer)
	if !discovers {
		require.Implements(t, (*connector.Capturer)(nil), driver, "a driver has tables, or runs captures")
		return
	}
	tables, err := source.Discover(t.Context())
	require.NoError(t, err)
	most, seen := 0, map[connector.TableName]bool{}
	for _, table := range tables {
		require.False(t, seen[table.TableName], "%s is discovered twice", table)
		seen[table.TableName] = true
		most = max(most, checkTable(t, source, table))
	}
	require.GreaterOrEqual(t, most, 2, "no table has two rows")
}

// checkTable reads a table in each way that Vintage does, and counts its rows.
func checkTable(t *testing.T, source connector.TableReader, table connector.SourceTable) int {
	t.Helper()
	require.NotEmpty(t, table.Name)
	whole := Whole(table)
	all := Read(t, source, whole)
	if len(table.Columns) > 0 {
		require.Subset(t, connector.Schema(table.Columns).Names(), table.Key)
		last := whole
		last.Columns = table.Columns[len(table.Columns)-1:]
		require.Len(t, Read(t, source, last), len(all), "%s has other rows with one column", table)
	}

	limited := whole
	limited.Limit = 1
	some := Read(t, source, limited)
	require.GreaterOrEqual(t, len(some), min(1, len(all)))
	require.Subset(t, all, some)

	abandoned, err := source.Read(t.Context(), whole)
	require.NoError(t, err)
	require.NoError(t, abandoned.Close(), "a reader may be closed before its end")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, readError(ctx, source, whole), "a cancelled read must not look complete")

	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			rows, err := source.Read(t.Context(), whole)
			if assert.NoError(t, err) {
				got, err := warehouse.ReadAll(t.Context(), rows)
				assert.NoError(t, err)
				assert.Len(t, got, len(all))
			}
		})
	}
	readers.Wait()
	return len(all)
}

// readError reads to the end, and returns the first error.
func readError(ctx context.Context, source connector.TableReader, r connector.Read) error {
	rows, err := source.Read(ctx, r)
	if err == nil {
		_, err = warehouse.ReadAll(ctx, rows)
	}
	return err
}

// Find discovers the one table of that name.
func Find(t testing.TB, driver connector.Driver, name connector.TableName) connector.SourceTable {
	t.Helper()
	require.Implements(t, (*connector.Discoverer)(nil), driver)
	tables, err := driver.(connector.Discoverer).Discover(t.Context())
	require.NoError(t, err)
	at := slices.IndexFunc(tables, func(table connector.SourceTable) bool { return table.TableName == name })
	require.GreaterOrEqual(t, at, 0, "%s was not discovered", name)
	return tables[at]
}

// Whole asks for all of a table, and ignores warnings.
func Whole(table connector.SourceTable) connector.Read {
	return connector.Read{Table: table, Columns: slices.Clone(table.Columns), Warn: func(string, string) {}}
}

// Read returns the rows that a request yields, as [Text] writes them.
func Read(t testing.TB, source connector.TableReader, r connector.Read) []string {
	t.Helper()
	rows, err := source.Read(t.Context(), r)
	require.NoError(t, err)
	if len(r.Columns) > 0 {
		assert.Equal(t, connector.Schema(r.Columns).Names(), rows.Schema().Names()[:len(rows.Schema())-len(sqlsource.Answered(r))])
	}
	return Text(t, rows)
}

// Text reads all the rows, writes each as its values joined by |, and sorts them.
func Text(t testing.TB, rows warehouse.Reader) []string {
	t.Helper()
	var lines []string
	for row, err := range warehouse.All(t.Context(), rows) {
		require.NoError(t, err)
		require.Len(t, row, len(rows.Schema()))
		cells := make([]string, len(row))
		for i, v := range row {
			v, err := v.Convert(rows.Schema()[i].Type)
			require.NoError(t, err, "column %s", rows.Schema()[i].Name)
			cells[i] = v.String()
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return lines
}
