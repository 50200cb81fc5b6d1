package pairing

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// restoringPrefix starts the name of a restore's marker, which is in the warehouse from before the first row arrives.
// Only the catalog that has that name as its place opens with such a warehouse, and its first checkpoint drops the marker.
const restoringPrefix = "restoring_"

func isRestoring(name string) bool { return strings.HasPrefix(name, restoringPrefix) }

// Restore is one restore's claim on a warehouse.
type Restore struct {
	// Stop ends the signs of life. It can be repeated.
	Stop func()

	wh     *warehouse.Warehouse
	marker string
}

// Abandon leaves the warehouse empty again, unless a later restore has taken it over. After an error it stays marked.
func (r *Restore) Abandon(ctx context.Context) error {
	defer r.Stop()
	if own, err := r.wh.List(ctx, StorageName(r.marker)); err != nil || len(own) == 0 {
		return err
	}
	if err := r.clear(ctx); err != nil {
		return err
	}
	r.Stop()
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
	others := FindNeighbours(objects)
	for _, o := range objects {
		if mark, marked := o.ViewMark(); marked && catalogs[mark.Owner] && !others.Own(o.Name, mark.Owner) {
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
	r.Stop()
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
