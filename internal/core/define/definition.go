package define

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on a definition.
const (
	maxDefinitionBytes  = 1 << 20
	maxDescriptionBytes = 20_000
	maxKeywords         = 50
)

// Encode encodes an origin's struct as a definition.
func Encode(origin string, body any) (catalogtype.Definition, error) {
	if err := naming.CheckUTF8(body); err != nil {
		return catalogtype.Definition{}, err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return catalogtype.Definition{}, err
	}
	return withBase(catalogtype.Definition{Origin: origin, Body: bytes.TrimSpace(data.Bytes())})
}

// withBase returns d with what was edited in Base and TableID, and nowhere else.
func withBase(d catalogtype.Definition) (catalogtype.Definition, error) {
	d.Base, d.Revision = cmp.Or(d.Base, d.Revision), 0
	var fields map[string]json.RawMessage
	if bytes.Contains(d.Body, []byte(`"revision"`)) || bytes.Contains(d.Body, []byte(`"table_id"`)) {
		_ = json.Unmarshal(d.Body, &fields) // A body that is no object is refused where it is read.
	}
	if fields["revision"] == nil && fields["table_id"] == nil {
		return d, nil
	}
	var revision int
	if given := fields["revision"]; given != nil && (json.Unmarshal(given, &revision) != nil || revision < 0) {
		return d, fault.Invalid("revision", "must be the number that was read, or be left out")
	}
	var tableID string
	if given := fields["table_id"]; given != nil && json.Unmarshal(given, &tableID) != nil {
		return d, fault.Invalid("table_id", "must be the id that was read, or be left out")
	}
	delete(fields, "revision")
	delete(fields, "table_id")
	rest, err := Encode(d.Origin, fields)
	rest.Base, rest.TableID = cmp.Or(d.Base, revision), cmp.Or(d.TableID, tableID)
	return rest, err
}

// header is the part of a body that every origin shares.
type header struct {
	Name        string               `json:"name"`
	Label       string               `json:"label,omitempty"`
	Description string               `json:"description,omitempty"`
	Keywords    []string             `json:"keywords,omitempty"`
	Schedule    string               `json:"schedule,omitempty"`
	Retention   catalogtype.Duration `json:"retention,omitempty"`
	FreshWithin catalogtype.Duration `json:"fresh_within,omitempty"`
	Private     bool                 `json:"private,omitempty"`
	// written is the name as the body has it.
	written string
}

// readHeaderIn is [readHeader], with the name of the table that the definition saves over, if there is one.
func (e *Editor) readHeaderIn(ctx context.Context, space string, d catalogtype.Definition) (header, error) {
	h, faults := readHeader(d)
	if h.Name == "" {
		return h, faults
	}
	_, name, err := e.meta.TableDeclared(ctx, space, h.written)
	h.Name = name
	return h, cmp.Or(err, faults)
}

// readHeader returns the name that the rule gives. It is set even if other fields are at fault.
func readHeader(d catalogtype.Definition) (h header, err error) {
	if len(d.Body) > maxDefinitionBytes {
		return h, fault.TooLarge("a definition has at most %d bytes", maxDefinitionBytes)
	}
	if err := naming.CheckText("", string(d.Body), maxDefinitionBytes); err != nil {
		return h, err
	}
	if err := json.Unmarshal(d.Body, &h); err != nil {
		return header{}, fault.Invalid("", "the definition cannot be read: %v", err)
	}
	h.written = h.Name
	var faults fault.List
	h.Name, err = naming.Declared("name", h.written)
	faults.Merge("", err)
	faults.Merge("", naming.CheckText("label", h.Label, naming.MaxLabelBytes))
	faults.Merge("", naming.CheckText("description", h.Description, maxDescriptionBytes))
	if len(h.Keywords) > maxKeywords {
		faults.Add("keywords", "there are at most %d", maxKeywords)
	}
	for i, keyword := range h.Keywords {
		faults.Merge("", naming.CheckText(fault.Index("keywords", i), keyword, naming.MaxLabelBytes))
	}
	faults.Merge("schedule", meta.CheckSchedule(h.Schedule))
	return h, faults.Err()
}

// overlay sets in a body the fields that changes encodes. One that is empty is taken out.
func overlay(body json.RawMessage, changes any) (json.RawMessage, error) {
	encoded, err := Encode("", changes)
	if err != nil {
		return nil, err
	}
	var fields, given map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(body, &fields), json.Unmarshal(encoded.Body, &given)); err != nil {
		return nil, err
	}
	for name, value := range given {
		fields[name] = value
		if slices.Contains([]string{`""`, `"0s"`, "[]"}, string(value)) {
			delete(fields, name)
		}
	}
	encoded, err = Encode("", fields)
	return encoded.Body, err
}
