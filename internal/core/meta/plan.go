package meta

import (
	"context"

	"github.com/vintage-data/vintage/internal/store"
)

// Planned stands for the number of a revision or a version that only a plan has. It is no saved one's number, so
// no grant or clearance that was given for a saved revision can reach a plan's rows.
const Planned = 1 << 30

// EndPlansOver makes the plans expire that have rows of a table, or rows made from it. Nothing can read them from
// then on, and the next sweep drops them.
func (m *Store) EndPlansOver(ctx context.Context, t *Table) error {
	_, err := m.DB.Exec(ctx, `UPDATE vintage_plans SET expires_at = ?0 WHERE space = ?1 AND expires_at > ?0
		AND promoted_at = 0 AND id IN (SELECT plan_id FROM vintage_plan_tables WHERE sources LIKE ?2)`,
		m.Stamp(), t.Space, "%"+t.ID+"%")
	return err
}

// DropPreviewsOver removes the kept previews of drafts that took rows from a table.
func (m *Store) DropPreviewsOver(ctx context.Context, t *Table) error {
	ids, err := store.Query[string](ctx, m.DB, "UPDATE vintage_drafts SET preview = NULL WHERE space = ? AND preview LIKE ? RETURNING id",
		t.Space, "%"+t.ID+"%")
	if err != nil {
		return err
	}
	return m.MarkForDeletion(ctx, "owner IN (?)", store.In(ids))
}
