package tabular

import (
	"context"
	"io"
	"math/big"

	"github.com/parquet-go/parquet-go"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// rowGroupBytes bounds the rows that are held in memory while they are written.
const rowGroupBytes = 64 << 20

// WriteParquet streams the rows, exactly, and closes the reader. After an error, the file is left
// without its footer, so nothing can take it for whole.
func WriteParquet(ctx context.Context, w io.Writer, rows warehouse.Reader) error {
	schema := rows.Schema()
	root, err := parquetRoot(schema)
	if err != nil {
		_ = rows.Close() // The other error says more.
		return err
	}
	out := parquet.NewWriter(w, parquet.NewSchema("table", root), parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	batch, size := []parquet.Row{make(parquet.Row, len(schema))}, 0
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return err
		}
		for i, v := range row {
			if v, err = v.Convert(schema[i].Type); err != nil {
				return fault.At(schema[i].Name, err)
			}
			if batch[0][i] = parquet.NullValue().Level(0, 0, i); !v.IsNull() {
				batch[0][i] = toParquet(v).Level(0, 1, i)
			}
			if size += 8; batch[0][i].Kind() == parquet.ByteArray {
				size += len(batch[0][i].ByteArray())
			}
		}
		if _, err = out.WriteRows(batch); err == nil && size >= rowGroupBytes {
			size, err = 0, out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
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

func toParquet(v warehouse.Value) parquet.Value {
	switch v.Type().Kind {
	case warehouse.Boolean:
		return parquet.BooleanValue(v.Bool())
	case warehouse.Integer:
		return parquet.Int64Value(v.Int())
	case warehouse.Decimal:
		unscaled := v.Decimal().Coefficient()
		if unscaled.Sign() < 0 {
			unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(1), 128))
		}
		return parquet.FixedLenByteArrayValue(unscaled.FillBytes(make([]byte, 16)))
	case warehouse.Float:
		return parquet.DoubleValue(v.Float())
	case warehouse.Bytes:
		return parquet.ByteArrayValue(v.Bytes())
	case warehouse.Date:
		return parquet.Int32Value(int32(v.Time().Unix() / secondsPerDay))
	case warehouse.Timestamp:
		return parquet.Int64Value(v.Time().UnixMicro())
	}
	return parquet.ByteArrayValue([]byte(v.String()))
}
