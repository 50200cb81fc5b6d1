package lease

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/store"
)

// ErrBusy means that another run has the table.
var ErrBusy = errors.New("the table is busy")

// WhileBusy repeats try for as long as it returns ErrBusy.
func WhileBusy(ctx context.Context, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		if err := try(); !errors.Is(err, ErrBusy) {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// CheckUnlocked returns [ErrBusy] while a live run has the run lock, and fences a dead one. It needs the
// space's lock.
func (m *Manager) CheckUnlocked(ctx context.Context, runLock string) error {
	holder, err := store.Find[row](ctx, m.meta.DB, "run_lock = ? AND run_lock <> ''", runLock)
	if err != nil || holder == nil {
		return err
	}
	if dead, err := m.isDead(ctx, holder.ID); !dead {
		return cmp.Or(err, ErrBusy)
	}
	return m.End(ctx, holder.ID, catalogtype.Failed, ErrInterrupted)
}

// RunLocks lists those that are taken in a space.
func (m *Manager) RunLocks(ctx context.Context, space string) ([]string, error) {
	return store.Query[string](ctx, m.meta.DB, "SELECT run_lock FROM vintage_leases WHERE space = ? AND run_lock <> ''", space)
}
