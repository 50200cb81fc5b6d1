package tabular

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// legacyLZ4 writes pages under the codec that writers have framed in several ways.
type legacyLZ4 struct {
	compress.Codec
	pack func([]byte) []byte
}

func (legacyLZ4) CompressionCodec() format.CompressionCodec { return format.Lz4 }

func (c legacyLZ4) Encode(_, src []byte) ([]byte, error) { return c.pack(src), nil }

func lz4Block(src []byte) []byte {
	block, _ := parquet.Lz4Raw.Encode(nil, src)
	return block
}

func lz4Frame(src []byte) []byte {
	var out bytes.Buffer
	w := lz4.NewWriter(&out)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
	_, _ = w.Write(src)
	_ = w.Close()
	return out.Bytes()
}

func lz4Hadoop(src []byte) (out []byte) {
	for part := range slices.Chunk(src, 100) {
		out = binary.BigEndian.AppendUint32(out, uint32(len(part)))
		for piece := range slices.Chunk(part, 60) {
			block := lz4Block(piece)
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(block))), block...)
		}
	}
	return out
}

// pagedFile has several row groups of several pages, and returns its rows as text too.
func pagedFile(t *testing.T, count int, options ...parquet.WriterOption) (content []byte, want []string) {
	type row struct {
		ID    int64    `parquet:"id"`
		Kind  string   `parquet:"kind,dict"`
		Empty *string  `parquet:"empty,optional,plain"`
		Tags  []string `parquet:"tags"`
	}
	var out bytes.Buffer
	w := parquet.NewGenericWriter[row](&out, append(options, parquet.PageBufferSize(256), parquet.MaxRowsPerRowGroup(200))...)
	for i := range count {
		tags := slices.Repeat([]string{fmt.Sprint("t", i)}, i%4)
		_, err := w.Write([]row{{ID: int64(i), Kind: fmt.Sprint("k", i%3), Tags: tags}})
		require.NoError(t, err)
		want = append(want, fmt.Sprintf("[%d k%d NULL %s]", i, i%3, strings.ReplaceAll(fmt.Sprintf("%q", tags), " ", ",")))
	}
	require.NoError(t, w.Close())
	return out.Bytes(), want
}

func parquetText(t *testing.T, content []byte) (lines []string, _ error) {
	p, err := openParquet(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	rows, err := warehouse.ReadAll(t.Context(), p.table(p.schema, Options{}).Rows())
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row))
	}
	return lines, err
}

func TestParquetInEveryCompression(t *testing.T) {
	for i, codec := range []compress.Codec{
		&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw,
		legacyLZ4{&parquet.Lz4Raw, lz4Block}, legacyLZ4{&parquet.Lz4Raw, lz4Frame}, legacyLZ4{&parquet.Lz4Raw, lz4Hadoop},
	} {
		for _, version := range []int{1, 2} {
			content, want := pagedFile(t, 300, parquet.Compression(codec), parquet.DataPageVersion(version))
			got, err := parquetText(t, content)
			require.NoError(t, err, "codec %d, pages of version %d", i, version)
			require.Equal(t, want, got, "codec %d, pages of version %d", i, version)
		}
	}
}

func TestADamagedParquetFileIsRefusedOrHasAllItsRows(t *testing.T) {
	content, want := pagedFile(t, 40, parquet.Compression(&parquet.Lz4Raw))
	random, refusals := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		broken := bytes.Clone(content)
		broken[random.IntN(len(broken))] ^= 1 << random.IntN(8)
		if got, err := parquetText(t, broken); err != nil {
			require.True(t, fault.Refused(err), err)
			refusals++
		} else {
			require.Len(t, got, len(want))
		}
	}
	require.Greater(t, refusals, 100)

	_, err := decompress(format.Lz4Raw, make([]byte, 100), []byte("\xf0 no block"))
	require.Error(t, err)
	_, err = decompress(format.LZO, nil, nil)
	require.ErrorContains(t, err, "the Parquet compression LZO cannot be read")
}

func TestHalfPrecisionFloatsAreExact(t *testing.T) {
	for bits, want := range map[uint16]float64{
		0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x2e66: 0.0999755859375, 0x0001: 0x1p-24, 0x0400: 0x1p-14,
		0x0000: 0, 0x8000: math.Copysign(0, -1), 0xfc00: math.Inf(-1),
	} {
		require.Equal(t, math.Float64bits(want), math.Float64bits(float16(bits)), "%#x", bits)
	}
	require.True(t, math.IsNaN(float16(0x7e00)))
}
