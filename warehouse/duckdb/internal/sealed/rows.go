package sealed

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/vintage-data/vintage/warehouse"
)

// writeFrame writes the rows as one Zstandard frame, or nothing if there are none.
func writeFrame(ctx context.Context, w io.Writer, rows warehouse.Reader) error {
	var frame *zstd.Encoder
	var encoded []byte
	for {
		batch, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			if frame == nil {
				return nil
			}
			return frame.Close()
		}
		if err == nil && frame == nil {
			frame, err = zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
		}
		if err != nil {
			return err
		}
		encoded = encoded[:0]
		for _, row := range batch {
			for _, v := range row {
				encoded = appendValue(encoded, v)
			}
		}
		if _, err := frame.Write(encoded); err != nil {
			return err
		}
	}
}

// appendValue writes a varint that is 0 for NULL, and otherwise one more than the count of the bytes
// that follow. Those are a varint for an integer and for a time's microseconds, a float's bits, bytes
// as they are, and the text of anything else.
func appendValue(out []byte, v warehouse.Value) []byte {
	var number [binary.MaxVarintLen64]byte
	switch v.Type().Kind {
	case 0:
		return append(out, 0)
	case warehouse.Integer:
		return appendCounted(out, binary.AppendVarint(number[:0], v.Int()))
	case warehouse.Date, warehouse.Timestamp:
		return appendCounted(out, binary.AppendVarint(number[:0], v.Time().UnixMicro()))
	case warehouse.Float:
		return appendCounted(out, binary.BigEndian.AppendUint64(number[:0], math.Float64bits(v.Float())))
	case warehouse.Bytes:
		return appendCounted(out, v.Bytes())
	}
	return appendCounted(out, v.String())
}

func appendCounted[T string | []byte](out []byte, content T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))+1), content...)
}

// decoder reads what appendValue wrote. It trusts the sizes, since age has authenticated them.
type decoder struct {
	schema  warehouse.Schema
	in      *bufio.Reader
	content []byte
}

// next returns io.EOF only between rows.
func (d *decoder) next() (warehouse.Row, error) {
	if _, err := d.in.Peek(1); err != nil {
		return nil, err
	}
	row := make(warehouse.Row, len(d.schema))
	for i := range row {
		var err error
		row[i], err = d.value(d.schema[i].Type)
		if errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
	}
	return row, nil
}

func (d *decoder) value(t warehouse.Type) (warehouse.Value, error) {
	count, err := binary.ReadUvarint(d.in)
	if err != nil || count == 0 {
		return warehouse.Value{}, err
	}
	d.content = slices.Grow(d.content[:0], int(count-1))[:count-1]
	if _, err := io.ReadFull(d.in, d.content); err != nil {
		return warehouse.Value{}, err
	}
	switch number, _ := binary.Varint(d.content); t.Kind {
	case warehouse.Integer:
		return warehouse.IntValue(number), nil
	case warehouse.Date:
		return warehouse.DateValue(time.UnixMicro(number).UTC())
	case warehouse.Timestamp:
		return warehouse.TimestampValue(time.UnixMicro(number))
	case warehouse.Float:
		return warehouse.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(d.content))), nil
	case warehouse.Bytes:
		return warehouse.BytesValue(d.content), nil
	case warehouse.String:
		return warehouse.StringValue(string(d.content)), nil
	}
	return warehouse.Parse(t, string(d.content))
}
