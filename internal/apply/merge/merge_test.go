package merge_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/internal/apply/merge"
)

func object(t *testing.T, text string) merge.Object {
	t.Helper()
	parsed := merge.Object{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+text+"}"), &parsed))
	return parsed
}

func fields(differences []merge.Difference) (names []string) {
	for _, d := range differences {
		names = append(names, d.Field)
	}
	return names
}

func TestThreeWay(t *testing.T) {
	for name, c := range map[string]struct {
		last, file, store, want string
		conflicts, drift        []string
	}{
		"each changes its own field": {
			last: "a: 1, b: 1", file: "a: 2, b: 1", store: "a: 1, b: 3", want: "a: 2, b: 3", drift: []string{"b"},
		},
		"both make the same change":    {last: "a: 1", file: "a: 2", store: "a: 2", want: "a: 2"},
		"both change one field":        {last: "a: 1", file: "a: 2", store: "a: 3", conflicts: []string{"a"}},
		"a field is taken out":         {last: "a: 1, b: 1", file: "b: 1", store: "a: 1, b: 1", want: "b: 1"},
		"a changed field is taken out": {last: "a: 1", store: "a: 3", conflicts: []string{"a"}},
		"the store has unset it":       {last: "a: 1", file: "a: 1", drift: []string{"a"}},
		"the file begins to say empty": {file: "a: null", store: "a: 3", conflicts: []string{"a"}},
		"the file still says empty":    {last: "a: null", file: "a: null", store: "a: 3", want: "a: 3", drift: []string{"a"}},
		"the file stops saying empty":  {last: "a: null", store: "a: 3", want: "a: 3", drift: []string{"a"}},
		"a map merges by key": {
			last: "labels: {x: 1}", store: "labels: {x: 1, y: 2}", want: "labels: {y: 2}", drift: []string{"labels.y"},
		},
		"a license is one value": {
			last: "license: {name: a, url: a}", file: "license: {name: b, url: a}", store: "license: {name: a, url: c}",
			conflicts: []string{"license"},
		},
		"filters are one value": {last: "filters: [a]", file: "filters: [b]", store: "filters: [a, c]", conflicts: []string{"filters"}},
		"members merge one by one": {
			last: "members: [a, b, c]", file: "members: [a, d, c]", store: "members: [a, b, e]", want: "members: [a, d, e]",
			drift: []string{"members[e]", "members[c]"},
		},
		"columns merge by name and field": {
			last: "columns: [{name: a, expr: x}]", file: "columns: [{name: b}, {name: A, expr: y}]",
			store: "columns: [{name: a, expr: x, label: l}, {name: c}]",
			want:  "columns: [{name: b}, {name: A, expr: y, label: l}, {name: c}]",
			drift: []string{"columns[a].label", "columns[c]"},
		},
		"a changed column is taken out": {
			last: "columns: [{name: a}, {name: b}]", file: "columns: [{name: a}]", store: "columns: [{name: a}, {name: b, expr: x}]",
			conflicts: []string{"columns[b]"},
		},
		"both add one column": {
			file: "columns: [{name: a, expr: x}]", store: "columns: [{name: a, aggregate: sum}]", conflicts: []string{"columns[a]"},
		},
		"sources go by alias, or else by table": {
			last: "sources: [{table: t}, {alias: u, table: t}]", file: "sources: [{table: t}, {alias: u, table: v}]",
			store: "sources: [{table: t, stack: [s]}, {alias: u, table: t}]",
			want:  "sources: [{table: t, stack: [s]}, {alias: u, table: v}]",
			drift: []string{"sources[t].stack"},
		},
		"the file reorders": {
			last: "members: [a, b]", file: "members: [b, a]", store: "members: [a, c, b]",
			want: "members: [b, a, c]", drift: []string{"members[c]"},
		},
		"the store reorders": {
			last: "members: [a, b]", file: "members: [a, c, b]", store: "members: [b, a]",
			want: "members: [b, a, c]", drift: []string{"members"},
		},
		"both reorder": {
			last: "members: [a, b, c]", file: "members: [b, a, c]", store: "members: [a, c, b]", conflicts: []string{"members"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			merged, conflicts := merge.ThreeWay(object(t, c.last), object(t, c.file), object(t, c.store))
			require.Equal(t, c.conflicts, fields(conflicts))
			if conflicts == nil {
				require.True(t, merge.Equal(object(t, c.want), merged), "%v", merged)
				require.Equal(t, c.drift, fields(merge.Diff(object(t, c.file), merged)))
			}
		})
	}
}

func TestWithNoRecordWhatTheFileDoesNotMentionStays(t *testing.T) {
	for _, c := range []struct{ file, store, want string }{
		{"a: 1, c: null", "a: 2, b: 2, c: 2", "a: 1, b: 2"},
		{"options: {x: 1}", "options: {x: 2, y: 2}", "options: {x: 1, y: 2}"},
		{"members: [b, a, d]", "members: [a, b, c]", "members: [b, c, a, d]"},
		{
			"columns: [{name: a, expr: x}]",
			"columns: [{name: a, expr: y, key: true}, {name: b}]",
			"columns: [{name: a, expr: x, key: true}, {name: b}]",
		},
		{"filters: [a]", "filters: [a, b]", "filters: [a, b]"},
		{"filters: [c]", "filters: [a, b]", "filters: [c]"},
		{"filters: null", "filters: [a]", ""},
		{"columns: [a]", "columns: [a, b]", "columns: [a]"},
	} {
		file, store := object(t, c.file), object(t, c.store)
		merged, conflicts := merge.ThreeWay(merge.Mentioned(file, store), file, store)
		require.Empty(t, conflicts, c.file)
		require.True(t, merge.Equal(object(t, c.want), merged), "%s: %v", c.file, merged)
	}
}

func TestLargeNumbersStayExact(t *testing.T) {
	type check struct{ Max int64 }
	from, err := merge.From(check{9007199254740993})
	require.NoError(t, err)
	require.Equal(t, json.Number("9007199254740993"), from["Max"])
	to, err := merge.To[check](from)
	require.NoError(t, err)
	require.Equal(t, check{9007199254740993}, to)
}
