package warehouse_test

import (
	"encoding/json"
	"flag"
	"math"
	"math/big"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // A flag on the command line still wins.
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func typeOf(t require.TestingT, name string) warehouse.Type {
	parsed, err := warehouse.ParseType(name)
	require.NoError(t, err)
	return parsed
}

func value(t require.TestingT, typeName, text string) warehouse.Value {
	v, err := warehouse.Parse(typeOf(t, typeName), text)
	require.NoError(t, err, text)
	return v
}

func anyDecimal(t *rapid.T) decimal.Decimal {
	digits := rapid.OneOf(
		rapid.StringMatching(`-?[0-9]{1,38}`),
		rapid.SampledFrom([]string{"9223372036854775808", "-9223372036854775809", "18446744073709551616", "-18446744073709551616"}),
	).Draw(t, "digits")
	unscaled, _ := new(big.Int).SetString(digits, 10)
	return decimal.NewFromBigInt(unscaled, -rapid.Int32Range(0, warehouse.MaxDigits).Draw(t, "scale"))
}

func anyValue(t *rapid.T) (v warehouse.Value) {
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	instant := rapid.Map(rapid.Int64Range(first.UnixMicro(), last.UnixMicro()-1), time.UnixMicro)
	var err error
	switch warehouse.Kind(rapid.Uint8Range(1, 8).Draw(t, "kind")) {
	case warehouse.Boolean:
		v = warehouse.BoolValue(rapid.Bool().Draw(t, "boolean"))
	case warehouse.Integer:
		v = warehouse.IntValue(rapid.Int64().Draw(t, "integer"))
	case warehouse.Decimal:
		v, err = warehouse.DecimalValue(anyDecimal(t))
	case warehouse.Float:
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1 << 63, 1 << 60, 1e21})
		v = warehouse.FloatValue(rapid.OneOf(rapid.Float64(), odd).Draw(t, "float"))
	case warehouse.String:
		v = warehouse.StringValue(rapid.String().Draw(t, "string"))
	case warehouse.Bytes:
		v = warehouse.BytesValue(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case warehouse.Date:
		v, err = warehouse.DateValue(instant.Draw(t, "date").UTC().Truncate(24 * time.Hour))
	case warehouse.Timestamp:
		v, err = warehouse.TimestampValue(instant.Draw(t, "timestamp"))
	}
	require.NoError(t, err)
	return v
}

func TestTextAndJSONReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(t)
		require.Equal(t, v, value(t, v.Type().String(), v.String()))

		data, err := json.Marshal(v)
		require.NoError(t, err)
		back, err := warehouse.ParseJSON(v.Type(), data)
		require.NoError(t, err)
		require.Equal(t, v, back)
	})
}

func TestDecimalsKeepEveryDigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := anyDecimal(t)
		v, err := warehouse.DecimalValue(d)
		require.NoError(t, err)
		require.True(t, d.Equal(v.Decimal()))
		require.Equal(t, d.StringFixed(-d.Exponent()), v.String())
	})
}

func TestConversionIsReversibleOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(t)
		converted, err := v.Convert(anyValue(t).Type())
		if err != nil {
			require.ErrorIs(t, err, warehouse.ErrInvalid)
			return
		}
		back, err := converted.Convert(v.Type())
		require.NoError(t, err)
		if v.String() != "-0" { // Only floats have that zero.
			require.Equal(t, v, back)
		}
	})
}

func TestParseTakesOtherSpellings(t *testing.T) {
	for _, c := range [][3]string{
		{"integer", "1e3", "1000"}, {"integer", "+7.0", "7"}, {"decimal(38,2)", ".5", "0.50"}, {"decimal(38,2)", "-0", "0.00"},
		{"decimal(38,2)", "0e99", "0.00"}, {"decimal(38,2)", "1.2300", "1.23"}, {"float", "1E-7", "1e-07"},
		{"timestamp", "2026-03-31 09:30:00+02", "2026-03-31T07:30:00Z"}, {"timestamp", "2026-03-31", "2026-03-31T00:00:00Z"},
		{"timestamp", "2026-03-31T09:30:00.1234560000Z", "2026-03-31T09:30:00.123456Z"},
	} {
		require.Equal(t, c[2], value(t, c[0], c[1]).String())
	}
}

func TestParseRefusesWhatItWouldChange(t *testing.T) {
	for typeName, texts := range map[string][]string{
		"boolean":       {"", "TRUE", "1"},
		"integer":       {"", "-", " 1", "1.5", "9223372036854775808", "1e999999999", "1_000", "0x10"},
		"decimal(38,2)": {"", ".", "-", ".-5", "--1", "1.005", "1e-999999999", "1e36", "NaN", strings.Repeat("9", 37)},
		"float":         {"", "1e999", "1e-999", "0x1p2", "1_0"},
		"string":        {"caf\xe9"},
		"bytes":         {"not base64"},
		"date":          {"2026-02-30", "0000-01-01", "2026-3-1", "2026-03-01T00:00:00Z"},
		"timestamp":     {"2026-03-31T24:00:00", "2026-03-31T09:30:00.0000001", "2026-03-31T09:30:00.0000000001", "0001-01-01T00:00:00+01:00"},
	} {
		for _, text := range texts {
			_, err := warehouse.Parse(typeOf(t, typeName), text)
			require.ErrorIs(t, err, warehouse.ErrInvalid, "%s %q", typeName, text)
		}
	}
}

func TestJSONWithoutAType(t *testing.T) {
	var got []warehouse.Value
	require.NoError(t, json.Unmarshal([]byte(`[null, true, 9007199254740995, 18446744073709551615, 1.50, 1e2, "7", "\ud83c\udf77 \\ud800 \ufffd"]`), &got))
	require.Equal(t, []warehouse.Value{
		{}, warehouse.BoolValue(true), warehouse.IntValue(9007199254740995), value(t, "decimal(38,0)", "18446744073709551615"),
		value(t, "decimal(38,2)", "1.50"), warehouse.FloatValue(100), warehouse.StringValue("7"), warehouse.StringValue("🍷 \\ud800 \ufffd"),
	}, got)
}

func TestJSONIsNeverRepaired(t *testing.T) {
	for _, data := range []string{``, `[1]`, `{}`, `7`, `"a" "b"`, "\"caf\xe9\"", `"\ud800"`, `"\udc00\ud800"`} {
		_, err := warehouse.ParseJSON(typeOf(t, "string"), []byte(data))
		require.ErrorIs(t, err, warehouse.ErrInvalid, data)
	}
	_, err := json.Marshal(warehouse.StringValue("caf\xe9"))
	require.ErrorIs(t, err, warehouse.ErrInvalid)
}

func TestAccessorOfAnotherKindPanics(t *testing.T) {
	require.Panics(t, func() { warehouse.StringValue("7").Int() })
	require.Zero(t, warehouse.Value{}.Int())
}
