package demand

import (
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// As returns a constant as a value of type t, or NULL unless every engine is sure to read it as just that.
// No float qualifies, since engines and sources disagree about NaN.
func As(v warehouse.Value, t warehouse.Type) warehouse.Value {
	from, text := v.Type().Kind, v.String()
	converted, err := warehouse.Parse(t, text)
	if v.IsNull() || err != nil {
		return warehouse.Value{}
	}
	sure := false
	switch spelt := from == warehouse.String && converted.String() == text; t.Kind {
	case warehouse.String:
		sure = from == t.Kind
	case warehouse.Boolean, warehouse.Integer:
		sure = from == t.Kind || spelt
	case warehouse.Decimal:
		sure = from == t.Kind || from == warehouse.Integer || spelt
	case warehouse.Date:
		sure = (from == t.Kind || spelt) && neverClamped(converted)
	case warehouse.Timestamp:
		plain := from == warehouse.String && isPlainTime(text, converted.Time())
		sure = (from == t.Kind || from == warehouse.Date || plain) && neverClamped(converted)
	}
	if !sure {
		return warehouse.Value{}
	}
	return converted
}

// neverClamped tells whether every one of ClickHouse's types for dates and times can hold v.
func neverClamped(v warehouse.Value) bool { return 1970 <= v.Time().Year() && v.Time().Year() <= 2105 }

// isPlainTime tells whether text gives t as a date, or a date and time, with no zone.
func isPlainTime(text string, t time.Time) bool {
	whole := t.Format("2006-01-02 15:04:05.000000")
	return strings.HasPrefix(whole, text) && (len(text) == len(time.DateOnly) || len(text) >= len(time.DateTime))
}
