package console

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
)

// binder copies a definition's fields to the form inputs of the same names, or back, so that one list
// of fields serves both directions.
//
// The form and each of its rows carry what they were drawn from, in the hidden input "was". Reading
// starts from that, and takes only the inputs that changed. So a field that has no input survives,
// and so does a value that its input cannot hold exactly.
type binder struct {
	v *visit
	// path is that of a row, and empty outside one.
	path string
	// faults is nil when drawing.
	faults *fault.List
}

func (b binder) drawing() bool { return b.faults == nil }

func (b binder) input(name string) string { return strings.Trim(b.path+"."+name, ".") }

// bound makes the bind function of a [definitionKind].
func bound[T model.Definition](fields func(binder, *T)) func(binder, json.RawMessage) (model.Definition, error) {
	return func(b binder, was json.RawMessage) (model.Definition, error) {
		var definition T
		err := origin.Decode(was, &definition)
		fields(b, &definition)
		return definition, err
	}
}

// These change line breaks as a browser does in an input's value.
var (
	asOneLine = strings.NewReplacer("\r", "", "\n", "")
	asLines   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// bindInput ties a field to an input that shows it as some text.
func bindInput[T any](b binder, name, shown string, field *T, parse func(string) (T, error)) {
	name = b.input(name)
	switch {
	case b.drawing():
		b.v.typed.Set(name, shown)
	case b.v.typed.Has(name) && b.v.value(name) != shown:
		value, err := parse(b.v.value(name))
		*field = value
		b.faults.Merge(name, err)
	}
}

func bindLine[T ~string](b binder, name string, field *T) {
	bindInput(b, name, asOneLine.Replace(string(*field)), field, func(text string) (T, error) { return T(strings.TrimSpace(text)), nil })
}

func bindText(b binder, name string, field *string) {
	bindInput(b, name, asLines.Replace(*field), field, func(text string) (string, error) { return text, nil })
}

func bindFlag(b binder, name string, field *bool) {
	if !b.drawing() {
		*field = b.v.checked(b.input(name))
	} else if *field {
		b.v.typed.Set(b.input(name), "true")
	}
}

func bindDuration(b binder, name string, field *catalog.Duration) {
	shown := ""
	if *field != 0 {
		shown = field.String()
	}
	bindInput(b, name, shown, field, func(text string) (d catalog.Duration, err error) {
		if text := strings.TrimSpace(text); text != "" {
			err = d.UnmarshalText([]byte(text))
		}
		return d, err
	})
}

// bindCount ties a whole number, or a pointer to one. The input is empty for the zero value.
func bindCount[T int | *int64](b binder, name string, field *T) {
	var zero T
	shown := ""
	if *field != zero {
		shown = asJSON(*field)
	}
	bindInput(b, name, shown, field, func(text string) (n T, _ error) {
		if strings.TrimSpace(text) != "" && json.Unmarshal([]byte(text), &n) != nil {
			return zero, errors.New(fault.Quote(text) + " is not a whole number")
		}
		return n, nil
	})
}

// listItem matches one item of a comma-separated list. In double quotes it is taken exactly, with "" for a quote.
var listItem = regexp.MustCompile(`\s*(?:"((?:[^"]|"")*)"|([^,]*?))\s*,`)

func bindList(b binder, name string, field *[]string) {
	shown := make([]string, len(*field))
	for i, item := range *field {
		shown[i] = item
		if item == "" || item != strings.TrimSpace(item) || strings.ContainsAny(item, `,"`) {
			shown[i] = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
	}
	bindInput(b, name, asOneLine.Replace(strings.Join(shown, ", ")), field, func(text string) (items []string, _ error) {
		for _, item := range listItem.FindAllStringSubmatch(text+",", -1) {
			if strings.TrimSpace(item[0]) != "," {
				items = append(items, strings.ReplaceAll(item[1], `""`, `"`)+item[2])
			}
		}
		return items, nil
	})
}

// bindRows ties a list to its rows. Drawing adds them after any that the form has.
func bindRows[T any](b binder, list string, items *[]T, fields func(binder, *T)) {
	paths := b.v.rows(list)
	if b.drawing() {
		for i, item := range *items {
			b.path = fault.Index(list, len(paths)+i)
			b.v.typed.Set(b.path+"#", "")
			b.v.typed.Set(b.input("was"), asJSON(item))
			fields(b, &item)
		}
		return
	}
	*items = make([]T, len(paths))
	for i, path := range paths {
		b.path = path
		if was := b.v.value(b.input("was")); was != "" {
			b.faults.Merge(path, origin.Decode(json.RawMessage(was), &(*items)[i]))
		}
		fields(b, &(*items)[i])
	}
}

// asJSON encodes a plain value of a definition, which cannot fail.
func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
