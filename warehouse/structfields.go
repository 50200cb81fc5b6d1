package warehouse

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// structField is a field that holds a column.
type structField struct {
	index []int
	// heading is the tag's text, or else the field's name in snake case.
	heading string
	// format1Heading is the text from which storage format 1 made the column's name.
	format1Heading string
	typ            Type
	fixedScale     bool
}

var (
	wordStart        = regexp.MustCompile(`([\p{Ll}\p{Lo}\p{Nd}])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	format1WordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
)

func fieldsOf(t reflect.Type) ([]structField, error) {
	if t.Kind() != reflect.Struct {
		return nil, fault.Invalid("", "%s is not a struct", t)
	}
	var fields []structField
	for f := range t.Fields() {
		tag := f.Tag.Get("vintage")
		kind, plain := kindOf(f.Type)
		switch {
		case tag == "-":
		case f.Anonymous && !plain && f.Type.Kind() == reflect.Struct:
			embedded, err := fieldsOf(f.Type)
			if err != nil {
				return nil, err
			}
			for _, e := range embedded {
				e.index = append([]int{f.Index[0]}, e.index...)
				fields = append(fields, e)
			}
		case !f.IsExported():
		case !plain:
			return nil, fault.Invalid("", "field %s is a %s, which no column can hold: tag it `vintage:\"-\"`", f.Name, f.Type)
		default:
			const parted = "${1}${3}_${2}${4}"
			field := structField{
				index: f.Index, typ: Type{Kind: kind},
				heading: naming.Name(wordStart.ReplaceAllString(f.Name, parted)), format1Heading: format1WordStart.ReplaceAllString(f.Name, parted),
			}
			if err := field.readTag(tag); err != nil {
				return nil, fault.Invalid("", "field %s: %v", f.Name, err)
			}
			fields = append(fields, field)
		}
	}
	return fields, nil
}

func (f *structField) readTag(tag string) error {
	heading, option, _ := strings.Cut(tag, ",")
	if heading != "" {
		f.heading, f.format1Heading = heading, heading
	}
	scale, err := strconv.Atoi(strings.TrimPrefix(option, "scale="))
	switch t := &f.typ; {
	case option == "":
	case option == "date" && t.Kind == Timestamp:
		t.Kind = Date
	case err == nil && t.Kind == Decimal:
		t.Scale, f.fixedScale = scale, true
	default:
		return fmt.Errorf("the option %q does not apply to a %s", option, t.Kind)
	}
	return nil
}

// columnsOf gives each field its column, which follows the previous one with its heading.
func columnsOf(fields []structField, previous Schema) (Schema, error) {
	schema, headingOf := make(Schema, len(fields)), map[string][]string{}
	for i, f := range fields {
		name := naming.Name(f.heading)
		if slices.ContainsFunc(headingOf[name], func(other string) bool { return naming.Same(other, f.heading) }) {
			return nil, fault.Invalid(fault.Index("columns", i), "%s is named twice", name)
		}
		schema[i], headingOf[name] = Column{Name: f.heading, Type: f.typ}, append(headingOf[name], f.heading)
	}
	previous = slices.Clone(previous)
	recognizeFormat1(fields, schema, previous)
	schema = schema.NormalizeAfter(previous)
	for i, f := range fields {
		if at := previous.Index(schema[i].Name); at >= 0 && f.typ.Kind == Decimal && !f.fixedScale {
			schema[i].Type.Scale = previous[at].Type.Scale
		}
	}
	return schema, nil
}

// recognizeFormat1 pairs headings with the columns that storage format 1 made for their fields. It kept
// no labels, so a column gets one here if only one field can have made its name.
func recognizeFormat1(fields []structField, headings, previous Schema) {
	madeBy := map[string][]int{}
	for i, f := range fields {
		name := naming.Format1Name(f.format1Heading)
		madeBy[name] = append(madeBy[name], i)
	}
	for at, c := range previous {
		if len(madeBy[c.Name]) != 1 {
			continue
		}
		i := madeBy[c.Name][0]
		f := fields[i]
		hasOwn := slices.ContainsFunc(previous, func(own Column) bool { return own.named().Written() == f.heading })
		if !hasOwn && (c.Label == "" || c.Label == f.format1Heading) {
			previous[at].Label, headings[i].Name = f.format1Heading, f.format1Heading
		}
	}
}

// matchFields finds each column's field. It returns nil when t itself takes the only column.
func matchFields(t reflect.Type, schema Schema) ([][]int, error) {
	if _, plain := kindOf(t); plain {
		if len(schema) != 1 {
			return nil, fault.Invalid("", "%s takes one column, and there are %d: use a struct", t, len(schema))
		}
		return nil, nil
	}
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	columns := schema.Normalize() // A query's columns can have any text for a name.
	found := make([]string, len(fields))
	for i, f := range fields {
		c, _ := columns.Find(f.heading) // A field need not have a column.
		found[i] = c.Name
	}
	targets := make([][]int, len(schema))
	for i, c := range columns {
		candidates := fieldsFor(c, fields, found)
		switch name := fault.Quote(schema[i].Name); {
		case len(candidates) == 0:
			return nil, fault.Invalid("", "%s has no field for the column %s", t, name)
		case len(candidates) > 1:
			return nil, fault.Invalid("", "the column %s could be for the field %s or %s of %s: tag one with the column's name",
				name, t.FieldByIndex(candidates[0].index).Name, t.FieldByIndex(candidates[1].index).Name, t)
		}
		targets[i] = candidates[0].index
		if other := slices.IndexFunc(targets[:i], func(index []int) bool { return slices.Equal(index, targets[i]) }); other >= 0 {
			return nil, fault.Invalid("", "%s has one field for both %s and %s", t, fault.Quote(schema[other].Name), fault.Quote(schema[i].Name))
		}
	}
	return targets, nil
}

// fieldsFor returns the fields that fit a column best: by its exact name, by [Schema.Find], or else by its
// letters and digits alone, as UserID fits userid. Found has the name that Find gives for each field.
func fieldsFor(c Column, fields []structField, found []string) []structField {
	letters := func(text string) string { return strings.ReplaceAll(naming.Name(text), "_", "") }
	own := letters(c.named().Written())
	var exact, byFind, byLetters []structField
	for i, f := range fields {
		switch {
		case f.heading == c.Name:
			exact = []structField{f}
		case found[i] == c.Name:
			byFind = append(byFind, f)
		case own != "" && letters(f.heading) == own && !hasSymbol(f.heading):
			byLetters = append(byLetters, f)
		}
	}
	switch {
	case exact != nil:
		return exact
	case byFind != nil:
		return byFind
	}
	return byLetters
}

// hasSymbol tells whether a heading has more than words, as "Growth %" has.
func hasSymbol(heading string) bool {
	return strings.ContainsFunc(heading, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit, unicode.Space) && !strings.ContainsRune("_-.", r)
	})
}
