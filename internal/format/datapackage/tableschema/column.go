package tableschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Form is what a file says of a cell, beside its text.
type Form uint8

// The forms.
const (
	// Null is a cell that has no value.
	Null Form = iota
	// Text is spelt as its field says.
	Text
	// Typed is a value of the file's own, such as a JSON number, in the default spelling.
	Typed
	// Either is a sheet's cell, which may be Text or Typed.
	Either
	// Binary is bytes that are not encoded.
	Binary
)

// Cell is a value as a file has it. The zero Cell is NULL.
type Cell struct {
	Text string
	Form Form
}

// Column converts the cells of one field.
type Column struct {
	Field
	// From is the position of its cell in a row, or -1 if the file has none.
	From int
	// Stored is the type of its values. That of a number is known after [Column.Settle].
	Stored warehouse.Type
	// Unchecked has a note on each constraint that cannot be checked.
	Unchecked []string

	missing []marker
	// declared reads the spelling that the field states, and standard the default one of its type.
	declared, standard speller
	digits             digits
	order              dateOrder
	first              firstUnit
	rules              []rule
}

// speller checks a text, and returns it as [warehouse.Parse] reads it.
type speller func(text string) (string, error)

// errMisfit is a text that is not of the field's type, for no more particular reason.
var errMisfit = errors.New("misfit")

var kinds = map[string]warehouse.Kind{
	"boolean": warehouse.Boolean, "integer": warehouse.Integer, "year": warehouse.Integer, "number": warehouse.Decimal,
	"date": warehouse.Date, "datetime": warehouse.Timestamp,
}

func (s Schema) column(f Field, from int) (_ *Column, err error) {
	f.Type = cmp.Or(f.Type, "string")
	c := &Column{Field: f, From: from, Stored: warehouse.Type{Kind: cmp.Or(kinds[f.Type], warehouse.String)}}
	if f.Type == "string" && f.Format == "binary" {
		c.Stored.Kind = warehouse.Bytes
	}
	for _, stated := range [][]marker{{{""}}, s.MissingValues, f.MissingValues} {
		if stated != nil {
			c.missing = stated
		}
	}
	if c.declared, err = f.speller(&c.order); err != nil {
		return nil, err
	}
	if c.standard, err = (Field{Type: f.Type}).speller(nil); err != nil {
		return nil, err
	}
	return c, c.addRules()
}

var (
	yearPattern      = regexp.MustCompile(`^-?\d{4,}$`)
	yearMonthPattern = regexp.MustCompile(`^-?\d{4,}-(0?[1-9]|1[0-2])$`)
	durationPattern  = regexp.MustCompile(`^-?P(([\d.,]+[YMWD])+|([\d.,]+[YMWD])*T([\d.,]+[HMS])+)$`)
	pointPattern     = regexp.MustCompile(`^[+-]?[\d.]+([eE][+-]?\d+)? *, *[+-]?[\d.]+([eE][+-]?\d+)?$`)
)

func (f Field) speller(order *dateOrder) (speller, error) {
	switch f.Type {
	case "string", "any", "list":
		return unchanged(func(string) bool { return true }), nil
	case "integer", "number":
		return f.numberSpeller()
	case "date", "datetime", "time":
		return f.momentSpeller(order)
	case "boolean":
		return f.booleanSpeller(), nil
	case "year":
		return unchanged(yearPattern.MatchString), nil
	case "yearmonth":
		return unchanged(yearMonthPattern.MatchString), nil
	case "duration":
		return unchanged(durationPattern.MatchString), nil
	case "array":
		return unchanged(func(text string) bool { return isJSON(text, "[") }), nil
	case "object", "geojson":
		return unchanged(func(text string) bool { return isJSON(text, "{") }), nil
	case "geopoint":
		return unchanged(func(text string) bool {
			return pointPattern.MatchString(text) || isJSON(text, "[") || isJSON(text, "{")
		}), nil
	}
	return nil, fault.Invalid("type", "%s is not a type of Table Schema", fault.Quote(f.Type))
}

func unchanged(valid func(string) bool) speller {
	return func(text string) (string, error) {
		if !valid(text) {
			return "", errMisfit
		}
		return text, nil
	}
}

func isJSON(text, opening string) bool {
	return strings.HasPrefix(text, opening) && json.Valid([]byte(text))
}

func (f Field) booleanSpeller() speller {
	if f.TrueValues == nil {
		f.TrueValues = []string{"true", "True", "TRUE", "1"}
	}
	if f.FalseValues == nil {
		f.FalseValues = []string{"false", "False", "FALSE", "0"}
	}
	return func(text string) (string, error) {
		isTrue := slices.Contains(f.TrueValues, text)
		if isTrue == slices.Contains(f.FalseValues, text) {
			return "", fault.Invalid("", "%s must be among one of %q and %q", fault.Quote(text), f.TrueValues, f.FalseValues)
		}
		return strconv.FormatBool(isTrue), nil
	}
}

// cell returns the column's cell in a row. Only text keeps the spaces around it.
func (c *Column) cell(row []Cell) Cell {
	if c.From < 0 || slices.Contains(c.missing, marker{row[c.From].Text}) {
		return Cell{}
	}
	cell := row[c.From]
	if c.Type != "string" && c.Type != "any" && c.Type != "list" {
		cell.Text = strings.TrimSpace(cell.Text)
	}
	if slices.Contains(c.missing, marker{cell.Text}) {
		return Cell{}
	}
	return cell
}

func (c *Column) spell(cell Cell) (string, error) {
	if cell.Form == Text || cell.Form == Binary {
		return c.declared(cell.Text)
	}
	text := cell.Text
	if c.Type == "date" {
		text = strings.TrimSuffix(text, "T00:00:00Z")
	}
	if whole, fraction, _ := strings.Cut(text, "."); c.Type == "integer" && strings.Trim(fraction, "0") == "" {
		text = whole
	}
	typed, typedErr := c.standard(text)
	if cell.Form == Typed && c.numeric() {
		return typed, typedErr
	}
	declared, err := c.declared(cell.Text)
	switch {
	case typedErr != nil:
		return declared, err
	case err == nil && declared != typed:
		return "", fault.Invalid("", "%s could be %s, or by its field %s: save the table as CSV", fault.Quote(cell.Text), typed, declared)
	}
	return typed, nil
}

func (f Field) numeric() bool { return f.Type == "integer" || f.Type == "number" }

// Observe shows the column a row, before [Column.Settle]. A cell that does not fit is left for [Column.Value].
func (c *Column) Observe(row []Cell) {
	if !c.numeric() && c.Format != "any" {
		return
	}
	if cell := c.cell(row); cell.Form != Null {
		// Spelling a date notes the order that it proves.
		if text, err := c.spell(cell); err == nil && c.numeric() {
			c.digits.add(text)
			if c.hasUnits() && c.first.unit == "" {
				c.first = firstUnit{c.unitOf(cell.Text), strings.Clone(cell.Text)}
			}
		}
	}
}

// Value converts the column's cell in a row, and checks it against the field's constraints.
func (c *Column) Value(row []Cell) (warehouse.Value, error) {
	cell := c.cell(row)
	switch {
	case cell.Form == Null && c.Constraints.Required:
		return warehouse.Value{}, c.errRequired(row)
	case cell.Form == Null:
		return warehouse.Value{}, nil
	}
	r, err := c.read(cell)
	if err == nil && c.hasUnits() {
		err = c.checkUnit(cell.Text)
	}
	if err != nil {
		return warehouse.Value{}, err
	}
	return r.value, c.checkRules(r)
}

func (c *Column) read(cell Cell) (r reading, err error) {
	if cell.Form == Binary && c.Stored.Kind == warehouse.Bytes {
		value := warehouse.BytesValue([]byte(cell.Text))
		text := value.String()
		return reading{text, text, value}, nil
	}
	r.written = cell.Text
	r.spelt, err = c.spell(cell)
	switch {
	case errors.Is(err, errMisfit):
		err = c.misfit(cell.Text)
	case err != nil:
	case c.Stored.Kind == warehouse.Float:
		r.value, err = exactFloat(r.spelt)
	default:
		r.value, err = warehouse.Parse(c.Stored, r.spelt)
	}
	return r, err
}

func (c *Column) errRequired(row []Cell) error {
	if c.From < 0 || row[c.From].Form == Null {
		return fault.Invalid("", "there is no value, and the field is required")
	}
	return fault.Invalid("", "%s is a missing value, and the field is required", fault.Quote(row[c.From].Text))
}

func (c *Column) misfit(text string) error {
	switch {
	case text == "":
		return fault.Invalid("", `the cell is empty, and "" is not among the missingValues`)
	case c.Format != "" && c.Format != "default":
		return fault.Invalid("", "%s is not a valid %s in the format %s", fault.Quote(text), c.Type, fault.Quote(c.Format))
	}
	return fault.Invalid("", "%s is not a valid %s", fault.Quote(text), c.Type)
}
