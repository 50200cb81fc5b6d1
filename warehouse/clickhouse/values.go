package clickhouse

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/warehouse"
)

// native is v as a batch takes it.
func native(v warehouse.Value) any {
	switch v.Type().Kind {
	case warehouse.Boolean:
		return v.Bool()
	case warehouse.Integer:
		return v.Int()
	case warehouse.Decimal:
		return v.Decimal()
	case warehouse.Float:
		return v.Float()
	case warehouse.String:
		return v.String()
	case warehouse.Bytes:
		return v.Bytes()
	case warehouse.Date, warehouse.Timestamp:
		return v.Time()
	}
	return nil
}

// cell is where one column of a result is scanned, and how to take its value from there.
type cell struct {
	target any
	take   func() (warehouse.Value, error)
}

func newCell(t warehouse.Type) cell {
	switch t.Kind {
	case warehouse.Boolean:
		return cellOf(infallible(warehouse.BoolValue))
	case warehouse.Integer:
		return cellOf(infallible(warehouse.IntValue))
	case warehouse.Decimal:
		return cellOf[decimal.Decimal](warehouse.DecimalValue)
	case warehouse.Float:
		return cellOf(infallible(warehouse.FloatValue))
	case warehouse.Bytes:
		return cellOf(infallible(func(s string) warehouse.Value { return warehouse.BytesValue([]byte(s)) }))
	case warehouse.Date:
		return cellOf[time.Time](warehouse.DateValue)
	case warehouse.Timestamp:
		return cellOf[time.Time](warehouse.TimestampValue)
	}
	return cellOf(func(s string) (warehouse.Value, error) { return warehouse.StringValue(s).Convert(t) })
}

func cellOf[T any](convert func(T) (warehouse.Value, error)) cell {
	var scanned *T
	return cell{&scanned, func() (warehouse.Value, error) {
		x := scanned
		scanned = nil
		if x == nil {
			return warehouse.Value{}, nil
		}
		return convert(*x)
	}}
}

func infallible[T any](convert func(T) warehouse.Value) func(T) (warehouse.Value, error) {
	return func(x T) (warehouse.Value, error) { return convert(x), nil }
}
