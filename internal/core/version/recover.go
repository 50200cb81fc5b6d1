package version

import (
	"context"
)

// RepairWarehouse makes the warehouse agree with the catalog, and counts the tables it dropped. It
// touches nothing if the two do not belong together.
func (m *Manager) RepairWarehouse(ctx context.Context) (int, error) {
	survey, err := m.meta.Pair.Survey(ctx)
	if err != nil {
		return 0, err
	}
	// Names move first, so that none is left pointing at a dropped table.
	if err := m.repairStableNames(ctx, survey.Objects); err != nil {
		return 0, err
	}
	dropped, err := m.meta.DropAll(ctx, survey.Garbage)
	if err != nil {
		return dropped, err
	}
	if err := m.meta.Pair.ForgetGarbage(ctx, survey); err != nil {
		return dropped, err
	}
	if err := m.meta.RequireSync(ctx); err != nil {
		m.meta.Logger.WarnContext(ctx, "older tables were not set to sync their writes; the next sweep tries again", "error", err)
	}
	return dropped, nil
}
