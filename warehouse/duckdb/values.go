package duckdb

import (
	"fmt"
	"time"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/warehouse"
)

// native is v as the appender takes it.
func native(v warehouse.Value) any {
	switch t := v.Type(); t.Kind {
	case warehouse.Boolean:
		return v.Bool()
	case warehouse.Integer:
		return v.Int()
	case warehouse.Decimal:
		return engine.Decimal{Width: warehouse.MaxDigits, Scale: uint8(t.Scale), Value: v.Decimal().Coefficient()}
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

// arguments binds decimals and times as text, which their placeholders cast.
func arguments(params []warehouse.Value) []any {
	args := make([]any, len(params))
	for i, v := range params {
		switch v.Type().Kind {
		case warehouse.Decimal, warehouse.Date, warehouse.Timestamp:
			args[i] = v.String()
		default:
			args[i] = native(v)
		}
	}
	return args
}

// scanned converts what the engine returned for a column that was cast to kind.
func scanned(x any, kind warehouse.Kind) (warehouse.Value, error) {
	switch x := x.(type) {
	case nil:
		return warehouse.Value{}, nil
	case bool:
		return warehouse.BoolValue(x), nil
	case int64:
		return warehouse.IntValue(x), nil
	case engine.Decimal:
		return warehouse.DecimalValue(decimal.NewFromBigInt(x.Value, -int32(x.Scale)))
	case float64:
		return warehouse.FloatValue(x), nil
	case string:
		return warehouse.StringValue(x), nil
	case []byte:
		return warehouse.BytesValue(x), nil
	case time.Time:
		if kind == warehouse.Date {
			return warehouse.DateValue(x)
		}
		return warehouse.TimestampValue(x)
	}
	return warehouse.Value{}, fmt.Errorf("DuckDB returned a %T for a %s", x, kind)
}
