package arrowstream_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/arrowstream"
	"github.com/vintage-data/vintage/warehouse"
)

var texts = warehouse.Schema{{Name: "text", Type: warehouse.Type{Kind: warehouse.String}}}

// endingIn gives an error in place of the end of the rows.
type endingIn struct {
	warehouse.Reader
	err error
}

func (r endingIn) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if errors.Is(err, io.EOF) {
		err = r.err
	}
	return batch, err
}

func countRows(stream io.Reader) (rows int64, _ error) {
	reader, err := ipc.NewReader(stream)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

func TestOnlyAWholeStreamCanBeRead(t *testing.T) {
	row := warehouse.Row{warehouse.StringValue(strings.Repeat("x", 1<<20))}
	broken := errors.New("the engine stopped")
	for _, count := range []int{0, 1, 4, 9} {
		rows := make([]warehouse.Row, count)
		for i := range rows {
			rows[i] = row
		}
		var whole, cut bytes.Buffer
		require.NoError(t, arrowstream.Write(t.Context(), &whole, warehouse.FromRows(texts, rows...)))
		read, err := countRows(&whole)
		require.NoError(t, err)
		require.EqualValues(t, count, read)

		require.ErrorIs(t, arrowstream.Write(t.Context(), &cut, endingIn{warehouse.FromRows(texts, rows...), broken}), broken)
		require.Equal(t, count >= 4, cut.Len() > 0, "rows are sent before the last has been read")
		_, err = countRows(&cut)
		require.Error(t, err, "after %d rows", count)
	}
}
