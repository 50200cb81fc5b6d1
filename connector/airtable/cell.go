package airtable

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/warehouse"
)

// The schema gives the type of a formula's or rollup's result, but a cell can also hold a list of such
// values, an error, or a special value such as NaN.

// typedResult tells whether a column is computed, and is asked for as something other than text.
func typedResult(c connector.SourceColumn) bool {
	kind, _, _ := strings.Cut(c.Native, " ")
	computed := kind == "formula" || kind == "rollup" || kind == "multipleLookupValues" || kind == "lookup"
	return computed && c.Type.Kind != warehouse.String && c.Type.Kind != warehouse.Bytes
}

// listsAsText returns r's columns, with the type string for each in which some record has several values.
func listsAsText(r connector.Read, all []record) []connector.SourceColumn {
	columns := slices.Clone(r.Columns)
	for i, c := range columns {
		several := func(rec record) bool { return isList(unwrap(rec.Fields[c.ID])) }
		if typedResult(c) && slices.ContainsFunc(all, several) {
			r.Warn("", "the field "+c.Name+" has several values in some records, so it was read as text, with each list in JSON")
			columns[i].Type = warehouse.Type{Kind: warehouse.String}
		}
	}
	return columns
}

func isList(cell json.RawMessage) bool { return len(cell) > 0 && cell[0] == '[' }

// unwrap returns the value in a list of one, and NULL for a list with no value.
func unwrap(cell json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	if !isList(cell) || json.Unmarshal(cell, &items) != nil {
		return cell
	}
	if len(items) == 1 {
		return unwrap(items[0])
	}
	if !slices.ContainsFunc(items, func(item json.RawMessage) bool { return !webapi.IsNull(item) }) {
		return nil
	}
	return cell
}

func (rec record) cell(c connector.SourceColumn, warn connector.Warn) (json.RawMessage, error) {
	cell := rec.Fields[c.ID]
	if typedResult(c) {
		cell = unwrap(cell)
	}
	switch {
	case rec.Fields == nil:
		return nil, webapi.Incomplete("Airtable sent a record without its fields")
	case webapi.IsNull(cell) || string(cell) == "[]" || typedResult(c) && string(cell) == `""`:
		// Airtable leaves out a box that is not ticked.
		if c.Native == "checkbox" || c.Native == "formula of checkbox" || c.Native == "rollup of checkbox" {
			return json.RawMessage("false"), nil
		}
		return nil, nil
	case strings.HasSuffix(c.Native, "multipleAttachments") && isList(cell):
		return attachments(cell), nil
	}
	var computed struct{ SpecialValue, Error json.RawMessage }
	switch isObject := cell[0] == '{' && json.Unmarshal(cell, &computed) == nil; {
	case isObject && computed.Error != nil:
		warn(c.Name, "a formula's error was read as NULL")
		return nil, nil
	case !isObject || computed.SpecialValue == nil:
		return cell, nil
	}
	// A division by zero, or the date of an empty cell, is no value in a type that lacks NaN and infinities.
	if _, err := webapi.Value(c.Type, computed.SpecialValue); err != nil {
		warn(c.Name, "a formula's NaN or infinity was read as NULL")
		return nil, nil //nolint:nilerr // The warning reports it.
	}
	return computed.SpecialValue, nil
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
