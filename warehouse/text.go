package warehouse

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"
)

// String returns the exact text that [Parse] reads back: a string as it is, a decimal with its
// scale, bytes in base64, an ISO date, an RFC 3339 timestamp. NULL gives "NULL".
func (v Value) String() string {
	if v.kind() == String {
		return v.text
	}
	return v.format()
}

func (v Value) format() string {
	var room [48]byte
	return string(v.appendText(room[:0]))
}

func (v *Value) appendText(out []byte) []byte {
	switch v.kind() {
	case Boolean:
		return strconv.AppendBool(out, v.Bool())
	case Integer:
		return strconv.AppendInt(out, v.lo, 10)
	case Decimal:
		return v.appendDecimal(out)
	case Float:
		return appendFloat(out, v.Float())
	case String:
		return append(out, v.text...)
	case Bytes:
		return base64.StdEncoding.AppendEncode(out, []byte(v.text))
	case Date:
		return appendDate(out, v.Time())
	case Timestamp:
		return appendTimestamp(out, v.Time())
	}
	return append(out, "NULL"...)
}

func (v *Value) appendDecimal(out []byte) []byte {
	var room [MaxDigits + 2]byte
	digits, scale := room[:0], v.scale()
	if v.hi == v.lo>>63 {
		digits = strconv.AppendInt(digits, v.lo, 10)
	} else {
		digits = append(digits, v.Decimal().Coefficient().String()...)
	}
	if scale == 0 {
		return append(out, digits...)
	}
	if v.hi < 0 {
		out, digits = append(out, '-'), digits[1:]
	}
	point := len(digits) - scale
	if point > 0 {
		return append(append(append(out, digits[:point]...), '.'), digits[point:]...)
	}
	out = append(out, "0."...)
	for range -point {
		out = append(out, '0')
	}
	return append(out, digits...)
}

// appendFloat writes the shortest text that gives f again, with an exponent only at the extremes.
func appendFloat(out []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, f, 'f', -1, 64)
}

// appendDate and appendTimestamp are several times as quick as a layout of package time.
func appendDate(out []byte, t time.Time) []byte {
	year, month, day := t.Date()
	out = appendPair(appendPair(out, year/100), year%100)
	return appendPair(append(appendPair(append(out, '-'), int(month)), '-'), day)
}

func appendTimestamp(out []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	out = appendPair(append(appendDate(out, t), 'T'), hour)
	out = appendPair(append(appendPair(append(out, ':'), minute), ':'), second)
	if micros := t.Nanosecond() / 1000; micros != 0 {
		out = appendPair(appendPair(appendPair(append(out, '.'), micros/10000), micros/100%100), micros%100)
		out = bytes.TrimRight(out, "0")
	}
	return append(out, 'Z')
}

func appendPair(out []byte, n int) []byte { return append(out, '0'+byte(n)/10, '0'+byte(n)%10) }
