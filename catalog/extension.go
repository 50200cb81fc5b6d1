package catalog

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Module is what a package adds to the catalog. Hosts open the package, which does this for them.
type Module struct {
	// Name identifies the module's migrations. Registering again under a name replaces that module.
	Name string
	// Migrations are numbered steps of SQL that make the module's own tables, whose names start
	// with vintage_. A released step is never changed.
	Migrations []string
	// Origins are by name.
	Origins map[string]Origin
	// Chores run while a runner does. Every answer must be right without them.
	Chores []Chore
	// DeleteSpace removes the module's rows for a space, in the transaction that deletes it.
	DeleteSpace func(ctx context.Context, space string) error
}

// Chore is background work that is done again and again.
type Chore struct {
	Name  string
	Every time.Duration
	Do    func(context.Context) error
}

// Extension is a module's way into the catalog. A method that takes no principal checks no access,
// and leaves that to the module.
type Extension struct {
	c *Catalog
}

// Extension is for the packages that are built on the catalog. Hosts have no need of it.
func (c *Catalog) Extension() *Extension { return &Extension{c} }

// Register migrates a module's tables, and then adds its origins and chores.
func (x *Extension) Register(ctx context.Context, m Module) error {
	c := x.c
	if len(m.Migrations) > 0 {
		if err := c.db.Migrate(ctx, m.Name, m.Migrations); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.modules = append(slices.DeleteFunc(slices.Clone(c.modules), func(old Module) bool { return old.Name == m.Name }), m)
	return nil
}

func (c *Catalog) registered() []Module {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.modules
}

func (c *Catalog) origin(name string) (Origin, error) {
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
func (x *Extension) DB() *store.DB { return x.c.db }

// Warehouse is the catalog's warehouse.
func (x *Extension) Warehouse() *warehouse.Warehouse { return x.c.wh }

// Logger is the host's.
func (x *Extension) Logger() *slog.Logger { return x.c.cfg.Logger }

// Now is the time by the catalog's clock.
func (x *Extension) Now() time.Time { return x.c.now().Time() }

// Chores lists those of every module.
func (x *Extension) Chores() []Chore {
	var chores []Chore
	for _, m := range x.c.registered() {
		chores = append(chores, m.Chores...)
	}
	return chores
}

// Enter returns a space's name by the naming rule, if it exists and who belongs to it.
func (x *Extension) Enter(ctx context.Context, who access.Principal, space string) (string, error) {
	return x.c.enter(ctx, who, space)
}

// Update runs fn in a transaction, under the space's lock. Every call made with fn's context joins
// it. No read or run may be started inside.
func (x *Extension) Update(ctx context.Context, space string, fn func(context.Context) error) error {
	return x.c.lock(ctx, space, fn)
}

// Audit adds to a space's log, or with no space to the instance's.
func (x *Extension) Audit(ctx context.Context, who access.Principal, space, action, subject, detail string) error {
	return x.c.audit(ctx, who, space, action, subject, detail)
}

// Hold starts a read of tables whose rows who may read. The caller closes the lease.
func (x *Extension) Hold(ctx context.Context, who access.Principal, space string, wants ...Want) (*Lease, error) {
	return x.c.hold(ctx, &who, space, wants)
}

// HoldUnchecked is Hold for work done on nobody's behalf, or that the module has allowed itself.
func (x *Extension) HoldUnchecked(ctx context.Context, space string, wants ...Want) (*Lease, error) {
	return x.c.hold(ctx, nil, space, wants)
}

// QueryPinned is [Catalog.Query] over only the versions that holder has pinned.
func (x *Extension) QueryPinned(ctx context.Context, who access.Principal, holder string, q Query) (warehouse.Reader, error) {
	return x.c.query(ctx, who, q, holder)
}

// Land is [Catalog.Load] with the rows written by fill, which also sees the table as it stands and
// may return a definition to remember. The catalog checks the key.
func (x *Extension) Land(ctx context.Context, who access.Principal, ref Ref, opts LoadOptions, fill func(context.Context, *Job) (Output, error)) (Run, error) {
	return x.c.land(ctx, who, ref, opts, fill)
}

// Discard drops the tables that [Lease.Keep] kept for owner, once the caller's transaction commits.
func (x *Extension) Discard(ctx context.Context, owner string) error {
	return x.c.doom(ctx, "owner = ?", owner)
}
