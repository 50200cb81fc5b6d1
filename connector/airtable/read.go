package airtable

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	cursorExpired = "LIST_RECORDS_ITERATOR_NOT_AVAILABLE"
	maxPasses     = 3
)

type record struct {
	ID          string
	CreatedTime json.RawMessage
	Fields      map[string]json.RawMessage
}

// Read holds the records in memory if a formula or rollup is among the columns, since only all of
// its values tell whether it needs to be text.
func (d *driver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	next := d.distinctRecords(ctx, r)
	if slices.ContainsFunc(r.Columns, typedResult) {
		all, err := readAll(next, r.Limit)
		if err != nil {
			return nil, err
		}
		r.Columns = listsAsText(r, all)
		next = func() (rec record, _ error) {
			if len(all) == 0 {
				return rec, io.EOF
			}
			rec, all = all[0], all[1:]
			return rec, nil
		}
	}
	return webapi.Rows(r, func() (webapi.Record, error) {
		rec, err := next()
		cell := func(c connector.SourceColumn) (json.RawMessage, error) { return rec.cell(c, r.Warn) }
		return webapi.Record{ID: rec.ID, CreatedAt: rec.CreatedTime, Cell: cell}, err
	}), nil
}

// readAll stops at a limit that is above zero.
func readAll(next func() (record, error), limit int) (all []record, _ error) {
	for limit <= 0 || len(all) < limit {
		rec, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		all = append(all, rec)
	}
	return all, nil
}

// distinctRecords starts again when its cursor expires, and skips the records that it has already returned.
func (d *driver) distinctRecords(ctx context.Context, r connector.Read) func() (record, error) {
	next, pass := d.records(ctx, r), 1
	lastSeen, seenInPass := map[string]int{}, 0 // lastSeen has the last pass that met each record.
	return func() (record, error) {
		for {
			rec, err := next()
			expired := webapi.RefusalIn(err).Code == cursorExpired
			switch {
			case expired && pass < maxPasses:
				next, pass, seenInPass = d.records(ctx, r), pass+1, 0
				continue
			case expired:
				return record{}, webapi.Incomplete("Airtable's cursor expired %d times", pass)
			case errors.Is(err, io.EOF) && seenInPass < len(lastSeen):
				return record{}, webapi.Incomplete("Airtable's cursor expired, and a record read before then has gone")
			case err != nil:
				return record{}, err
			case lastSeen[rec.ID] == pass:
				return record{}, webapi.Incomplete("Airtable sent one record twice")
			}
			fresh := lastSeen[rec.ID] == 0
			lastSeen[rec.ID] = pass
			seenInPass++
			if fresh {
				return rec, nil
			}
		}
	}
}

// records names its fields, so that one deleted meanwhile is an error and not a column of NULL.
func (d *driver) records(ctx context.Context, r connector.Read) func() (record, error) {
	list := struct {
		PageSize int      `json:"pageSize"`
		ByID     bool     `json:"returnFieldsByFieldId"`
		Fields   []string `json:"fields,omitempty"`
		Offset   string   `json:"offset,omitempty"`
	}{PageSize: 100, ByID: true}
	for _, c := range r.Columns {
		if c.ID != webapi.RowID && c.ID != webapi.CreatedAt {
			list.Fields = append(list.Fields, c.ID)
		}
	}
	return webapi.Pages(func(offset string) ([]record, string, error) {
		var page struct {
			Records []record
			Offset  string
		}
		list.Offset = offset
		err := d.Call(ctx, webapi.Request{Path: r.Table.ID + "/listRecords", JSON: list}, &page)
		return page.Records, page.Offset, err
	})
}
