package managed

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// This file has the rules for spaces around values. Storage format 1 had none, so a value that a record
// already holds, and an enum value that is already declared, stay as they are until someone changes them.

// trim removes every kind of space from both ends, such as no-break, ideographic and zero-width ones.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

// onlySpaces is false for the empty string, which is a value.
func onlySpaces(text string) bool { return text != "" && trim(text) == "" }

func isString(v warehouse.Value) bool { return v.Type().Kind == warehouse.String }

// checkFilled refuses spaces alone in a required column.
func (c column) checkFilled(v warehouse.Value) error {
	if c.required && isString(v) && onlySpaces(v.String()) {
		return fault.Invalid("", "a value is required, and this has only spaces")
	}
	return nil
}

// asDeclared returns the enum value that v stands for, or NULL for spaces alone. Any other value is unchanged.
func (c column) asDeclared(v warehouse.Value) warehouse.Value {
	if len(c.enum) == 0 || v.IsNull() || slices.Contains(c.enum, v.String()) {
		return v
	}
	text := trim(v.String())
	switch at := slices.IndexFunc(c.enum, func(value string) bool { return trim(value) == text }); {
	case onlySpaces(v.String()):
		return warehouse.Value{}
	case slices.Contains(c.enum, text):
		return warehouse.StringValue(text)
	case at >= 0:
		return warehouse.StringValue(c.enum[at])
	}
	return v
}

// replace returns what to store when v is written over the stored value, which is NULL in a new record.
func (c column) replace(stored, v warehouse.Value) (warehouse.Value, error) {
	if v == stored {
		return v, nil
	}
	if err := c.checkFilled(v); err != nil || !c.key || !isString(v) || len(c.enum) > 0 {
		return v, err
	}
	return warehouse.StringValue(trim(v.String())), nil
}

// trimEnums takes the spaces from around a definition's enum values, but for those among the saved columns.
func trimEnums(definition json.RawMessage, saved columns) (json.RawMessage, error) {
	d, cs, _ := decode(definition, saved.schema()) // The caller decodes the result, and reports its faults.
	trimmed := false
	for i, c := range cs {
		at := saved.index(c.Name)
		for j, value := range c.enum {
			if value != trim(value) && (at < 0 || !slices.Contains(saved[at].enum, value)) {
				d.Columns[i].Values[j], trimmed = trim(value), true
			}
		}
	}
	if !trimmed {
		return definition, nil
	}
	return json.Marshal(d)
}
