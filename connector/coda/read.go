package coda

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

type row struct {
	ID                   string
	CreatedAt, UpdatedAt json.RawMessage
	Values               map[string]json.RawMessage
}

// Read counts its rows against the table's, since a deletion between two pages can hide another row.
func (d *driver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	request := webapi.Request{Path: "docs/" + r.Table.ID}
	if !d.allowStale {
		// Coda then answers 400 until its snapshot has caught up.
		request.Header, request.RetryOn = http.Header{"X-Coda-Doc-Version": {"latest"}}, http.StatusBadRequest
	}
	count, err := d.countRows(ctx, request, r.Table)
	if err != nil {
		return nil, d.advise(err)
	}
	request.Path += "/rows"
	request.Query = url.Values{"valueFormat": {"rich"}, "sortBy": {"createdAt"}, "limit": {"200"}}
	next, seen := list[row](ctx, d, request), map[string]bool{}
	return webapi.Rows(r, func() (webapi.Record, error) {
		row, err := next()
		switch {
		case errors.Is(err, io.EOF) && len(seen) < count:
			err = webapi.Incomplete("Coda sent %d rows of a table that had %d", len(seen), count)
		case err == nil && seen[row.ID]:
			err = webapi.Incomplete("Coda sent one row twice")
		}
		seen[row.ID] = true
		return webapi.Record{ID: row.ID, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt, Cell: row.cell}, d.advise(err)
	}), nil
}

// countRows also checks that discovery, which accepts a stale snapshot, missed no column.
func (d *driver) countRows(ctx context.Context, request webapi.Request, table connector.SourceTable) (rows int, err error) {
	var reply struct{ RowCount *int }
	if err := d.Call(ctx, request, &reply); err != nil {
		return 0, err
	}
	if reply.RowCount == nil {
		return 0, webapi.Incomplete("Coda did not say how many rows the table has")
	}
	request.Path += "/columns"
	columns, err := webapi.All(list[column](ctx, d, request))
	for _, c := range columns {
		if !slices.ContainsFunc(table.Columns, func(known connector.SourceColumn) bool { return known.ID == c.ID }) {
			return 0, webapi.Incomplete("the table has just gained a column")
		}
	}
	return *reply.RowCount, err
}

func (d *driver) advise(err error) error {
	if !d.allowStale && webapi.RefusalIn(err).Status == http.StatusBadRequest {
		return fmt.Errorf("%w: its snapshot may lag behind the doc, so try later or set the option allow_stale", err)
	}
	return err
}

func (r row) cell(c connector.SourceColumn) (json.RawMessage, error) {
	rich, present := r.Values[c.ID]
	if !present {
		return nil, webapi.Incomplete("Coda sent a row without the column %s", fault.Quote(c.Name))
	}
	cell := plain(rich)
	if strings.HasPrefix(c.Native, listOf) && !webapi.IsNull(cell) && cell[0] != '[' {
		cell = webapi.List([]json.RawMessage{cell})
	}
	return cell, nil
}

// plain reduces a rich value to what identifies it. One that it does not know stays as it is.
func plain(rich json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	var linked struct {
		Type                      string `json:"@type"`
		Amount, Email, URL, RowID json.RawMessage
	}
	switch {
	case rich[0] == '"':
		return unfence(rich)
	case rich[0] == '[' && json.Unmarshal(rich, &items) == nil:
		for i, item := range items {
			items[i] = plain(item)
		}
		return webapi.List(items)
	case rich[0] == '{' && json.Unmarshal(rich, &linked) == nil:
		value := map[string]json.RawMessage{
			"MonetaryAmount": linked.Amount, "Person": linked.Email, "StructuredValue": linked.RowID,
			"WebPage": linked.URL, "ImageObject": linked.URL,
		}[linked.Type]
		if value != nil {
			return value
		}
	}
	return rich
}

// unfence takes off the backticks in which Coda wraps text that has no formatting. A blank is NULL.
func unfence(quoted json.RawMessage) json.RawMessage {
	fence, text := []byte("```"), quoted[1:len(quoted)-1]
	if inner, opens := bytes.CutPrefix(text, fence); opens {
		if inner, closes := bytes.CutSuffix(inner, fence); closes && !bytes.Contains(inner, fence) {
			text = inner
		}
	}
	if len(text) == 0 {
		return nil
	}
	return fmt.Appendf(nil, `"%s"`, []byte(text))
}
