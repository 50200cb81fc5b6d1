package managed

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// FailShipping records that the warehouse refused a table's entries with this message.
func (m *Tables) FailShipping(ctx context.Context, ref catalog.Ref, message string) error {
	s, err := m.open(ctx, access.Principal{ID: "admin", Admin: true}, ref)
	if err != nil {
		return err
	}
	return m.saveState(ctx, s.row, s.row.Shipped, errors.New(message))
}

// KeepBusy stands for a writer that is always waiting, so that commits remember the table.
func (m *Tables) KeepBusy(table string) (leave func()) {
	_, leave = m.writing.join(queueKey(catalog.Ref{Name: table}))
	return leave
}

// Waiting counts the writes that no transaction has taken yet.
func (m *Tables) Waiting() (count int) {
	m.writing.mu.Lock()
	defer m.writing.mu.Unlock()
	for _, l := range m.writing.byKey {
		l.mu.Lock()
		count += len(l.waiting)
		l.mu.Unlock()
	}
	return count
}

// AddAsFormat1 stores a record with its values as they are, spaces included, and leaves the table
// waiting for its upgrade, with an index that finds no key.
func (m *Tables) AddAsFormat1(ctx context.Context, who access.Principal, ref catalog.Ref, row ...warehouse.Value) (Record, error) {
	return m.commit(ctx, ref, &write{who: who, apply: func(ctx context.Context, tx *logTx) (*entry, error) {
		_, err := m.db.Exec(ctx, "UPDATE vintage_managed_tables SET exact_keys = TRUE")
		return tx.append(&entry{GroupID: who.Groups[0]}, row, ""), err
	}})
}
