package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// A spool is the file of a started import, in the catalog database. Each has a key of its own, so it
// is encrypted even where the catalog is not. It is written and removed in short transactions that
// take no space's lock.

const chunkBytes = 1 << 20

func chunkPlace(number int) string { return "chunk " + strconv.Itoa(number) }

// saveSpool writes an import's file, and fills in the row what a later attempt needs to read it.
func (q *Queue) saveSpool(ctx context.Context, row *meta.Import, imp Import) error {
	key, err := crypt.Generate()
	if err != nil {
		return err
	}
	row.Kind, row.SpoolKey, row.Options = imp.Kind, key.Text(), key.SealText(string(imp.Options), "options")
	chunks := &spoolWriter{ctx: ctx, db: q.db, key: key, row: row}
	buffered := bufio.NewWriterSize(chunks, chunkBytes)
	if err := imp.Save(buffered); err != nil {
		return cmp.Or(chunks.failure, err)
	}
	return buffered.Flush()
}

type spoolWriter struct {
	ctx context.Context
	db  *store.DB
	key *crypt.Key
	row *meta.Import
	// failure is kept, since whoever writes may blame their file for it.
	failure error
}

func (w *spoolWriter) Write(data []byte) (written int, _ error) {
	for written < len(data) && w.failure == nil {
		part := data[written:min(len(data), written+chunkBytes)]
		chunk := &meta.Chunk{ImportID: w.row.ID, Number: w.row.Chunks, Data: w.key.Seal(part, chunkPlace(w.row.Chunks))}
		w.failure = w.db.Update(w.ctx, "spool "+w.row.ID, func(ctx context.Context) error { return w.db.Insert(ctx, chunk) })
		w.row.Chunks++
		written += len(part)
	}
	return written, w.failure
}

// openSpool returns the options and the file that an import saved.
func (q *Queue) openSpool(ctx context.Context, row *meta.Import) (json.RawMessage, io.Reader, error) {
	key, err := crypt.Parse([]byte(row.SpoolKey))
	if err != nil {
		return nil, nil, err
	}
	options, err := key.OpenText(row.Options, "options")
	return json.RawMessage(options), &spoolReader{ctx: ctx, db: q.db, key: key, row: row}, err
}

type spoolReader struct {
	ctx   context.Context
	db    *store.DB
	key   *crypt.Key
	row   *meta.Import
	next  int
	chunk bytes.Reader
}

func (r *spoolReader) Read(into []byte) (int, error) {
	if r.chunk.Len() == 0 && r.next < r.row.Chunks {
		chunk, err := store.Find[meta.Chunk](r.ctx, r.db, "import_id = ? AND number = ?", r.row.ID, r.next)
		if err != nil || chunk == nil {
			return 0, cmp.Or(err, errors.New("a part of the saved file is missing from the catalog database: import it again"))
		}
		data, err := r.key.Open(chunk.Data, chunkPlace(r.next))
		if err != nil {
			return 0, err
		}
		r.chunk.Reset(data)
		r.next++
	}
	return r.chunk.Read(into)
}
