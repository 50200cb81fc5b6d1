package alert

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
)

// PauseAll keeps every alert from sending, and counts them. A restored store may be a copy of one that is still running,
// and its messages would pass for that one's.
func (m *Manager) PauseAll(ctx context.Context) (int64, error) {
	return m.write(ctx, "UPDATE vintage_alerts SET paused = true")
}

// Resume has an alert send again. It does nothing to one that is not paused.
func (m *Manager) Resume(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	return m.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		row, err := m.existing(ctx, who, ref)
		if err != nil || !row.Paused {
			return err
		}
		row.Paused = false
		if err := m.replace(ctx, row); err != nil {
			return err
		}
		return m.meta.Audit(ctx, who, row.Space, "alert.resume", row.Name, "")
	})
}
