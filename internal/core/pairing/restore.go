package pairing

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// restoringPrefix starts the name of a restore's marker, which is in the warehouse from before the first row arrives.
// Only the catalog that has that name as its place opens with such a warehouse, and its first checkpoint drops the marker.
const restoringPrefix = "restoring_"

func isRestoring(name string) bool { return strings.HasPrefix(name, restoringPrefix) }

// Restore is one restore's claim on a warehouse.
type Restore struct {
	wh     *warehouse.Warehouse
	marker string
}

// CheckVacant refuses a warehouse that has a store's tables, unless an unfinished restore left them. It writes nothing.
func CheckVacant(ctx context.Context, wh *warehouse.Warehouse) error {
	objects, err := wh.List(ctx, warehouse.Name{Schema: StorageSchema})
	unfinished := slices.ContainsFunc(objects, func(o warehouse.Object) bool { return isRestoring(o.Name.Table) })
	if len(objects) > 0 && !unfinished {
		return fault.Conflict("%s already has a store's tables: restore into an empty one", describe(wh.Dialect(), wh.Info().Address))
	}
	return err
}

// BeginRestore marks a vacant warehouse, and removes all that an unfinished restore left. If that one is still going,
// it fails at its end.
func BeginRestore(ctx context.Context, wh *warehouse.Warehouse) (*Restore, error) {
	if err := CheckVacant(ctx, wh); err != nil {
		return nil, err
	}
	r := &Restore{wh, restoringPrefix + naming.NewID()}
	if err := createMarker(ctx, wh, r.marker); err != nil {
		return nil, err
	}
	return r, r.clear(ctx)
}

// Abandon leaves the warehouse empty again, unless a later restore has taken it over. After an error it stays marked.
func (r *Restore) Abandon(ctx context.Context) error {
	if own, err := r.wh.List(ctx, StorageName(r.marker)); err != nil || len(own) == 0 {
		return err
	}
	if err := r.clear(ctx); err != nil {
		return err
	}
	return r.wh.Drop(ctx, StorageName(r.marker))
}

// clear drops the storage schema's tables but for the marker, and first the stable names of their catalog.
func (r *Restore) clear(ctx context.Context) error {
	objects, err := r.wh.List(ctx, warehouse.Name{})
	if err != nil {
		return err
	}
	var tables []warehouse.Name
	catalogs := map[string]bool{}
	for _, o := range objects {
		owner, _ := Owner(o.Name.Table)
		made := owner != "" || isRestoring(o.Name.Table) || o.Name.Table == restoredMarker
		if made && o.Name.Schema == StorageSchema && o.Name.Table != r.marker {
			tables, catalogs[owner] = append(tables, o.Name), true
		}
	}
	others := Neighbours(objects)
	for _, o := range objects {
		if mark, marked := o.ViewMark(); marked && catalogs[mark.Owner] && !others[mark.Owner] {
			if err := r.wh.Retire(ctx, o.Name, mark.Owner); err != nil {
				return err
			}
		}
	}
	for _, table := range tables {
		if err := r.wh.Drop(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

// Neighbours returns the ids of the catalogs that have tables outside the storage schema. The ClickHouse warehouse
// named shop sees those of shop_test like that, since each name is only a prefix of databases' names.
func Neighbours(objects []warehouse.Object) map[string]bool {
	ids := map[string]bool{}
	for _, o := range objects {
		if owner, _ := Owner(o.Name.Table); owner != "" && strings.HasSuffix(o.Name.Schema, "_"+StorageSchema) {
			ids[owner] = true
		}
	}
	return ids
}

// Adopt pairs a restored catalog with the warehouse that the restore has filled, and with no other. The catalog can
// then be moved once, to where it will be used.
func (p *Pair) Adopt(ctx context.Context, r *Restore) error {
	p.restore = r.marker
	err := p.db.Update(ctx, component, func(ctx context.Context) error {
		if _, err := p.db.Exec(ctx, "DELETE FROM vintage_checkpoints"); err != nil {
			return err
		}
		return p.savePlaces(ctx)
	})
	if err != nil {
		return err
	}
	p.Changed()
	return p.Checkpoint(ctx)
}

// place says where the catalog is. One that is being restored is not yet anywhere.
func (p *Pair) place(ctx context.Context) (string, error) {
	if p.restore != "" {
		return p.restore, nil
	}
	return p.db.Place(ctx)
}

// finishRestore drops the marker of the restore that made the catalog, once that is in use.
func (p *Pair) finishRestore(ctx context.Context, r record) error {
	if !r.unplaced() || p.restore != "" {
		return nil
	}
	return p.wh.Drop(ctx, StorageName(r.places.CatalogPlace))
}

// MarkRestored ends a restore that could not change its catalog. The catalog that first opens the warehouse takes it over.
func (r *Restore) MarkRestored(ctx context.Context) error {
	if err := createMarker(ctx, r.wh, restoredMarker); err != nil {
		return err
	}
	return r.wh.Drop(ctx, StorageName(r.marker))
}

// Restored tells whether the last survey found the warehouse as [Restore.MarkRestored] leaves it.
func (p *Pair) Restored() bool { return p.restored.Load() }

// unplaced tells whether the catalog was restored, and has not been used since.
func (r record) unplaced() bool { return r.places != nil && isRestoring(r.places.CatalogPlace) }

// unfinishedRestore tells whether the warehouse has the marker of a restore that did not make this catalog.
func (s Survey) unfinishedRestore() bool {
	return slices.ContainsFunc(s.restoring, func(marker string) bool { return !s.unplaced() || marker != s.places.CatalogPlace })
}
