package warehouse

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
)

// maxNumberText bounds the work of reading a number, far above what a number of any type needs.
const maxNumberText = 1200

// Parse reads the text that [Value.String] writes. It also takes an exponent in a number, and in a
// timestamp a space for the T, any offset or none (meaning UTC), and no seconds or no time at all.
func Parse(t Type, text string) (Value, error) {
	switch t.Kind {
	case Boolean:
		if text == "true" || text == "false" {
			return BoolValue(text == "true"), nil
		}
	case Integer:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return IntValue(i), nil
		}
		if d, ok := parseNumber(text); ok {
			return integerOf(d)
		}
	case Decimal:
		if v, ok := parseSmallDecimal(text, t.Scale); ok {
			return v, nil
		}
		if d, ok := parseNumber(text); ok {
			return decimalAt(d, t.Scale)
		}
	case Float:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_") && !underflows(f, text) {
			return FloatValue(f), nil
		}
	case String:
		return StringValue(text).Convert(t)
	case Bytes:
		if b, err := base64.StdEncoding.DecodeString(text); err == nil {
			return BytesValue(b), nil
		}
		return Value{}, fault.Invalid("", "%s is not base64", fault.Quote(text))
	case Date:
		if t, ok := parsePlainTime(text); ok && len(text) == len(dateLayout) {
			return DateValue(t)
		}
		if day, err := time.Parse(dateLayout, text); err == nil {
			return DateValue(day)
		}
		return Value{}, fault.Invalid("", "%s is not a date such as 2026-03-31", fault.Quote(text))
	case Timestamp:
		return parseTimestamp(text)
	}
	return Value{}, fault.Invalid("", "%s is not a valid %s", fault.Quote(text), t.Kind)
}

func parseNumber(text string) (decimal.Decimal, bool) {
	// The library would read ".-5" as a number.
	if len(text) > maxNumberText || strings.Contains(text, ".-") || strings.Contains(text, ".+") {
		return decimal.Decimal{}, false
	}
	d, err := decimal.NewFromString(text)
	return d, err == nil
}

// underflows tells whether text is a number too small for a float, which was read as zero.
func underflows(f float64, text string) bool {
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	return f == 0 && strings.ContainsAny(mantissa, "123456789")
}

func integerOf(d decimal.Decimal) (Value, error) {
	v, err := decimalAt(d, 0)
	if err != nil || v.hi != v.lo>>63 {
		return Value{}, fault.Invalid("", "%s is not a whole number that fits 64 bits", shortDecimal(d))
	}
	return IntValue(v.lo), nil
}

// parsePlainTime quickly reads a valid date, or a valid timestamp in UTC that has seconds.
func parsePlainTime(text string) (time.Time, bool) {
	const shape = "0000-00-00T00:00:00.000000"
	if len(text) > len("0000-00-00T00:00:00") {
		text = strings.TrimSuffix(text, "Z")
	}
	if n := len(text); n != 10 && n != 19 && (n < 21 || n > len(shape)) {
		return time.Time{}, false
	}
	var parts [7]int
	part := 0
	for i := range len(text) {
		switch c := text[i]; {
		case shape[i] == '0' && c-'0' <= 9:
			parts[part] = parts[part]*10 + int(c-'0')
		case c == shape[i] || c == ' ' && shape[i] == 'T':
			part++
		default:
			return time.Time{}, false
		}
	}
	for i := len(text); part == 6 && i < len(shape); i++ {
		parts[6] *= 10
	}
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6]*1000, time.UTC)
	dateExists := 1 <= parts[1] && parts[1] <= 12 && parts[2] >= 1 && (parts[2] <= 28 || t.Day() == parts[2])
	return t, dateExists && parts[3] < 24 && parts[4] < 60 && parts[5] < 60
}

func parseTimestamp(text string) (Value, error) {
	if t, ok := parsePlainTime(text); ok {
		return TimestampValue(t)
	}
	normal := text
	if len(text) > len(dateLayout) && text[len(dateLayout)] == ' ' {
		normal = text[:len(dateLayout)] + "T" + text[len(dateLayout)+1:]
	}
	// Package time silently drops digits past the ninth.
	if point := strings.IndexAny(normal, ".,"); point >= 0 {
		fraction := normal[point+1:]
		fraction = fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
		if len(strings.TrimRight(fraction, "0")) > 6 {
			return Value{}, fault.Invalid("", "%s is finer than a microsecond", fault.Quote(text))
		}
	}
	for _, layout := range [...]string{
		"2006-01-02T15:04:05", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
		"2006-01-02T15:04", "2006-01-02T15:04Z07:00", dateLayout,
	} {
		if t, err := time.ParseInLocation(layout, normal, time.UTC); err == nil {
			return TimestampValue(t)
		}
	}
	return Value{}, fault.Invalid("", "%s is not a timestamp such as 2026-03-31T09:30:00Z", fault.Quote(text))
}

// Convert returns v as a value of type t, if that loses nothing. It converts among the numbers,
// and between dates and timestamps. Use [Parse] for text.
func (v Value) Convert(t Type) (Value, error) {
	exact := v.kind() == Integer || v.kind() == Decimal
	switch {
	case v.kind() == String && !utf8.ValidString(v.text):
		return Value{}, fault.Invalid("", "%s is not valid UTF-8", fault.Quote(v.text))
	case v.IsNull() || v.Type() == t:
		return v, nil
	case exact && t.Kind == Decimal:
		return decimalAt(v.Decimal(), t.Scale)
	case exact && t.Kind == Integer:
		return integerOf(v.Decimal())
	case exact && t.Kind == Float:
		if f := v.Decimal().InexactFloat64(); decimal.NewFromFloat(f).Equal(v.Decimal()) {
			return FloatValue(f), nil
		}
	case v.kind() == Float && (t.Kind == Integer || t.Kind == Decimal):
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return Parse(t, v.String())
		}
	case v.kind() == Date && t.Kind == Timestamp:
		return TimestampValue(v.Time())
	case v.kind() == Timestamp && t.Kind == Date:
		return DateValue(v.Time())
	}
	return Value{}, fault.Invalid("", "the %s %s does not fit the type %s", v.kind(), fault.Quote(v.String()), t)
}
