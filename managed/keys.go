package managed

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Keys are compared without the spaces around them. Storage format 1 compared them exactly, so it could
// store twins: records whose keys differ only in those spaces. They stay apart, and no write makes more.

// upgradeKeys indexes the keys that format 1 stored. SQL could not do it, since they may be encrypted.
func (m *Tables) upgradeKeys(ctx context.Context) error {
	waiting, err := store.Select[tableRow](ctx, m.db, "exact_keys")
	if err != nil {
		return err
	}
	for _, row := range waiting {
		err := m.core.Meta.Lock(ctx, row.Space, func(ctx context.Context) error { return m.upgradeTableKeys(ctx, row.TableID) })
		if errors.Is(err, errUnreadable) {
			// One damaged record must not keep the whole store closed.
			m.log.ErrorContext(ctx, "a managed table's keys could not be upgraded", "table_id", row.TableID, "error", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (m *Tables) upgradeTableKeys(ctx context.Context, id string) error {
	row, err := store.Find[tableRow](ctx, m.db, "table_id = ? AND exact_keys", id)
	if err != nil || row == nil {
		return err
	}
	var key columns
	for _, c := range row.Shape.Columns {
		if slices.Contains(row.Shape.Key, c.Name) {
			key = append(key, column{Column: c, key: true})
		}
	}
	if slices.ContainsFunc(key, func(c column) bool { return c.Type.Kind == warehouse.String }) {
		if err := m.rekey(ctx, id, key); err != nil {
			return err
		}
	}
	row.ExactKeys = false
	return m.db.Save(ctx, row, "exact_keys")
}

// rekey recomputes the stored key of every current record.
func (m *Tables) rekey(ctx context.Context, id string, cs columns) error {
	var heads []headRow
	taken := map[string]bool{}
	for e, err := range m.scanHeads(ctx, id, cs.schema()) {
		if err != nil {
			return err
		}
		key := m.storedKey(id, cs, e.row)
		heads = append(heads, newHead(e, key, taken[key]))
		taken[key] = key != ""
	}
	if _, err := m.db.Exec(ctx, "DELETE FROM vintage_managed_heads WHERE table_id = ?", id); err != nil {
		return err
	}
	return insertAll(ctx, m.db, heads)
}

func newHead(e *entry, key string, hasTwin bool) headRow {
	head := headRow{TableID: e.TableID, Added: e.Added, Position: e.Position, RecordKey: key}
	if hasTwin {
		head.Twin = e.Added
	}
	return head
}

// sameKeyValues tells whether two rows have the same key, spaces included.
func (cs columns) sameKeyValues(a, b warehouse.Row) bool {
	for i, c := range cs {
		if c.key && a[i] != b[i] {
			return false
		}
	}
	return true
}

// recordFor returns the record that an imported line updates, or nil. Among twins it must match one exactly.
func (tx *logTx) recordFor(l line) (*entry, error) {
	heads := tx.byKey[l.key]
	switch at := slices.IndexFunc(heads, func(e *entry) bool { return tx.columns.sameKeyValues(e.row, l.row) }); {
	case at >= 0:
		return heads[at], nil
	case len(heads) == 0:
		return nil, nil
	case len(heads) == 1:
		return heads[0], nil
	}
	return nil, fault.Invalid("", "%s could be record %s or %s, whose keys differ only in spaces: retract one, or change its key",
		tx.columns.describeKey(l.row), heads[0].RecordID, heads[1].RecordID)
}
