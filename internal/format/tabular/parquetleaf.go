package tabular

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const secondsPerDay = 24 * 60 * 60

// leaf reads one physical column of a Parquet file.
type leaf struct {
	warehouse.Type
	column *parquet.Column
	read   func(parquet.Value) (warehouse.Value, error)
	// instant is set for timestamps, which can be read as text when they are too fine to store.
	instant func(parquet.Value) time.Time
}

func (l leaf) value(v parquet.Value, asText bool) (warehouse.Value, error) {
	switch {
	case v.IsNull():
		return warehouse.Value{}, nil
	case l.instant == nil:
		return l.read(v)
	case asText:
		return warehouse.StringValue(l.instant(v).UTC().Format(time.RFC3339Nano)), nil
	}
	out, err := warehouse.TimestampValue(l.instant(v).UTC())
	if err != nil {
		err = fault.Invalid("", "%v, or set the column's type to string", err)
	}
	return out, err
}

func plainLeaf(kind warehouse.Kind, read func(parquet.Value) warehouse.Value) leaf {
	return leaf{Type: warehouse.Type{Kind: kind}, read: func(v parquet.Value) (warehouse.Value, error) { return read(v), nil }}
}

func leafOf(t parquet.Type, stated format.SchemaElement) (leaf, error) {
	// The library's type leaves this annotation out.
	if _, half := stated.LogicalType.Value.(*format.Float16Type); half && t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 {
		return plainLeaf(warehouse.Float, func(v parquet.Value) warehouse.Value {
			return warehouse.FloatValue(float16(binary.LittleEndian.Uint16(v.ByteArray())))
		}), nil
	}
	logical := t.LogicalType()
	if logical == nil {
		return physicalLeaf(t.Kind()), nil
	}
	switch l := logical.Value.(type) {
	case nil, *format.NullType, *format.BsonType, *format.GeometryType, *format.GeographyType:
	case *format.StringType, *format.EnumType, *format.JsonType:
		return leaf{Type: stringType, read: func(v parquet.Value) (warehouse.Value, error) {
			return warehouse.Parse(stringType, string(v.ByteArray()))
		}}, nil
	case *format.UUIDType:
		return plainLeaf(warehouse.String, func(v parquet.Value) warehouse.Value {
			b := v.ByteArray()
			return warehouse.StringValue(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
		}), nil
	case *format.DateType:
		return leaf{Type: warehouse.Type{Kind: warehouse.Date}, read: func(v parquet.Value) (warehouse.Value, error) {
			return warehouse.DateValue(time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC())
		}}, nil
	case *format.TimestampType:
		return leaf{Type: warehouse.Type{Kind: warehouse.Timestamp}, instant: sinceEpoch(l.Unit)}, nil
	case *format.TimeType:
		instant := sinceEpoch(l.Unit)
		return plainLeaf(warehouse.String, func(v parquet.Value) warehouse.Value {
			t := instant(v).UTC()
			return warehouse.StringValue(fmt.Sprintf("%02d%s", t.Unix()/3600, t.Format(":04:05.999999999")))
		}), nil
	case *format.DecimalType:
		return decimalLeaf(l), nil
	case *format.IntType:
		if !l.IsSigned {
			return unsignedLeaf(t.Kind()), nil
		}
	default:
		return leaf{}, fault.Invalid("", "the Parquet type %s cannot be read: write the column as another", logical)
	}
	return physicalLeaf(t.Kind()), nil
}

func physicalLeaf(kind parquet.Kind) leaf {
	switch kind {
	case parquet.Boolean:
		return plainLeaf(warehouse.Boolean, func(v parquet.Value) warehouse.Value { return warehouse.BoolValue(v.Boolean()) })
	case parquet.Int32, parquet.Int64:
		return plainLeaf(warehouse.Integer, func(v parquet.Value) warehouse.Value { return warehouse.IntValue(signed(v)) })
	case parquet.Double:
		return plainLeaf(warehouse.Float, func(v parquet.Value) warehouse.Value { return warehouse.FloatValue(v.Double()) })
	case parquet.Float:
		// Through its shortest text, 0.1 stays 0.1 and does not become 0.10000000149.
		return leaf{Type: warehouse.Type{Kind: warehouse.Float}, read: func(v parquet.Value) (warehouse.Value, error) {
			return warehouse.Parse(warehouse.Type{Kind: warehouse.Float}, strconv.FormatFloat(float64(v.Float()), 'g', -1, 32))
		}}
	case parquet.Int96: // Spark and Hive write nanoseconds and a Julian day.
		return leaf{Type: warehouse.Type{Kind: warehouse.Timestamp}, instant: func(v parquet.Value) time.Time {
			const unixEpoch = 2440588
			parts := v.Int96()
			return time.Unix((int64(parts[2])-unixEpoch)*secondsPerDay, int64(parts[1])<<32|int64(parts[0]))
		}}
	}
	return plainLeaf(warehouse.Bytes, func(v parquet.Value) warehouse.Value { return warehouse.BytesValue(v.ByteArray()) })
}

// float16 is the exact value of a half-precision float.
func float16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	size := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		size = math.Inf(1)
	case exponent == 0x1f:
		return math.NaN()
	}
	return math.Copysign(size, float64(int16(bits)))
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsignedLeaf(kind parquet.Kind) leaf {
	if kind == parquet.Int32 {
		return plainLeaf(warehouse.Integer, func(v parquet.Value) warehouse.Value { return warehouse.IntValue(int64(v.Uint32())) })
	}
	return leaf{Type: warehouse.Type{Kind: warehouse.Decimal}, read: func(v parquet.Value) (warehouse.Value, error) {
		return warehouse.DecimalValue(decimal.NewFromUint64(v.Uint64()))
	}}
}

func sinceEpoch(unit format.TimeUnit) func(parquet.Value) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return func(v parquet.Value) time.Time { return time.UnixMilli(signed(v)) }
	case *format.MicroSeconds:
		return func(v parquet.Value) time.Time { return time.UnixMicro(signed(v)) }
	}
	return func(v parquet.Value) time.Time { return time.Unix(0, signed(v)) }
}

// decimalLeaf reads a decimal, as text if it can have more digits than Vintage's.
func decimalLeaf(t *format.DecimalType) leaf {
	l := leaf{Type: warehouse.Type{Kind: warehouse.Decimal, Scale: int(t.Scale)}}
	if t.Precision > warehouse.MaxDigits {
		l.Type = stringType
	}
	l.read = func(v parquet.Value) (warehouse.Value, error) {
		if t.Scale < 0 || t.Scale > min(t.Precision, 1000) {
			return warehouse.Value{}, fault.Invalid("", "%s is not a valid type", t)
		}
		unscaled := new(big.Int)
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled.SetInt64(signed(v))
		} else {
			b := v.ByteArray()
			unscaled.SetBytes(b)
			if len(b) > 0 && b[0] >= 0x80 { // It is negative, in two's complement.
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
		}
		d := decimal.NewFromBigInt(unscaled, -t.Scale)
		if l.Kind == warehouse.String {
			return warehouse.StringValue(d.StringFixed(t.Scale)), nil
		}
		return warehouse.DecimalValue(d)
	}
	return l
}
