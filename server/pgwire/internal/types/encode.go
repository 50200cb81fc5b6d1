package types

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// epoch is the start of 2000 in Unix time, from which the binary forms count.
	epoch         = 946_684_800
	secondsPerDay = 24 * 60 * 60
	microsPerDay  = secondsPerDay * 1_000_000
)

// Encoder adds a value that is not NULL to out. The value is of its type's kind, as [Type.Convert] makes it.
type Encoder func(out []byte, v *warehouse.Value) ([]byte, error)

// Encoder writes text or binary. Text shows an instant in the zone.
func (t *Type) Encoder(inBinary bool, zone *time.Location) Encoder {
	switch {
	case t.Element != nil:
		return func(out []byte, v *warehouse.Value) ([]byte, error) { return t.appendArray(out, v.String(), inBinary) }
	case t.Kind == warehouse.String:
		return func(out []byte, v *warehouse.Value) ([]byte, error) { return append(out, v.String()...), nil }
	case t.Kind == warehouse.Integer && t != Interval:
		return func(out []byte, v *warehouse.Value) ([]byte, error) { return t.appendInteger(out, v.Int(), inBinary) }
	case inBinary:
		return func(out []byte, v *warehouse.Value) ([]byte, error) { return t.appendBinary(out, v), nil }
	}
	return func(out []byte, v *warehouse.Value) ([]byte, error) { return t.appendText(out, v, zone), nil }
}

func (t *Type) appendInteger(out []byte, n int64, inBinary bool) ([]byte, error) {
	switch {
	case t != Int8 && !t.Holds(n):
		return nil, sqlstate.OutOfRange.Errorf("%s out of range", t.Title)
	case inBinary:
		return binary.BigEndian.AppendUint64(out, uint64(n)<<(64-8*t.Size))[:len(out)+int(t.Size)], nil
	}
	return strconv.AppendInt(out, n, 10), nil
}

// Holds tells whether an integer type has room for n.
func (t *Type) Holds(n int64) bool {
	switch {
	case t == Int2:
		return n == int64(int16(n))
	case t == Int4:
		return n == int64(int32(n))
	case t.Size == 4:
		return n == int64(uint32(n))
	}
	return true
}

// Convert takes a value that an engine gave in another kind, as ClickHouse gives a comparison as 0 or 1.
// An integer for a date or a timestamp is its microseconds since 1970.
func (t *Type) Convert(v warehouse.Value) (warehouse.Value, error) {
	switch kind := v.Type().Kind; {
	case t == Bool && kind == warehouse.Integer:
		return warehouse.BoolValue(v.Int() != 0), nil
	case t == Bytea && kind == warehouse.String:
		return warehouse.BytesValue([]byte(v.String())), nil
	case t == Date && kind == warehouse.Integer:
		return warehouse.DateValue(time.UnixMicro(v.Int()).UTC())
	case t.Kind == warehouse.Timestamp && kind == warehouse.Integer:
		return warehouse.TimestampValue(time.UnixMicro(v.Int()))
	}
	return v.Convert(warehouse.Type{Kind: t.Kind})
}

func (t *Type) appendText(out []byte, v *warehouse.Value, zone *time.Location) []byte {
	switch t {
	case Bool:
		return append(out, strconv.FormatBool(v.Bool())[0])
	case Bytea:
		return hex.AppendEncode(append(out, `\x`...), v.Bytes())
	case Float4:
		return appendFloat(out, v.Float(), 32, 1e6)
	case Float8:
		return appendFloat(out, v.Float(), 64, 1e15)
	case Time:
		return v.Time().AppendFormat(out, "15:04:05.999999")
	case Timestamp:
		return v.Time().AppendFormat(out, "2006-01-02 15:04:05.999999")
	case Timestamptz:
		out = v.Time().In(zone).AppendFormat(out, "2006-01-02 15:04:05.999999-07:00:00")
		return bytes.TrimSuffix(bytes.TrimSuffix(out, []byte(":00")), []byte(":00"))
	case Interval:
		return appendInterval(out, v.Int())
	}
	return append(out, v.String()...)
}

func appendFloat(out []byte, f float64, width int, plainBelow float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return append(out, warehouse.FloatValue(f).String()...)
	case size != 0 && (size < 1e-4 || size >= plainBelow):
		return strconv.AppendFloat(out, f, 'e', -1, width)
	}
	return strconv.AppendFloat(out, f, 'f', -1, width)
}

func appendInterval(out []byte, micros int64) []byte {
	days, rest := micros/microsPerDay, micros%microsPerDay
	if days == 1 {
		out = append(out, "1 day "...)
	} else if days != 0 {
		out = fmt.Appendf(out, "%d days ", days)
	}
	if days != 0 && rest == 0 {
		return out[:len(out)-1]
	}
	if rest < 0 {
		out, rest = append(out, '-'), -rest
	}
	return time.UnixMicro(rest).UTC().AppendFormat(out, "15:04:05.999999")
}

func (t *Type) appendBinary(out []byte, v *warehouse.Value) []byte {
	order := binary.BigEndian
	switch t {
	case Numeric:
		return appendNumeric(out, v)
	case Date:
		return order.AppendUint32(out, uint32((v.Time().Unix()-epoch)/secondsPerDay))
	case Timestamp, Timestamptz:
		return order.AppendUint64(out, uint64(v.Time().UnixMicro()-epoch*1_000_000))
	case Time:
		return order.AppendUint64(out, uint64(v.Time().UnixMicro()))
	case Bool:
		if v.Bool() {
			return append(out, 1)
		}
		return append(out, 0)
	case Float4:
		return order.AppendUint32(out, math.Float32bits(float32(v.Float())))
	case Float8:
		return order.AppendUint64(out, math.Float64bits(v.Float()))
	case Interval:
		return order.AppendUint32(order.AppendUint32(order.AppendUint64(out, uint64(v.Int()%microsPerDay)), uint32(v.Int()/microsPerDay)), 0)
	}
	return append(out, v.Bytes()...)
}

// appendNumeric writes a decimal as groups of four digits that meet at the point. Package pgtype does
// the same with big integers, at many times the cost.
func appendNumeric(out []byte, v *warehouse.Value) []byte {
	signed, lo := v.Unscaled()
	hi, scale, sign := uint64(signed), v.Type().Scale, uint64(0)
	if signed < 0 {
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi, sign = -hi-borrow, 0x4000
	}
	// The groups are found from the last, which may have fewer than four of the digits.
	var groups [warehouse.MaxDigits/4 + 2]uint16
	count, zeros := 0, 0
	for pad := [...]uint32{1, 1000, 100, 10}[scale%4]; hi|lo != 0; pad = 1 {
		size, rest := uint64(10000/pad), uint64(0)
		if hi != 0 {
			hi, rest = hi/size, hi%size
		}
		lo, rest = bits.Div64(rest, lo, size)
		if rest == 0 && count == 0 {
			zeros++
		} else {
			groups[count] = uint16(rest) * uint16(pad)
			count++
		}
	}
	var weight uint16
	if count > 0 {
		weight = uint16(count + zeros - 1 - (scale+3)/4)
	}
	out = binary.BigEndian.AppendUint64(out, uint64(count)<<48|uint64(weight)<<32|sign<<16|uint64(scale))
	for i := count - 1; i >= 0; i-- {
		out = binary.BigEndian.AppendUint16(out, groups[i])
	}
	return out
}

// appendArray takes the JSON of an array of text, integers or booleans.
func (t *Type) appendArray(out []byte, encoded string, inBinary bool) ([]byte, error) {
	if t == Int2Vector && !inBinary {
		return append(out, strings.ReplaceAll(strings.Trim(encoded, "[]"), ",", " ")...), nil
	}
	var items any = new([]*string)
	oid := Text.Array.OID
	switch t.Element.Kind {
	case warehouse.Integer:
		items, oid = new([]*int64), t.Element.Array.OID
	case warehouse.Boolean:
		items, oid = new([]*bool), t.OID
	}
	if err := json.Unmarshal([]byte(encoded), items); err != nil {
		return nil, err
	}
	if !inBinary {
		return pgtype.NewMap().Encode(oid, pgtype.TextFormatCode, items, out)
	}
	return pgtype.NewMap().Encode(oid, pgtype.BinaryFormatCode, items, out)
}
