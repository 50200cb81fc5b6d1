package tableschema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/warehouse"
)

// read converts cells, which | separates, to "TYPE: VALUE|...", or else to "!" and the error.
func read(t *testing.T, field, cells string, previous warehouse.Type) string {
	var schema tableschema.Schema
	require.NoError(t, json.Unmarshal([]byte(`{"missingValues": ["", "NA"], "fields": [{`+field+`}]}`), &schema))
	if err := schema.Check(); err != nil {
		return "!" + err.Error()
	}
	column, texts := schema.Ordered()[0], strings.Split(cells, "|")
	for _, text := range texts {
		column.Observe([]tableschema.Cell{{Text: text, Form: tableschema.Text}})
	}
	column.Settle(previous)
	for i, text := range texts {
		v, err := column.Value([]tableschema.Cell{{Text: text, Form: tableschema.Text}})
		if err != nil {
			return "!" + err.Error()
		}
		texts[i] = v.String()
	}
	return column.Stored.String() + ": " + strings.Join(texts, "|")
}

func TestCellsAreReadAsTheirFieldSays(t *testing.T) {
	const (
		number, integer, date = `"type": "number"`, `"type": "integer"`, `"type": "date", "format": `
		german, dressed       = number + `, "decimalChar": ",", "groupChar": "."`, number + `, "bareNumber": false, "groupChar": ","`
	)
	for _, c := range []struct{ field, cells, want string }{
		{`"name": "s"`, " a |007||NA", "string:  a |007|NULL|NULL"},
		{`"missingValues": ["-"]`, "NA||-", "string: NA||NULL"},
		{`"format": "binary"`, "AP8=", "bytes: AP8="},
		{`"format": "binary"`, "?", "!is not base64"},
		{`"type": "money"`, "", `!"money" is not a type`},

		{integer, "007|+1| -9223372036854775808", "integer: 7|1|-9223372036854775808"},
		{integer, "1|9223372036854775808", "decimal(38,0): 1|9223372036854775808"},
		{integer, "1.000", `!"1.000" is not a valid integer`},
		{integer + `, "groupChar": "."`, "1.000", "integer: 1000"},
		{integer + `, "bareNumber": false`, "$.5", "!is not a valid integer"},
		{number, "1|-.25|3.|1.5E+3|12345678901234567890.1", "decimal(38,2): 1.00|-0.25|3.00|1500.00|12345678901234567890.10"},
		{number, "0.1|NaN|-INF|0.10000000000000001", "float: 0.1|NaN|-Infinity|0.1"},
		{number, "1e-300|2", "float: 1e-300|2"},
		{number, "NaN|9007199254740993", "!has more digits than a float holds"},
		{number, "1e999", "!is not a valid float"},
		{number, "1,5", `!"1,5" is not a valid number`},
		{german, "1.234.567,5|1,25", "decimal(38,2): 1234567.50|1.25"},
		{german, "1.5", "!is not a valid number"},
		{german, "0.125", "!is not a valid number"},
		{number + `, "groupChar": "."`, "", "!groupChar: is the same as decimalChar"},
		{dressed, "$1,200.50|$.5", "decimal(38,2): 1200.50|0.50"},
		{dressed, "-€3|EUR -4", "decimal(38,0): -3|-4"},
		{dressed, "−5 kg", "decimal(38,0): -5"},
		{dressed, "Rs. 12,34,567|Rs 5", "decimal(38,0): 1234567|5"},
		{dressed, "($5)", "!is not a valid number"},
		{dressed, "▲5", "!is not a valid number"},
		{dressed, "5 CR", "!is not a valid number"},
		{dressed, "$1.5M", "!is not a valid number"},
		{dressed, "5k", "!is not a valid number"},
		{dressed, "5万円", "!is not a valid number"},
		{dressed, "<5", "!is not a valid number"},
		{dressed, "5 km", "decimal(38,0): 5"},
		{dressed, "6 m²", "decimal(38,0): 6"},
		{dressed, "7°C", "decimal(38,0): 7"},
		{dressed, "8 Kč", "decimal(38,0): 8"},
		{dressed, "5-", "!is not a valid number"},
		{dressed, "Rs.5", "!is not a valid number"},
		{dressed, "1,50", "!is not a valid number"},
		{dressed, "3 to 5", "!is not a valid number"},

		{`"type": "boolean"`, "TRUE|0", "boolean: true|false"},
		{`"type": "boolean", "trueValues": ["ja"], "falseValues": ["1"]`, "ja|1", "boolean: true|false"},
		{`"type": "boolean", "trueValues": ["ja"]`, "true", `!"true" must be among`},
		{`"type": "year"`, "1833", "integer: 1833"},
		{`"type": "year"`, "33", "!is not a valid year"},
		{`"type": "yearmonth"`, "1833-01", "string: 1833-01"},
		{`"type": "yearmonth"`, "1833-13", "!is not a valid yearmonth"},
		{`"type": "duration"`, "P1Y2DT3.5S|PT1H", "string: P1Y2DT3.5S|PT1H"},
		{`"type": "duration"`, "P", "!is not a valid duration"},
		{`"type": "object"`, `{"a": 1}`, `string: {"a": 1}`},
		{`"type": "array"`, `{"a": 1}`, "!is not a valid array"},
		{`"type": "geopoint"`, "90.5, -45|[1, 2]", "string: 90.5, -45|[1, 2]"},

		{date + `"default"`, "2026-03-04", "date: 2026-03-04"},
		{date + `"default"`, "2026-02-30", "!is not a valid date"},
		{date + `"%d/%m/%Y"`, "3/4/2026|25/12/1999", "date: 2026-04-03|1999-12-25"},
		{date + `"%d/%m/%Y"`, "12/25/1999", `!is not a valid date in the format "%d/%m/%Y"`},
		{date + `"fmt:%Y%m%d"`, "20260304", "date: 2026-03-04"},
		{date + `"YYYY_MM_DD"`, "2026_03_04", "date: 2026-03-04"},
		{date + `"%Y年%m月%d日"`, "2026年3月4日", "date: 2026-03-04"},
		{date + `"%d-%b-%y"`, "04-MAR-82", "date: 1982-03-04"},
		{date + `"%d-%b-%y"`, "04-Mar-68", "!could be in 1968 or 2068"},
		{date + `"%Y-%m-%d %H:%M"`, "2026-03-04 09:30", "!is not a date"},
		{date + `"%Y-W%U"`, "", "!cannot be read"},
		{date + `"%d/%m"`, "", "!has no year"},
		{date + `"any"`, "03/04/2026|March 5, 2026|25/04/2026", "date: 2026-04-03|2026-03-05|2026-04-25"},
		{date + `"any"`, "03/04/2026|04/25/2026", "date: 2026-03-04|2026-04-25"},
		{date + `"any"`, "03/04/2026", "!could have its day or its month first"},
		{`"type": "datetime"`, "2026-03-04T09:30:00.25+01:00|2026-03-04 09:30:00",
			"timestamp: 2026-03-04T08:30:00.25Z|2026-03-04T09:30:00Z"},
		{`"type": "datetime"`, "2026-03-04T09:30:00.0000001", "!finer than a microsecond"},
		{`"type": "datetime"`, "2026-03-04T09:30:00.0000000001", "!is not a valid datetime"},
		{`"type": "datetime", "format": "%m/%d/%Y %I:%M:%S.%f %p %z"`, "3/4/2026 1:05:00.5 PM -0500", "timestamp: 2026-03-04T18:05:00.5Z"},
		{`"type": "datetime", "format": "%F %T %Z"`, "2026-03-04 09:30:00 EST", "!is not a valid datetime"},
		{`"type": "time"`, "09:30:00+01:00", "string: 09:30:00+01:00"},
		{`"type": "time"`, "25:00:00", "!is not a valid time"},
		{`"type": "time", "format": "%I.%M%p"`, "1.05pm", "string: 13:05:00"},
	} {
		got := read(t, c.field, c.cells, warehouse.Type{})
		if message, refused := strings.CutPrefix(c.want, "!"); refused && got[0] == '!' {
			assert.Contains(t, got, message, c.field)
		} else {
			assert.Equal(t, c.want, got, c.field)
		}
	}
}

func TestANumberKeepsItsTypeIfEveryValueFits(t *testing.T) {
	const number = `"type": "number"`
	cents, float := warehouse.Type{Kind: warehouse.Decimal, Scale: 2}, warehouse.Type{Kind: warehouse.Float}
	require.Equal(t, "decimal(38,2): 1.50", read(t, number, "1.5", cents))
	require.Equal(t, "decimal(38,3): 1.505", read(t, number, "1.505", cents))
	require.Equal(t, "float: 1.5", read(t, number, "1.5", float))
	require.Equal(t, "decimal(38,0): 9007199254740993", read(t, number, "9007199254740993", float))
}
