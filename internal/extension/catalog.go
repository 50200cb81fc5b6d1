// Package extension is a module's way into the catalog. A module registers its origins, migrations
// and chores, and the catalog calls it back. Package contract documents the types.
package extension

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/door"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Catalog is the catalog as a module sees it. Each method is documented where the catalog has it, on
// its type extension. One that takes no principal checks no access, and leaves that to the module.
type Catalog interface {
	Stores
	Tables
	Reads
	Resources
	Queue
}

// Of returns a catalog as a module sees it.
func Of(cat *catalog.Catalog) Catalog { return door.Open(cat).(Catalog) }

// Stores is the catalog's database, warehouse and clock.
type Stores interface {
	Register(ctx context.Context, m Module) error
	DB() *store.DB
	Warehouse() *warehouse.Warehouse
	Key() *crypt.Key
	Logger() *slog.Logger
	Now() time.Time
	ShortensRetention(from, to catalog.Duration) bool
	Enter(ctx context.Context, who access.Principal, space string) (string, error)
	Update(ctx context.Context, space string, fn func(context.Context) error) error
	Attempt(ctx context.Context, space string, dryRun bool, fn func(context.Context) error) error
	Audit(ctx context.Context, who access.Principal, space, action, subject, detail string) error
	Group(ctx context.Context, idOrName string) (access.Group, error)
}

// Tables is tables by id, whatever their state.
type Tables interface {
	Table(ctx context.Context, id string) (catalog.Table, json.RawMessage, error)
	Granted(ctx context.Context, ref catalog.Ref, principals []access.Principal) (table catalog.Table, holds []bool, err error)
	Shared(ctx context.Context, id string) (bool, error)
	DamagedTables(ctx context.Context, ids []string) (map[string]bool, error)
	Upstream(ctx context.Context, id string) ([]string, error)
	MayLand(ctx context.Context, who access.Principal, origin string, ref catalog.Ref) error
	Import(ctx context.Context, who access.Principal, imp Import) error
	Land(
		ctx context.Context, attempt Attempt, origin, table string, opts catalog.LoadOptions, fill func(context.Context, *Job) (Output, error),
	) (catalog.Run, error)
	Track(ctx context.Context, attempt Attempt, table string, prepare func(context.Context) (Prepared, error)) error
	Advance(ctx context.Context, table catalog.Table, position, rows int64) error
	Repoint(ctx context.Context, table catalog.Table) error
	SetHidden(ctx context.Context, who access.Principal, id string, hidden bool, reason string) (users []string, err error)
	Delete(ctx context.Context, who access.Principal, id string) error
}

// Reads is versions held for a while, or pinned for good.
type Reads interface {
	Hold(ctx context.Context, who access.Principal, space string, wants ...Want) (*Lease, error)
	HoldUnchecked(ctx context.Context, space string, wants ...Want) (*Lease, error)
	Discard(ctx context.Context, owner string) error
	Pin(ctx context.Context, space, holder string, tableIDs []string) error
	Remnants(ctx context.Context, tableID string) (contract.Remnants, error)
	Unpin(ctx context.Context, holder string) error
	QueryPinned(ctx context.Context, who access.Principal, holder string, q catalog.Query) (warehouse.Reader, error)
	ReadPinned(ctx context.Context, who access.Principal, holder string, ref catalog.Ref) (warehouse.Reader, error)
	RowsPinned(ctx context.Context, who access.Principal, holder string, ref catalog.Ref, page catalog.Paging) (catalog.RowPage, error)
	Inspect(ctx context.Context, who access.Principal, space string, tableIDs []string) ([]Standing, error)
	InspectPins(ctx context.Context, who access.Principal, space, holder string) ([]Standing, error)
	Erase(ctx context.Context, who access.Principal, tableID string, version int) error
}

// Resources is owners and grants for what is not a table.
type Resources interface {
	AddResource(ctx context.Context, who access.Principal, kind catalog.Kind, ref catalog.Ref, private bool) (added Resource, err error)
	Resource(ctx context.Context, who access.Principal, kind catalog.Kind, ref catalog.Ref, need access.Level) (Resource, error)
	Resources(ctx context.Context, who access.Principal, kind catalog.Kind, space string, mine *bool, page catalog.Paging) (catalog.Page[Resource], error)
	RemoveResource(ctx context.Context, id string) error
}

// Queue is what a runner needs.
type Queue interface {
	Plan(ctx context.Context, who access.Principal, space string, names []string, force bool) ([]Step, error)
	Skip(ctx context.Context, who access.Principal, space string, steps []Step) ([]catalog.Run, error)
	Build(ctx context.Context, who access.Principal, step Step) (catalog.Run, error)
	Abandon(ctx context.Context, who access.Principal, step Step, upstream string) (catalog.Run, error)
	Enqueue(ctx context.Context, who access.Principal, space string, steps []Step) (runs []catalog.Run, err error)
	EnqueueDue(ctx context.Context) error
	Ready(ctx context.Context) ([]catalog.Run, error)
	Resume(ctx context.Context, pending catalog.Run) error
	ResumeImports(ctx context.Context) error
	Chores() []Chore
	Checkpoint(ctx context.Context)
}
