package console

import (
	"cmp"
	"strings"

	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

// A record's form has an input for each column, and a hidden one with what that first held. Only
// what differs is written, so a value that no input can hold exactly survives an edit of another.
const valuePrefix, wasPrefix = "values.", "was."

// Cell draws the inputs for one column of a record.
func (f form) Cell(column managed.Column, value warehouse.Value) []field {
	name, label := valuePrefix+column.Name, cmp.Or(column.Label, column.Name)
	kind, text := inputFor(column, value)
	var in field
	switch kind {
	case "boolean":
		in = f.Select(name, label, text, options("=", "true=Yes", "false=No"))
	case "enum":
		in = f.Select(name, label, text, optionsOf(append([]string{""}, column.Values...), func(s string) string { return s }))
	default:
		in = f.Input(kind, name, label, text)
	}
	in.Required = column.Required || column.Key
	if column.Type == "timestamp" {
		in.Hint = "In UTC."
	}
	return []field{in, f.Hidden(wasPrefix+column.Name, text)}
}

// inputFor gives the kind of input, and the value as that holds it. It is plain text where a
// browser would otherwise drop or change the value: a number input can turn a typed 1,50 into 150.
func inputFor(column managed.Column, value warehouse.Value) (kind, text string) {
	if !value.IsNull() {
		text = value.String()
	}
	kind, _, _ = strings.Cut(column.Type, "(")
	switch kind {
	case "boolean", "enum", "date":
		return kind, text
	case "integer", "decimal", "float":
		return "text", text
	case "timestamp":
		if value.IsNull() {
			return "datetime-local", ""
		}
		if t := value.Time(); t.Nanosecond() == 0 {
			return "datetime-local", strings.TrimSuffix(t.Format("2006-01-02T15:04:05"), ":00")
		}
	}
	if long(text) || strings.ContainsAny(text, "\r\n") {
		return "textarea", text
	}
	return "text", text
}

// changedValues returns the values that the person changed. An input that was emptied is NULL.
func (v *visit) changedValues() managed.Values {
	values := managed.Values{}
	for name := range v.typed {
		column, ok := strings.CutPrefix(name, valuePrefix)
		if text := v.value(name); ok && text != v.value(wasPrefix+column) {
			values[column] = text
			if text == "" {
				values[column] = nil
			}
		}
	}
	return values
}

// rebase moves a form to the record as it now stands, and keeps only what the person changed.
func (v *visit) rebase() {
	changed := v.changedValues()
	for name := range v.typed {
		if _, keep := changed[strings.TrimPrefix(name, valuePrefix)]; !keep || !strings.HasPrefix(name, valuePrefix) {
			v.typed.Del(name)
		}
	}
}
