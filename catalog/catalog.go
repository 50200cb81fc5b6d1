package catalog

import (
	"context"
	"log/slog"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Config needs only DB and Warehouse. Both stay the host's to close.
type Config struct {
	// DB is SQLite or PostgreSQL, and may hold the host's own tables too: Vintage's start with
	// vintage_. Give a SQLite file a busy timeout, and an in-memory one a single connection.
	DB        *bun.DB
	Warehouse *warehouse.Warehouse
	// Key encrypts what the catalog database holds of rows, and backups. The warehouse must be encrypted
	// too. After the first opening, only [Catalog.RotateKey] gives or changes a key.
	Key *warehouse.Key
	// SecretsKey returns at least 32 bytes, which encrypt alerts' addresses and connections' credentials. It is called
	// when they are first needed. Package connector's KeyFile makes one.
	SecretsKey func() ([]byte, error)
	// Directory resolves groups' names, and the owners that scheduled runs and views act as. Without
	// one, a group's name is its id, and an owner is a plain member of the table's space. It is asked
	// inside transactions, so a host's own must not wait for DB's last connection.
	Directory access.Directory
	// Logger gets each run's end, and failures that no caller is waiting to hear of. Nil discards them.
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
	// RunRetention is how long a run stays in the history. Zero means 90 days. Each table's last run stays for
	// longer, as do those that say what a kept version was built from.
	RunRetention time.Duration
	// AuditRetention is how long an entry stays in the audit log. Zero means for ever.
	AuditRetention time.Duration

	// OnRun is told how each run ended, by the process that ended it.
	OnRun func(context.Context, Run)
	// OnAccessRequest is told when a request for access is made, and when it is decided.
	OnAccessRequest func(context.Context, AccessRequest)
}

// Catalog is safe for concurrent use. It starts no goroutine that outlives a call or a reader, and
// needs no closing.
type Catalog core.Catalog

func (c *Catalog) parts() *core.Parts { return (*core.Catalog)(c).Parts() }

// Open creates or migrates the catalog's tables, and recovers from whatever a dead process left.
//
// It first makes sure that the database and the warehouse belong together. If either is missing, is
// another store's, or is an older copy, the error is [ErrConflict] and nothing has been written.
// It succeeds while the warehouse is unreachable, and then makes sure before the first use of it.
func Open(ctx context.Context, cfg Config) (*Catalog, error) {
	c, err := core.Open(ctx, meta.Config(cfg))
	return (*Catalog)(c), err
}

// Check returns the error that [Open] would return for the wrong key, a newer store, or two halves that do not
// belong together. It writes nothing, so a host can call it before its own migrations.
func Check(ctx context.Context, cfg Config) error { return core.Check(ctx, meta.Config(cfg)) }

// Ping returns [ErrUnavailable] unless both the catalog database and the warehouse answer, and
// [ErrConflict] if they have turned out not to belong together.
func (c *Catalog) Ping(ctx context.Context) error {
	return c.parts().Meta.Ping(ctx)
}

type (
	// Paging asks for one page of a list: the Limit items after Cursor. Its zero value asks for
	// the first 100, and the limit is at most 1000.
	Paging = paging.Request
	// Page has Items, and a NextCursor unless it is the last.
	Page[T any] = paging.Page[T]
)
