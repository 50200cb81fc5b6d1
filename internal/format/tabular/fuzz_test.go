package tabular_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// FuzzRead holds that any file is refused for a reason, or else read whole as the types found for it.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "[" + firstObject + "," + secondObject + "]", "Title\n\na;b\n(1.234,5);3 Mar 26 1:05 pm +01:00\n1e-3;1/2/2026\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		var table *tabular.Table
		file, err := tabular.Open(t.Context(), "", strings.NewReader(content), int64(len(content)))
		if err == nil {
			defer file.Close()
			table, err = file.Table(t.Context(), options{}, nil)
		}
		if err != nil {
			require.True(t, fault.Refused(err), err)
			return
		}
		rows, err := warehouse.ReadAll(t.Context(), table.Rows())
		require.NoError(t, err)
		require.Len(t, rows, int(table.Count))
	})
}

// BenchmarkReadCSV measures both readings of a file, without a warehouse.
func BenchmarkReadCSV(b *testing.B) {
	var csv strings.Builder
	csv.WriteString("id,customer,amount,day,at,paid\n")
	for i := range 200_000 {
		fmt.Fprintf(&csv, "%d,Customer %d,%d.%02d,2026-03-%02d,2026-03-04T09:%02d:00Z,%t\n", i, i%977, i%5000, i%100, 1+i%28, i%60, i%3 == 0)
	}
	f := open(b, "", csv.String())
	b.SetBytes(int64(csv.Len()))
	b.ReportAllocs()
	for b.Loop() {
		table, err := f.Table(b.Context(), options{}, nil)
		require.NoError(b, err)
		for _, err := range warehouse.All(b.Context(), table.Rows()) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
