package managed

import (
	"context"
	"iter"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// pageRows is how many entries are read from the catalog database, or written to it, at once.
const pageRows = 500

const (
	selectLog = "SELECT * FROM vintage_managed_log WHERE "
	// selectHeads reads the last entries of current records. SQLite takes a CROSS JOIN in the order given.
	selectHeads = `SELECT e.* FROM vintage_managed_heads AS h CROSS JOIN vintage_managed_log AS e
		WHERE e.table_id = h.table_id AND e.position = h.position AND `
	selectHeadsAfter = selectHeads + "h.table_id = ? AND h.added > ? ORDER BY h.added LIMIT ?"
)

// entries runs a query over the log, and decodes each entry's values in the given columns.
func (m *Tables) entries(ctx context.Context, schema warehouse.Schema, query string, args ...any) ([]entry, error) {
	entries, err := store.Query[entry](ctx, m.db, query, args...)
	if err != nil {
		return nil, err
	}
	for i := range entries {
		if err := m.decodeRow(&entries[i], schema); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// scanLog ranges over the entries after one position, up to and including another.
func (m *Tables) scanLog(ctx context.Context, id string, schema warehouse.Schema, after, through int64) iter.Seq2[*entry, error] {
	const query = selectLog + "table_id = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?"
	return scan(entry{Position: after}, func(last entry) ([]entry, error) {
		return m.entries(ctx, schema, query, id, last.Position, through, pageRows)
	})
}

// scanHeads ranges over the current records, in the order in which they were added.
func (m *Tables) scanHeads(ctx context.Context, id string, schema warehouse.Schema) iter.Seq2[*entry, error] {
	return scan(entry{}, func(last entry) ([]entry, error) {
		return m.entries(ctx, schema, selectHeadsAfter, id, last.Added, pageRows)
	})
}

// scan ranges over pages of entries, each read after the last entry of the one before. An error is the last item.
func scan(last entry, page func(last entry) ([]entry, error)) iter.Seq2[*entry, error] {
	return scanBy(pageRows, last, page)
}

// scanBy is scan for pages of another size.
func scanBy(size int, last entry, page func(last entry) ([]entry, error)) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for {
			entries, err := page(last)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range entries {
				if !yield(&entries[i], nil) {
					return
				}
			}
			if len(entries) < size {
				return
			}
			last = entries[size-1]
		}
	}
}

func insertAll[T any](ctx context.Context, db *store.DB, rows []T) error {
	for chunk := range slices.Chunk(rows, pageRows) {
		if err := db.Insert(ctx, &chunk); err != nil {
			return err
		}
	}
	return nil
}
