package tabular_test

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestASpreadsheetDownloadImportsAsTheSameText(t *testing.T) {
	ctx, text := t.Context(), warehouse.Type{Kind: warehouse.String}
	texts := rapid.Map(rapid.StringOf(rapid.RuneFrom([]rune("''=+-@＝a \t\r\n;,\""))), warehouse.StringValue)
	rapid.Check(t, func(t *rapid.T) {
		heading := rapid.SampledFrom([]string{"a", "-a", "'=a", "'a", "a;=b"}).Draw(t, "heading")
		schema := warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}, {Name: heading, Type: text}}
		var rows []warehouse.Row
		for i, v := range rapid.SliceOfN(texts, 1, 6).Draw(t, "texts") {
			rows = append(rows, warehouse.Row{warehouse.IntValue(int64(-i)), v})
		}
		for _, output := range []tabular.Output{tabular.ExcelCSV, tabular.XLSX} {
			var download bytes.Buffer
			require.NoError(t, tabular.Write(ctx, &download, output, warehouse.FromRows(schema, rows...)))
			f, err := tabular.Open(ctx, "", bytes.NewReader(download.Bytes()), int64(download.Len()))
			require.NoError(t, err)
			table, err := f.Table(ctx, options{}, nil)
			require.NoError(t, err)
			got, err := warehouse.ReadAll(ctx, table.Rows())
			require.NoError(t, err)
			require.Equal(t, rows, got, output)
			require.Equal(t, heading, cmp.Or(table.Schema[1].Label, table.Schema[1].Name))
			require.NoError(t, f.Close())
		}
	})
}

func TestApostrophesInOtherFilesAreData(t *testing.T) {
	for _, content := range []string{
		"a,b\n\"'=1\",'tis\n",
		"\uFEFFa,b\r\n'=1,'tis\r\n",
		"\uFEFF\"a\",\"b\"\r\n\"'=1\",\"'tis\"\r\n",
		"\uFEFFa,b\r\n\"'=1\",\"'tis\"\r\n",
	} {
		require.Equal(t, "'=1,'tis\n", mustRead(t, "", content, options{}).rows, content)
	}
	require.Equal(t, "-5,'tis\n", mustRead(t, "", "\uFEFFa,b\r\n\"'-5\",'tis\r\n", options{}).rows)
}

func TestAPlainDownloadLosesNoRowOfItsOwnTable(t *testing.T) {
	text := typeNamed(t, "string")
	table := warehouse.Schema{{Name: "k", Type: text}, {Name: "v", Type: text}}
	for _, rows := range []string{",kg\nb,250\nc,350\n", "b,250\nc,350\nk,v\n"} {
		_, err := read(t, "", "k,v\n"+rows, options{}, table)
		require.ErrorContains(t, err, "to -1 to keep the row, or set types (--type v=integer) to leave it out")
		for want, opts := range map[string]options{rows: everyRow, "b,250\nc,350\n": {Types: types(t, "v", "integer")}} {
			got, err := read(t, "", "k,v\n"+rows, opts, table)
			require.NoError(t, err)
			require.Equal(t, want, got.rows)
		}
	}
}
