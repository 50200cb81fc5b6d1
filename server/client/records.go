package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

// Records lists a managed table's current records.
func (c *Client) Records(ctx context.Context, table string) iter.Seq2[managed.Record, error] {
	return c.FindRecords(ctx, table, managed.RecordQuery{})
}

// FindRecords lists the records that a query chooses. It ignores the query's Count.
func (c *Client) FindRecords(ctx context.Context, table string, q managed.RecordQuery) iter.Seq2[managed.Record, error] {
	query := url.Values{}
	for _, filter := range q.Filters {
		query.Add("filter", filter.String())
	}
	for name, value := range map[string]string{"search": q.Search, "sort": q.Sort} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for name, set := range map[string]bool{"descending": q.Descending, "retracted": q.Retracted} {
		if set {
			query.Set(name, "true")
		}
	}
	return func(yield func(managed.Record, error) bool) {
		t, err := c.Table(ctx, table)
		if err != nil {
			yield(managed.Record{}, err)
			return
		}
		for data, err := range List[json.RawMessage](ctx, c, c.SpacePath("tables", table, "records"), query) {
			var record managed.Record
			if err == nil {
				record, err = readRecord(data, t.Columns)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Record returns a record as it stands, even if it is retracted.
func (c *Client) Record(ctx context.Context, table, id string) (managed.Record, error) {
	return c.callRecord(ctx, table, recordCall{method: http.MethodGet, path: []string{id}})
}

// AddRecord appends a record. If its key is taken, the [catalog.ConflictError] carries the record that has it.
func (c *Client) AddRecord(ctx context.Context, table string, a managed.Addition) (managed.Record, error) {
	return c.callRecord(ctx, table, recordCall{http.MethodPost, nil, &a, &a.Values, a.IdempotencyKey})
}

// EditRecord makes a record's next revision. If someone else has made it, the [catalog.ConflictError] carries theirs.
func (c *Client) EditRecord(ctx context.Context, table, id string, e managed.Edit) (managed.Record, error) {
	method := http.MethodPut
	if e.Merge {
		method = http.MethodPatch
	}
	return c.callRecord(ctx, table, recordCall{method, []string{id}, &e, &e.Values, e.IdempotencyKey})
}

// RetractRecord removes a record from its table permanently.
func (c *Client) RetractRecord(ctx context.Context, table, id string, r managed.Retraction) (managed.Record, error) {
	return c.callRecord(ctx, table, recordCall{http.MethodPost, []string{id, "retract"}, r, nil, r.IdempotencyKey})
}

// recordCall is a request that is answered with a record.
type recordCall struct {
	method string
	// path is below the table's records.
	path []string
	body any
	// values points into body, if that has any.
	values         *managed.Values
	idempotencyKey string
}

// callRecord first asks for the table's columns, since a record's JSON does not say its types.
func (c *Client) callRecord(ctx context.Context, table string, call recordCall) (none managed.Record, _ error) {
	t, err := c.Table(ctx, table)
	if err != nil {
		return none, err
	}
	if call.values != nil {
		if *call.values, err = encodeValues(*call.values, t.Columns); err != nil {
			return none, err
		}
	}
	path := c.SpacePath(append([]string{"tables", table, "records"}, call.path...)...)
	reply, err := c.do(ctx, call.method, path, call.body, call.idempotencyKey)
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok {
		head, _ := conflict.Current.(json.RawMessage)
		if current, err := readRecord(head, t.Columns); err == nil {
			conflict.Current = current
		}
	}
	if err != nil {
		return none, err
	}
	var data json.RawMessage
	if err := reply.Decode(&data); err != nil {
		return none, err
	}
	return readRecord(data, t.Columns)
}

// encodeValues converts each Go value to its column's type, as the library does. Text is left for the server to read.
func encodeValues(values managed.Values, columns warehouse.Schema) (managed.Values, error) {
	encoded := make(managed.Values, len(values))
	var faults fault.List
	for name, given := range values {
		switch given.(type) {
		case json.RawMessage, json.Number:
			encoded[name] = given
			continue
		}
		v, err := warehouse.ValueOf(given)
		if column, unknown := columns.Find(name); err == nil && unknown == nil && v.Type().Kind != warehouse.String {
			v, err = v.Convert(column.Type)
		}
		faults.Merge("values."+name, err)
		encoded[name] = v
	}
	return encoded, faults.Err()
}

func readRecord(data []byte, columns warehouse.Schema) (managed.Record, error) {
	var record struct {
		managed.Record
		Values json.RawMessage `json:"values"`
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return managed.Record{}, unreadable(err)
	}
	members, err := readObject(json.NewDecoder(bytes.NewReader(record.Values)))
	if err != nil {
		return managed.Record{}, unreadable(err)
	}
	for _, m := range members {
		cell := managed.Cell{Column: m.name}
		if at := columns.Index(m.name); at >= 0 {
			cell.Value, err = warehouse.ParseJSON(columns[at].Type, m.value)
		} else {
			err = cell.Value.UnmarshalJSON(m.value) // The column was added a moment ago.
		}
		if err != nil {
			return managed.Record{}, unreadable(err)
		}
		record.Record.Values = append(record.Record.Values, cell)
	}
	return record.Record, nil
}
