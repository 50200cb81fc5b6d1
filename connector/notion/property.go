package notion

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// property is an object that keeps its value under the name of its type. The results of formulas
// and rollups have that form too.
type property struct {
	id, kind   string
	hasMore    bool
	value, raw json.RawMessage
}

func (p *property) UnmarshalJSON(data []byte) error {
	var head struct {
		ID, Type string
		HasMore  bool `json:"has_more"`
	}
	var members map[string]json.RawMessage
	err := errors.Join(json.Unmarshal(data, &head), json.Unmarshal(data, &members))
	*p = property{head.ID, head.Type, head.HasMore, members[head.Type], append(json.RawMessage(nil), data...)}
	return err
}

// part has what is kept of the objects in a value: a run of text, an option, a user, a page, a file.
type part struct {
	ID, Name  json.RawMessage
	PlainText json.RawMessage `json:"plain_text"`
	External  struct{ URL json.RawMessage }
}

// parts reads a list, or one object as a list of one.
func parts(value json.RawMessage) (all []part, err error) {
	if value[0] == '{' {
		value = webapi.List([]json.RawMessage{value})
	}
	err = json.Unmarshal(value, &all)
	return all, err
}

// cell returns a value of an unknown type as it came.
func (p property) cell() (json.RawMessage, error) {
	switch {
	case p.kind == "" || p.kind == "incomplete" || p.kind == "unsupported":
		return nil, errors.New("its value is one that Notion's API does not compute")
	case webapi.IsNull(p.value):
		return nil, nil
	}
	switch p.kind {
	case "formula", "rollup":
		var result property
		if err := json.Unmarshal(p.value, &result); err != nil {
			return nil, err
		}
		return result.cell()
	case "array":
		return flatten(p.value)
	case "date":
		start, end, err := dateRange(p.value)
		if !webapi.IsNull(end) {
			return webapi.List([]json.RawMessage{start, end}), err
		}
		return start, err
	case "unique_id":
		return uniqueID(p.value)
	case "title", "rich_text":
		return plainText(p.value)
	case "select", "status", "created_by", "last_edited_by", "multi_select", "people", "relation", "files":
		return p.references()
	}
	return p.value, nil
}

// references gives options by name, and users and pages by id. A file that Notion keeps is given by
// name, since its link expires.
func (p property) references() (json.RawMessage, error) {
	all, err := parts(p.value)
	cells := make([]json.RawMessage, len(all))
	for i, one := range all {
		switch {
		case one.External.URL != nil:
			cells[i] = one.External.URL
		case p.kind == "select" || p.kind == "status" || p.kind == "multi_select" || p.kind == "files":
			cells[i] = one.Name
		default:
			cells[i] = one.ID
		}
	}
	if err == nil && p.value[0] == '{' {
		return cells[0], nil
	}
	return webapi.List(cells), err
}

// plainText joins the runs while they are still escaped, so that no invalid character is silently replaced.
func plainText(value json.RawMessage) (json.RawMessage, error) {
	runs, err := parts(value)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	text := json.RawMessage{'"'}
	for _, run := range runs {
		if len(run.PlainText) == 0 || run.PlainText[0] != '"' {
			return nil, errors.New("a run of its text has no plain_text")
		}
		text = append(text, run.PlainText[1:len(run.PlainText)-1]...)
	}
	return append(text, '"'), nil
}

// flatten makes one list of a rollup's originals, which may be lists themselves.
func flatten(value json.RawMessage) (json.RawMessage, error) {
	var originals []property
	if err := json.Unmarshal(value, &originals); err != nil {
		return nil, err
	}
	var cells []json.RawMessage
	for _, original := range originals {
		cell, err := original.cell()
		if err != nil {
			return nil, err
		}
		var several []json.RawMessage
		if original.kind == "date" || json.Unmarshal(cell, &several) != nil || several == nil {
			several = []json.RawMessage{cell}
		}
		cells = append(cells, several...)
	}
	return webapi.List(cells), nil
}

func uniqueID(value json.RawMessage) (json.RawMessage, error) {
	var id struct {
		Prefix string
		Number json.RawMessage
	}
	if err := json.Unmarshal(value, &id); err != nil || id.Prefix == "" || webapi.IsNull(id.Number) {
		return id.Number, err
	}
	return webapi.Text(fmt.Sprintf("%s-%s", id.Prefix, id.Number)), nil
}

// dateRange gives an offset to each time that is written in a named zone.
func dateRange(value json.RawMessage) (start, end json.RawMessage, err error) {
	var date struct {
		Start, End string
		Zone       string `json:"time_zone"`
	}
	if err := json.Unmarshal(value, &date); err != nil {
		return nil, nil, fault.Invalid("", "Notion sent a date that is not one: %v", err)
	}
	const local = "2006-01-02T15:04:05"
	var cells [2]json.RawMessage
	for i, text := range []string{date.Start, date.End} {
		if _, notLocal := time.Parse(local, text); notLocal == nil {
			zone, err := time.LoadLocation(date.Zone)
			if err != nil {
				return nil, nil, fault.Invalid("", "this machine does not know the time zone %s", fault.Quote(date.Zone))
			}
			at, _ := time.ParseInLocation(local, text, zone) // It has just parsed.
			text = at.Format(time.RFC3339Nano)
		}
		if text != "" {
			cells[i] = webapi.Text(text)
		}
	}
	return cells[0], cells[1], nil
}
