package release

import (
	"context"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// KindDataset is the kind of resource that a dataset is, in the catalog's calls about access.
const KindDataset catalog.Kind = "dataset"

var migrations = []string{`
CREATE TABLE vintage_datasets (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	metadata TEXT NOT NULL,
	members TEXT,
	latest BIGINT NOT NULL,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL);
CREATE TABLE vintage_releases (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	dataset_id TEXT NOT NULL,
	dataset TEXT NOT NULL,
	number BIGINT NOT NULL,
	label TEXT NOT NULL,
	metadata TEXT NOT NULL,
	warnings TEXT,
	digested BOOLEAN NOT NULL,
	author TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	UNIQUE (dataset_id, number));
CREATE UNIQUE INDEX vintage_releases_label ON vintage_releases (dataset_id, label) WHERE label <> '';
CREATE INDEX vintage_releases_undigested ON vintage_releases (id) WHERE NOT digested;
CREATE TABLE vintage_digests (
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	space TEXT NOT NULL,
	digest TEXT NOT NULL,
	parquet_hash TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (table_id, version));
CREATE TABLE vintage_publications (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	dataset TEXT NOT NULL,
	version TEXT NOT NULL,
	metadata TEXT NOT NULL,
	released_at BIGINT NOT NULL,
	published_at BIGINT NOT NULL,
	withdrawn_at BIGINT NOT NULL,
	notice TEXT NOT NULL)`, `
ALTER TABLE vintage_datasets ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
ALTER TABLE vintage_datasets ADD COLUMN private BOOLEAN NOT NULL DEFAULT false;

CREATE TABLE vintage_deleted_datasets (
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	revision BIGINT NOT NULL,
	PRIMARY KEY (space, name, revision))`,
}

// Releases keeps a catalog's datasets and releases. It is safe for concurrent use.
type Releases struct {
	cat  *catalog.Catalog
	core *core.Parts
	db   *store.DB
	wh   *warehouse.Warehouse
	// computing has a channel, closed at the end, for each version whose digest is being computed.
	computing sync.Map
}

// Open creates or migrates this package's tables.
func Open(ctx context.Context, cat *catalog.Catalog) (*Releases, error) {
	parts := (*core.Catalog)(cat).Parts()
	r := &Releases{cat: cat, core: parts, db: parts.Meta.DB, wh: parts.Meta.Warehouse}
	err := parts.Origins.Register(ctx, origin.Module{
		Name: "release", Migrations: migrations, DeleteSpace: r.deleteSpace, HolderName: r.holderName, Digest: r.digestOfVersion,
		Importers: map[string]origin.Importer{kindPackage: r.resumeImport},
		Tasks:     []origin.Task{{Name: "record digests", Every: time.Second, Do: r.digestNew}},
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// deleteSpace leaves only a notice at each address that was published.
func (r *Releases) deleteSpace(ctx context.Context, space string) error {
	for _, table := range []string{"vintage_digests", "vintage_releases", "vintage_datasets", "vintage_deleted_datasets"} {
		if _, err := r.db.Exec(ctx, "DELETE FROM "+table+" WHERE space = ?", space); err != nil {
			return err
		}
	}
	_, err := r.db.Exec(ctx, "UPDATE vintage_publications SET withdrawn_at = ?, notice = ? WHERE space = ? AND withdrawn_at = 0",
		store.At(r.core.Meta.Now()), "Its publisher has deleted it.", space)
	return err
}
