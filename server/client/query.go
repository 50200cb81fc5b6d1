package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// Query is one SELECT over the tables of the space, in the warehouse's own dialect.
type Query struct {
	SQL string
	// Params are as in [catalog.Query], and keep their types. A slice is a list, for IN (?).
	Params []any
	// Release, such as "sales@2026-q1", reads the tables as that release pinned them.
	Release string
	// Plan reads the tables as the plan with this id has them.
	Plan string
	// Versions reads the named tables at older versions.
	Versions map[string]int
	// Timeout shortens the server's time limit.
	Timeout time.Duration
}

type queryBody struct {
	SQL      string            `json:"sql"`
	Params   []json.RawMessage `json:"params,omitempty"`
	Release  string            `json:"release,omitempty"`
	Plan     string            `json:"plan,omitempty"`
	Versions map[string]int    `json:"versions,omitempty"`
	Timeout  catalog.Duration  `json:"timeout,omitempty"`
}

// Query streams the rows of q until the reader is closed or ctx ends.
func (c *Client) Query(ctx context.Context, q Query) (warehouse.Reader, error) {
	body := queryBody{q.SQL, make([]json.RawMessage, len(q.Params)), q.Release, q.Plan, q.Versions, catalog.Duration(q.Timeout)}
	for i, given := range q.Params {
		param, err := warehouse.ParamOf(given)
		if err == nil {
			body.Params[i], err = param.MarshalJSON()
		}
		if err != nil {
			return nil, fault.At(fault.Index("params", i), err)
		}
	}
	reply, err := c.Do(ctx, http.MethodPost, c.SpacePath("query")+typedRows, body)
	if err != nil {
		return nil, err
	}
	return readRows(reply)
}

// Select runs q and collects its rows, as [warehouse.Collect] does. It returns all of them or none.
func Select[T any](ctx context.Context, c *Client, q Query) ([]T, error) {
	rows, err := c.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	return warehouse.Collect[T](ctx, rows)
}

// Measure asks for a model's measures. The answer must be closed, which [warehouse.Collect] does.
func (c *Client) Measure(ctx context.Context, q model.Question) (answer model.Answer, _ error) {
	reply, err := c.Do(ctx, http.MethodPost, c.SpacePath("measure")+typedRows, q)
	if err != nil {
		return answer, err
	}
	answer.Rollup, _ = url.PathUnescape(reply.Header.Get("Vintage-Rollup")) // It only informs.
	answer.Reader, err = readRows(reply)
	return answer, err
}

// typedRows asks for {"columns": [...], "rows": [...]}, with an object for each row.
const typedRows = "?format=typed-json"

// readRows ends well only at the closing brace, so rows that are cut short are an error even if a proxy hides the cut.
func readRows(reply *Reply) (warehouse.Reader, error) {
	in := json.NewDecoder(reply)
	var schema warehouse.Schema
	err := expect(in, json.Delim('{'), "columns")
	if err == nil {
		err = in.Decode(&schema)
	}
	if err == nil {
		err = expect(in, "rows", json.Delim('['))
	}
	if err != nil {
		_ = reply.Close() // The first error is the one to report.
		return nil, unreadable(err)
	}
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		if in.More() {
			return readRow(in, schema)
		}
		if err := expect(in, json.Delim(']'), json.Delim('}')); err != nil {
			return nil, unreadable(err)
		}
		_, _ = in.Token() // Reaching the end lets the connection be used again.
		return nil, io.EOF
	}, reply.Close), nil
}

// readRow goes by position, as two columns may have one name.
func readRow(in *json.Decoder, schema warehouse.Schema) (warehouse.Row, error) {
	members, err := readObject(in)
	if err == nil && len(members) != len(schema) {
		err = fmt.Errorf("a row has %d values for %d columns", len(members), len(schema))
	}
	row := make(warehouse.Row, len(schema))
	for i := 0; err == nil && i < len(row); i++ {
		row[i], err = warehouse.ParseJSON(schema[i].Type, members[i].value)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return row, nil
}

type member struct {
	name  string
	value json.RawMessage
}

// readObject returns the members of the next object, in order.
func readObject(in *json.Decoder) (members []member, _ error) {
	if err := expect(in, json.Delim('{')); err != nil {
		return nil, err
	}
	for in.More() {
		name, err := in.Token()
		if err != nil {
			return nil, err
		}
		var m member
		m.name, _ = name.(string) // The decoder gives no other key.
		if err := in.Decode(&m.value); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, expect(in, json.Delim('}'))
}

func expect(in *json.Decoder, tokens ...json.Token) error {
	for _, want := range tokens {
		got, err := in.Token()
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("expected %v, and found %v", want, got)
		}
	}
	return nil
}
