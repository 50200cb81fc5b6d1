package tabular

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/vintage-data/vintage/internal/fault"
)

const parquetMagic = "PAR1"

// parquetFooter is the part of a file's metadata that finds its values. The rest is not decoded, since the
// library refuses some that is valid, such as a key with no value.
type parquetFooter struct {
	Schema []format.SchemaElement `thrift:"2,required"`
	Rows   int64                  `thrift:"3,required"`
	Groups []rowGroup             `thrift:"4,required"`
}

type rowGroup struct {
	Columns []struct {
		File  string      `thrift:"1,optional"`
		Chunk columnChunk `thrift:"3,optional"`
	} `thrift:"1,required"`
	Bytes int64 `thrift:"2,required"`
	Rows  int64 `thrift:"3,required"`
}

// columnChunk locates one column's pages in a row group.
type columnChunk struct {
	Codec        format.CompressionCodec `thrift:"4,required"`
	Values       int64                   `thrift:"5,required"`
	DataAt       int64                   `thrift:"9,required"`
	DictionaryAt int64                   `thrift:"11,optional"`
}

func readFooter(data *io.SectionReader) (f parquetFooter, _ error) {
	var tail [8]byte
	if _, err := data.ReadAt(tail[:], data.Size()-8); err != nil {
		return f, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return f, fault.Invalid("", "the Parquet file is encrypted: write it without encryption")
	case magic != parquetMagic || !startsWith(data, parquetMagic) || size > data.Size()-12:
		return f, errors.New("it does not begin and end as Parquet does")
	}
	encoded := make([]byte, size)
	if _, err := data.ReadAt(encoded, data.Size()-8-size); err != nil {
		return f, err
	}
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &f); err != nil {
		return f, err
	}
	return f, f.countRows()
}

// countRows takes the number of rows from the row groups, since some writers leave the file's own at zero.
func (f *parquetFooter) countRows() error {
	var rows int64
	for _, group := range f.Groups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows {
			return fmt.Errorf("a row group has %d rows", group.Rows)
		}
		rows += group.Rows
	}
	if f.Rows != 0 && f.Rows != rows {
		return fmt.Errorf("it has %d of its %d rows", rows, f.Rows)
	}
	f.Rows = rows
	return nil
}

func (f *parquetFooter) unpackedBytes() (size int64) {
	for _, group := range f.Groups {
		size += min(max(group.Bytes, 0), maxFileBytes+1)
	}
	return size
}

// leaves lists the physical columns, in order.
func (f *parquetFooter) leaves() []format.SchemaElement {
	return slices.DeleteFunc(slices.Clone(f.Schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
}

// decoder opens a file that has this schema and no content. Its one row group has a chunk for each column,
// which decodes any stream of uncompressed pages.
func (f *parquetFooter) decoder() (*parquet.File, error) {
	var group format.RowGroup
	for _, leaf := range f.leaves() {
		group.Columns = append(group.Columns, format.ColumnChunk{
			MetaData: format.ColumnMetaData{Type: leaf.Type.V, TotalCompressedSize: math.MaxInt64},
		})
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Schema: f.Schema, RowGroups: []format.RowGroup{group}})
	if err != nil {
		return nil, err
	}
	file := slices.Concat([]byte(parquetMagic), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(parquetMagic))
	return parquet.OpenFile(bytes.NewReader(file), int64(len(file)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}
