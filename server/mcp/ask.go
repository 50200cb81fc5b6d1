package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func (t tools) addAsking(s *sdk.Server) {
	add(t, s, &sdk.Tool{
		Name: "query", Annotations: reads(),
		Description: "Run one SELECT over the tables, by their bare names, in the warehouse's SQL: DuckDB's or ClickHouse's. " +
			"Only the first rows come back, so aggregate and filter in the SQL.",
	}, t.query)
	add(t, s, &sdk.Tool{
		Name: "measure", Annotations: reads(),
		Description: "Ask for a model's measures, such as revenue, at any grouping. " +
			"These are the team's agreed numbers, so prefer them to your own SQL.",
	}, t.measure)
}

// source says which state of the tables is read.
type source struct {
	Release string `json:"release,omitempty" jsonschema:"Read a release, which never changes: DATASET@LABEL or DATASET@latest."`
	Plan    string `json:"plan,omitempty" jsonschema:"Read the tables as the plan with this id has them."`
}

type queryBody struct {
	SQL string `json:"sql" jsonschema:"One SELECT."`
	source
}

type queryArguments struct {
	queryBody
	limited
}

func (t tools) query(ctx context.Context, in queryArguments) (rows, error) {
	in.SQL = withLimit(in.SQL, in.most()+1)
	return t.firstRows(ctx, "query", in.queryBody, in.most())
}

type measureArguments struct {
	Model     string           `json:"model" jsonschema:"A table that has measures."`
	Measures  []string         `json:"measures" jsonschema:"Their names."`
	By        []string         `json:"by,omitempty" jsonschema:"Columns, or expressions such as date_trunc('month', day) AS month."`
	Where     []string         `json:"where,omitempty" jsonschema:"Conditions that a row must all meet, such as town = 'Oslo'."`
	Order     []warehouse.Sort `json:"order,omitempty" jsonschema:"Dimensions and measures to sort by. The default is the dimensions."`
	Subtotals bool             `json:"subtotals,omitempty" jsonschema:"Add a row for each group of the first dimensions, and a total."`
	source
	limited
}

func (t tools) measure(ctx context.Context, in measureArguments) (rows, error) {
	return t.firstRows(ctx, "measure", model.Question{
		Model: in.Model, Measures: in.Measures, By: in.By, Where: in.Where, Order: in.Order, Subtotals: in.Subtotals,
		Release: in.Release, Plan: in.Plan, Limit: in.most() + 1,
	}, in.most())
}

// rows has an object for each row, with its values as the API wrote them.
type rows struct {
	extent
	Rows []json.RawMessage `json:"rows"`
}

func (r *rows) leaveOutRest() {
	r.leaveOut(fmt.Sprintf("These are only the first %d rows, and there are more. A result holds at most %d rows and %d KiB: "+
		"aggregate, filter, or ask for fewer or shorter columns.", len(r.Rows), maxItems, maxResultBytes>>10))
}

// firstRows reads a route's rows until the result is full, and then hangs up. A reply that fails midway is an error.
func (t tools) firstRows(ctx context.Context, route string, body any, most int) (rows, error) {
	reply, err := t.api.Do(ctx, http.MethodPost, t.api.SpacePath(route), body)
	if err != nil {
		return rows{}, err
	}
	defer reply.Close()
	bounded := &io.LimitedReader{R: reply, N: maxResultBytes}
	decoder, result := json.NewDecoder(bounded), rows{Rows: []json.RawMessage{}}
	_, err = decoder.Token()
	for err == nil && decoder.More() {
		if len(result.Rows) == most {
			result.leaveOutRest()
			return result, nil
		}
		var row json.RawMessage
		if err = decoder.Decode(&row); err == nil {
			result.Rows = append(result.Rows, row)
		}
	}
	if err == nil {
		_, err = decoder.Token() // Only the closing bracket shows that the rows are all there.
	}
	switch {
	case err != nil && bounded.N == 0:
		result.leaveOutRest()
	case err != nil:
		return rows{}, fmt.Errorf("the query failed after its first rows, perhaps at a limit, and the server's log says why (%w)", err)
	}
	return result, nil
}
