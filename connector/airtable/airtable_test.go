package airtable_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/airtable"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/warehouse"
)

func filled(t *testing.T, rows int) (*apitest.Airtable, *apitest.Source) {
	service := apitest.NewAirtable(t, apitest.Column{ID: "fldN", Name: "N", Type: "number"})
	for range rows {
		service.Add("fldN", "1")
	}
	return service, service.Open(t, airtable.Kind(), nil)
}

func TestBasics(t *testing.T) {
	service, _ := filled(t, 3)
	connectortest.Basics(t, service.Timed(airtable.Kind()), service.Settings())
	service.RefusesWrongSecret(t, airtable.Kind(), service.Settings(), "AUTHENTICATION_REQUIRED")
}

func TestPagingKeepsToTheRate(t *testing.T) {
	service, source := filled(t, 1001)
	source.Distinct(1001)
	require.Zero(t, service.Throttled)
}

func TestAnExpiredCursorStartsAgain(t *testing.T) {
	service, source := filled(t, 250)
	service.Expiries = 2
	source.Distinct(250)
	service.Expiries = 3
	source.Fails("cursor expired 3 times")

	service.Expiries = 1
	service.Intercept = func(http.ResponseWriter, *http.Request) bool {
		if service.Expiries == 0 {
			service.Rows = service.Rows[:249]
		}
		return false
	}
	source.Fails("has gone")
}

func TestSignsOfAPartialRead(t *testing.T) {
	service, source := filled(t, 150)
	service.Rows[120] = service.Rows[0]
	source.Fails("one record twice")
	service.Columns = nil
	source.Fails("UNKNOWN_FIELD_NAME")
	service.Answer("listRecords", 200, `{}`)
	source.Fails("no list")
	service.Answer("listRecords", 404, `{"error":"NOT_FOUND"}`)
	source.Fails("404 NOT_FOUND")
	service.Answer("listRecords", 429, `{"error":{"type":"RATE_LIMIT_REACHED"}}`)
	source.Fails("last of 6 attempts")
	const spent = `"PUBLIC_API_BILLING_LIMIT_EXCEEDED"`
	for _, body := range []string{`{"error":{"type":` + spent + `}}`, `{"errors":[{"error":` + spent + `}]}`} {
		service.Answer("listRecords", 429, body)
		_, err := source.Try()
		require.ErrorContains(t, err, "calls for this month are used up")
		require.NotContains(t, err.Error(), "attempts")
	}
}

func TestFields(t *testing.T) {
	for _, c := range [][4]string{
		{"checkbox", "", "true", "boolean true"}, {"checkbox", "", "false", "boolean false"}, {"formula", "checkbox", "", "boolean false"},
		{"singleLineText", "", `""`, "NULL"}, {"multilineText", "", `"a\n<b>"`, "string a\n<b>"},
		{"currency", "", "19.99", "float 19.99"}, {"number", "", "0", "float 0"}, {"autoNumber", "", "7", "integer 7"},
		{"date", "", `"2026-03-01"`, "date 2026-03-01"}, {"dateTime", "", `"2026-03-01T09:30:00.000Z"`, "timestamp 2026-03-01T09:30:00Z"},
		{"formula", "number", `{"specialValue":"NaN"}`, "float NaN"}, {"formula", "number", `{"specialValue":"-Infinity"}`, "float -Infinity"},
		{"formula", "number", `{"error":"#ERROR!"}`, "NULL"}, {"formula", "date", `"2026-03-01"`, "timestamp 2026-03-01T00:00:00Z"},
		{"multipleLookupValues", "number", "[1.50,2]", "string [1.50,2]"}, {"multipleRecordLinks", "", `["rec1"]`, `string ["rec1"]`},
		{"multipleAttachments", "", `[{"id":"att1","url":"expires","filename":"a.png","size":9}]`, `string [{"id":"att1","filename":"a.png","size":9}]`},
		{"formula", "number", "[2.5]", "float 2.5"}, {"rollup", "number", "[null]", "NULL"}, {"rollup", "checkbox", "[null,null]", "boolean false"},
		{"rollup", "number", `[{"specialValue":"Infinity"}]`, "float Infinity"}, {"rollup", "number", "[2,null]", "string [2,null]"},
		{"rollup", "date", `["2026-03-01"]`, "timestamp 2026-03-01T00:00:00Z"}, {"rollup", "checkbox", "[true,true]", "string [true,true]"},
		{"formula", "date", `{"specialValue":"NaN"}`, "NULL"}, {"formula", "number", `[{"error":"#ERROR!"}]`, "NULL"},
		{"formula", "singleLineText", `["a"]`, `string ["a"]`}, {"formula", "singleLineText", `{"specialValue":"NaN"}`, "string NaN"},
		{"multipleLookupValues", "number", `[1,{"specialValue":"NaN"}]`, `string [1,{"specialValue":"NaN"}]`},
		{"notInventedYet", "", `{"a":1}`, `string {"a":1}`},
	} {
		service := apitest.NewAirtable(t, apitest.Column{ID: "fld", Name: "V", Type: c[0], Result: c[1]})
		service.Add("fld", c[2])
		source, warned := service.Open(t, airtable.Kind(), nil), false
		source.Whole.Warn = func(string, string) { warned = true }
		assert.Equal(t, c[3], source.Cells()[0]["V"], c)
		nulled := c[3] == "NULL" && strings.Contains(c[2], "{")
		assert.Equal(t, nulled || c[0] == "rollup" && strings.HasPrefix(c[3], "string"), warned, c)
	}
}

func TestANumberIsReadFromItsText(t *testing.T) {
	service, source := filled(t, 0)
	service.Add("fldN", "9007199254740993")
	source.Fails(`column "N", row r1: "9007199254740993" has more digits`)

	source.Whole.Filters = []connector.Filter{{Column: source.Whole.Columns[0], Op: "=", Value: warehouse.StringValue("r2")}}
	_, err := source.Try()
	require.ErrorIs(t, err, warehouse.ErrInvalid)
	require.NotContains(t, err.Error(), "9007", "a filter may be hiding the row")

	source.Whole.Columns[2].Type = warehouse.Type{Kind: warehouse.Decimal, Scale: 2}
	require.Equal(t, "decimal(38,2) 9007199254740993.00", source.Cells()[0]["N"])
}

func TestBasesCanBeNamed(t *testing.T) {
	service, _ := filled(t, 0)
	service.Answer("appEmpty/tables", 403, `{"error":"NOT_AUTHORIZED"}`)
	source := service.Open(t, airtable.Kind(), map[string]string{"bases": "appOps, appOps"})
	require.Equal(t, "Ops.Tasks", source.Whole.Table.String())
}
