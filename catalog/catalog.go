package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/door"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Config needs only DB and Warehouse. Both stay the host's to close.
type Config struct {
	// DB is SQLite or PostgreSQL, and may hold the host's own tables too: Vintage's start with
	// vintage_. Give a SQLite file a busy timeout, and an in-memory one a single connection.
	DB        *bun.DB
	Warehouse *warehouse.Warehouse
	// Key encrypts what the catalog database holds of rows, and backups. A catalog has one from its
	// first opening or never, and its warehouse must be encrypted too.
	Key *warehouse.Key
	// Directory resolves groups' names, and the owners that scheduled runs and views act as. Without
	// one, a group's name is its id, and an owner is a plain member of the table's space. It is asked
	// inside transactions, so a host's own must not wait for DB's last connection.
	Directory access.Directory
	// Logger gets failures that no caller is waiting to hear of. Nil discards them.
	Logger *slog.Logger
	// Now dates versions, and drives schedules and retention. Nil means [time.Now].
	Now func() time.Time

	// QueryTimeout bounds a query, from its start to its last row. Zero means 5 minutes.
	QueryTimeout time.Duration
	// Retention is how long a superseded version is kept, for tables that do not say. Zero means
	// 7 days, and at most 10 such versions.
	Retention time.Duration
	// LeaseTime is how long a silent process keeps its runs and holds. Zero means 15 seconds.
	LeaseTime time.Duration

	// OnRun is told how each run ended, by the process that ended it.
	OnRun func(context.Context, Run)
	// OnAccessRequest is told when a request for access is made, and when it is decided.
	OnAccessRequest func(context.Context, AccessRequest)
}

// Catalog is safe for concurrent use. It starts no goroutine that outlives a call or a reader, and
// needs no closing.
type Catalog struct {
	backDoor
	cfg Config
	db  *store.DB
	// wh is the host's warehouse, but refuses all work until pair has verified it.
	wh   *warehouse.Warehouse
	pair *pairing.Pair
	// id tells this catalog's objects in the warehouse from those of any other.
	id string

	mu      sync.Mutex
	modules []module
	leases  map[string]*lease // those of this process

	// dropping is shared by drops of tables, and guards the count of backups that are being written.
	dropping sync.RWMutex
	backups  int
}

type backDoor = door.Door

type (
	// Paging asks for one page of a list: the Limit items after Cursor. Its zero value asks for
	// the first 100, and the limit is at most 1000.
	Paging = paging.Request
	// Page has Items, and a NextCursor unless it is the last.
	Page[T any] = paging.Page[T]
)

func (cfg *Config) fill() error {
	if cfg.Warehouse == nil {
		return fault.Invalid("warehouse", "a warehouse is required")
	}
	if err := checkEncryption(cfg.Key, cfg.Warehouse); err != nil {
		return err
	}
	if cfg.QueryTimeout < 0 || cfg.Retention < 0 || cfg.LeaseTime < 0 {
		return fault.Invalid("", "the catalog's timeout, retention and lease time cannot be negative")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.QueryTimeout = cmp.Or(cfg.QueryTimeout, 5*time.Minute)
	cfg.LeaseTime = max(cmp.Or(cfg.LeaseTime, 15*time.Second), 30*time.Millisecond)
	return nil
}

// Ping returns [ErrUnavailable] unless both the catalog database and the warehouse answer, and
// [ErrConflict] if they have turned out not to belong together.
func (c *Catalog) Ping(ctx context.Context) error {
	if _, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_catalog"); err != nil {
		return err
	}
	return c.wh.Ping(ctx)
}

func (c *Catalog) now() store.Instant { return store.At(c.cfg.Now()) }
