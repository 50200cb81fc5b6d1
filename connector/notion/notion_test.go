package notion_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/notion"
)

func filled(t *testing.T, pages int) (*apitest.Notion, *apitest.Source) {
	service := apitest.NewNotion(t, apitest.Column{ID: "title", Name: "Name", Type: "title"})
	for range pages {
		service.Add()
	}
	return service, service.Open(t, notion.Kind(), nil)
}

// linked has the properties that a rollup goes through, after the given ones.
func linked(t *testing.T, columns ...apitest.Column) *apitest.Notion {
	return apitest.NewNotion(t, append(columns,
		apitest.Column{ID: "rel", Name: "Links", Type: "relation"}, apitest.Column{ID: "title", Name: "Name", Type: "title"})...)
}

// list writes a JSON list of n items, numbered from 1.
func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestBasics(t *testing.T) {
	service := apitest.NewNotion(t, apitest.Column{ID: "title", Name: "Name", Type: "title"})
	service.Add()
	service.Add()
	connectortest.Basics(t, service.Timed(notion.Kind()), service.Settings())
	service.RefusesWrongSecret(t, notion.Kind(), service.Settings(), "unauthorized")
}

func TestAReadGoesPastTheCapOnAQuery(t *testing.T) {
	for name, quiet := range map[string]bool{"signalled": false, "not signalled": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service, source := filled(t, 10_050)
			service.Quiet = quiet
			source.Distinct(10_050)
			require.Zero(t, service.Throttled)
		})
	}
}

func TestAWindowThatCannotAdvanceFails(t *testing.T) {
	service, source := filled(t, 0)
	service.Answer("/query", 200, `{"results":[{"object":"page","id":"a","created_time":"2026-03-01T00:00:00.000Z","properties":{"Name":{"id":"title","type":"title","title":[]}}}],
		"has_more":false,"request_status":{"type":"incomplete","incomplete_reason":"query_result_limit_reached"}}`)
	source.Fails("more pages were created in the minute 2026-03-01T00:00:00Z")
}

func TestCellsGoPastTheCapOnReferences(t *testing.T) {
	service := apitest.NewNotion(t,
		apitest.Column{ID: "rel", Name: "Links", Type: "relation"}, apitest.Column{ID: "%3Ea%2F", Name: "People", Type: "people"},
		apitest.Column{ID: "title", Name: "Name", Type: "title"}, apitest.Column{ID: "n", Name: "Count", Type: "rollup"},
		apitest.Column{ID: "o", Name: "Originals", Type: "rollup"}, apitest.Column{ID: "f", Name: "Formula", Type: "formula"})
	for range 129 {
		service.Add("rel", list(2, `{"id":"p%d"}`), "o", `{"type":"array","array":[{"type":"relation","relation":[{"id":"p1"},{"id":"p2"}]}]}`)
	}
	service.Add("rel", list(27, `{"id":"p%d"}`), "%3Ea%2F", list(26, `{"id":"u%d"}`), "title", list(30, `{"plain_text":"%d,"}`),
		"o", `{"type":"array","array":[]}`, "f", `{"type":"number","number":54}`)
	source := service.Open(t, notion.Kind(), nil)
	before := service.Requests
	rows := source.Cells()
	require.Len(t, rows, 130)
	assert.Subset(t, rows[0], map[string]string{"Links": `string ["p1","p2"]`, "Count": "string 2", "Originals": `string ["p1","p2"]`})
	assert.Subset(t, rows[129], map[string]string{
		"Links": "string " + list(27, `"p%d"`), "People": "string " + list(26, `"u%d"`), "Name": "string " + strings.Trim(list(30, "%d"), "[]") + ",",
		"Count": "string 27", "Originals": "string " + list(27, `"p%d"`), "Formula": "string 54",
	})
	assert.Equal(t, 1+2+5*2+1, service.Requests-before, "only the last page's cells are asked for again")

	service.Answer("/properties/rel", 200, `{"results":[],"has_more":false}`)
	source.Fails("0 items of a property that has at least 26")
}

func TestWhatIsComputedFromACutValueIsAskedForAgain(t *testing.T) {
	service := linked(t, apitest.Column{ID: "u", Name: "People", Type: "people"},
		apitest.Column{ID: "f", Name: "Formula", Type: "formula"}, apitest.Column{ID: "o", Name: "Originals", Type: "rollup"})
	service.Add("u", list(26, `{"id":"u%d"}`), "f", `{"type":"number","number":25}`, "o", `{"type":"array","array":[]}`)
	service.Add("o", `{"type":"array","array":[{"type":"relation","relation":[],"has_more":true}]}`)
	source := service.Open(t, notion.Kind(), nil)
	service.Answer("r1/properties/f", 200, `{"type":"formula","formula":{"type":"number","number":26}}`)
	require.Equal(t, "string 26", source.Cells()[0]["Formula"])
	service.Answer("r2/properties/o", 200, `{"results":[{"type":"relation","relation":{"id":"p"}}],"has_more":false,"property_item":{"type":"rollup","rollup":{"type":"array","array":[]}}}`)
	require.Equal(t, `string ["p"]`, source.Cells()[1]["Originals"])
}

func TestSignsOfAPartialRead(t *testing.T) {
	service, source := filled(t, 1)
	service.Columns = nil
	source.Fails(`without the title property "Name"`)
	for body, want := range map[string]string{
		`{"results":[],"has_more":true,"next_cursor":null}`:                                                "where a list goes on",
		`{"results":[{"object":"page","id":"a"}],"has_more":false}`:                                        "only part",
		`{"results":[],"has_more":false,"request_status":{"type":"incomplete","incomplete_reason":"new"}}`: "cut a list short (new)",
	} {
		service.Answer("/query", 200, body)
		source.Fails(want)
	}
	service.Answer("/query", 404, `{"code":"object_not_found"}`)
	source.Fails("shared with")
}

func TestAnIncompleteSearchNamesTheWayRound(t *testing.T) {
	service, source := filled(t, 2)
	service.Answer("/search", 200, `{"results":[],"has_more":false,"request_status":{"type":"incomplete"}}`)
	_, err := source.Discover(t.Context())
	require.ErrorContains(t, err, "data_sources")
	service.Open(t, notion.Kind(), map[string]string{"data_sources": "ds1"}).Distinct(2)
}

func TestProperties(t *testing.T) {
	for _, c := range [][4]string{
		{"rich_text", `[{"plain_text":"a \"b\" "},{"plain_text":"é"}]`, `string a "b" é`}, {"rich_text", "[]", "NULL"},
		{"number", "0.1", "float 0.1"}, {"number", "null", "NULL"}, {"checkbox", "false", "boolean false"},
		{"status", `{"id":"1","name":"Done"}`, "string Done"}, {"multi_select", `[{"id":"1","name":"a, b"}]`, `string ["a, b"]`},
		{"date", "null", "NULL", "NULL"}, {"date", `{"start":"2026-03-01","end":null}`, "timestamp 2026-03-01T00:00:00Z", "NULL"},
		{"date", `{"start":"2026-03-01T09:00:00.000+01:00","end":"2026-03-02"}`, "timestamp 2026-03-01T08:00:00Z", "timestamp 2026-03-02T00:00:00Z"},
		{"date", `{"start":"2026-07-01T09:00:00.000","time_zone":"America/New_York"}`, "timestamp 2026-07-01T13:00:00Z", "NULL"},
		{"unique_id", `{"prefix":"T","number":7}`, "string T-7"}, {"unique_id", `{"prefix":null,"number":7}`, "string 7"},
		{"created_by", `{"object":"user","id":"u1","name":"A"}`, "string u1"},
		{"files", `[{"name":"a.png","file":{"url":"expires"}},{"name":"b","external":{"url":"lasts"}}]`, `string ["a.png","lasts"]`},
		{"formula", `{"type":"boolean","boolean":true}`, "string true"}, {"formula", `{"type":"date","date":{"start":"2026-03-01"}}`, "string 2026-03-01"},
		{"place", `{"lat":1.50}`, `string {"lat":1.50}`},
	} {
		service := apitest.NewNotion(t, apitest.Column{ID: "v", Name: "V", Type: c[0]})
		service.Add("v", c[1])
		row := service.Open(t, notion.Kind(), nil).Cells()[0]
		assert.Equal(t, c[2:], []string{row["V"], row["V end"]}, c)
	}
}

func TestARollupThatNotionDoesNotComputeFails(t *testing.T) {
	service := linked(t, apitest.Column{ID: "v", Name: "Median", Type: "rollup"})
	service.Add("v", `{"type":"unsupported","unsupported":{}}`)
	service.Open(t, notion.Kind(), nil).Fails(`column "Median": its value is one that Notion's API does not compute`)
}
