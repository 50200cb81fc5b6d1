package duckdb

import (
	"fmt"
	"time"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/warehouse"
)

// native is v as a parameter. Decimals and times go as text, which their placeholders cast.
func native(v warehouse.Value) any {
	switch v.Type().Kind {
	case 0:
		return nil
	case warehouse.Boolean:
		return v.Bool()
	case warehouse.Integer:
		return v.Int()
	case warehouse.Float:
		return v.Float()
	case warehouse.Bytes:
		return v.Bytes()
	}
	return v.String()
}

func arguments(params []warehouse.Value) []any {
	args := make([]any, len(params))
	for i, v := range params {
		args[i] = native(v)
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
