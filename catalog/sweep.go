package catalog

import (
	"cmp"
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	sweepInterval = 10 * time.Minute
	// Where no retention is set, these bound the superseded versions of a table.
	defaultRetention = 7 * day
	defaultVersions  = 10
)

// Swept is what a sweep removed.
type Swept struct {
	Versions int `json:"versions"`
	// Orphans counts warehouse tables that dead runs and reads had left.
	Orphans int `json:"orphans"`
}

// Sweep applies retention in every space that the caller administers, and then does all that
// recovery does. It never removes a version that is current, pinned or being read.
func (c *Catalog) Sweep(ctx context.Context, who access.Principal) (Swept, error) {
	if who.ID == "" || !who.Admin && len(who.Administers) == 0 {
		return Swept{}, fault.Forbidden("only an administrator sweeps")
	}
	return c.sweep(ctx, who.AdminOf)
}

func (c *Catalog) sweep(ctx context.Context, in func(space string) bool) (swept Swept, err error) {
	if err := c.endDeadLeases(ctx); err != nil {
		return swept, err
	}
	if err := c.db.Update(ctx, "runs", func(ctx context.Context) error {
		_, err := c.db.Exec(ctx, "DELETE FROM vintage_runs WHERE table_id = '' AND ended_at > 0 AND ended_at < ?", store.At(c.cfg.Now().Add(-day)))
		return err
	}); err != nil {
		return swept, err
	}
	if err := c.removeSpools(ctx); err != nil {
		return swept, err
	}
	// This also moves any stable name that is still on a superseded version.
	if swept.Orphans, err = c.repairWarehouse(ctx); err != nil {
		return swept, err
	}
	tables, err := store.Query[resourceRow](ctx, c.db,
		"SELECT id, space FROM vintage_tables WHERE id IN (SELECT table_id FROM vintage_versions WHERE superseded_at > 0 AND state = 'kept')")
	for _, table := range tables {
		if err != nil || !in(table.Space) {
			continue
		}
		err = c.lock(ctx, table.Space, func(ctx context.Context) error {
			t, err := store.Find[tableRow](ctx, c.db, "id = ?", table.ID)
			if err != nil || t == nil {
				return err
			}
			removed, err := c.sweepTable(ctx, t)
			swept.Versions += removed
			return err
		})
	}
	return swept, err
}

// ShortensRetention tells whether a table's change of retention can remove a version sooner. Zero is the default.
func (x extension) ShortensRetention(from, to Duration) bool {
	fallback := Duration(x.c.cfg.Retention)
	from, to = cmp.Or(from, fallback), cmp.Or(to, fallback)
	if to == 0 {
		return from != 0 // The default also bounds the number of versions, however young they are.
	}
	return to < cmp.Or(from, Duration(defaultRetention))
}

// sweepTable dooms t's expired versions, under the lock that pins and holds are taken under. Their
// rows are dropped after the commit.
func (c *Catalog) sweepTable(ctx context.Context, t *tableRow) (int, error) {
	retention := cmp.Or(time.Duration(t.Retention), c.cfg.Retention)
	var spared string // a condition on the versions that are young enough
	switch {
	case t.State == Deleted:
		spared = "false"
	case retention > 0:
		spared = "superseded_at > ?1"
	default:
		retention = defaultRetention
		spared = `superseded_at > ?1 AND number IN (SELECT number FROM vintage_versions
			WHERE table_id = ?0 AND superseded_at > 0 ORDER BY superseded_at DESC, number DESC LIMIT ?3)`
	}
	removed, err := c.db.Exec(ctx, `DELETE FROM vintage_versions WHERE table_id = ?0 AND number <> ?2 AND NOT (`+spared+`)
		AND number NOT IN (SELECT version FROM vintage_pins WHERE table_id = ?0)
		AND number NOT IN (SELECT version FROM vintage_holds WHERE table_id = ?0)`,
		t.ID, store.At(c.cfg.Now().Add(-retention)), t.Version, defaultVersions)
	if err != nil || removed == 0 && t.State != Deleted {
		return 0, err
	}
	return int(removed), c.releaseStorage(ctx, t)
}

// releaseStorage gives up what no kept version of t needs.
func (c *Catalog) releaseStorage(ctx context.Context, t *tableRow) error {
	kept, err := store.Query[versionRow](ctx, c.db, "SELECT segments FROM vintage_versions WHERE table_id = ? AND state = ?", t.ID, Kept)
	if err != nil {
		return err
	}
	needed := []string{""}
	for _, v := range kept {
		for _, s := range v.Segments {
			needed = append(needed, s.Name)
		}
	}
	if err := c.doom(ctx, "owner = ? AND name NOT IN (?)", t.ID, store.In(union(needed, nil))); err != nil {
		return err
	}
	if saver, ok := originAs[contract.Saver[Table]](c, t.Origin); ok && t.State == Deleted && len(kept) == 0 {
		return saver.Purge(ctx, t.public(access.None))
	}
	return nil
}
