package types

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/warehouse"
)

// Parse reads the text of a value that is no array or interval. An instant with no offset is in the zone.
func (t *Type) Parse(text string, zone *time.Location) (warehouse.Value, error) {
	trimmed, code := strings.TrimSpace(text), sqlstate.InvalidText
	switch t.Kind {
	case warehouse.String:
		return warehouse.StringValue(text), nil
	case warehouse.Boolean:
		if b, ok := ParseBool(trimmed); ok {
			return warehouse.BoolValue(b), nil
		}
	case warehouse.Integer:
		n, err := strconv.ParseInt(trimmed, 10, 64)
		if err == nil && t.Holds(n) {
			return warehouse.IntValue(n), nil
		} else if err == nil || errors.Is(err, strconv.ErrRange) {
			return warehouse.Value{}, sqlstate.OutOfRange.Errorf("%s is out of range for type %s", fault.Quote(text), t.Title)
		}
	case warehouse.Decimal:
		if d, err := decimal.NewFromString(trimmed); err == nil {
			v, err := warehouse.DecimalValue(d)
			if err != nil {
				return v, sqlstate.OutOfRange.Errorf("%v", err)
			}
			return v, nil
		}
	case warehouse.Float:
		f, err := strconv.ParseFloat(trimmed, int(t.Size)*8)
		if errors.Is(err, strconv.ErrRange) || err == nil && f == 0 && notZero.MatchString(trimmed) {
			return warehouse.Value{}, sqlstate.OutOfRange.Errorf("%s is out of range for type %s", fault.Quote(text), t.Title)
		} else if err == nil {
			return warehouse.FloatValue(f), nil
		}
	case warehouse.Bytes:
		digits, isHex := strings.CutPrefix(text, `\x`)
		if b, err := hex.DecodeString(digits); isHex && err == nil {
			return warehouse.BytesValue(b), nil
		} else if !strings.Contains(text, `\`) {
			return warehouse.BytesValue([]byte(text)), nil
		}
	default:
		if m := isoTime.FindStringSubmatch(t.inFull(trimmed)); m != nil {
			if v, ok := t.timeOf(m, zone); ok {
				return v, nil
			}
			return warehouse.Value{}, sqlstate.DatetimeOverflow.Errorf("date/time field value out of range: %s", fault.Quote(text))
		}
		code = sqlstate.InvalidDatetime
	}
	return warehouse.Value{}, code.Errorf("invalid input syntax for type %s: %s", t.Title, fault.Quote(text))
}

// ParseBool reads a boolean value or setting.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "on", "1":
		return true, true
	case "f", "false", "n", "no", "off", "0":
		return false, true
	}
	return false, false
}

var notZero = regexp.MustCompile(`^[+-]?[0.]*[1-9]`)

// isoTime is ISO 8601, the one form whose meaning no setting changes.
var isoTime = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:[ T](\d\d?:\d\d)(:\d\d(?:\.\d+)?)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d){0,2})?$`)

// inFull writes out a time that has no date.
func (t *Type) inFull(text string) string {
	switch {
	case t == Time && !isoTime.MatchString(text):
		return "1970-01-01 " + text
	case t != Time && strings.EqualFold(text, "epoch"):
		return "1970-01-01 00:00Z"
	}
	return text
}

// timeOf takes a match of isoTime. As in PostgreSQL, a type ignores the parts that it lacks.
func (t *Type) timeOf(m []string, zone *time.Location) (_ warehouse.Value, ok bool) {
	clock, err := time.Parse("2006-1-2 15:04:05", m[1]+" "+cmp.Or(m[2], "00:00")+cmp.Or(m[3], ":00"))
	if err != nil {
		return warehouse.Value{}, false
	}
	if t == Time {
		clock = time.Date(1970, 1, 1, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	}
	if t == Date {
		v, err := warehouse.DateValue(time.Date(clock.Year(), clock.Month(), clock.Day(), 0, 0, 0, 0, time.UTC))
		return v, err == nil
	}
	if offset := strings.ReplaceAll(m[4], ":", ""); t == Timestamptz && offset == "" {
		clock = Instant(clock, zone)
	} else if t == Timestamptz && offset != "Z" && offset != "UTC" {
		offset += "0000"
		ahead, _ := time.ParseDuration(offset[:3] + "h" + offset[3:5] + "m" + offset[5:7] + "s") // These are digits.
		clock = clock.Add(-ahead)
	}
	v, err := warehouse.TimestampValue(clock.Round(time.Microsecond))
	return v, err == nil && (t != Time || v.Time().Day() == 1)
}

// ParseArray splits the text of an array of one dimension. A NULL item is nil.
func ParseArray(text string) ([]*string, error) {
	var array pgtype.Array[*string]
	if err := pgtype.NewMap().Scan(Text.Array.OID, pgtype.TextFormatCode, []byte(text), &array); err != nil || len(array.Dims) > 1 {
		return nil, sqlstate.InvalidText.Errorf("malformed array literal: %s", fault.Quote(text))
	}
	return array.Elements, nil
}

// FromBinary gives the text of a parameter that was sent in binary.
func (t *Type) FromBinary(data []byte) (text string, _ error) {
	if t.Kind == warehouse.String && t.Element == nil {
		return string(data), nil
	}
	if t.hasHugeNumeric(data) {
		return "", sqlstate.OutOfRange.Errorf("a numeric parameter has more than %d digits on one side of its point", maxNumericDigits)
	}
	err := fault.Catch(func() error {
		codecs := pgtype.NewMap()
		var value any
		if err := codecs.Scan(t.OID, pgtype.BinaryFormatCode, data, &value); err != nil {
			return err
		}
		encoded, err := codecs.Encode(t.OID, pgtype.TextFormatCode, value, nil)
		text = string(encoded)
		return err
	})
	if err != nil {
		return "", sqlstate.InvalidBinary.Errorf("incorrect binary data for a parameter of type %s", t.Title)
	}
	return text, nil
}

// maxNumericDigits is far more than a warehouse holds, to leave room for trailing zeros.
const maxNumericDigits = 400

// hasHugeNumeric reads the header of each numeric in a binary parameter. Ten bytes can stand for 160,000 digits,
// which take seconds to write out.
func (t *Type) hasHugeNumeric(data []byte) bool {
	if t == Numeric.Array {
		var items [][]byte
		_ = pgtype.NewMap().Scan(Bytea.Array.OID, pgtype.BinaryFormatCode, data, &items) // Decoding refuses a malformed array.
		return slices.ContainsFunc(items, Numeric.hasHugeNumeric)
	}
	if t != Numeric || len(data) < 8 {
		return false
	}
	field := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	groups, weight, scale := field(0), int(int16(field(1))), field(3)
	return max(4*(weight+1), 4*(groups-weight-1), scale) > maxNumericDigits
}
