package warehouse

import (
	"math"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// Value is one cell. The zero Value is NULL. Values are comparable: == holds when type and content
// are the same, so 1.5 differs from 1.50, and NaN equals NaN.
//
// An accessor such as [Value.Int] returns its type's zero for NULL, and panics on another kind.
type Value struct {
	// A value has four words, the most that the compiler keeps in registers, so its type has no field of its own.
	// A decimal has its digits in hi and lo, and a [scaleMark] in text. Any other kind has its [Kind.mark] in hi.
	text   string
	hi, lo int64
}

// mark is far below the upper half of any number of 38 digits.
func (k Kind) mark() int64 { return math.MinInt64 + int64(k) }

// scaleMark is a text that is one byte longer than the scale.
func scaleMark(scale int) string { return "......................................."[:scale+1] }

func (v Value) kind() Kind {
	switch {
	case v.hi <= Timestamp.mark():
		return Kind(v.hi - math.MinInt64)
	case v.text == "":
		return 0
	}
	return Decimal
}

func (v Value) scale() int {
	if v.kind() != Decimal {
		return 0
	}
	return len(v.text) - 1
}

const (
	secondsPerDay = 24 * 60 * 60
	dateLayout    = "2006-01-02"

	// The years 1 to 9999 are from firstSecond up to endSecond, in Unix time.
	firstSecond, endSecond = -62135596800, 253402300800
)

// BoolValue returns a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{hi: Boolean.mark(), lo: 1}
	}
	return Value{hi: Boolean.mark()}
}

// IntValue returns an integer.
func IntValue(i int64) Value { return Value{hi: Integer.mark(), lo: i} }

// FloatValue returns a float.
func FloatValue(f float64) Value {
	if math.IsNaN(f) {
		f = math.NaN() // Engines disagree on a NaN's sign and payload.
	}
	return Value{hi: Float.mark(), lo: int64(math.Float64bits(f))}
}

// StringValue returns a string. Text that is not valid UTF-8 is refused when it is stored.
func StringValue(s string) Value { return Value{hi: String.mark(), text: s} }

// BytesValue returns a copy of b.
func BytesValue(b []byte) Value { return Value{hi: Bytes.mark(), text: string(b)} }

// DateValue returns the date that t shows in its own zone. It refuses a time of day.
func DateValue(t time.Time) (Value, error) {
	if s := t.Unix(); t.Location() == time.UTC && s%secondsPerDay == 0 && t.Nanosecond() == 0 && firstSecond <= s && s < endSecond {
		return Value{hi: Date.mark(), lo: s / secondsPerDay}, nil
	}
	year, month, day := t.Date()
	if hour, minute, second := t.Clock(); hour+minute+second+t.Nanosecond() != 0 {
		return Value{}, fault.Invalid("", "%s is not a date: it has a time of day", t.Format(time.RFC3339Nano))
	}
	if year < 1 || year > 9999 {
		return Value{}, fault.Invalid("", "%s is outside the years 1 to 9999", t.Format(dateLayout))
	}
	return Value{hi: Date.mark(), lo: time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}, nil
}

// TimestampValue returns the instant t. It refuses a fraction finer than a microsecond.
func TimestampValue(t time.Time) (Value, error) {
	if t.Nanosecond()%1000 != 0 {
		return Value{}, fault.Invalid("", "%s is finer than a microsecond: truncate it first", t.Format(time.RFC3339Nano))
	}
	if s := t.Unix(); s < firstSecond || s >= endSecond {
		return Value{}, fault.Invalid("", "%s is outside the years 1 to 9999", t.Format(time.RFC3339Nano))
	}
	return Value{hi: Timestamp.mark(), lo: t.UnixMicro()}, nil
}

// IsNull tells whether v is NULL.
func (v Value) IsNull() bool { return v.hi == 0 && v.text == "" }

// Type is the zero Type for NULL.
func (v Value) Type() Type { return Type{v.kind(), v.scale()} }

func (v Value) expect(kind Kind) {
	if is := v.kind(); is != kind && is != 0 {
		panic(misread{is, kind})
	}
}

// misread is what an accessor of the wrong kind panics with. It builds its text late, so that the accessors can be inlined.
type misread struct{ is, as Kind }

func (m misread) Error() string {
	return "warehouse: a value of kind " + m.is.String() + " was read as " + m.as.String()
}

// Bool returns a boolean's content.
func (v Value) Bool() bool {
	v.expect(Boolean)
	return v.lo != 0
}

// Int returns an integer's content.
func (v Value) Int() int64 {
	v.expect(Integer)
	return v.lo
}

// Float returns a float's content.
func (v Value) Float() float64 {
	v.expect(Float)
	return math.Float64frombits(uint64(v.lo))
}

// Bytes returns a copy of the content of a bytes value.
func (v Value) Bytes() []byte {
	v.expect(Bytes)
	if v.IsNull() {
		return nil
	}
	return []byte(v.text)
}

// Time returns a timestamp, or a date's midnight, in UTC.
func (v Value) Time() time.Time {
	switch v.kind() {
	case Date:
		return time.Unix(v.lo*secondsPerDay, 0).UTC()
	case 0:
		return time.Time{}
	}
	v.expect(Timestamp)
	return time.UnixMicro(v.lo).UTC()
}
