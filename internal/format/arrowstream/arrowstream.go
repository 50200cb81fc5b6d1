// Package arrowstream writes rows in Apache Arrow's streaming format. It stands apart from package tabular so that
// only the server depends on Arrow.
package arrowstream

import (
	"bufio"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// batchBytes is how much the rows of one record batch take in memory, at least, unless it is the last.
const batchBytes = 4 << 20

// Write streams the rows, exactly, and closes the reader. After an error the stream ends inside a message,
// so no reader can mistake it for complete.
func Write(ctx context.Context, w io.Writer, rows warehouse.Reader) error {
	columns := rows.Schema()
	batch := array.NewRecordBuilder(memory.DefaultAllocator, schemaOf(columns))
	defer batch.Release()
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := &unfinished{w: buffered}
	stream := ipc.NewWriter(out, ipc.WithSchema(batch.Schema()))
	size := 0
	send := func() error {
		record := batch.NewRecordBatch()
		defer record.Release()
		size = 0
		if err := stream.Write(record); err != nil {
			return err
		}
		return buffered.Flush()
	}
	for row, err := range warehouse.All(ctx, rows) {
		if err == nil {
			err = appendRow(batch, columns, row)
		}
		if size += row.Size(); err == nil && size >= batchBytes {
			err = send()
		}
		if err != nil {
			return err
		}
	}
	if size > 0 {
		if err := send(); err != nil {
			return err
		}
	}
	if err := stream.Close(); err != nil {
		return err
	}
	buffered.Write(out.last)
	return buffered.Flush()
}

// unfinished keeps back the last byte that it was given. Arrow's readers take a stream that stops between
// two messages for a whole one, even without its end marker.
type unfinished struct {
	// w keeps its first error until it is flushed.
	w    *bufio.Writer
	last []byte
}

func (u *unfinished) Write(data []byte) (int, error) {
	if end := len(data) - 1; end >= 0 {
		u.w.Write(u.last)
		u.w.Write(data[:end])
		u.last = append(u.last[:0], data[end])
	}
	return len(data), nil
}

func schemaOf(columns warehouse.Schema) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: typeOf(c.Type), Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

func typeOf(t warehouse.Type) arrow.DataType {
	switch t.Kind {
	case warehouse.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case warehouse.Integer:
		return arrow.PrimitiveTypes.Int64
	case warehouse.Decimal:
		return &arrow.Decimal128Type{Precision: warehouse.MaxDigits, Scale: int32(t.Scale)}
	case warehouse.Float:
		return arrow.PrimitiveTypes.Float64
	case warehouse.Bytes:
		return arrow.BinaryTypes.Binary
	case warehouse.Date:
		return arrow.FixedWidthTypes.Date32
	case warehouse.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	}
	return arrow.BinaryTypes.String
}

func appendRow(batch *array.RecordBuilder, columns warehouse.Schema, row warehouse.Row) error {
	for i, v := range row {
		v, err := v.Convert(columns[i].Type)
		if err != nil {
			return fault.At(columns[i].Name, err)
		}
		appendValue(batch.Field(i), v)
	}
	return nil
}

// appendValue takes NULL, or a value of the column's type.
func appendValue(column array.Builder, v warehouse.Value) {
	if v.IsNull() {
		column.AppendNull()
		return
	}
	switch column := column.(type) {
	case *array.BooleanBuilder:
		column.Append(v.Bool())
	case *array.Int64Builder:
		column.Append(v.Int())
	case *array.Decimal128Builder:
		column.Append(decimal128.New(v.Unscaled()))
	case *array.Float64Builder:
		column.Append(v.Float())
	case *array.BinaryBuilder:
		column.Append(v.Bytes())
	case *array.Date32Builder:
		const secondsPerDay = 24 * 60 * 60
		column.Append(arrow.Date32(v.Time().Unix() / secondsPerDay))
	case *array.TimestampBuilder:
		column.Append(arrow.Timestamp(v.Time().UnixMicro()))
	case *array.StringBuilder:
		column.Append(v.String())
	}
}
