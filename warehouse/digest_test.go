package warehouse_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// digestOfText takes columns as "NAME TYPE;..." and rows as "TEXT|...".
func digestOfText(t *testing.T, columns string, lines ...string) string {
	t.Helper()
	var schema warehouse.Schema
	for column := range strings.SplitSeq(columns, ";") {
		name, typeName, _ := strings.Cut(column, " ")
		columnType, err := warehouse.ParseType(typeName)
		require.NoError(t, err)
		schema = append(schema, warehouse.Column{Name: name, Type: columnType})
	}
	rows := make([]warehouse.Row, len(lines))
	for r, line := range lines {
		for i, text := range strings.Split(line, "|") {
			v, err := warehouse.Parse(schema[i].Type, text)
			if text == "NULL" {
				v, err = warehouse.Value{}, nil
			}
			require.NoError(t, err)
			rows[r] = append(rows[r], v)
		}
	}
	digest, err := warehouse.Digest(t.Context(), warehouse.FromRows(schema, rows...))
	require.NoError(t, err)
	return digest
}

// digestByTheDocs follows steps 3 to 5 of docs/digests.md, for rows written out by steps 1 and 2.
func digestByTheDocs(columns []string, rows ...string) string {
	hashes := make([]string, len(rows))
	for i, row := range rows {
		hashes[i] = fmt.Sprintf("%x", sha256.Sum256([]byte(row)))
	}
	slices.Sort(hashes)
	lines := slices.Concat([]string{"vintage digest 1"}, columns, []string{""}, hashes)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, "\n")+"\n")))
}

func TestDigestIsAsTheDocsDefineIt(t *testing.T) {
	const columns = "b boolean;i integer;d decimal(38,2);w decimal(38,0);f float;s string;y bytes;day date;at timestamp"
	require.Equal(t,
		digestByTheDocs(strings.Split(columns, ";"),
			"4:true3:-424:0.501:716:3ff80000000000004:Zoë4:AP8=10:2026-03-3123:2026-03-31T09:30:00.25Z",
			"5:false-5:-0.01-3:NaN0:0:10:0001-01-0120:1969-12-31T23:00:00Z",
			"----16:8000000000000000----", "----16:8000000000000000----"),
		digestOfText(t, columns,
			"NULL|NULL|NULL|NULL|-0|NULL|NULL|NULL|NULL",
			"true|-42|.5|7|1.5|Zoë|AP8=|2026-03-31|2026-03-31T09:30:00.250Z",
			"false|NULL|-0.01|NULL|NaN|||0001-01-01|1970-01-01T00:00:00+01:00",
			"NULL|NULL|NULL|NULL|-0|NULL|NULL|NULL|NULL"))
	require.Equal(t, digestByTheDocs([]string{"n integer"}), digestOfText(t, "n integer"))

	docs, err := os.ReadFile("../docs/digests.md")
	require.NoError(t, err)
	require.Contains(t, string(docs), "The digest is `"+digestOfText(t, "name string;price decimal(38,2)", "Zoë|0.50", "|NULL")+"`")
}

func TestDigestTellsNearlyEqualTablesApart(t *testing.T) {
	const ab = "a string;b string"
	seen := map[string][]string{}
	for _, table := range [][]string{
		{ab}, {ab, "1|2"}, {ab, "1|2", "1|2"}, {ab, "1|2", "1|2", "1|2"}, {ab, "2|1"}, {ab, "12|"}, {ab, "|12"}, {ab, "12|NULL"}, {ab, "NULL|12"},
		{ab, "NULL|NULL"}, {ab, "|"}, {ab, "-|-"}, {ab, "1:1|"}, {ab, "1|2", "3|4"}, {ab, "1|4", "3|2"},
		{"b string;a string", "1|2"}, {"a integer;b string", "1|2"}, {"a decimal(38,0);b string", "1|2"}, {"a float", "0"}, {"a float", "-0"},
	} {
		digest := digestOfText(t, table[0], table[1:]...)
		require.Nil(t, seen[digest], table)
		seen[digest] = table
	}
	require.NotNil(t, seen[digestOfText(t, ab, "3|4", "1|2")], "order does not count")
}

func TestDigestingFailsItsReader(t *testing.T) {
	refusal := errors.New("not these rows")
	rows := warehouse.Digesting(countTo(3), func(_ string, count int64) error { return fmt.Errorf("%d: %w", count, refusal) })
	_, err := warehouse.ReadAll(t.Context(), rows)
	require.EqualError(t, err, "3: not these rows")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = warehouse.Digest(ctx, countTo(3))
	require.ErrorIs(t, err, context.Canceled)
}

func countTo(last int64) warehouse.Reader {
	var n int64
	return warehouse.NewReader(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}, func() (warehouse.Row, error) {
		if n++; n > last {
			return nil, io.EOF
		}
		return warehouse.Row{warehouse.IntValue(n)}, nil
	}, nil)
}

// BenchmarkDigest shows that the heap does not grow with the rows.
func BenchmarkDigest(b *testing.B) {
	for _, rows := range []int64{2_000_000, 8_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			var memory runtime.MemStats
			for b.Loop() {
				reader := warehouse.Digesting(countTo(rows), func(string, int64) error {
					runtime.GC()
					runtime.ReadMemStats(&memory)
					return nil
				})
				for _, err := range warehouse.All(b.Context(), reader) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
		})
	}
}
