package sealed

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Position is how far a table has been read. The zero Position is its start.
type Position struct {
	file, offset, writes int64
}

// Grew tells whether rows may have been added since a read ended at p.
func (t *Table) Grew(p Position) bool { return t.writes.Load() != p.writes }

// End is the position after the last row.
func (t *Table) End() (Position, error) {
	writes, last := t.writes.Load(), t.files.Load()-1
	f, _, _, err := t.openFile(last)
	if err != nil {
		return Position{}, err
	}
	return Position{last, f.Size(), writes}, f.Close()
}

// Missing is the error for a table that does not exist.
func Missing(name warehouse.Name) error {
	return fault.Invalid("", "the warehouse's table %s does not exist", name)
}

// Read streams the rows after p. Once they have all been read, p is their end.
func (t *Table) Read(p *Position) (warehouse.Reader, error) {
	p.writes = t.writes.Load()
	r := &reader{table: t, at: p, files: t.files.Load()}
	var err error
	if r.frames, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
		return nil, err
	}
	if err := r.open(); err != nil {
		return nil, errors.Join(err, r.close())
	}
	return warehouse.NewReader(r.rows.schema, r.next, r.close), nil
}

type reader struct {
	table  *Table
	at     *Position
	files  int64
	file   *file
	frames *zstd.Decoder
	rows   decoder
}

func (r *reader) open() (err error) {
	var start int64
	if r.file, r.rows.schema, start, err = r.table.openFile(r.at.file); err != nil {
		return err
	}
	start = max(start, r.at.offset)
	r.at.offset = r.file.Size()
	r.rows.in = bufio.NewReader(r.frames)
	return r.frames.Reset(io.NewSectionReader(r.file, start, r.file.Size()-start))
}

func (r *reader) next() (warehouse.Row, error) {
	for {
		row, err := r.rows.next()
		switch {
		case err == nil:
			return row, nil
		case !errors.Is(err, io.EOF):
			return nil, damaged(r.table.fileName(r.at.file), err)
		case r.at.file+1 >= r.files:
			return nil, io.EOF
		}
		_ = r.file.Close() // It was only read.
		r.at.file, r.at.offset = r.at.file+1, 0
		if err := r.open(); err != nil {
			return nil, err
		}
	}
}

func (r *reader) close() error {
	r.frames.Close()
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
