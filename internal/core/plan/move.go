package plan

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// NoteMove follows a restore to another engine. An open plan with SQL in the former one's dialect is then out of date,
// and no later plan reuses its rows.
func (m *Manager) NoteMove(ctx context.Context, from warehouse.Dialect) error {
	hasDialect := func(t *table) bool {
		_, ports := origin.As[origin.Porter](m.origins, t.Row.Origin)
		return ports
	}
	return m.db.Update(ctx, "restore", func(ctx context.Context) error {
		rows, err := store.Select[planRow](ctx, m.db, "promoted_at = 0")
		if err != nil {
			return err
		}
		for i := range rows {
			p, err := m.read(ctx, &rows[i])
			if err != nil {
				return err
			}
			if p.MovedFrom != "" || !slices.ContainsFunc(p.tables, hasDialect) {
				continue
			}
			p.MovedFrom = from
			if err := m.savePlan(ctx, p); err != nil {
				return err
			}
			if _, err := m.db.Exec(ctx, "UPDATE vintage_plan_tables SET fingerprint = '' WHERE plan_id = ?", p.ID); err != nil {
				return err
			}
		}
		return nil
	})
}
