package powerbi_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/powerbi"
	"github.com/vintage-data/vintage/warehouse"
)

type fixture struct {
	*apitest.PowerBI
	t        *testing.T
	capturer connector.Capturer
	query    connector.Query
}

func open(t *testing.T, rows ...string) *fixture {
	service := apitest.NewPowerBI(t, rows...)
	driver := connectortest.Open(t, service.Timed(powerbi.Kind()), service.Settings())
	return &fixture{service, t, driver.(connector.Capturer), connector.Query{Text: "EVALUATE Sales"}}
}

// capture returns a line of the columns, and then the rows.
func (f *fixture) capture() []string {
	f.t.Helper()
	rows, err := f.capturer.Capture(f.t.Context(), f.query)
	require.NoError(f.t, err)
	var columns []string
	for _, c := range rows.Schema() {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	return append([]string{strings.Join(columns, ", ")}, connectortest.Text(f.t, rows)...)
}

func (f *fixture) fails(kind error, text string) {
	f.t.Helper()
	_, err := f.capturer.Capture(f.t.Context(), f.query)
	require.ErrorIs(f.t, err, kind)
	require.ErrorContains(f.t, err, text)
}

func TestBasics(t *testing.T) {
	f := open(t)
	connectortest.Basics(t, f.Timed(powerbi.Kind()), f.Settings())
	f.RefusesWrongSecret(t, powerbi.Kind(), f.Settings(), "AADSTS7000215")

	_, err := powerbi.Kind().Open(connector.Settings{URL: f.URL})
	for _, field := range []string{"options.tenant", "options.dataset", "secret", "url"} {
		require.ErrorContains(t, err, field)
	}
}

func TestATokenIsKeptAndRenewed(t *testing.T) {
	f := open(t, `{"[n]":1}`)
	for range 125 {
		f.capture()
	}
	require.Equal(t, [2]int{1, 0}, [2]int{f.SignIns, f.Throttled})

	require.NoError(t, f.WaitUntil(t.Context(), f.Now().Add(time.Hour)))
	before := f.Requests
	f.capture()
	require.Equal(t, 2, f.Requests-before, "an old token is not tried")

	f.SignIns = 10
	f.capture()
	require.Equal(t, 11, f.SignIns)
}

func TestAQueryIsOneEvaluate(t *testing.T) {
	f := open(t)
	for query, want := range map[string]string{
		"evaluate Sales": "",
		"// EVALUATE\nDEFINE MEASURE 'It''s'[a]] (] = 1 /* EVALUATE */ EVALUATE {\"EVALUATE \"\"(\"} -- (": "",
		`EVALUATE ADDCOLUMNS('Evaluate', "@x", [@y]) ORDER BY [Evaluate]`:                                  "",
		"EVALUATE A EVALUATE B":         "has 2",
		"EVALUATE A -- x\rEVALUATE B":   "has 2",
		"DEFINE VAR x = 1":              "has 0",
		"SELECT * FROM $SYSTEM.CATALOG": "starts with",
		"-- EVALUATE A":                 "starts with",
		"EVALUATE":                      "needs a table",
		"EVALUATE info.tables()":        "INFO",
		"EVALUATE TOPN(@n, A)":          "parameters",
		"EVALUATE TOPN(1, A":            "( is never closed",
		"EVALUATE {1)":                  ") closes nothing",
		"EVALUATE 'A":                   "' is never closed",
		"EVALUATE A /* EVALUATE B":      "/* is never closed",
	} {
		if _, err := f.capturer.Approve(t.Context(), query); want == "" {
			assert.NoError(t, err, query)
		} else {
			assert.ErrorIs(t, err, warehouse.ErrInvalid, query)
			assert.ErrorContains(t, err, want, query)
		}
	}
	require.Zero(t, f.Requests)
}

func TestColumnsComeFromAllRows(t *testing.T) {
	f := open(t, `{"Sales[Id]":1,"Shop[Id]":9007199254740993,"[None]":null}`, `{"Sales[Id]":2,"Sales[Day]":"2026-03-01T00:00:00","[Paid]":true}`)
	require.Equal(t, []string{
		"Sales Id integer, Shop Id integer, None string, Day timestamp, Paid boolean",
		"1|9007199254740993|NULL|NULL|NULL", "2|NULL|NULL|2026-03-01T00:00:00Z|true",
	}, f.capture())
}

func TestTypesHoldEveryValue(t *testing.T) {
	for _, c := range [][5]string{
		{"1.0", "2", "v float", "1", "2"}, {"1E-07", `"NaN"`, "v float", "1e-07", "NaN"}, {`"007"`, "8", "v string", "007", "8"},
		{"1.5", "922337203685477.5807", "v decimal(38,4)", "1.5000", "922337203685477.5807"},
	} {
		assert.Equal(t, c[2:], open(t, `{"[v]":`+c[0]+`}`, `{"[v]":`+c[1]+`}`).capture())
	}
}

func TestTheLastRunsColumnsAreKept(t *testing.T) {
	f := open(t)
	f.fails(warehouse.ErrInvalid, "names no columns")
	f.query.Previous = warehouse.Schema{{Name: "sum", Label: "Sum", Type: warehouse.Type{Kind: warehouse.Float}}}
	require.Equal(t, []string{"sum float"}, f.capture())
	f.Rows = []string{`{"[Sum]":2}`}
	require.Equal(t, []string{"Sum float", "2"}, f.capture())
	f.Rows = []string{`{"[Sum]":"007"}`}
	require.Equal(t, []string{"Sum string", "007"}, f.capture())
}

func TestAnErrorAtAnyLevelFails(t *testing.T) {
	f := open(t)
	f.query.Text = "EVALUATE Missing"
	f.fails(warehouse.ErrInvalid, "Cannot find table 'Missing'")
	const rows, failure = `"rows":[{"[n]":1}]`, `"error":{"code":"Cut","message":"too many"}`
	for _, body := range []string{
		`{` + failure + `,"results":[{"tables":[{` + rows + `}]}]}`,
		`{"results":[{` + failure + `,"tables":[{` + rows + `}]}]}`,
		"\ufeff" + `{"results":[{"tables":[{` + rows + `,` + failure + `}]}]}`,
	} {
		f.Answer("executeQueries", 200, body)
		f.fails(warehouse.ErrInvalid, "Cut too many")
	}
	for _, body := range []string{`{}`, `{"results":[{"tables":[{}]}]}`, `{"results":[{"tables":[{` + rows + `},{` + rows + `}]}]}`} {
		f.Answer("executeQueries", 200, body)
		f.fails(warehouse.ErrUnavailable, "not one table")
	}
}

func TestAResultNearALimitFails(t *testing.T) {
	for name, rows := range map[string][]string{
		"rows":  slices.Repeat([]string{`{"[n]":1}`}, 100_000),
		"bytes": slices.Repeat([]string{`{"[s]":"` + strings.Repeat("x", 1<<20) + `"}`}, 20),
		"values": append(slices.Repeat([]string{`{}`}, 49_999),
			`{"[`+strings.Join(strings.Split("abcdefghijklmnopqrst", ""), `]":1,"[`)+`]":1}`),
	} {
		t.Run(name, func(t *testing.T) { open(t, rows...).fails(warehouse.ErrTooLarge, "may be cut short") })
	}
}
