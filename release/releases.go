package release

import (
	"context"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// KindDataset is the kind of resource that a dataset is, in the catalog's calls about access.
const KindDataset catalog.Kind = "dataset"

// Releases keeps a catalog's datasets and releases. It is safe for concurrent use.
type Releases struct {
	cat  *catalog.Catalog
	core *core.Parts
	db   *store.DB
	wh   *warehouse.Warehouse
	// builds bounds the tables that releases build at once.
	builds run.Slots
	// computing has a channel, closed at the end, for each version whose digest is being computed.
	computing sync.Map
	samples   *samples
}

// Open creates or migrates this package's tables.
func Open(ctx context.Context, cat *catalog.Catalog) (*Releases, error) {
	parts := (*core.Catalog)(cat).Parts()
	r := &Releases{cat: cat, core: parts, db: parts.Meta.DB, wh: parts.Meta.Warehouse, builds: make(run.Slots, run.DefaultSlots)}
	r.samples = newSamples()
	err := parts.Origins.Register(ctx, origin.Module{
		Name: "release", Migrations: migrations, DeleteSpace: r.deleteSpace, HolderName: r.holderName, Digest: r.digestOfVersion,
		Release: r.holderOf, Datasets: r.datasetsWith, CheckMembers: r.checkReadable, Unpublish: r.unpublish,
		Importers: map[string]origin.Importer{kindPackage: r.resumeImport},
		Tasks:     []origin.Task{{Name: "record digests", Every: time.Second, Do: r.digestNew}},
	})
	if err != nil {
		return nil, err
	}
	if err := parts.Meta.Upgrade(ctx, "written names of datasets", r.recordWrittenNames); err != nil {
		return nil, err
	}
	if err := parts.Meta.Upgrade(ctx, "words of publications", r.recordWords); err != nil {
		return nil, err
	}
	return r, nil
}

// recordWrittenNames lets the datasets of storage format 1 be found by their labels. That format kept the
// text of a name nowhere else.
func (r *Releases) recordWrittenNames(ctx context.Context) error {
	datasets, err := store.Select[datasetRow](ctx, r.db, "true")
	for _, d := range datasets {
		if err := r.db.Save(ctx, &meta.Resource{ID: d.ID, Written: d.Metadata.Label}, "written"); err != nil {
			return err
		}
	}
	return err
}

// deleteSpace deletes a space's datasets and releases. Each address that was published keeps a notice.
func (r *Releases) deleteSpace(ctx context.Context, space string) error {
	for _, table := range []string{"vintage_digests", "vintage_releases", "vintage_datasets", "vintage_deleted_datasets"} {
		if _, err := r.db.Exec(ctx, "DELETE FROM "+table+" WHERE space = ?", space); err != nil {
			return err
		}
	}
	_, err := r.db.Exec(ctx, "UPDATE vintage_publications SET withdrawn_at = ?, notice = ? WHERE space = ? AND withdrawn_at = 0",
		r.core.Meta.Stamp(), "Its publisher has deleted it.", space)
	return err
}

// holderName names a release as DATASET@LABEL, given the id under which it holds its pins.
func (r *Releases) holderName(ctx context.Context, holder string) (string, error) {
	row, err := store.Find[releaseRow](ctx, r.db, "id = ?", holder)
	if err != nil || row == nil {
		return "", err
	}
	return row.Dataset + "@" + row.version(), nil
}
