package warehouse

import (
	"context"
	"reflect"

	"github.com/vintage-data/vintage/internal/fault"
)

// FromStructs returns a Reader with a column for each exported field of T, and of the structs that
// T embeds. UnitPrice becomes unit_price.
//
// A field is a bool, an integer, a float, a string, a []byte, a [time.Time], a shopspring
// decimal.Decimal, or a pointer to one, where nil is NULL. A uint64 becomes a decimal, since it may
// not fit an integer. A tag gives a heading and an option, or leaves the field out:
//
//	Day   time.Time       `vintage:"sold_on,date"` // a date, and not a timestamp
//	Price decimal.Decimal `vintage:",scale=2"`     // otherwise the largest scale among the rows
//	Gain  float64         `vintage:"Growth %"`     // the column growth__, with that label
//	Note  string          `vintage:"-"`
func FromStructs[T any](structs []T) (Reader, error) { return FromStructsAfter(structs, nil) }

// FromStructsAfter is [FromStructs] for rows that replace those of a table with the previous columns.
// Each field keeps its column's name, and a decimal with no scale in its tag keeps at least its column's scale.
func FromStructsAfter[T any](structs []T, previous Schema) (Reader, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	schema, err := columnsOf(fields, previous)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(structs))
	for r := range structs {
		rows[r] = make(Row, len(fields))
		for i, f := range fields {
			v, err := valueOf(reflect.ValueOf(&structs[r]).Elem().FieldByIndex(f.index), f.typ.Kind == Date)
			if err != nil {
				return nil, fault.Invalid("", "row %d, column %s: %v", r+1, schema[i].Name, err)
			}
			if !f.fixedScale {
				schema[i].Type.Scale = max(schema[i].Type.Scale, v.scale())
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
