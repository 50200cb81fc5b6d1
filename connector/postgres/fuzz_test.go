package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// FuzzCopy holds that any two texts, escaped as COPY does, arrive whole however the stream is cut.
func FuzzCopy(f *testing.F) {
	f.Add("a\tb\n\\N", `\.`+"\r\b\f\v", uint8(2))
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\b", `\b`, "\f", `\f`, "\v", `\v`).Replace
	text := warehouse.Column{Type: warehouse.Type{Kind: warehouse.String}}
	f.Fuzz(func(t *testing.T, a, b string, size uint8) {
		var rows warehouse.Batch
		w := &rowWriter{schema: warehouse.Schema{text, text}, send: func(batch warehouse.Batch) error {
			rows = append(rows, batch...)
			return nil
		}}
		for chunk := range slices.Chunk([]byte(escape(a)+"\t\\N\n"+escape(b)+"\t"+escape(a)+"\n"), int(size)+1) {
			_, err := w.Write(chunk)
			require.NoError(t, err)
		}
		require.NoError(t, w.flush())
		require.Equal(t, warehouse.Batch{{warehouse.StringValue(a), {}}, {warehouse.StringValue(b), warehouse.StringValue(a)}}, rows)
	})
}
