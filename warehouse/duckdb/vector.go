package duckdb

import (
	"strings"
	"time"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/warehouse"
)

const secondsPerDay = 24 * 60 * 60

// vector is one column of a result's chunk, as the arrays that DuckDB's C API documents. It must be
// of the type that the dialect names for Type, and lasts until the chunk is destroyed.
type vector struct {
	warehouse.Type
	data unsafe.Pointer
	// valid has a bit for each row that is not NULL. It is nil if none is.
	valid unsafe.Pointer
}

// varchar is a duckdb_string_t, which holds a short text itself and points to a longer one.
type varchar struct {
	length uint32
	inline [12]byte
}

func vectorsOf(chunk mapping.DataChunk, schema warehouse.Schema) []vector {
	vectors := make([]vector, len(schema))
	for i, c := range schema {
		vectors[i] = vectorOf(mapping.DataChunkGetVector(chunk, mapping.IdxT(i)))
		vectors[i].Type = c.Type
	}
	return vectors
}

func vectorOf(v mapping.Vector) vector {
	return vector{data: mapping.VectorGetData(v), valid: mapping.VectorGetValidity(v)}
}

func element[T any](array unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(array, uintptr(i)*unsafe.Sizeof(zero)))
}

// borrowed returns the text without copying it out of the engine's memory. A longer text has its
// address after its first four bytes.
func (s *varchar) borrowed() []byte {
	if int(s.length) <= len(s.inline) {
		return s.inline[:s.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.inline[4])), s.length)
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

func (v *vector) isNull(at int) bool {
	return v.valid != nil && *element[uint64](v.valid, at>>6)>>(at&63)&1 == 0
}

// textBytes is the size of a row's strings and bytes.
func textBytes(vectors []vector, at int) (size int64) {
	for i := range vectors {
		if v := &vectors[i]; (v.Kind == warehouse.String || v.Kind == warehouse.Bytes) && !v.isNull(at) {
			size += int64(element[varchar](v.data, at).length)
		}
	}
	return size
}

// readRow fills a row of NULLs from the vectors.
func readRow(row warehouse.Row, vectors []vector, at int, store *texts) (column int, err error) {
	for i := range vectors {
		v := &vectors[i]
		if v.isNull(at) {
			continue
		}
		switch v.Kind {
		case warehouse.Boolean:
			row[i] = warehouse.BoolValue(*element[byte](v.data, at) != 0)
		case warehouse.Integer:
			row[i] = warehouse.IntValue(*element[int64](v.data, at))
		case warehouse.Decimal:
			lo, hi := mapping.HugeIntMembers(element[mapping.HugeInt](v.data, at))
			row[i], err = warehouse.UnscaledValue(hi, lo, v.Scale)
		case warehouse.Float:
			row[i] = warehouse.FloatValue(*element[float64](v.data, at))
		case warehouse.String:
			row[i] = warehouse.StringValue(store.clone(element[varchar](v.data, at).borrowed()))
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
