package managed

import (
	"context"
	"iter"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// pageRows is how many entries are read from the catalog database, or written to it, at once.
const pageRows = 500

// scan ranges over the entries that page gives, each page after the key of the one before. An error
// is the last item.
func scan(after int64, key func(*entry) int64, page func(after int64) ([]entry, error)) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for {
			entries, err := page(after)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range entries {
				if after = key(&entries[i]); !yield(&entries[i], nil) {
					return
				}
			}
			if len(entries) < pageRows {
				return
			}
		}
	}
}

// scanLog ranges over the entries after one position, up to and including another.
func (m *Tables) scanLog(ctx context.Context, id string, after, through int64) iter.Seq2[*entry, error] {
	return scan(after, func(e *entry) int64 { return e.Position }, func(after int64) ([]entry, error) {
		return store.Select[entry](ctx, m.db, "table_id = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?", id, after, through, pageRows)
	})
}

// scanHeads ranges over the current records.
func (m *Tables) scanHeads(ctx context.Context, id string) iter.Seq2[*entry, error] {
	return scan(0, func(e *entry) int64 { return e.Added }, func(after int64) ([]entry, error) {
		return m.headsAfter(ctx, id, after, pageRows)
	})
}

// checkChange refuses columns that the stored records do not fit.
func (s *session) checkChange(ctx context.Context, next columns) error {
	if err := s.checkHistory(ctx, next); err != nil {
		return err
	}
	return s.checkRecords(ctx, next)
}

// mayCheck refuses someone who may not read the records, since whether they fit a change tells what is in them.
func (s *session) mayCheck(ctx context.Context) error {
	readable, err := s.readable(ctx)
	if err != nil || readable {
		return err
	}
	return fault.Forbidden("%s is restricted, and this change is checked against its records: grant it to yourself first", s.table.Name)
}

// checkHistory refuses to remove or retype a column in which any revision has a value. So every
// entry can be read with the present columns, and with those of any version that includes it.
func (s *session) checkHistory(ctx context.Context, next columns) error {
	lost := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool {
		at := next.index(c.Name)
		return at >= 0 && next[at].Type == c.Type
	})
	if len(lost) == 0 {
		return nil
	}
	if err := s.mayCheck(ctx); err != nil {
		return err
	}
	var faults fault.List
	schema := lost.schema()
	used := make([]bool, len(lost))
	for e, err := range s.scanLog(ctx, s.table.ID, 0, s.row.Position) {
		if err != nil {
			return err
		}
		row, err := s.decodeRow(e, schema)
		if err != nil {
			return err
		}
		for i, c := range lost {
			if used[i] || row[i].IsNull() {
				continue
			}
			used[i] = true
			if at := next.index(c.Name); at >= 0 {
				faults.Add(fault.Index("columns", at)+".type", "%s must stay %s, since record %s has had a value in it: add a new column instead", c.Name, c.Type, e.RecordID)
			} else {
				faults.Add("columns", "%s cannot be removed or renamed, since record %s has had a value in it: change its label instead", c.Name, e.RecordID)
			}
		}
		if len(faults) == len(lost) {
			break
		}
	}
	return faults.Err()
}

// checkRecords holds the current records to the rules that are stricter than before.
func (s *session) checkRecords(ctx context.Context, next columns) error {
	var stricter []int
	for i, c := range next {
		if c.stricterThan(s.columns) {
			stricter = append(stricter, i)
		}
	}
	newKey := len(next.key()) > 0 && !sameMembers(s.columns.key(), next.key())
	if len(stricter) == 0 && !newKey {
		return nil
	}
	if err := s.mayCheck(ctx); err != nil {
		return err
	}
	var faults fault.List
	schema, holders := next.schema(), map[string]string{}
	for e, err := range s.scanHeads(ctx, s.table.ID) {
		if err != nil {
			return err
		}
		row, err := s.decodeRow(e, schema)
		if err != nil {
			return err
		}
		stricter = slices.DeleteFunc(stricter, func(i int) bool {
			err := next[i].allows(row[i])
			if err != nil {
				faults.Add(fault.Index("columns", i), "record %s would no longer be valid (%s: %v): edit it first", e.RecordID, next[i].Name, err)
			}
			return err != nil
		})
		if !newKey {
			continue
		}
		key := next.keyText(row)
		if other, taken := holders[key]; taken {
			faults.Add("columns", "records %s and %s would have the same key, %s: edit or retract one first", other, e.RecordID, next.describeKey(row))
			newKey = false
		}
		holders[key] = e.RecordID
	}
	return faults.Err()
}

func (c column) stricterThan(before columns) bool {
	at := before.index(c.Name)
	if at < 0 {
		return c.required
	}
	was := before[at]
	return c.required && !was.required || len(c.enum) > 0 &&
		(len(was.enum) == 0 || slices.ContainsFunc(was.enum, func(value string) bool { return !slices.Contains(c.enum, value) }))
}

// rekey gives every current record its key by new columns.
func (m *Tables) rekey(ctx context.Context, id string, cs columns) error {
	var heads []headRow
	schema := cs.schema()
	for e, err := range m.scanHeads(ctx, id) {
		if err != nil {
			return err
		}
		row, err := m.decodeRow(e, schema)
		if err != nil {
			return err
		}
		heads = append(heads, headRow{TableID: id, Added: e.Added, Position: e.Position, RecordKey: m.storedKey(id, cs, row)})
	}
	if _, err := m.db.Exec(ctx, "DELETE FROM vintage_managed_heads WHERE table_id = ?", id); err != nil {
		return err
	}
	return insertAll(ctx, m.db, heads)
}

func insertAll[T any](ctx context.Context, db *store.DB, rows []T) error {
	for chunk := range slices.Chunk(rows, pageRows) {
		if err := db.Insert(ctx, &chunk); err != nil {
			return err
		}
	}
	return nil
}

func sameMembers(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
