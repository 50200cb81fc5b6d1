package warehousetest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

func valueChecks() []check {
	return []check{
		{"every value comes back whole", everyValue},
		{"a value that does not fit is refused", misfits},
		{"far dates come back whole or are refused", farDates},
		{"a failed reader fails the load", failedReader},
		{"many rows stream in batches", manyRows},
		{"any column name works", columnNames},
	}
}

func samples() map[string][]string {
	nines := strings.Repeat("9", 36)
	return map[string][]string{
		"boolean":        {"true", "false"},
		"integer":        {"0", "-1", "4294967301", "9007199254740995", "9223372036854775807", "-9223372036854775808"},
		"decimal(38,2)":  {"0.00", "-0.01", "0.99", nines + ".99", "-" + nines + ".99", "-184467440737095516.16"},
		"decimal(38,0)":  {"18446744073709551615", "-" + nines + "99"},
		"decimal(38,38)": {"0." + nines + "01"},
		"float":          {"0", "-0", "0.1", "0.30000000000000004", "1.7976931348623157e+308", "5e-324", "NaN", "Infinity", "-Infinity"},
		"string":         {"", " ", "0171", `it's "q" \ \n \N ? $1 {p1:String} --`, "tab\tline\nend\r", "a\x00b", "Größe 日本 🍷"},
		"bytes":          {"", "AP/+XCcA"},
		"date":           {"1970-01-01", "1969-12-31", "1955-04-02", "2024-02-29", "2299-12-31"},
		"timestamp":      {"1970-01-01T00:00:00Z", "1969-12-31T23:59:59.999999Z", "1955-04-02T01:02:03.000001Z", "2026-03-29T01:30:00.5Z"},
	}
}

// everyValue sends each sample by every way in: a load, a build, a parameter and a literal.
func everyValue(s *suite) {
	for typeName, texts := range samples() {
		texts = append(texts, null)
		loaded := s.table("t", "x "+typeName, texts...)
		require.ElementsMatch(s, texts, s.lines(s.wh.Scan(loaded)), typeName)

		built, err := s.wh.Build(s.Context(), s.newName(), s.wh.Scan(loaded))
		require.NoError(s, err)
		require.Equal(s, loaded.Schema, built.Schema)
		require.ElementsMatch(s, texts, s.lines(s.wh.Scan(built.Relation)), typeName)

		for _, text := range texts {
			v := s.value(typeName, text)
			literal := warehouse.Query{SQL: "SELECT " + s.wh.Dialect().Literal(v), Schema: loaded.Schema}
			require.Equal(s, []string{text}, s.lines(literal), "a literal %s", typeName)
			parameter := s.approve("SELECT ?", v)
			parameter.Schema = loaded.Schema
			require.Equal(s, []string{text}, s.lines(parameter), "a parameter %s", typeName)
		}
	}
}

func misfits(s *suite) {
	for _, c := range []struct {
		column string
		value  warehouse.Value
	}{
		{"decimal(38,2)", s.value("decimal(38,3)", "1.005")},
		{"decimal(38,2)", s.value("decimal(38,0)", strings.Repeat("9", 37))},
		{"decimal(38,2)", s.value("float", "NaN")},
		{"integer", s.value("decimal(38,0)", "18446744073709551615")},
		{"integer", s.value("float", "1.5")},
		{"float", s.value("integer", "9007199254740995")},
		{"date", s.value("timestamp", "1955-04-02T12:00:00Z")},
		{"integer", s.value("string", "7")},
		{"string", warehouse.StringValue("caf\xe9")},
	} {
		_, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(s.schema("amount "+c.column), warehouse.Row{{}}, warehouse.Row{c.value}))
		require.ErrorIs(s, err, warehouse.ErrInvalid)
		require.ErrorContains(s, err, "row 2, column amount")
		require.ErrorContains(s, err, strings.ToValidUTF8(c.value.String(), ""))
	}

	stored, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(s.schema("x decimal(38,2)"),
		warehouse.Row{s.value("float", "1.5")}, warehouse.Row{s.value("decimal(38,4)", "2.2500")}, warehouse.Row{warehouse.IntValue(3)}))
	require.NoError(s, err)
	require.ElementsMatch(s, []string{"1.50", "2.25", "3.00"}, s.lines(s.wh.Scan(stored.Relation)))
}

func farDates(s *suite) {
	for typeName, texts := range map[string][]string{
		"date": {"0001-01-01", "1850-01-01", "1900-01-01", "2300-01-01", "9999-12-31"},
		"timestamp": {
			"0001-01-01T00:00:00Z", "1600-01-01T00:00:00Z", "1850-01-01T00:00:00Z", "2270-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z",
		},
	} {
		for _, text := range texts {
			v := s.value(typeName, text)
			stored, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(s.schema("day "+typeName), warehouse.Row{v}))
			if s.wh.Check(v) != nil {
				require.ErrorIs(s, err, warehouse.ErrInvalid)
				require.ErrorContains(s, err, "column day: "+text)
				continue
			}
			require.NoError(s, err)
			require.Equal(s, []string{text}, s.lines(s.wh.Scan(stored.Relation)))
		}
	}
}

func counting(schema warehouse.Schema, rows int64, end error) warehouse.Reader {
	var n int64
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		n++
		if n > rows {
			return nil, end
		}
		return warehouse.Row{warehouse.IntValue(n)}, nil
	}, nil)
}

func failedReader(s *suite) {
	cut := errors.New("the source went away")
	_, err := s.wh.Load(s.Context(), s.newName(), counting(s.schema("n integer"), 3*bulk.BatchRows, cut))
	require.ErrorIs(s, err, cut)
}

func manyRows(s *suite) {
	const count = 10*bulk.BatchRows + 1
	stored, err := s.wh.Load(s.Context(), s.newName(), counting(s.schema("n integer"), count, io.EOF))
	require.NoError(s, err)
	rows, err := s.wh.Query(s.Context(), s.wh.Scan(stored.Relation))
	require.NoError(s, err)
	first, err := rows.Next(s.Context())
	require.NoError(s, err)
	require.LessOrEqual(s, len(first), bulk.BatchRows)
	rest, err := warehouse.ReadAll(s.Context(), rows)
	require.NoError(s, err)
	var sum int64
	for _, row := range append(rest, first...) {
		sum += row[0].Int()
	}
	require.EqualValues(s, count*(count+1)/2, sum)
}

func columnNames(s *suite) {
	var schema warehouse.Schema
	var row warehouse.Row
	for i, name := range []string{"select", "Order", "order", `a"b\`, "2nd", "", "q", "c0", "_part", "rowid"} {
		schema = append(schema, warehouse.Column{Name: name, Type: warehouse.Type{Kind: warehouse.Integer}})
		row = append(row, warehouse.IntValue(int64(i)))
	}
	stored, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(schema, row))
	require.NoError(s, err)
	require.Equal(s, "[select order order_2 a_b_ _2nd column_6 q c0 _part rowid]", fmt.Sprint(stored.Schema.Names()))
	require.Equal(s, "Order", stored.Schema[1].Label)
	s.bound = map[string]warehouse.Relation{"table": stored.Relation}
	s.expect(`SELECT * FROM "table"`, "0|1|2|3|4|5|6|7|8|9")
}
