package tabular

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// A row group is held in memory until it has this many bytes, or this many for each column.
	rowGroupBytes, columnChunkBytes = 16 << 20, 32 << 10
	// tileRows are turned into columns at a time, which is few enough to stay in the processor's cache.
	tileRows = 128
)

// WriteParquet streams the rows, exactly, and closes the reader. After an error, the file is left
// without its footer, so no reader can mistake it for complete. The bytes do not depend on how the rows
// were batched.
func WriteParquet(ctx context.Context, w io.Writer, rows warehouse.Reader) error {
	out, err := newParquetWriter(w, rows.Schema())
	for err == nil {
		var batch warehouse.Batch
		batch, err = rows.Next(ctx)
		if err == nil {
			err = out.add(batch)
		}
	}
	if closeErr := rows.Close(); errors.Is(err, io.EOF) {
		err = closeErr
	}
	if err == nil {
		err = out.writeTile()
	}
	if err != nil {
		return err
	}
	return out.file.Close()
}

type parquetWriter struct {
	file   *parquet.GenericWriter[any]
	schema warehouse.Schema
	tile   []warehouse.Row
	// size is that of the row group so far, with the tile.
	size int
	// values and data are buffers for one column of a tile.
	values []parquet.Value
	data   []byte
}

func newParquetWriter(w io.Writer, schema warehouse.Schema) (*parquetWriter, error) {
	root, err := parquetRoot(schema)
	if err != nil {
		return nil, err
	}
	file := parquet.NewGenericWriter[any](w, parquet.NewSchema("table", root), parquet.Compression(&quickSnappy{}),
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	return &parquetWriter{schema: schema, values: make([]parquet.Value, tileRows), file: file}, nil
}

// quickSnappy leaves out the library's search for longer matches, which costs more than it saves.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }

func (w *parquetWriter) add(batch warehouse.Batch) error {
	for _, row := range batch {
		// A value in a file takes about a fifth of what it does in a row, beside its text.
		w.tile, w.size = append(w.tile, row), w.size+row.Size()-32*len(row)
		full := w.size >= max(rowGroupBytes, columnChunkBytes*len(w.schema))
		if !full && len(w.tile) < tileRows {
			continue
		}
		err := w.writeTile()
		if err == nil && full {
			w.size, err = 0, w.file.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *parquetWriter) writeTile() (err error) {
	for i, column := range w.file.ColumnWriters() {
		t, values := w.schema[i].Type, w.values[:len(w.tile)]
		w.data = w.data[:0]
		for at, row := range w.tile {
			v := &row[i]
			if v.IsNull() {
				values[at] = parquet.NullValue().Level(0, 0, i)
				continue
			}
			if v.Type() != t || t.Kind == warehouse.String && !utf8.ValidString(v.String()) {
				v = new(warehouse.Value)
				if *v, err = row[i].Convert(t); err != nil {
					return fault.At(w.schema[i].Name, err)
				}
			}
			values[at] = w.value(v).Level(0, 1, i)
		}
		if _, err := column.WriteRowValues(values); err != nil {
			return err
		}
	}
	w.tile = w.tile[:0]
	return nil
}

// orderedGroup keeps its fields in order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetRoot(schema warehouse.Schema) (parquet.Node, error) {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range schema {
		if root.Group[c.Name] != nil {
			return nil, fault.Invalid("", "two columns are named %s, which Parquet does not allow", fault.Quote(c.Name))
		}
		root.Group[c.Name] = parquet.Optional(parquetNode(c.Type))
		root.fields = append(root.fields, parquet.Group{c.Name: root.Group[c.Name]}.Fields()...)
	}
	return root, nil
}

func parquetNode(t warehouse.Type) parquet.Node {
	switch t.Kind {
	case warehouse.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case warehouse.Integer:
		return parquet.Int(64)
	case warehouse.Decimal:
		return parquet.Decimal(t.Scale, warehouse.MaxDigits, parquet.FixedLenByteArrayType(16))
	case warehouse.Float:
		return parquet.Leaf(parquet.DoubleType)
	case warehouse.Bytes:
		return parquet.Leaf(parquet.ByteArrayType)
	case warehouse.Date:
		return parquet.Date()
	case warehouse.Timestamp:
		return parquet.Timestamp(parquet.Microsecond)
	}
	return parquet.String()
}

// value converts v. The result is valid until data is reused for the next column.
func (w *parquetWriter) value(v *warehouse.Value) parquet.Value {
	start := len(w.data)
	switch v.Type().Kind {
	case warehouse.Boolean:
		return parquet.BooleanValue(v.Bool())
	case warehouse.Integer:
		return parquet.Int64Value(v.Int())
	case warehouse.Decimal:
		hi, lo := v.Unscaled()
		w.data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.data, uint64(hi)), lo)
		return parquet.FixedLenByteArrayValue(w.data[start:])
	case warehouse.Float:
		return parquet.DoubleValue(v.Float())
	case warehouse.Bytes:
		return parquet.ByteArrayValue(v.Bytes())
	case warehouse.Date:
		return parquet.Int32Value(int32(v.Time().Unix() / secondsPerDay))
	case warehouse.Timestamp:
		return parquet.Int64Value(v.Time().UnixMicro())
	}
	w.data = append(w.data, v.String()...)
	return parquet.ByteArrayValue(w.data[start:])
}
