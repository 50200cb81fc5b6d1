package tabular

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestLimitsOnColumnsAndCells(t *testing.T) {
	var keys []string
	for i := range warehouse.MaxColumns + 1 {
		keys = append(keys, fmt.Sprintf(`"k%d":1`, i))
	}
	for _, c := range []struct{ content, message string }{
		{strings.Repeat("a,", warehouse.MaxColumns) + "a", "line 1 has more than 2000 columns"},
		{"{" + strings.Join(keys, ",") + "}", "line 1 has more than 2000 columns"},
		{"a\n\"" + strings.Repeat("x", maxCellBytes+1) + "\"", "line 2 has a cell of more than 16 MiB"},
	} {
		f, err := Open(t.Context(), "", strings.NewReader(c.content), int64(len(c.content)))
		require.NoError(t, err)
		_, err = f.Table(t.Context(), Options{}, nil)
		require.ErrorIs(t, err, warehouse.ErrTooLarge)
		require.ErrorContains(t, err, c.message)
	}
}

func TestLimitsOnSize(t *testing.T) {
	_, err := Open(t.Context(), "", strings.NewReader(""), maxFileBytes+1)
	require.ErrorIs(t, err, warehouse.ErrTooLarge)

	var gzipped, zipped bytes.Buffer
	packer, archive := gzip.NewWriter(&gzipped), zip.NewWriter(&zipped)
	entry, err := archive.Create("a.csv")
	require.NoError(t, err)
	_, err = io.MultiWriter(packer, entry).Write(bytes.Repeat([]byte("a\n"), 5000))
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	require.NoError(t, archive.Close())
	for _, packed := range [][]byte{gzipped.Bytes(), zipped.Bytes()} {
		for room, want := range map[int64]error{10_000: nil, 9_999: warehouse.ErrTooLarge} {
			f := &File{bytesLeft: room}
			require.ErrorIs(t, f.open(t.Context(), "", io.NewSectionReader(bytes.NewReader(packed), 0, int64(len(packed)))), want)
			require.NoError(t, f.Close())
		}
	}
}
