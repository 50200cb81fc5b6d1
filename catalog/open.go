package catalog

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/door"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/tenant"
)

// Open creates or migrates the catalog's tables, and recovers from whatever a dead process left.
//
// It first makes sure that the database and the warehouse belong together. If either is missing, is
// another store's, or is an older copy, the error is [ErrConflict] and nothing has been written.
// It succeeds while the warehouse is unreachable, and then makes sure before the first use of it.
func Open(ctx context.Context, cfg Config) (*Catalog, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return nil, err
	}
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	if err := c.migrate(ctx); err != nil {
		return nil, err
	}
	if err := c.endDeadLeases(ctx); err != nil {
		return nil, err
	}
	if err := c.recoverWarehouse(ctx); errors.Is(err, pairing.ErrMismatch) {
		return nil, err
	} else if err != nil {
		c.cfg.Logger.WarnContext(ctx, "the warehouse was not recovered; the next sweep tries again", "error", err)
	}
	return c, nil
}

func (c *Catalog) recoverWarehouse(ctx context.Context) error {
	// This checkpoint covers whatever this opening goes on to do without the warehouse.
	c.pair.Changed()
	if err := c.pair.Verify(ctx); err != nil {
		return err
	}
	c.checkpoint(ctx)
	_, err := c.repairWarehouse(ctx)
	return err
}

// Check gives the refusal that [Open] would give for the wrong key, a newer store, or two halves that
// do not belong together. It writes nothing, so a host can call it before its own migrations.
func Check(ctx context.Context, cfg Config) error {
	c, err := newCatalog(cfg)
	if err != nil {
		return err
	}
	return c.check(ctx)
}

// newCatalog reads and writes nothing.
func newCatalog(cfg Config) (*Catalog, error) {
	if err := cfg.fill(); err != nil {
		return nil, err
	}
	db, err := store.New(cfg.DB)
	if err != nil {
		return nil, err
	}
	c := &Catalog{cfg: cfg, db: db, leases: map[string]*lease{}}
	c.backDoor = door.New(extension{c})
	db.SealWith(c.key())
	c.pair = pairing.New(db, cfg.Warehouse, func(ctx context.Context, table string) error {
		_, err := c.dropUnlessCopying(ctx, table)
		return err
	})
	c.wh = cfg.Warehouse.Guarded(c.pair.Verify)
	c.modules = []module{{Name: "catalog", Chores: []contract.Chore{
		{Name: "end dead leases", Every: cfg.LeaseTime, Do: c.endDeadLeases},
		{Name: "make a checkpoint", Every: checkpointInterval, Do: c.pair.Checkpoint},
		{Name: "sweep", Every: sweepInterval, Do: func(ctx context.Context) error {
			_, err := c.sweep(ctx, func(string) bool { return true })
			return err
		}},
	}}}
	c.modules = append(c.modules, module{Name: "apply", DeleteSpace: func(ctx context.Context, space string) error {
		return applied.DeleteSpace(ctx, c.db, space)
	}})
	return c, nil
}

func (c *Catalog) check(ctx context.Context) error {
	if err := c.checkStoredKey(ctx); err != nil {
		return err
	}
	return c.pair.Check(ctx)
}

// checkStoredKey passes a database that has no catalog yet.
func (c *Catalog) checkStoredKey(ctx context.Context) error {
	steps, err := c.db.Applied(ctx, "catalog")
	if err != nil || steps == 0 {
		return err
	}
	_, err = c.readIdentity(ctx)
	return err
}

// readIdentity reads the catalog's id and checks its key, or tells that it has neither yet.
func (c *Catalog) readIdentity(ctx context.Context) (found bool, err error) {
	rows, err := store.Query[struct{ ID, KeyCheck string }](ctx, c.db, "SELECT id, key_check FROM vintage_catalog")
	if err != nil || len(rows) == 0 {
		return false, err
	}
	c.id = rows[0].ID
	return true, c.checkKey(rows[0].KeyCheck)
}

func (c *Catalog) migrate(ctx context.Context) error {
	if err := c.db.Migrate(ctx, "catalog", migrations); err != nil {
		return err
	}
	if err := audit.Migrate(ctx, c.db); err != nil {
		return err
	}
	if err := applied.Migrate(ctx, c.db); err != nil {
		return err
	}
	if err := pairing.Migrate(ctx, c.db); err != nil {
		return err
	}
	if err := c.db.Update(ctx, "migrations", c.identify); err != nil {
		return err
	}
	return c.db.Update(ctx, "migrations", c.upgradePrivacy)
}

// identify gives a new catalog its id and its default space.
func (c *Catalog) identify(ctx context.Context) error {
	if found, err := c.readIdentity(ctx); found || err != nil {
		return err
	}
	id := naming.NewID()
	c.id = id[len(id)-10:]
	if _, err := c.db.Exec(ctx, "INSERT INTO vintage_catalog VALUES (?, ?)", c.id, c.keyCheck()); err != nil {
		return err
	}
	if err := c.pair.Begin(ctx); err != nil {
		return err
	}
	return c.db.Insert(ctx, &tenant.Space{Name: DefaultSpace, CreatedAt: c.now()})
}
