package tabular_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

type options = tabular.Options

// result is a table as text: its columns, its rows as exact CSV, and its guesses.
type result struct {
	columns, rows, guesses string
}

func open(t testing.TB, name, content string) *tabular.File {
	t.Helper()
	f, err := tabular.Spool(t.Context(), name, strings.NewReader(content))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func read(t testing.TB, name, content string, opts options, previous warehouse.Schema) (result, error) {
	f, err := tabular.Spool(t.Context(), name, strings.NewReader(content))
	if err != nil {
		return result{}, err
	}
	defer f.Close()
	table, err := f.Table(t.Context(), opts, previous)
	if err != nil {
		return result{}, err
	}
	var columns []string
	for _, c := range table.Schema {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	var csv strings.Builder
	err = tabular.Write(t.Context(), &csv, tabular.CSV, table.Rows())
	_, rows, _ := strings.Cut(csv.String(), "\n")
	return result{strings.Join(columns, ", "), rows, strings.Join(table.Guesses, "\n")}, err
}

func mustRead(t testing.TB, name, content string, opts options) result {
	t.Helper()
	got, err := read(t, name, content, opts, nil)
	require.NoError(t, err)
	return got
}

// is requires the columns and rows, and a guess that holds the text, or none if that is empty.
func (r result) is(t testing.TB, want result) {
	t.Helper()
	require.Equal(t, want.columns, r.columns)
	require.Equal(t, want.rows, r.rows)
	if want.guesses == "" {
		require.Empty(t, r.guesses)
	}
	require.Contains(t, r.guesses, want.guesses)
}

func typeNamed(t testing.TB, name string) warehouse.Type {
	of, err := warehouse.ParseType(name)
	require.NoError(t, err)
	return of
}

func types(t testing.TB, column, name string) map[string]warehouse.Type {
	return map[string]warehouse.Type{column: typeNamed(t, name)}
}

func gzipped(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

// zipped takes pairs of a name and its content.
func zipped(t testing.TB, entries ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.Create(entries[i])
		require.NoError(t, err)
		_, err = entry.Write([]byte(entries[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.String()
}
