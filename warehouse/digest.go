package warehouse

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// Digest returns "sha256:HEX" for the schema and rows of r, and closes it. The digest depends on
// neither the order of the rows nor the engine. docs/digests.md defines it, and it never changes.
//
// Memory is bounded: for a large table it keeps 32 bytes for each row in a temporary file.
func Digest(ctx context.Context, r Reader) (digest string, err error) {
	r = Digesting(r, func(sum string, _ int64) error {
		digest = sum
		return nil
	})
	for _, err := range All(ctx, r) {
		if err != nil {
			return "", err
		}
	}
	return digest, nil
}

// Digesting passes on the rows of r, and after the last calls end with their [Digest] and count.
// An error from end takes the place of io.EOF, so that whoever reads the rows fails too.
func Digesting(r Reader, end func(digest string, rows int64) error) Reader {
	return &digestReader{Reader: r, end: end, hashes: hashSorter{limit: hashesInMemory}}
}

type digestReader struct {
	Reader
	end    func(string, int64) error
	hashes hashSorter
	rows   int64
	text   []byte
	err    error
}

func (r *digestReader) Next(ctx context.Context) (Batch, error) {
	if r.err != nil {
		return nil, r.err
	}
	batch, err := r.Reader.Next(ctx)
	if errors.Is(err, io.EOF) {
		if failure := r.finish(ctx); failure != nil {
			err = failure
		}
	}
	if err == nil {
		err = r.add(batch)
	}
	if err != nil {
		r.err = err
		return nil, err
	}
	return batch, nil
}

func (r *digestReader) add(batch Batch) error {
	for _, row := range batch {
		r.rows++
		r.text = appendDigestRow(r.text[:0], row)
		if err := r.hashes.add(sha256.Sum256(r.text)); err != nil {
			return err
		}
	}
	return nil
}

func (r *digestReader) finish(ctx context.Context) error {
	text := []byte("vintage digest 1\n")
	for _, c := range r.Schema() {
		text = fmt.Appendf(text, "%s %s\n", c.Name, c.Type)
	}
	text = append(text, '\n')
	sum := sha256.New()
	err := r.hashes.sorted(ctx, func(h *rowHash) {
		text = append(hex.AppendEncode(text, h[:]), '\n')
		if len(text) >= 16<<10 {
			sum.Write(text)
			text = text[:0]
		}
	})
	sum.Write(text)
	if err != nil {
		return err
	}
	return r.end("sha256:"+hex.EncodeToString(sum.Sum(nil)), r.rows)
}

func (r *digestReader) Close() error {
	return errors.Join(r.Reader.Close(), r.hashes.close())
}

// appendDigestRow writes a row as it is hashed. Each value has its length, so that no two rows are written alike.
func appendDigestRow(out []byte, row Row) []byte {
	for i := range row {
		switch v := &row[i]; {
		case v.IsNull():
			out = append(out, '-')
		case v.kind() == String:
			out = append(appendLength(out, len(v.text)), v.text...)
		case v.kind() == Float && !math.IsNaN(v.Float()):
			// Languages print floats differently, but agree on their bits.
			var bits [8]byte
			binary.BigEndian.PutUint64(bits[:], uint64(v.lo))
			out = hex.AppendEncode(append(out, "16:"...), bits[:])
		default:
			var room [48]byte
			text := v.appendText(room[:0])
			out = append(appendLength(out, len(text)), text...)
		}
	}
	return out
}

func appendLength(out []byte, n int) []byte {
	switch {
	case n < 10:
		return append(out, '0'+byte(n), ':')
	case n < 100:
		return append(appendPair(out, n), ':')
	}
	return append(strconv.AppendInt(out, int64(n), 10), ':')
}
