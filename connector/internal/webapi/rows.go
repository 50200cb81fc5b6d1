package webapi

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/exact"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// The ids of the columns that a row has beside its cells. No service's own id looks like them.
const (
	RowID     = "row id"
	CreatedAt = "row created at"
	UpdatedAt = "row updated at"
)

// Column describes one of a service's columns.
func Column(id, name, native string, kind warehouse.Kind) connector.SourceColumn {
	return connector.SourceColumn{ID: id, Name: name, Native: native, Type: warehouse.Type{Kind: kind}}
}

// RowColumns describes the columns for a row's id and times, with names such as "page_id".
func RowColumns(noun string) []connector.SourceColumn {
	return []connector.SourceColumn{
		Column(RowID, noun+"_id", "", warehouse.String),
		Column(CreatedAt, noun+"_created_at", "", warehouse.Timestamp),
		Column(UpdatedAt, noun+"_updated_at", "", warehouse.Timestamp),
	}
}

// Record is a row as its service sent it.
type Record struct {
	ID                   string
	CreatedAt, UpdatedAt json.RawMessage
	// Cell returns any other column's value as [Value] takes it.
	Cell func(connector.SourceColumn) (json.RawMessage, error)
}

// Rows answers r with the records that next yields until io.EOF.
func Rows(r connector.Read, next func() (Record, error)) warehouse.Reader {
	count := 0
	return warehouse.NewReader(connector.Schema(r.Columns), func() (warehouse.Row, error) {
		count++
		if r.Limit > 0 && count > r.Limit {
			return nil, io.EOF
		}
		record, err := next()
		if err != nil {
			return nil, err
		}
		if record.ID == "" {
			return nil, Incomplete("the service sent a row with no id")
		}
		return record.row(r)
	}, nil)
}

func (record Record) cell(column connector.SourceColumn) (json.RawMessage, error) {
	switch column.ID {
	case RowID:
		return Text(record.ID), nil
	case CreatedAt:
		return record.CreatedAt, nil
	case UpdatedAt:
		return record.UpdatedAt, nil
	}
	return record.Cell(column)
}

func (record Record) row(r connector.Read) (warehouse.Row, error) {
	row := make(warehouse.Row, len(r.Columns))
	for i, column := range r.Columns {
		cell, err := record.cell(column)
		if err != nil {
			return nil, err
		}
		row[i], err = Value(column.Type, cell)
		if err == nil {
			continue
		}
		const advice = "correct it at the source, or give the column another type under types"
		if len(r.Filters) > 0 { // The row may be one that the space must not see.
			return nil, fault.Invalid("", "column %s has a value that is not a %s: %s", fault.Quote(column.Name), column.Type, advice)
		}
		return nil, fault.Invalid("", "column %s, row %s: %v: %s", fault.Quote(column.Name), record.ID, err, advice)
	}
	return row, nil
}

// Text is a cell that holds s.
func Text(s string) json.RawMessage {
	cell, _ := json.Marshal(s) // A string always encodes.
	return cell
}

// List is a cell that holds others, or NULL if there are none.
func List(items []json.RawMessage) json.RawMessage {
	if len(items) == 0 {
		return nil
	}
	list := json.RawMessage{'['}
	for _, item := range items {
		if IsNull(item) {
			item = json.RawMessage("null")
		}
		list = append(append(list, item...), ',')
	}
	list[len(list)-1] = ']'
	return list
}

// IsNull is true for a cell that is null or absent.
func IsNull(cell json.RawMessage) bool { return len(cell) == 0 || string(cell) == "null" }

// Value reads a cell from its text, exactly or not at all. A list or an object is JSON text.
func Value(t warehouse.Type, cell json.RawMessage) (warehouse.Value, error) {
	if IsNull(cell) {
		return warehouse.Value{}, nil
	}
	text, err := cellText(cell)
	if err != nil {
		return warehouse.Value{}, err
	}
	switch t.Kind {
	case warehouse.Float:
		return exact.Float(text)
	case warehouse.Bytes:
		return warehouse.BytesValue([]byte(text)), nil
	case warehouse.Date:
		// Some services write a date as its midnight, in the document's zone.
		if midnight, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return warehouse.DateValue(midnight)
		}
	case warehouse.Boolean:
		if text == "0" || text == "1" {
			return warehouse.BoolValue(text == "1"), nil
		}
	}
	return warehouse.Parse(t, text)
}

func cellText(cell json.RawMessage) (string, error) {
	if cell[0] == '"' {
		v, err := warehouse.ParseJSON(warehouse.Type{Kind: warehouse.String}, cell)
		return v.String(), err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, cell)
	return compact.String(), err
}
