package sqlsource

import (
	"fmt"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// Decode turns what a driver scans into a value of type t, if that loses nothing.
func Decode(raw any, t warehouse.Type) (warehouse.Value, error) {
	switch raw := raw.(type) {
	case []byte:
		return parse(string(raw), t)
	case string:
		return parse(raw, t)
	case bool:
		if t.Kind == warehouse.String {
			return parse(strconv.FormatBool(raw), t)
		}
		if raw {
			return Decode(int64(1), t)
		}
		return Decode(int64(0), t)
	case int64:
		if t.Kind == warehouse.Boolean && (raw == 0 || raw == 1) {
			return warehouse.BoolValue(raw == 1), nil
		}
		return convert(warehouse.IntValue(raw), t)
	case uint64:
		return parse(strconv.FormatUint(raw, 10), t)
	case float32:
		// By its shortest text, so that 0.1 does not become 0.10000000149.
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(raw), 'g', -1, 32), 64)
		return Decode(wide, t)
	case float64:
		return convert(warehouse.FloatValue(raw), t)
	case time.Time:
		return parse(raw.Format(time.RFC3339Nano), t)
	}
	return warehouse.Value{}, fmt.Errorf("the driver gave a value of type %T", raw)
}

func convert(v warehouse.Value, t warehouse.Type) (warehouse.Value, error) {
	if t.Kind == warehouse.String || t.Kind == warehouse.Bytes {
		return parse(v.String(), t)
	}
	return v.Convert(t)
}

func parse(text string, t warehouse.Type) (warehouse.Value, error) {
	switch {
	case t.Kind == warehouse.Bytes:
		return warehouse.BytesValue([]byte(text)), nil
	case t.Kind == warehouse.Boolean && (text == "0" || text == "1"):
		return warehouse.BoolValue(text == "1"), nil
	case t.Kind == warehouse.Date && len(text) > len(time.DateOnly):
		if instant, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Timestamp}, text); err == nil {
			return instant.Convert(t)
		}
	}
	return warehouse.Parse(t, text)
}

// Decimal is the type for a source's decimal: string, if it has more digits than Vintage's.
func Decimal(digits, scale int) warehouse.Type {
	if digits > warehouse.MaxDigits || scale > warehouse.MaxDigits {
		return warehouse.Type{Kind: warehouse.String}
	}
	return warehouse.Type{Kind: warehouse.Decimal, Scale: scale}
}
