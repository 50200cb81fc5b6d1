package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/store"
)

// KindDataset is the kind of resource that a dataset is, in the catalog's calls about access.
const KindDataset = "dataset"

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
	number BIGINT NOT NULL,
	label TEXT NOT NULL,
	metadata TEXT NOT NULL,
	author TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	UNIQUE (dataset_id, number));
CREATE UNIQUE INDEX vintage_releases_label ON vintage_releases (dataset_id, label) WHERE label <> ''`,
}

// Releases keeps a catalog's datasets and releases. It is safe for concurrent use.
type Releases struct {
	cat *catalog.Catalog
	ext *catalog.Extension
	db  *store.DB
}

// Open creates or migrates this package's tables.
func Open(ctx context.Context, cat *catalog.Catalog) (*Releases, error) {
	ext := cat.Extension()
	r := &Releases{cat, ext, ext.DB()}
	if err := ext.Register(ctx, catalog.Module{Name: "release", Migrations: migrations, DeleteSpace: r.deleteSpace}); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Releases) deleteSpace(ctx context.Context, space string) error {
	if _, err := r.db.Exec(ctx, "DELETE FROM vintage_releases WHERE space = ?", space); err != nil {
		return err
	}
	_, err := r.db.Exec(ctx, "DELETE FROM vintage_datasets WHERE space = ?", space)
	return err
}

// Sections are this package's parts of a definition file.
func (r *Releases) Sections() []apply.Section {
	return []apply.Section{apply.Custom("datasets", apply.Datasets,
		func(_ context.Context, who access.Principal, req apply.Request, def Definition) (apply.Step, error) {
			return func(ctx context.Context) (apply.Result, error) {
				dataset, change, err := r.SaveDataset(ctx, who, req.Space, def)
				return apply.Result{Name: dataset.Name, Change: change}, err
			}, nil
		})}
}
