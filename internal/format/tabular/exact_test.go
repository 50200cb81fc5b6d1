package tabular_test

import (
	"bytes"
	"flag"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can still override these.
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

func drawValue(t *rapid.T, of warehouse.Type) (v warehouse.Value) {
	var err error
	switch of.Kind {
	case warehouse.Boolean:
		return warehouse.BoolValue(rapid.Bool().Draw(t, "bool"))
	case warehouse.Integer:
		return warehouse.IntValue(rapid.Int64().Draw(t, "int"))
	case warehouse.Float:
		return warehouse.FloatValue(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)})).Draw(t, "float"))
	case warehouse.String:
		awkward := rapid.SampledFrom([]string{"", " ", " a ", "007", "NULL", "a\r\nb", `"`, "a;b", "\uFEFFa", "\x00", "\uFFFD", "1,234", "03/04/2026", "=1", "'=1", "'a", "-5", "$5"})
		return warehouse.StringValue(rapid.OneOf(rapid.String(), awkward).Draw(t, "string"))
	case warehouse.Bytes:
		return warehouse.BytesValue(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case warehouse.Decimal:
		unscaled, _ := new(big.Int).SetString(rapid.StringMatching(`-?[0-9]{1,38}`).Draw(t, "digits"), 10)
		v, err = warehouse.DecimalValue(decimal.NewFromBigInt(unscaled, -int32(of.Scale)))
	case warehouse.Date:
		v, err = warehouse.DateValue(time.Unix(86400*rapid.Int64Range(-719162, 2932896).Draw(t, "day"), 0).UTC())
	case warehouse.Timestamp:
		v, err = warehouse.TimestampValue(time.UnixMicro(rapid.Int64Range(-62135596800e6, 253402300800e6-1).Draw(t, "micros")))
	}
	require.NoError(t, err)
	return v
}

func drawTable(t *rapid.T) (schema warehouse.Schema, rows []warehouse.Row) {
	for i := rapid.IntRange(1, 9).Draw(t, "columns"); i > 0; i-- {
		of := warehouse.Type{Kind: warehouse.Kind(rapid.IntRange(1, 8).Draw(t, "kind"))}
		if of.Kind == warehouse.Decimal {
			of.Scale = rapid.IntRange(0, 38).Draw(t, "scale")
		}
		schema = append(schema, warehouse.Column{Name: "c" + strconv.Itoa(i), Type: of})
	}
	for range rapid.IntRange(0, 8).Draw(t, "rows") {
		row := make(warehouse.Row, len(schema))
		for i, c := range schema {
			if rapid.IntRange(0, 4).Draw(t, "present") > 0 {
				row[i] = drawValue(t, c.Type)
			}
		}
		rows = append(rows, row)
	}
	return schema, rows
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		schema, rows := drawTable(t)
		same := func(r warehouse.Reader) {
			got, err := warehouse.ReadAll(ctx, r)
			require.NoError(t, err)
			require.Equal(t, schema, r.Schema())
			require.Equal(t, rows, got)
		}
		imported := func(data []byte, previous warehouse.Schema) warehouse.Reader {
			f, err := tabular.Open(ctx, "", bytes.NewReader(data), int64(len(data)))
			require.NoError(t, err)
			table, err := f.Table(ctx, tabular.Options{BlankRows: "keep"}, previous)
			require.NoError(t, err)
			return table.Rows()
		}
		var csv, json, parquet bytes.Buffer
		require.NoError(t, tabular.Write(ctx, &csv, tabular.CSV, warehouse.FromRows(schema, rows...)))
		require.NoError(t, tabular.Write(ctx, &json, tabular.JSON, warehouse.FromRows(schema, rows...)))
		require.NoError(t, tabular.WriteParquet(ctx, &parquet, warehouse.FromRows(schema, rows...)))

		same(tabular.ReadExactCSV(bytes.NewReader(csv.Bytes()), schema))
		exact, err := tabular.ReadExactParquet(bytes.NewReader(parquet.Bytes()), int64(parquet.Len()), schema)
		require.NoError(t, err)
		same(exact)
		same(imported(csv.Bytes(), schema))
		same(imported(json.Bytes(), schema))
		same(imported(parquet.Bytes(), nil))
		for _, output := range []tabular.Output{tabular.ExcelCSV, tabular.XLSX} {
			var download bytes.Buffer
			require.NoError(t, tabular.Write(ctx, &download, output, warehouse.FromRows(schema, rows...)))
			same(imported(download.Bytes(), schema))
		}
	})
}

func TestExactReadersRefuseOtherColumns(t *testing.T) {
	ctx, schema := t.Context(), warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}
	for text, message := range map[string]string{
		"":         "the file is empty",
		"m\n1\n":   "line 1: the header is not n",
		"n\n1,2\n": "line 2: has 2 fields, and the header has 1",
		"n\n 1\n":  `line 2: column n: " 1" is not a valid integer`,
	} {
		_, err := warehouse.ReadAll(ctx, tabular.ReadExactCSV(strings.NewReader(text), schema))
		require.ErrorContains(t, err, message)
	}
	var file bytes.Buffer
	require.NoError(t, tabular.WriteParquet(ctx, &file, warehouse.FromRows(schema)))
	_, err := tabular.ReadExactParquet(bytes.NewReader(file.Bytes()), int64(file.Len()), warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Float}}})
	require.EqualError(t, err, "the columns are (n integer), and not (n float)")
}
