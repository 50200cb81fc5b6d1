package catalog

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// extension is the catalog as a module sees it, through package internal/extension.
type extension struct{ c *Catalog }

// The contract's types that refer to the catalog's own.
type (
	module    = contract.Module[Table]
	buildStep = contract.Step[Ref]

	moduleSource = contract.Source[Table, Version]
	moduleLease  = contract.Lease[Table, Version]
	moduleJob    = contract.Job[Table, Version]
)

// Register migrates a module's tables, and then adds its origins and chores.
func (x extension) Register(ctx context.Context, m module) error {
	c := x.c
	if len(m.Migrations) > 0 {
		if err := c.db.Migrate(ctx, m.Name, m.Migrations); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.modules = append(slices.DeleteFunc(slices.Clone(c.modules), func(old module) bool { return old.Name == m.Name }), m)
	return nil
}

func (c *Catalog) registered() []module {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.modules
}

func (c *Catalog) origin(name string) (contract.Origin[Table], error) {
	for _, m := range slices.Backward(c.registered()) {
		if origin := m.Origins[name]; origin != nil {
			return origin, nil
		}
	}
	return nil, fault.Invalid("origin", "this program has not opened the package for %s tables", fault.Quote(name))
}

func originAs[T any](c *Catalog, name string) (T, bool) {
	origin, _ := c.origin(name)
	as, ok := origin.(T)
	return as, ok
}

// DB is the catalog database.
func (x extension) DB() *store.DB { return x.c.db }

// Warehouse is the catalog's warehouse.
func (x extension) Warehouse() *warehouse.Warehouse { return x.c.wh }

// Logger is the host's.
func (x extension) Logger() *slog.Logger { return x.c.cfg.Logger }

// Now is the time by the catalog's clock.
func (x extension) Now() time.Time { return x.c.now().Time() }

// Chores lists those of every module.
func (x extension) Chores() []contract.Chore {
	var chores []contract.Chore
	for _, m := range x.c.registered() {
		chores = append(chores, m.Chores...)
	}
	return chores
}

// Enter returns a space's name by the naming rule, if it exists and who belongs to it.
func (x extension) Enter(ctx context.Context, who access.Principal, space string) (string, error) {
	return x.c.enter(ctx, who, space)
}

// Update runs fn in a transaction, under the space's lock. Every call made with fn's context joins
// it. No read or run may be started inside.
func (x extension) Update(ctx context.Context, space string, fn func(context.Context) error) error {
	return x.c.lock(ctx, space, fn)
}

// Audit adds to a space's log, or with no space to the instance's.
func (x extension) Audit(ctx context.Context, who access.Principal, space, action, subject, detail string) error {
	return x.c.audit(ctx, who, space, action, subject, detail)
}

// Hold starts a read of tables whose rows who may read. The caller closes the lease.
func (x extension) Hold(ctx context.Context, who access.Principal, space string, wants ...contract.Want) (*moduleLease, error) {
	return forModule(x.c.hold(ctx, &who, space, wants))
}

// HoldUnchecked is Hold for work done on nobody's behalf, or that the module has allowed itself.
func (x extension) HoldUnchecked(ctx context.Context, space string, wants ...contract.Want) (*moduleLease, error) {
	return forModule(x.c.hold(ctx, nil, space, wants))
}

func forModule(l *lease, err error) (*moduleLease, error) {
	if err != nil {
		return nil, err
	}
	return l.forModule(), nil
}

// QueryPinned is [Catalog.Query] over only the versions that holder has pinned.
func (x extension) QueryPinned(ctx context.Context, who access.Principal, holder string, q Query) (warehouse.Reader, error) {
	return x.c.query(ctx, who, q, holder)
}

// Discard drops the tables that a lease kept for owner, once the caller's transaction commits.
func (x extension) Discard(ctx context.Context, owner string) error {
	return x.c.doom(ctx, "owner = ?", owner)
}
