package airtable

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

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

// Read starts again when its cursor expires, and skips the records that it has already returned.
func (d *driver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	next, pass := d.records(ctx, r), 1
	lastSeen, seenInPass := map[string]int{}, 0 // lastSeen has the last pass that met each record.
	return webapi.Rows(r, func() (webapi.Record, error) {
		for {
			rec, err := next()
			expired := webapi.RefusalIn(err).Code == cursorExpired
			switch {
			case expired && pass < maxPasses:
				next, pass, seenInPass = d.records(ctx, r), pass+1, 0
				continue
			case expired:
				return webapi.Record{}, webapi.Incomplete("Airtable's cursor expired %d times", pass)
			case errors.Is(err, io.EOF) && seenInPass < len(lastSeen):
				return webapi.Record{}, webapi.Incomplete("Airtable's cursor expired, and a record read before then has gone")
			case err != nil:
				return webapi.Record{}, err
			case lastSeen[rec.ID] == pass:
				return webapi.Record{}, webapi.Incomplete("Airtable sent one record twice")
			}
			fresh := lastSeen[rec.ID] == 0
			lastSeen[rec.ID] = pass
			seenInPass++
			if fresh {
				cell := func(c connector.SourceColumn) (json.RawMessage, error) { return rec.cell(c, r.Warn) }
				return webapi.Record{ID: rec.ID, CreatedAt: rec.CreatedTime, Cell: cell}, nil
			}
		}
	}), nil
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

func (rec record) cell(c connector.SourceColumn, warn connector.Warn) (json.RawMessage, error) {
	cell := rec.Fields[c.ID]
	switch {
	case rec.Fields == nil:
		return nil, webapi.Incomplete("Airtable sent a record without its fields")
	case webapi.IsNull(cell):
		// Airtable leaves out a box that is not ticked.
		if c.Native == "checkbox" || c.Native == "formula of checkbox" || c.Native == "rollup of checkbox" {
			return json.RawMessage("false"), nil
		}
		return nil, nil
	case strings.HasSuffix(c.Native, "multipleAttachments"):
		return attachments(cell), nil
	}
	var computed struct{ SpecialValue, Error json.RawMessage }
	if cell[0] == '{' && json.Unmarshal(cell, &computed) == nil {
		if computed.Error != nil {
			warn(c.Name, "a formula's error was read as NULL")
			return nil, nil
		}
		if computed.SpecialValue != nil {
			return computed.SpecialValue, nil
		}
	}
	return cell, nil
}

// attachments drops the links, which expire, and would make each sync look like a change.
func attachments(cell json.RawMessage) json.RawMessage {
	var files []struct {
		ID       json.RawMessage `json:"id"`
		Filename json.RawMessage `json:"filename,omitempty"`
		Type     json.RawMessage `json:"type,omitempty"`
		Size     json.RawMessage `json:"size,omitempty"`
	}
	if json.Unmarshal(cell, &files) != nil {
		return cell
	}
	lasting, _ := json.Marshal(files) // It was JSON a moment ago.
	return lasting
}
