package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/sql/diff"
	"github.com/vintage-data/vintage/warehouse"
)

// table loads text such as "id integer; name string = 1|a 2|NULL". Empty text is no table.
func table(t *testing.T, wh *warehouse.Warehouse, text string) warehouse.Relation {
	if text == "" {
		return warehouse.Relation{}
	}
	columns, lines, _ := strings.Cut(text, " =")
	var schema warehouse.Schema
	for column := range strings.SplitSeq(columns, "; ") {
		name, typeName, _ := strings.Cut(column, " ")
		columnType, err := warehouse.ParseType(typeName)
		require.NoError(t, err)
		schema = append(schema, warehouse.Column{Name: name, Type: columnType})
	}
	var rows []warehouse.Row
	for line := range strings.FieldsSeq(lines) {
		row := make(warehouse.Row, len(schema))
		for i, cell := range strings.Split(line, "|") {
			if cell != "NULL" {
				var err error
				row[i], err = warehouse.Parse(schema[i].Type, cell)
				require.NoError(t, err)
			}
		}
		rows = append(rows, row)
	}
	name := warehouse.Name{Schema: "s", Table: enginetest.PrivateName()}
	stored, err := wh.Load(t.Context(), name, warehouse.FromRows(schema, rows...))
	require.NoError(t, err)
	return stored.Relation
}

func describe(rows []diff.Row) (lines []string) {
	for _, r := range rows {
		line := fmt.Sprintf("%s %d %v %v %v", r.Change, r.Count, r.Key, r.From, r.To)
		lines = append(lines, strings.ReplaceAll(line, "map", ""))
	}
	return lines
}

func TestDiff(t *testing.T) {
	cases := []struct {
		name, from, to, key string
		counts              diff.Counts
		// Each is the change, the count, the key, and the cells before and after.
		rows []string
	}{
		{
			name: "equal rows in another order", key: "id",
			from: "id integer; f float = 1|NaN 2|NULL", to: "id integer; f float = 2|NULL 1|NaN",
		},
		{
			name: "a key matches rows", key: "id",
			from:   "id integer; a string; b string = 1|x|x 2|x|NULL 3|x|x",
			to:     "id integer; a string; b string = 2|x| 3|x|x 4|y|NULL",
			counts: diff.Counts{Added: 1, Removed: 1, Changed: 1},
			rows: []string{
				"removed 1 [id:1] [a:x b:x id:1] []", "changed 1 [id:2] [b:NULL] [b:]", "added 1 [id:4] [] [a:y b:NULL id:4]",
			},
		},
		{
			name: "a key of two columns may hold NULL", key: "a b",
			from: "a integer; b integer; f float = 1|NULL|0 1|2|5", to: "a integer; b integer; f float = 1|NULL|-0 1|2|5",
			counts: diff.Counts{Changed: 1}, rows: []string{"changed 1 [a:1 b:NULL] [f:0] [f:-0]"},
		},
		{
			name: "without a key repeats are counted",
			from: "a string = x x x y", to: "a string = x y z z",
			counts: diff.Counts{Added: 2, Removed: 2}, rows: []string{"removed 2 [] [a:x] []", "added 2 [] [] [a:z]"},
		},
		{
			name: "numbers are equal across types, and nothing else is", key: "id",
			from:   "id integer; n integer; s integer = 1|10|NULL 2|10|NULL 3|0|7",
			to:     "id integer; n decimal(38,2); s string = 1|10.00|NULL 2|10.01|NULL 3|0.00|7",
			counts: diff.Counts{Changed: 2}, rows: []string{"changed 1 [id:2] [n:10] [n:10.01]", "changed 1 [id:3] [s:7] [s:7]"},
		},
		{
			name: "a column of one side changes no row", key: "id",
			from: "id integer; old string = 1|x", to: "id integer; new string = 1|y 2|z",
			counts: diff.Counts{Added: 1}, rows: []string{"added 1 [id:2] [] [id:2 new:z]"},
		},
		{
			name: "rows with no column in common differ",
			from: "a string = NULL", to: "b string = NULL",
			counts: diff.Counts{Added: 1, Removed: 1}, rows: []string{"removed 1 [] [a:NULL] []", "added 1 [] [] [b:NULL]"},
		},
		{
			name: "a side does not exist", key: "id", to: "id integer = 2 1",
			counts: diff.Counts{Added: 2}, rows: []string{"added 1 [id:1] [] [id:1]", "added 1 [id:2] [] [id:2]"},
		},
	}
	for i, engine := range []string{"duckdb", "clickhouse"} {
		t.Run(engine, func(t *testing.T) {
			wh := enginetest.Warehouse(t, i == 1)
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					d := diff.New(wh, table(t, wh, c.from), table(t, wh, c.to), strings.Fields(c.key))
					counts, err := d.Count(t.Context())
					require.NoError(t, err)
					require.Equal(t, c.counts, counts)
					rows, err := d.Rows(t.Context(), 0, 10)
					require.NoError(t, err)
					require.Equal(t, c.rows, describe(rows))
					if len(c.rows) > 1 {
						second, err := d.Rows(t.Context(), 1, 1)
						require.NoError(t, err)
						require.Equal(t, c.rows[1:2], describe(second))
					}
				})
			}
		})
	}
}
