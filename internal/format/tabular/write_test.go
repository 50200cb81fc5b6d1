package tabular_test

import (
	"encoding/csv"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestEachOutput(t *testing.T) {
	schema := warehouse.Schema{{Name: "s", Type: typeNamed(t, "string")}, {Name: "n", Type: typeNamed(t, "integer")}, {Name: "d", Type: typeNamed(t, "decimal(9,2)")}}
	const exact = "s,n,d\n\"=a,\"\"b\"\"\",9007199254740995,-1.50\n\"\",,\n東\x1b,-1,\n"
	for output, want := range map[tabular.Output]string{
		tabular.CSV:      exact,
		tabular.ExcelCSV: "\uFEFFs,n,d\r\n\"'=a,\"\"b\"\"\",9007199254740995,-1.50\r\n\"\",,\r\n東\x1b,-1,\r\n",
		tabular.JSON:     `[{"s":"=a,\"b\"","n":9007199254740995,"d":"-1.50"},` + "\n" + `{"s":"","n":null,"d":null},` + "\n" + `{"s":"東\u001b","n":-1,"d":null}]` + "\n",
		tabular.Text: `s                      n      d
------  ----------------  -----
=a,"b"  9007199254740995  -1.50
                    NULL   NULL
東\x1b                -1   NULL
(3 rows)
`,
	} {
		var got strings.Builder
		require.NoError(t, tabular.Write(t.Context(), &got, output, tabular.ReadExactCSV(strings.NewReader(exact), schema)))
		require.Equal(t, want, got.String())
	}
}

func TestNoTextRunsAsAFormula(t *testing.T) {
	ctx := t.Context()
	texts := rapid.StringOf(rapid.RuneFrom([]rune("=+-@＝a1 \t\r\n;,\"'")))
	rapid.Check(t, func(t *rapid.T) {
		name, text := texts.Draw(t, "name"), texts.Draw(t, "text")
		var out strings.Builder
		schema := warehouse.Schema{{Name: name, Type: warehouse.Type{Kind: warehouse.String}}}
		require.NoError(t, tabular.Write(ctx, &out, tabular.ExcelCSV, warehouse.FromRows(schema, warehouse.Row{warehouse.StringValue(text)})))
		// A spreadsheet splits lines on whichever of these its locale has.
		for _, delimiter := range ",;\t" {
			in := csv.NewReader(strings.NewReader(strings.TrimPrefix(out.String(), "\uFEFF")))
			in.Comma, in.LazyQuotes, in.FieldsPerRecord = delimiter, true, -1
			records, err := in.ReadAll()
			require.NoError(t, err)
			for _, record := range records {
				for _, field := range record {
					require.NotRegexp(t, `^\s*[=+\-@＝]`, field)
				}
			}
		}
	})
}

func TestAFailedSourceLeavesTheOutputUnfinished(t *testing.T) {
	lost := errors.New("lost")
	failing := func() warehouse.Reader {
		return warehouse.NewReader(warehouse.Schema{{Name: "n", Type: typeNamed(t, "integer")}}, func() (warehouse.Row, error) { return nil, lost }, nil)
	}
	var json, parquet strings.Builder
	require.ErrorIs(t, tabular.Write(t.Context(), &json, tabular.JSON, failing()), lost)
	require.NotContains(t, json.String(), "]")
	require.ErrorIs(t, tabular.WriteParquet(t.Context(), &parquet, failing()), lost)
	_, err := read(t, "a.parquet", parquet.String(), options{}, nil)
	require.ErrorIs(t, err, warehouse.ErrInvalid)
}

func TestPrintableEscapesWhatSteersATerminal(t *testing.T) {
	require.Equal(t, `é\x1b[2J\r\n\u202e`, tabular.Printable("é\x1b[2J\r\n\u202e"))
}
