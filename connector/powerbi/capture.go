package powerbi

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// The service's limits on one result.
const (
	maxRows   = 100_000
	maxValues = 1_000_000
	// nearMaxBytes is nine tenths of 15 MB, past which rows are dropped with no sign. How the
	// service counts them is not documented.
	nearMaxBytes = 13_500_000
)

type request struct {
	Queries  [1]statement `json:"queries"`
	Settings struct {
		IncludeNulls bool `json:"includeNulls"`
	} `json:"serializerSettings"`
}

type statement struct {
	Query string `json:"query"`
}

// reply can have an error at each level, even with the status 200.
type reply struct {
	Error   *problem
	Results []struct {
		Error  *problem
		Tables []struct {
			Error *problem
			Rows  []json.RawMessage
		}
	}
}

type problem struct {
	Code, Message string
	Details       []struct{ Message string }
	Nested        struct {
		Details []struct{ Detail struct{ Value string } }
	} `json:"pbi.error"`
}

func (p *problem) text() string {
	texts := []string{p.Message}
	for _, detail := range p.Details {
		texts = append(texts, detail.Message)
	}
	for _, nested := range p.Nested.Details {
		texts = append(texts, nested.Detail.Value)
	}
	return strings.TrimSpace(strings.Join(texts, " "))
}

func (r reply) problem() *problem {
	found := r.Error
	for _, result := range r.Results {
		found = cmp.Or(found, result.Error)
		for _, table := range result.Tables {
			found = cmp.Or(found, table.Error)
		}
	}
	return found
}

func explain(body []byte) (code, message string) {
	var r reply
	_ = json.Unmarshal(body, &r) // The status still says something.
	if p := r.problem(); p != nil {
		return p.Code, p.text()
	}
	return "", ""
}

func (d *driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	call := request{Queries: [1]statement{{q.Text}}}
	call.Settings.IncludeNulls = true
	body, err := d.fetch(ctx, webapi.Request{Path: d.dataset + "/executeQueries", JSON: call})
	if err != nil {
		return nil, err
	}
	var r reply
	if err := d.api.Decode(body, &r); err != nil {
		return nil, err
	}
	if p := r.problem(); p != nil {
		cause := strings.TrimSpace(p.Code + " " + p.text())
		return nil, fault.Invalid("", "Power BI gave an error with its result, so none of it is kept: %.500s", cause)
	}
	if len(r.Results) != 1 || len(r.Results[0].Tables) != 1 || r.Results[0].Tables[0].Rows == nil {
		return nil, webapi.Incomplete("Power BI's reply is not one table of rows")
	}
	res, err := readResult(r.Results[0].Tables[0].Rows)
	if err != nil {
		return nil, err
	}
	// A result with no room for another row may have been truncated.
	if len(body) >= nearMaxBytes || res.rows >= maxRows || (res.rows+1)*len(res.columns) > maxValues {
		return nil, fault.TooLarge("the result (%d rows, %d columns, %d bytes) is at or near Power BI's limit of "+
			"100,000 rows, 1,000,000 values or 15 MB, so it may be cut short: ask for less, or split the capture",
			res.rows, len(res.columns), len(body))
	}
	return res.reader(q)
}
