package warehouse

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// FromStructs returns a Reader with a column for each exported field of T, and of the structs that
// T embeds. UnitPrice becomes unit_price.
//
// A field is a bool, an integer, a float, a string, a []byte, a [time.Time], a shopspring
// decimal.Decimal, or a pointer to one, where nil is NULL. A uint64 becomes a decimal, since it may
// not fit an integer. A tag gives a name and options, or leaves the field out:
//
//	Day   time.Time       `vintage:"sold_on,date"` // a date, and not a timestamp
//	Price decimal.Decimal `vintage:",scale=2"`     // otherwise the largest scale among the rows
//	Note  string          `vintage:"-"`
func FromStructs[T any](structs []T) (Reader, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	schema := make(Schema, len(fields))
	for i, f := range fields {
		schema[i] = f.column
	}
	rows := make([]Row, len(structs))
	for r := range structs {
		rows[r] = make(Row, len(fields))
		for i, f := range fields {
			v, err := valueOf(reflect.ValueOf(&structs[r]).Elem().FieldByIndex(f.index), f.column.Type.Kind == Date)
			if err != nil {
				return nil, fault.Invalid("", "row %d, column %s: %v", r+1, f.column.Name, err)
			}
			if !f.fixedScale {
				schema[i].Type.Scale = max(schema[i].Type.Scale, int(v.scale))
			}
			rows[r][i] = v
		}
	}
	if err := schema.check(); err != nil {
		return nil, err
	}
	// Only now is each decimal column's scale known.
	for r, row := range rows {
		for i, c := range schema {
			if row[i], err = row[i].Convert(c.Type); err != nil {
				return nil, fault.Invalid("", "row %d, column %s: %v", r+1, c.Name, err)
			}
		}
	}
	return FromRows(schema, rows...), nil
}

// Collect reads every row of r into a T, and closes r. T is a struct as for [FromStructs], with a
// field for each column, or for a single column a plain type. A field may also be a [Value], and a
// string takes any value's text. A value that its field cannot hold, such as NULL where the field is
// no pointer, is an error.
func Collect[T any](ctx context.Context, r Reader) ([]T, error) {
	schema := r.Schema()
	targets, err := matchFields(reflect.TypeFor[T](), schema)
	if err != nil {
		_ = r.Close() // The mismatch is the error to report.
		return nil, err
	}
	var collected []T
	for row, err := range All(ctx, r) {
		if err != nil {
			return nil, err
		}
		var item T
		for i, v := range row {
			target := reflect.ValueOf(&item).Elem()
			if targets != nil {
				target = target.FieldByIndex(targets[i])
			}
			if err := assign(target, v); err != nil {
				return nil, fault.Invalid("", "row %d, column %s: %v", len(collected)+1, schema[i].Name, err)
			}
		}
		collected = append(collected, item)
	}
	return collected, nil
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
	loose := func(name string) string { return strings.ReplaceAll(naming.Name(name), "_", "") }
	targets := make([][]int, len(schema))
	for i, c := range schema {
		for _, f := range fields {
			if f.column.Name == c.Name || targets[i] == nil && loose(f.column.Name) == loose(c.Name) {
				targets[i] = f.index
			}
		}
		if targets[i] == nil {
			return nil, fault.Invalid("", "%s has no field for the column %s", t, fault.Quote(c.Name))
		}
		if other := slices.IndexFunc(targets[:i], func(index []int) bool { return slices.Equal(index, targets[i]) }); other >= 0 {
			return nil, fault.Invalid("", "%s has one field for both %s and %s", t, fault.Quote(schema[other].Name), fault.Quote(c.Name))
		}
	}
	return targets, nil
}

type structField struct {
	index      []int
	column     Column
	fixedScale bool
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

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
			name := wordStart.ReplaceAllString(f.Name, "${1}${3}_${2}${4}")
			field := structField{index: f.Index, column: Column{Name: name, Type: Type{Kind: kind}}}
			if err := field.readTag(tag); err != nil {
				return nil, fault.Invalid("", "field %s: %v", f.Name, err)
			}
			fields = append(fields, field)
		}
	}
	return fields, nil
}

func (f *structField) readTag(tag string) error {
	name, option, _ := strings.Cut(tag, ",")
	if name == "" {
		name = f.column.Name
	}
	f.column.Name = naming.Name(name)
	scale, err := strconv.Atoi(strings.TrimPrefix(option, "scale="))
	switch t := &f.column.Type; {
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
