package pairing

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

const component = "pairing"

var migrations = []string{`
CREATE TABLE vintage_pairing (
	catalog_place TEXT NOT NULL,
	engine TEXT NOT NULL,
	address TEXT NOT NULL);

CREATE TABLE vintage_checkpoints (
	number BIGINT PRIMARY KEY,
	token TEXT NOT NULL,
	confirmed BOOLEAN NOT NULL);

CREATE TABLE vintage_garbage (
	lease_id TEXT PRIMARY KEY,
	since BIGINT NOT NULL)`,
}

// Migrate makes this package's tables.
func Migrate(ctx context.Context, db *store.DB) error { return db.Migrate(ctx, component, migrations) }

// places says where the two halves were at the last checkpoint. A catalog of format 1 has no such row
// until its first checkpoint.
type places struct {
	bun.BaseModel `bun:"vintage_pairing"`
	CatalogPlace  string
	Engine        warehouse.Dialect
	Address       string
}

type checkpoint struct {
	bun.BaseModel `bun:"vintage_checkpoints"`
	Number        int64 `bun:",pk"`
	Token         string
	Confirmed     bool
}

// record is what a catalog database says of its warehouse. It is zero for one with no catalog.
type record struct {
	catalogID string
	// migrated is false for a catalog that is still of format 1.
	migrated bool
	places   *places
	// checkpoints has the last confirmed one, and those begun since, in order.
	checkpoints []checkpoint
}

func readRecord(ctx context.Context, db *store.DB) (r record, err error) {
	steps, err := db.Applied(ctx, "catalog")
	if err != nil || steps == 0 {
		return r, err
	}
	ids, err := store.Query[string](ctx, db, "SELECT id FROM vintage_catalog")
	if err != nil || len(ids) == 0 {
		return r, err
	}
	r.catalogID = ids[0]
	if steps, err = db.Applied(ctx, component); err != nil || steps == 0 {
		return r, err
	}
	r.migrated = true
	// The places are written with the first confirmation, so they are read after it.
	if r.checkpoints, err = store.Select[checkpoint](ctx, db, "true ORDER BY number"); err != nil {
		return r, err
	}
	r.places, err = store.Find[places](ctx, db, "true")
	return r, err
}

// confirmed is the number of the last confirmed checkpoint, and 0 before the first.
func (r record) confirmed() (number int64) {
	for _, c := range r.checkpoints {
		if c.Confirmed {
			number = c.Number
		}
	}
	return number
}

// issued is the number of the last checkpoint that was begun.
func (r record) issued() int64 {
	if len(r.checkpoints) == 0 {
		return 0
	}
	return r.checkpoints[len(r.checkpoints)-1].Number
}

func (r record) paired() bool { return r.confirmed() > 0 }

// formatOne tells whether the catalog is from before checkpoints, and has had none yet.
func (r record) formatOne() bool { return r.catalogID != "" && r.places == nil }
