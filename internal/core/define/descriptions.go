package define

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// columnEntry is an item of a list of columns in a definition, of any origin.
type columnEntry struct {
	// list is the definition's field that has it, and path leads to the item itself.
	list, path               string
	name, label, description string
	fields                   map[string]json.RawMessage
}

// columnLists is a definition, opened where it describes columns.
type columnLists struct {
	fields map[string]json.RawMessage
	// annotations names the list whose entries only describe columns. It is empty if the entries declare them.
	annotations string
	entries     []columnEntry
}

// annotationsOf is [origin.Annotated.DescriptionsField] for any origin, and empty for one that declares its columns.
func (e *Editor) annotationsOf(originName string, body json.RawMessage, loadedOnly bool) string {
	if annotated, ok := origin.As[origin.Annotated](e.origins, originName); ok {
		return annotated.DescriptionsField(body)
	}
	if _, unopened := e.origins.Find(originName); unopened != nil && loadedOnly {
		return origin.ColumnsField
	}
	return ""
}

// openColumnLists leaves alone what is not a list of objects, which is for the origin to refuse.
func openColumnLists(body json.RawMessage, annotations string) *columnLists {
	c := &columnLists{fields: map[string]json.RawMessage{}, annotations: annotations}
	_ = json.Unmarshal(body, &c.fields) // A new table has no body.
	lists := []string{origin.ColumnsField, "dimensions", "measures"}
	if annotations != "" {
		lists = []string{annotations}
	}
	for _, list := range lists {
		var items []map[string]json.RawMessage
		var texts []struct{ Name, Label, Description string }
		if json.Unmarshal(c.fields[list], &items) != nil || json.Unmarshal(c.fields[list], &texts) != nil {
			continue
		}
		for i, t := range texts {
			c.entries = append(c.entries, columnEntry{list, fault.Index(list, i), t.Name, t.Label, t.Description, items[i]})
		}
	}
	return c
}

// body encodes the definition with its entries as they now are.
func (c *columnLists) body() (json.RawMessage, error) {
	lists := map[string][]map[string]json.RawMessage{}
	for _, entry := range c.entries {
		items := lists[entry.list]
		if delete(entry.fields, "description"); entry.description != "" {
			text, err := Encode("", entry.description)
			if err != nil {
				return nil, err
			}
			entry.fields["description"] = text.Body
		}
		if entry.description != "" || c.annotations == "" {
			items = append(items, entry.fields)
		}
		lists[entry.list] = append([]map[string]json.RawMessage{}, items...)
	}
	whole, err := Encode("", c.fields)
	if err != nil {
		return nil, err
	}
	return overlay(whole.Body, lists)
}

// columnOf returns the position of the column that an entry is about, or -1.
func (c *columnLists) columnOf(entry columnEntry, columns warehouse.Schema) int {
	if c.annotations != "" {
		return meta.FindColumn(columns, entry.name)
	}
	named := func(c warehouse.Column) naming.Named { return naming.Named{Name: c.Name, Label: c.Label} }
	return columns.Index(naming.Kept(columns, named, naming.Named{Name: entry.name, Label: entry.label}))
}

// withDescriptions returns the definition with the given columns' descriptions set, or cleared where empty.
func (c *columnLists) withDescriptions(columns warehouse.Schema, changes []catalogtype.ColumnDescription) (json.RawMessage, error) {
	// An entry for a column that the table lacks goes by the name that it has.
	nameOf := func(at int, written string) string {
		if at < 0 {
			return written
		}
		return columns[at].Name
	}
	positions := map[string]int{}
	for i, entry := range slices.Backward(c.entries) {
		positions[nameOf(c.columnOf(entry, columns), entry.name)] = i
	}
	var faults fault.List
	for i, change := range changes {
		at, field := meta.FindColumn(columns, change.Name), fault.Index("columns", i)
		name := nameOf(at, change.Name)
		switch position, listed := positions[name]; {
		case listed:
			c.entries[position].description = change.Description
		case change.Description == "":
		case at < 0 && len(columns) > 0:
			_, err := columns.Find(name)
			faults.Merge(field+".name", err)
		case c.annotations == "":
			faults.Add(field, "the table's definition has no place for a description of %s", name)
		default:
			encoded, err := Encode("", name)
			faults.Merge(field+".name", err)
			positions[name] = len(c.entries)
			c.entries = append(c.entries, columnEntry{
				list: c.annotations, name: name, description: change.Description, fields: map[string]json.RawMessage{"name": encoded.Body},
			})
		}
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return c.body()
}

// DescribeLoaded sets in a loaded table's definition, which may be nil, the descriptions that came with its columns.
func DescribeLoaded(definition json.RawMessage, columns warehouse.Schema) (json.RawMessage, error) {
	var given []catalogtype.ColumnDescription
	for _, c := range columns {
		if c.Description != "" {
			given = append(given, catalogtype.ColumnDescription{Name: c.Name, Description: c.Description})
		}
	}
	if given == nil {
		return definition, nil
	}
	return openColumnLists(definition, origin.ColumnsField).withDescriptions(columns, given)
}

// withoutDescriptions returns what a definition says besides those of the table and its columns, and its fresh_within.
func (e *Editor) withoutDescriptions(originName string, body json.RawMessage, loadedOnly bool) (json.RawMessage, error) {
	c := openColumnLists(body, e.annotationsOf(originName, body, loadedOnly))
	delete(c.fields, "description")
	delete(c.fields, "fresh_within")
	for i := range c.entries {
		c.entries[i].description = ""
	}
	return c.body()
}

// addDescriptions checks those in a proposal, and puts them in its shape.
//
// A description of a column that the table lacks is refused only if it is new and the columns are certain.
// Otherwise it waits for the column, so that a source which drops one stops nothing and loses no text.
func (e *Editor) addDescriptions(originName string, p *proposal, shape *meta.Shape) error {
	annotations := e.annotationsOf(originName, p.Definition, p.loadedOnly)
	c, saved := openColumnLists(p.Definition, annotations), openColumnLists(p.Saved, annotations)
	columns := shape.Columns
	if columns == nil {
		columns = p.Columns()
	}
	var faults fault.List
	seen := map[string]bool{}
	for _, entry := range c.entries {
		faults.Merge(entry.path, naming.CheckText("description", entry.description, maxDescriptionBytes))
		name, at := entry.name, c.columnOf(entry, columns)
		if at >= 0 {
			name = columns[at].Name
		}
		isNew := func() bool {
			return !slices.ContainsFunc(saved.entries, func(old columnEntry) bool { return old.name == entry.name })
		}
		switch {
		case annotations == "" && (at < 0 || seen[name]): // It is hidden, or is a measure.
			continue
		case seen[name] && isNew():
			faults.Add(entry.path+".name", "%s is described twice", name)
		case at < 0 && shape.Columns != nil && isNew():
			_, err := columns.Find(name)
			faults.Merge(entry.path+".name", err)
		case at < 0 && len(columns) > 0:
			shape.Warnings = append(shape.Warnings, fmt.Sprintf("%s has a description, but is not a column of the table", fault.Quote(name)))
		}
		seen[name] = true
		if entry.description != "" {
			shape.Descriptions = append(shape.Descriptions, catalogtype.ColumnDescription{Name: name, Description: entry.description})
		}
	}
	return faults.Err()
}

// undescribed returns a proposal whose two definitions have no descriptions, to see what else has changed.
func (e *Editor) undescribed(originName string, p *proposal) (bare origin.Proposal, _ error) {
	var errSaved, errProposed error
	bare = p.Proposal
	bare.Saved, errSaved = e.withoutDescriptions(originName, p.Saved, p.loadedOnly)
	bare.Definition, errProposed = e.withoutDescriptions(originName, p.Definition, p.loadedOnly)
	return bare, cmp.Or(errSaved, errProposed)
}
