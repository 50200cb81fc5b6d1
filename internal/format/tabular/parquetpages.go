package tabular

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/vintage-data/vintage/internal/fault"
)

const maxPageBytes = 1 << 30

// pageStream gives a column chunk's pages uncompressed, for the library to decode. The library's own
// decompression lacks the legacy LZ4, fails on an empty page, and allocates without end for a damaged LZ4 page.
type pageStream struct {
	in      *bufio.Reader
	headers *thrift.Decoder
	codec   format.CompressionCodec
	// valuesLeft ends the chunk, since some writers misstate its size. fileSize bounds a page.
	valuesLeft, fileSize int64

	packed, unpacked []byte
	// ready is what is left of the page at hand, and offset is how much came before it.
	ready  io.Reader
	offset int64
}

func newPageStream(data *io.SectionReader, c columnChunk) *pageStream {
	start := c.DataAt
	if c.DictionaryAt > 0 && (c.DictionaryAt < start || start == 0) {
		start = c.DictionaryAt
	}
	in := bufio.NewReader(io.NewSectionReader(data, start, data.Size()-start))
	return &pageStream{
		in: in, headers: thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in)),
		codec: c.Codec, valuesLeft: c.Values, fileSize: data.Size(), ready: io.MultiReader(),
	}
}

// ReadAt reads only in order. The library goes back only to look for a dictionary that it has not met.
func (s *pageStream) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset != s.offset {
		return 0, errors.New("a page has no dictionary")
	}
	for n < len(p) && err == nil {
		read, end := s.ready.Read(p[n:])
		if n += read; end != nil {
			err = s.nextPage()
		}
	}
	s.offset += int64(n)
	return n, err
}

func (s *pageStream) nextPage() error {
	if s.valuesLeft <= 0 {
		return io.EOF
	}
	header, err := s.readPage()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	// plain is how many bytes at the page's start are not compressed.
	plain := 0
	switch v2 := header.DataPageHeaderV2.V; header.Type {
	case format.IndexPage:
		return nil
	case format.DataPage:
		s.valuesLeft -= int64(header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		s.valuesLeft -= int64(v2.NumValues)
		plain = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			plain = len(s.packed)
		}
	}
	if s.codec == format.Uncompressed {
		plain = len(s.packed)
	}
	s.unpacked = s.unpacked[:0]
	if plain < len(s.packed) {
		size := int(header.UncompressedPageSize) - plain
		if s.unpacked, err = decompress(s.codec, slices.Grow(s.unpacked, size)[:size], s.packed[plain:]); err != nil {
			return err
		}
	}
	size := int32(plain + len(s.unpacked))
	header.CompressedPageSize, header.UncompressedPageSize, header.CRC = size, size, 0
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	s.ready = io.MultiReader(bytes.NewReader(encoded), bytes.NewReader(s.packed[:plain]), bytes.NewReader(s.unpacked))
	return err
}

// readPage reads a header, and the bytes after it into packed.
func (s *pageStream) readPage() (header format.PageHeader, _ error) {
	if err := s.headers.Decode(&header); err != nil {
		return header, err
	}
	size := int(header.CompressedPageSize)
	switch {
	case size < 0 || int64(size) > s.fileSize || header.UncompressedPageSize < 0:
		return header, errors.New("a page's size is wrong")
	case max(size, int(header.UncompressedPageSize)) > maxPageBytes:
		return header, fault.TooLarge("a page of a Parquet file has at most %d GiB: write smaller pages", maxPageBytes>>30)
	}
	s.packed = slices.Grow(s.packed[:0], size)[:size]
	if _, err := io.ReadFull(s.in, s.packed); err != nil {
		return header, err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(s.packed) {
		return header, errors.New("a page does not match its checksum")
	}
	return header, nil
}

// decompress unpacks src into dst, which has the size that the page states.
func decompress(codec format.CompressionCodec, dst, src []byte) ([]byte, error) {
	switch codec {
	case format.Snappy, format.Gzip, format.Brotli, format.Zstd:
		return parquet.LookupCompressionCodec(codec).Decode(dst, src)
	case format.Lz4:
		// Writers have meant three things by this codec: Hadoop's framing, LZ4's own, and none.
		if unpackHadoopLZ4(dst, src) {
			return dst, nil
		}
		if framed, _ := lz4.ValidFrameHeader(src); framed {
			_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(src)), dst)
			return dst, err
		}
		fallthrough
	case format.Lz4Raw:
		n, err := lz4.UncompressBlock(src, dst)
		return dst[:max(n, 0)], err
	}
	return nil, fault.Invalid("", "the Parquet compression %s cannot be read: write the file with another, such as Snappy", codec)
}

// unpackHadoopLZ4 reports whether src is in Hadoop's framing, and fills dst exactly. Each part of that has
// its unpacked size, and then blocks that each begin with their packed size.
func unpackHadoopLZ4(dst, src []byte) bool {
	for partLeft := 0; len(src) >= 4; {
		size := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if partLeft == 0 {
			partLeft = size
			continue
		}
		if size > len(src) || partLeft > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:partLeft])
		if err != nil {
			return false
		}
		dst, src, partLeft = dst[n:], src[size:], partLeft-n
	}
	return len(dst) == 0 && len(src) == 0
}

// chunkReader reads one physical column of a row group, a row at a time.
type chunkReader struct {
	pages    *parquet.FilePages
	repeated bool
	page     parquet.Page
	values   parquet.ValueReader
	// pending is what is left of buffer, and row is the last row's values.
	buffer       [64]parquet.Value
	pending, row []parquet.Value
}

// next returns a row's values, which are valid until the next call. There are none after the last row.
func (c *chunkReader) next(line int) ([]parquet.Value, error) {
	c.row = c.row[:0]
	for {
		if len(c.pending) == 0 {
			if err := c.fill(); err != nil || len(c.pending) == 0 {
				return c.row, err
			}
		}
		v := c.pending[0]
		if len(c.row) > 0 && v.RepetitionLevel() == 0 {
			return c.row, nil
		}
		// In a list's text, each value takes two bytes or more.
		if len(c.row) > maxCellBytes/2 || v.Kind() == parquet.ByteArray && len(v.ByteArray()) > maxCellBytes {
			return nil, errLongCell(line)
		}
		c.row, c.pending = append(c.row, v), c.pending[1:]
		if !c.repeated {
			return c.row, nil
		}
	}
}

// fill leaves pending empty only at the end of the chunk.
func (c *chunkReader) fill() error {
	for {
		if c.page != nil {
			n, err := c.values.ReadValues(c.buffer[:])
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if c.pending = c.buffer[:n]; n > 0 {
				return nil
			}
			// A list can go on in the next page, and this one's memory is about to be reused.
			for i, v := range c.row {
				c.row[i] = v.Clone()
			}
			parquet.Release(c.page)
			c.page = nil
		}
		page, err := c.pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		c.page, c.values = page, page.Values()
	}
}
