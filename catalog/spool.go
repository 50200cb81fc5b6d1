package catalog

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// A spool is the file of a started import, in the catalog database. Each has a key of its own, so it
// is encrypted even where the catalog is not. It is written and removed in short transactions that
// take no space's lock.
const (
	chunkBytes = 1 << 20
	// chunksRemovedAtOnce bounds one transaction.
	chunksRemovedAtOnce = 16
)

type chunkRow struct {
	bun.BaseModel `bun:"vintage_spool"`
	ImportID      string `bun:",pk"`
	Number        int    `bun:",pk"`
	Data          []byte
}

func chunkPlace(number int) string { return "chunk " + strconv.Itoa(number) }

// saveSpool writes an import's file, and fills in the row what a later attempt needs to read it.
func (c *Catalog) saveSpool(ctx context.Context, row *importRow, imp contract.Import) error {
	key, err := crypt.Generate()
	if err != nil {
		return err
	}
	row.Kind, row.SpoolKey, row.Options = imp.Kind, key.Text(), key.SealText(string(imp.Options), "options")
	chunks := &spoolWriter{ctx: store.Repeated(ctx), db: c.db, key: key, row: row}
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
	row *importRow
	// failure is kept, since whoever writes may blame their file for it.
	failure error
}

func (w *spoolWriter) Write(data []byte) (written int, _ error) {
	for written < len(data) && w.failure == nil {
		part := data[written:min(len(data), written+chunkBytes)]
		chunk := &chunkRow{ImportID: w.row.ID, Number: w.row.Chunks, Data: w.key.Seal(part, chunkPlace(w.row.Chunks))}
		w.failure = w.db.Update(w.ctx, "spool "+w.row.ID, func(ctx context.Context) error { return w.db.Insert(ctx, chunk) })
		w.row.Chunks++
		written += len(part)
	}
	return written, w.failure
}

// openSpool returns the options and the file that an import saved.
func (c *Catalog) openSpool(ctx context.Context, row *importRow) (json.RawMessage, io.Reader, error) {
	key, err := crypt.Parse([]byte(row.SpoolKey))
	if err != nil {
		return nil, nil, err
	}
	options, err := key.OpenText(row.Options, "options")
	return json.RawMessage(options), &spoolReader{ctx: ctx, db: c.db, key: key, row: row}, err
}

type spoolReader struct {
	ctx   context.Context
	db    *store.DB
	key   *crypt.Key
	row   *importRow
	next  int
	chunk bytes.Reader
}

func (r *spoolReader) Read(into []byte) (int, error) {
	if r.chunk.Len() == 0 && r.next < r.row.Chunks {
		chunk, err := store.Find[chunkRow](r.ctx, r.db, "import_id = ? AND number = ?", r.row.ID, r.next)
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

// removeSpoolsLater is removeSpools once the caller's transaction has committed.
func (c *Catalog) removeSpoolsLater(ctx context.Context) {
	c.db.AfterCommit(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, cleanupTime)
		defer cancel()
		if err := c.removeSpools(ctx); err != nil {
			c.cfg.Logger.WarnContext(ctx, "the file of an import was not removed; recovery will do it", "error", err)
		}
	})
}

// removeSpools removes the files of imports that have ended or were never accepted. A file that is
// still being saved has a lease with its id.
func (c *Catalog) removeSpools(ctx context.Context) error {
	unowned, err := store.Query[chunkRow](ctx, c.db, `SELECT import_id, max(number) AS number FROM vintage_spool
		WHERE import_id NOT IN (SELECT id FROM vintage_imports UNION ALL SELECT id FROM vintage_leases) GROUP BY import_id`)
	for _, last := range unowned {
		for from := last.Number; err == nil && from >= 0; from -= chunksRemovedAtOnce {
			err = c.db.Update(ctx, "spool "+last.ImportID, func(ctx context.Context) error {
				_, err := c.db.Exec(ctx, "DELETE FROM vintage_spool WHERE import_id = ? AND number > ?", last.ImportID, from-chunksRemovedAtOnce)
				return err
			})
		}
	}
	return err
}
