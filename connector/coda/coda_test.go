package coda_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/coda"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/apitest"
)

func filled(t *testing.T, rows int) (*apitest.Coda, *apitest.Source) {
	service := apitest.NewCoda(t,
		apitest.Column{ID: "c-1", Name: "A", Type: "text"}, apitest.Column{ID: "c-2", Name: "B", Type: "text"}, apitest.Column{ID: "c-3", Name: "N", Type: "number"})
	for range rows {
		service.Add("c-3", "1")
	}
	return service, service.Open(t, coda.Kind(), nil)
}

func TestBasics(t *testing.T) {
	service, _ := filled(t, 3)
	connectortest.Basics(t, service.Timed(coda.Kind()), service.Settings())
	service.RefusesWrongSecret(t, coda.Kind(), service.Settings(), "The token is not valid")
}

func TestShortPagesAreFollowedWithinTheRates(t *testing.T) {
	service, source := filled(t, 401)
	source.Distinct(401)
	require.Equal(t, "float 1", source.Cells()[400]["N"])
	for range 100 {
		_, err := source.Read(t.Context(), source.Whole)
		require.NoError(t, err)
	}
	require.Zero(t, service.Throttled)
}

func TestARowThatSlipsBetweenPagesFailsTheRead(t *testing.T) {
	service, source := filled(t, 50)
	service.Intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/rows") && r.FormValue("pageToken") != "" {
			service.Rows = service.Rows[1:]
		}
		return false
	}
	source.Fails("49 rows of a table that had 50")
}

func TestSignsOfAPartialRead(t *testing.T) {
	service, source := filled(t, 50)
	service.Rows[45] = service.Rows[0]
	source.Fails("one row twice")
	service.Columns = service.Columns[:2]
	source.Fails(`without the column "N"`)

	other := apitest.NewServer(t)
	service.Answer("/rows", 200, `{"items":[],"nextPageLink":"`+other.URL+`"}`)
	source.Fails("no token")
	require.Zero(t, other.Requests)

	service.Columns[0].ID = "c-new"
	source.Fails("gained a column")
	service.Answer("/grid-1", 200, `{"id":"grid-1"}`)
	source.Fails("how many rows")
}

func TestAStaleSnapshotIsWaitedForOrRefused(t *testing.T) {
	service, source := filled(t, 2)
	service.Stale = 2
	source.Distinct(2)
	service.Stale = 100
	source.Fails("allow_stale")
	service.Open(t, coda.Kind(), map[string]string{"allow_stale": "true", "docs": "dOps"}).Distinct(2)
}

func TestColumns(t *testing.T) {
	const reference = `{"@type":"StructuredValue","additionalType":"row","name":"A, B","url":"u","tableId":"grid-2","rowId":"i-9"}`
	for _, c := range [][3]string{
		{"text", "\"```a, *b*```\"", "string a, *b*"}, {"text", `"**bold**"`, "string **bold**"}, {"text", "\"```a``` or ```b```\"", "string ```a``` or ```b```"},
		{"text", `""`, "NULL"}, {"number", `""`, "NULL"}, {"text", "12", "string 12"}, {"percent", "0.125", "float 0.125"}, {"checkbox", "false", "boolean false"},
		{"currency", `{"@type":"MonetaryAmount","currency":"USD","amount":"12.99"}`, "float 12.99"},
		{"currency", `{"@type":"MonetaryAmount","currency":"USD","amount":12.99}`, "float 12.99"},
		{"date", `"2026-03-01T00:00:00.000+09:00"`, "date 2026-03-01"}, {"dateTime", `"2026-03-01T00:00:00.000+09:00"`, "timestamp 2026-02-28T15:00:00Z"},
		{"person", `{"@type":"Person","name":"A","email":"a@example.com"}`, "string a@example.com"},
		{"lookup", reference, "string i-9"}, {"lookup[]", reference, `string ["i-9"]`},
		{"select[]", "[\"```a, b```\",\"```c```\"]", `string ["a, b","c"]`}, {"select[]", "[]", "NULL"},
	} {
		format, list := strings.CutSuffix(c[0], "[]")
		service := apitest.NewCoda(t, apitest.Column{ID: "c-1", Name: "V", Type: format, List: list})
		service.Add("c-1", c[1])
		assert.Equal(t, c[2], service.Open(t, coda.Kind(), nil).Cells()[0]["V"], c)
	}
}

func TestTextInANumberColumnIsRefused(t *testing.T) {
	service, source := filled(t, 0)
	service.Add("c-3", "\"```tbd```\"")
	source.Fails(`column "N", row r1: "tbd" is not a valid float`)
}
