package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on a definition.
const (
	maxDefinitionBytes  = 1 << 20
	maxLabelBytes       = 512
	maxDescriptionBytes = 20_000
	maxKeywords         = 50
)

// Definition says what a table is.
//
// The catalog reads these fields of every body, and leaves the rest to the origin: name, label,
// description, keywords, schedule, retention, and private, which withholds the space's grant from a
// new table, and takes it away when it is turned on later.
type Definition struct {
	Origin string          `json:"origin"`
	Body   json.RawMessage `json:"body"`
	// Base is the revision that was edited, and saving over another is a conflict. [BaseNew] requires
	// that there be none. Zero saves over whatever is there.
	Base int `json:"base_revision,omitempty"`
	// Revision is a draft's own, which [Catalog.UpdateDraft] checks. Anywhere else it stands for a Base
	// that is left zero, as does a field "revision" in the body, which is never stored.
	Revision int `json:"revision,omitempty"`
	// TableID is the table that was edited. With a Base, saving over a later table of the same name is a
	// conflict. A field "table_id" in the body stands for it, and is never stored.
	TableID string `json:"table_id,omitempty"`
}

// BaseNew is the Base of a definition that must make a table.
const BaseNew = -1

// Define encodes an origin's struct as a definition.
func Define(origin string, body any) (Definition, error) {
	if err := naming.CheckUTF8(body); err != nil {
		return Definition{}, err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return Definition{}, err
	}
	return Definition{Origin: origin, Body: bytes.TrimSpace(data.Bytes())}.based()
}

// based returns d with what was edited in Base and TableID, and nowhere else.
func (d Definition) based() (Definition, error) {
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
	rest, err := Define(d.Origin, fields)
	rest.Base, rest.TableID = cmp.Or(d.Base, revision), cmp.Or(d.TableID, tableID)
	return rest, err
}

// header is the part of a body that every origin shares.
type header struct {
	Name        string   `json:"name"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	Schedule    string   `json:"schedule,omitempty"`
	Retention   Duration `json:"retention,omitempty"`
	Private     bool     `json:"private,omitempty"`
}

// header returns the name by the naming rule, with the text as written for a label if there is none.
// The name is set even if other fields are at fault.
func (d Definition) header() (h header, err error) {
	if len(d.Body) > maxDefinitionBytes {
		return h, fault.TooLarge("a definition has at most %d bytes", maxDefinitionBytes)
	}
	if err := naming.CheckText("", string(d.Body), maxDefinitionBytes); err != nil {
		return h, err
	}
	if err := json.Unmarshal(d.Body, &h); err != nil {
		return header{}, fault.Invalid("", "the definition cannot be read: %v", err)
	}
	written := h.Name
	var faults fault.List
	h.Name, err = naming.Declared("name", written)
	faults.Merge("", err)
	faults.Merge("", naming.CheckText("label", h.Label, maxLabelBytes))
	faults.Merge("", naming.CheckText("description", h.Description, maxDescriptionBytes))
	if h.Label == "" {
		h.Label = naming.Label(written, h.Name)
	}
	if len(h.Keywords) > maxKeywords {
		faults.Add("keywords", "there are at most %d", maxKeywords)
	}
	for i, keyword := range h.Keywords {
		faults.Merge("", naming.CheckText(fault.Index("keywords", i), keyword, maxLabelBytes))
	}
	faults.Merge("schedule", checkSchedule(h.Schedule))
	return h, faults.Err()
}

// overlay sets in a body the fields that changes encodes. One that is empty is taken out.
func overlay(body json.RawMessage, changes any) (json.RawMessage, error) {
	encoded, err := Define("", changes)
	if err != nil {
		return nil, err
	}
	var fields, given map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(body, &fields), json.Unmarshal(encoded.Body, &given)); err != nil {
		return nil, err
	}
	for name, value := range given {
		if fields[name] = value; slices.Contains([]string{`""`, `"0s"`, "[]"}, string(value)) {
			delete(fields, name)
		}
	}
	encoded, err = Define("", fields)
	return encoded.Body, err
}

// sameJSON ignores spacing and the order of fields.
func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&v) != nil {
			return string(data)
		}
		return v
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
