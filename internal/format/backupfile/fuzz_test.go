package backupfile_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/warehouse"
)

// rewrite reads all of a backup, and returns what it holds as text, and as a new backup.
func rewrite(t *testing.T, data []byte) (held string, again []byte, _ error) {
	f, err := open(data, nil)
	if err != nil {
		return "", nil, err
	}
	var text strings.Builder
	if f.Dump() != nil {
		text.WriteString("a dump")
	} else {
		require.NoError(t, f.CopyDatabase(&text))
	}
	var out bytes.Buffer
	w, err := backupfile.NewWriter(&out, nil, warehouse.Info{Dialect: f.Engine()})
	require.NoError(t, err)
	require.NoError(t, w.AddDatabase(strings.NewReader(text.String())))
	for _, name := range f.Tables() {
		reader, err := f.Rows(name)
		if err != nil {
			return "", nil, err
		}
		rows, err := warehouse.ReadAll(t.Context(), reader)
		if err != nil {
			return "", nil, err
		}
		fmt.Fprintln(&text, name, reader.Schema(), rows)
		require.NoError(t, w.AddTable(t.Context(), name, warehouse.FromRows(reader.Schema(), rows...)))
	}
	require.NoError(t, w.Finish())
	return text.String(), out.Bytes(), nil
}

// FuzzDamage holds that a backup with some bytes overwritten is refused, or holds all that it did.
func FuzzDamage(f *testing.F) {
	f.Add(uint16(0), []byte{})
	f.Add(uint16(50), []byte{0, 0, 0, 0})
	whole := backup(f, nil)
	f.Add(uint16(bytes.LastIndex(whole, []byte("backup.json"))-22), []byte("\xff\xe7\xff\xff")) // Its size is stated as 4 GB.
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		want, _, err := rewrite(t, whole)
		require.NoError(t, err)
		damaged := bytes.Clone(whole)
		copy(damaged[int(at)%len(whole):], patch)
		if got, _, err := rewrite(t, damaged); !fault.Refused(err) {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

// FuzzTable holds that any table's file with a right checksum is refused, or gives rows that a new backup keeps.
func FuzzTable(f *testing.F) {
	f.Add(`[{"name":"n","type":"integer"},{"name":"d","type":"decimal(38,2)"},{"name":"s","type":"string"}]
["1","-0.50","\u0000"]
[null,null,""]`)
	f.Add(`[{"name":"t","type":"timestamp"},{"name":"b","type":"bytes"},{"name":"f","type":"float"}]["2024-02-29T01:02:03Z","AA==","NaN"]`)
	f.Add(`[{}]`)
	f.Add(`null [] null`)
	f.Fuzz(func(t *testing.T, table string) {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		require.NoError(t, archive.AddFS(fstest.MapFS{
			"backup.json":    {Data: []byte(`{"format": 2, "tables": ["t"]}`)},
			"catalog.sqlite": {Data: []byte("the catalog")},
			"tables/t.jsonl": {Data: []byte(table)},
		}))
		require.NoError(t, archive.Close())
		want, again, err := rewrite(t, data.Bytes())
		if fault.Refused(err) {
			return
		}
		require.NoError(t, err)
		got, _, err := rewrite(t, again)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
