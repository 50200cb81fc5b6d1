package types

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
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

// Append adds a value that is not NULL to out, in text or in binary. Text shows an instant in the zone.
func (t *Type) Append(out []byte, v warehouse.Value, inBinary bool, zone *time.Location) (_ []byte, err error) {
	if kind := v.Type().Kind; kind != t.Kind {
		if v, err = t.convert(v); err != nil {
			return nil, err
		}
	}
	switch {
	case t.Element != nil:
		return t.appendArray(out, v.String(), inBinary)
	case t.Kind == warehouse.String:
		return append(out, v.String()...), nil
	case t.Kind == warehouse.Integer && t != Int8 && !t.Holds(v.Int()):
		return nil, sqlstate.OutOfRange.Errorf("%d is out of range for type %s", v.Int(), t.Title)
	case inBinary:
		return t.appendBinary(out, v), nil
	}
	return t.appendText(out, v, zone), nil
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

// convert takes a value that an engine gave in another kind, as ClickHouse gives a comparison as 0 or 1.
func (t *Type) convert(v warehouse.Value) (warehouse.Value, error) {
	switch kind := v.Type().Kind; {
	case t == Bool && kind == warehouse.Integer:
		return warehouse.BoolValue(v.Int() != 0), nil
	case t == Bytea && kind == warehouse.String:
		return warehouse.BytesValue([]byte(v.String())), nil
	}
	return v.Convert(warehouse.Type{Kind: t.Kind})
}

func (t *Type) appendText(out []byte, v warehouse.Value, zone *time.Location) []byte {
	switch t {
	case Bool:
		return append(out, strconv.FormatBool(v.Bool())[0])
	case Bytea:
		return hex.AppendEncode(append(out, `\x`...), v.Bytes())
	case Float4:
		return appendFloat(out, v.Float(), 32, 1e6)
	case Float8:
		return appendFloat(out, v.Float(), 64, 1e15)
	case Timestamp:
		return v.Time().AppendFormat(out, "2006-01-02 15:04:05.999999")
	case Timestamptz:
		out = v.Time().In(zone).AppendFormat(out, "2006-01-02 15:04:05.999999-07:00:00")
		return bytes.TrimSuffix(bytes.TrimSuffix(out, []byte(":00")), []byte(":00"))
	case Interval:
		return appendInterval(out, v.Int())
	case Numeric, Date:
		return append(out, v.String()...)
	}
	return strconv.AppendInt(out, v.Int(), 10)
}

func appendFloat(out []byte, f float64, bits int, plainBelow float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return append(out, warehouse.FloatValue(f).String()...)
	case size != 0 && (size < 1e-4 || size >= plainBelow):
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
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

func (t *Type) appendBinary(out []byte, v warehouse.Value) []byte {
	order := binary.BigEndian
	switch t {
	case Int8:
		return order.AppendUint64(out, uint64(v.Int()))
	case Numeric:
		return appendNumeric(out, v.String())
	case Bool:
		if v.Bool() {
			return append(out, 1)
		}
		return append(out, 0)
	case Bytea:
		return append(out, v.Bytes()...)
	case Float4:
		return order.AppendUint32(out, math.Float32bits(float32(v.Float())))
	case Float8:
		return order.AppendUint64(out, math.Float64bits(v.Float()))
	case Date:
		return order.AppendUint32(out, uint32((v.Time().Unix()-epoch)/secondsPerDay))
	case Timestamp, Timestamptz:
		return order.AppendUint64(out, uint64(v.Time().UnixMicro()-epoch*1_000_000))
	case Interval:
		return order.AppendUint32(order.AppendUint32(order.AppendUint64(out, uint64(v.Int()%microsPerDay)), uint32(v.Int()/microsPerDay)), 0)
	case Int2:
		return order.AppendUint16(out, uint16(v.Int()))
	}
	return order.AppendUint32(out, uint32(v.Int()))
}

// appendNumeric writes a decimal's text as groups of four digits that meet at the point. Package pgtype does
// the same with big integers, at many times the cost.
func appendNumeric(out []byte, text string) []byte {
	var sign uint16
	if text[0] == '-' {
		sign, text = 0x4000, text[1:]
	}
	var room [warehouse.MaxDigits + 8]byte
	digits := append(room[:0], text...)
	whole, scale := len(digits), 0
	if point := bytes.IndexByte(digits, '.'); point >= 0 {
		digits = append(digits[:point], digits[point+1:]...)
		whole, scale = point, len(digits)-point
	}
	var space [len(room) / 3]uint16
	groups, lead := space[:0], (4-whole%4)%4
	for start := -lead; start < len(digits); start += 4 {
		var group uint16
		for i := start; i < start+4; i++ {
			if group *= 10; i >= 0 && i < len(digits) {
				group += uint16(digits[i] - '0')
			}
		}
		groups = append(groups, group)
	}
	weight := (whole+lead)/4 - 1
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	for len(groups) > 0 && groups[0] == 0 {
		groups, weight = groups[1:], weight-1
	}
	for _, n := range [...]uint16{uint16(len(groups)), uint16(weight), sign, uint16(scale)} {
		out = binary.BigEndian.AppendUint16(out, n)
	}
	for _, group := range groups {
		out = binary.BigEndian.AppendUint16(out, group)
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
