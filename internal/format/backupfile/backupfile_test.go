package backupfile_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	columns = warehouse.Schema{
		{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: "text", Type: warehouse.Type{Kind: warehouse.String}},
	}
	rows = []warehouse.Row{
		{warehouse.IntValue(1<<53 + 1), warehouse.StringValue("null\n\x00é")},
		{{}, warehouse.StringValue("")},
	}
)

func backup(t testing.TB, key *warehouse.Key) []byte {
	var out bytes.Buffer
	w, err := backupfile.NewWriter(&out, key, warehouse.Info{Dialect: warehouse.DuckDB})
	require.NoError(t, err)
	require.NoError(t, w.AddDatabase(strings.NewReader("the catalog")))
	require.NoError(t, w.AddTable(t.Context(), "sales", warehouse.FromRows(columns, rows...)))
	require.NoError(t, w.Finish())
	return out.Bytes()
}

func open(data []byte, key *warehouse.Key) (*backupfile.File, error) {
	return backupfile.Open(bytes.NewReader(data), int64(len(data)), key)
}

func newKey(t *testing.T) *warehouse.Key {
	key, err := warehouse.NewKey()
	require.NoError(t, err)
	return key
}

func TestABackupGivesBackWhatWasAdded(t *testing.T) {
	for _, key := range []*warehouse.Key{nil, newKey(t)} {
		data := backup(t, key)
		require.Equal(t, key == nil, bytes.Contains(data, []byte("sales")), "a key hides even the names")
		f, err := open(data, key)
		require.NoError(t, err)
		var database strings.Builder
		require.NoError(t, f.CopyDatabase(&database))
		require.Equal(t, "the catalog", database.String())
		require.Equal(t, []string{"sales"}, f.Tables())

		reader, err := f.Rows("sales")
		require.NoError(t, err)
		require.Equal(t, columns, reader.Schema())
		var got []warehouse.Row
		for row, err := range warehouse.All(t.Context(), reader) {
			require.NoError(t, err)
			got = append(got, row)
		}
		require.Equal(t, rows, got)
	}
}

func TestABackupOpensOnlyWithItsOwnKey(t *testing.T) {
	key := newKey(t)
	for want, keys := range map[string][2]*warehouse.Key{
		"give its key": {key, nil}, "another key": {key, newKey(t)}, "give none": {nil, key},
	} {
		_, err := open(backup(t, keys[0]), keys[1])
		require.ErrorIs(t, err, fault.ErrConflict)
		require.ErrorContains(t, err, want)
	}
}

func TestADamagedBackupIsRefusedWhenItIsOpened(t *testing.T) {
	data := backup(t, nil)
	_, err := open(data[:len(data)-1], nil)
	require.ErrorIs(t, err, fault.ErrInvalid)

	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	require.Len(t, archive.File, 3)
	for _, entry := range archive.File {
		start, err := entry.DataOffset()
		require.NoError(t, err)
		damaged := bytes.Clone(data)
		damaged[start+int64(entry.CompressedSize64)/2] ^= 0xff
		_, err = open(damaged, nil)
		require.ErrorIs(t, err, fault.ErrInvalid, entry.Name)
	}
}

func TestABackupInALaterFormatIsRefused(t *testing.T) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	manifest, err := archive.Create("backup.json")
	require.NoError(t, err)
	_, err = io.WriteString(manifest, `{"format": 99}`)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	_, err = open(out.Bytes(), nil)
	require.ErrorContains(t, err, "written by a newer Vintage")
}
