package duckdb

import (
	"strings"
	"time"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/warehouse"
)

const secondsPerDay = 24 * 60 * 60

// vector is one column of a chunk, in the engine's memory, laid out as duckdb.h says. It must be of
// the type that the dialect names for Type, and lasts until the chunk is destroyed.
type vector struct {
	warehouse.Type
	handle mapping.Vector
	data   unsafe.Pointer
	// valid has a bit for each row that is not NULL. It is nil if none is.
	valid unsafe.Pointer
	// long has the texts, one after another, that were written to longRows and are not yet settled.
	long     []byte
	longRows []int
}

// hugeInt is a duckdb_hugeint.
type hugeInt struct {
	lo uint64
	hi int64
}

// varchar is a duckdb_string_t, which holds a short text itself and points to a longer one.
type varchar struct {
	length uint32
	inline [12]byte
}

// vectorsOf reuses those of an earlier chunk, if there was one.
func vectorsOf(chunk mapping.DataChunk, schema warehouse.Schema, vectors []vector) []vector {
	if vectors == nil {
		vectors = make([]vector, len(schema))
	}
	for i := range vectors {
		v := &vectors[i]
		v.Type, v.handle = schema[i].Type, mapping.DataChunkGetVector(chunk, mapping.IdxT(i))
		v.data, v.valid = mapping.VectorGetData(v.handle), mapping.VectorGetValidity(v.handle)
	}
	return vectors
}

func element[T any](array unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(array, uintptr(i)*unsafe.Sizeof(zero)))
}

// pointer is where a longer text has its address, after its first four bytes.
func (s *varchar) pointer() unsafe.Pointer { return unsafe.Pointer(&s.inline[4]) }

// borrowed is in the engine's memory.
func (s *varchar) borrowed() []byte {
	if int(s.length) <= len(s.inline) {
		return s.inline[:s.length]
	}
	return unsafe.Slice(*(**byte)(s.pointer()), s.length)
}

// texts copies many strings into one allocation.
type texts struct{ block strings.Builder }

func (t *texts) clone(text []byte) string {
	if size := t.block.Cap(); size-t.block.Len() < len(text) {
		t.block.Reset()
		t.block.Grow(max(len(text), min(2*size, 16<<10)))
	}
	start := t.block.Len()
	t.block.Write(text)
	return t.block.String()[start:]
}

// readRow fills a row of NULLs from the vectors.
func readRow(row warehouse.Row, vectors []vector, at int, room *texts) (column int, err error) {
	for i := range vectors {
		v := &vectors[i]
		if v.valid != nil && *element[uint64](v.valid, at>>6)>>(at&63)&1 == 0 {
			continue
		}
		switch v.Kind {
		case warehouse.Boolean:
			row[i] = warehouse.BoolValue(*element[byte](v.data, at) != 0)
		case warehouse.Integer:
			row[i] = warehouse.IntValue(*element[int64](v.data, at))
		case warehouse.Decimal:
			n := element[hugeInt](v.data, at)
			row[i], err = warehouse.UnscaledValue(n.hi, n.lo, v.Scale)
		case warehouse.Float:
			row[i] = warehouse.FloatValue(*element[float64](v.data, at))
		case warehouse.String:
			row[i] = warehouse.StringValue(room.clone(element[varchar](v.data, at).borrowed()))
		case warehouse.Bytes:
			row[i] = warehouse.BytesValue(element[varchar](v.data, at).borrowed())
		case warehouse.Date:
			row[i], err = warehouse.DateValue(time.Unix(int64(*element[int32](v.data, at))*secondsPerDay, 0).UTC())
		case warehouse.Timestamp:
			row[i], err = warehouse.TimestampValue(time.UnixMicro(*element[int64](v.data, at)).UTC())
		}
		if err != nil {
			return i, err
		}
	}
	return 0, nil
}

// writeRow puts values that have been checked, and have the vectors' types, into a new chunk.
func writeRow(row warehouse.Row, vectors []vector, at int) {
	for i := range vectors {
		v, value := &vectors[i], &row[i]
		if value.IsNull() {
			v.writeNull(at)
			continue
		}
		switch v.Kind {
		case warehouse.Boolean:
			*element[bool](v.data, at) = value.Bool()
		case warehouse.Integer:
			*element[int64](v.data, at) = value.Int()
		case warehouse.Decimal:
			n := element[hugeInt](v.data, at)
			n.hi, n.lo = value.Unscaled()
		case warehouse.Float:
			*element[float64](v.data, at) = value.Float()
		case warehouse.String:
			v.writeText(at, value.String())
		case warehouse.Bytes:
			v.writeText(at, string(value.Bytes()))
		case warehouse.Date:
			*element[int32](v.data, at) = int32(value.Time().Unix() / secondsPerDay)
		case warehouse.Timestamp:
			*element[int64](v.data, at) = value.Time().UnixMicro()
		}
	}
}

func (v *vector) writeNull(at int) {
	if v.valid == nil {
		mapping.VectorEnsureValidityWritable(v.handle)
		v.valid = mapping.VectorGetValidity(v.handle)
	}
	*element[uint64](v.valid, at>>6) &^= 1 << (at & 63)
}

func (v *vector) writeText(at int, text string) {
	s := element[varchar](v.data, at)
	*s = varchar{length: uint32(len(text))}
	if copy(s.inline[:], text); len(text) <= len(s.inline) {
		return
	}
	if v.long, v.longRows = append(v.long, text...), append(v.longRows, at); len(v.long) >= 16<<10 {
		v.settle()
	}
}

// settle has the engine copy many long texts as if they were one, since a call for each is slow,
// and points each row at its part. It must follow a chunk's last row.
func (v *vector) settle() {
	if len(v.longRows) == 0 {
		return
	}
	first := element[varchar](v.data, v.longRows[0])
	length := first.length
	bindings.UnsafeVectorAssignStringElementLen(v.handle, mapping.IdxT(v.longRows[0]), v.long) // The texts are known to be UTF-8.
	address := *(*uintptr)(first.pointer())
	first.length = length
	for _, at := range v.longRows {
		s := element[varchar](v.data, at)
		*(*uintptr)(s.pointer()), address = address, address+uintptr(s.length)
	}
	v.long, v.longRows = v.long[:0], v.longRows[:0]
}

// logicalType is the engine's type for t, as the dialect names it. The caller destroys it.
func logicalType(t warehouse.Type) mapping.LogicalType {
	if t.Kind == warehouse.Decimal {
		return mapping.CreateDecimalType(warehouse.MaxDigits, uint8(t.Scale))
	}
	return mapping.CreateLogicalType([...]mapping.Type{
		warehouse.Boolean: mapping.TypeBoolean, warehouse.Integer: mapping.TypeBigInt, warehouse.Float: mapping.TypeDouble,
		warehouse.String: mapping.TypeVarchar, warehouse.Bytes: mapping.TypeBlob,
		warehouse.Date: mapping.TypeDate, warehouse.Timestamp: mapping.TypeTimestamp,
	}[t.Kind])
}
