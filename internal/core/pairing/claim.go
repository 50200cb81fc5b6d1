package pairing

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// restoreSilence is how long a restore's marker must go without a new row before the restore is taken for dead.
const restoreSilence = 15 * time.Second

// BeginRestore marks a vacant warehouse, and removes all that a dead restore left. It refuses while another is alive.
//
// Lock names a lock that the caller holds on the new catalog, if any: a restore that had the same one is dead. Any other
// is told by its marker, to which a living restore adds a row every second. If that fails, lost is called. The caller
// ends this with [Restore.Stop].
func BeginRestore(ctx context.Context, wh *warehouse.Warehouse, lock string, lost func(error)) (*Restore, error) {
	sum := sha256.Sum256([]byte(lock))
	sameLock := fmt.Sprintf("%s%x_", restoringPrefix, sum[:8])
	r := &Restore{wh: wh, marker: sameLock + naming.NewID(), Stop: func() {}}
	earlier, err := r.rivals(ctx)
	if err != nil {
		return nil, err
	}
	shared := wh.Info().Session == ""
	for _, marker := range earlier {
		if shared && (lock == "" || !strings.HasPrefix(marker, sameLock)) {
			if err := r.awaitSilence(ctx, marker); err != nil {
				return nil, err
			}
		}
	}
	if err := createMarker(ctx, wh, r.marker); err != nil {
		return nil, err
	}
	// Of two that mark at the same moment, at least one sees the other.
	now, err := r.rivals(ctx)
	if err == nil && !slices.Equal(now, earlier) {
		err = r.busy()
	}
	if err != nil {
		return nil, errors.Join(err, wh.Drop(context.WithoutCancel(ctx), StorageName(r.marker)))
	}
	if shared {
		r.Stop = store.EverySecond(func() {
			beat := warehouse.FromRows(MarkerRows().Schema(), warehouse.Row{warehouse.BoolValue(true)})
			if _, err := wh.Append(ctx, StorageName(r.marker), beat); err != nil {
				lost(fmt.Errorf("the restore has lost its hold on the warehouse: %w", err))
			}
		})
	}
	if err := r.clear(ctx); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// CheckVacant refuses a warehouse that has a store's tables, unless an unfinished restore left them. It writes nothing.
func CheckVacant(ctx context.Context, wh *warehouse.Warehouse) error {
	_, err := (&Restore{wh: wh}).rivals(ctx)
	return err
}

// rivals is [CheckVacant], and lists the markers of other restores.
func (r *Restore) rivals(ctx context.Context) (markers []string, _ error) {
	objects, err := r.wh.List(ctx, warehouse.Name{Schema: StorageSchema})
	objects = slices.DeleteFunc(objects, func(o warehouse.Object) bool { return o.Name.Table == r.marker })
	for _, o := range objects {
		if isRestoring(o.Name.Table) {
			markers = append(markers, o.Name.Table)
		}
	}
	if len(objects) > 0 && len(markers) == 0 {
		return nil, fault.Conflict("%s already has a store's tables: restore into an empty one", r.place())
	}
	return markers, err
}

// awaitSilence fails as soon as another restore's marker grows, or goes.
func (r *Restore) awaitSilence(ctx context.Context, marker string) error {
	count := warehouse.Query{SQL: "SELECT count(*) FROM " + r.wh.Qualify(StorageName(marker))}
	var first []warehouse.Row
	for start := time.Now(); time.Since(start) < restoreSilence; {
		rows, err := r.wh.QueryAll(ctx, count)
		switch {
		case err != nil && !fault.Refused(err):
			return err
		case err != nil, first != nil && !slices.Equal(first[0], rows[0]):
			return r.busy()
		}
		first = rows
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second / 4):
		}
	}
	return nil
}

func (r *Restore) busy() error {
	return fault.Conflict("another restore into %s is running: wait for it to end", r.place())
}

func (r *Restore) place() string { return describe(r.wh.Dialect(), r.wh.Info().Address) }
