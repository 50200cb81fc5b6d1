package connector

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// The origins that this package adds. A landed table is loaded, imported or synced.
const (
	OriginLive     = "live"
	OriginLanded   = load.Origin
	OriginCaptured = "captured"
)

// Limits on waiting for a source.
const (
	pingTime     = 10 * time.Second
	approvalTime = time.Minute
	discoverTime = 10 * time.Minute
	// runTime bounds a sync, and a capture that gives no timeout.
	runTime = time.Hour
)

// Config says which kinds of connection there are, and how their credentials are kept.
type Config struct {
	// Kinds are added to the kind "warehouse", which always exists.
	Kinds []Kind
	// SecretsKey returns at least 32 bytes, which encrypt credentials; see [KeyFile]. It is called
	// when they are first needed. Without it, no connection can have a URL or a secret.
	SecretsKey func() ([]byte, error)
	// Databases are the host's own pools, which a [Definition] can name instead of a URL. They
	// stay the host's to close.
	Databases map[string]*sql.DB
	// CacheBytes bounds the memory of cached live reads, and one read may take a quarter of it.
	// Zero means 128 MiB.
	CacheBytes int
}

// Connections keeps a catalog's connections. It is safe for concurrent use.
type Connections struct {
	cat       *catalog.Catalog
	core      *core.Parts
	db        *store.DB
	kinds     map[string]Kind
	databases map[string]*sql.DB
	vault     vault
	drivers   pool
	cache     cache
	flights   flights
}

// Open adds live, synced and captured tables to the catalog. It reaches no source.
func Open(ctx context.Context, cat *catalog.Catalog, cfg Config) (*Connections, error) {
	if cfg.CacheBytes < 0 {
		return nil, fault.Invalid("cache_bytes", "cannot be negative")
	}
	parts := (*core.Catalog)(cat).Parts()
	c := &Connections{
		cat: cat, core: parts, db: parts.Meta.DB, kinds: map[string]Kind{}, databases: maps.Clone(cfg.Databases),
		vault: vault{key: cfg.SecretsKey}, cache: cache{capacity: cmp.Or(cfg.CacheBytes, 128<<20), now: parts.Meta.Now},
	}
	for _, kind := range append([]Kind{warehouseKind(parts.Meta.Warehouse)}, cfg.Kinds...) {
		if _, taken := c.kinds[kind.Name]; taken || kind.Name == "" || kind.Open == nil {
			return nil, fault.Invalid("kinds", "the kind %s needs a name of its own, and a way to open it", fault.Quote(kind.Name))
		}
		c.kinds[kind.Name] = kind
	}
	err := parts.Origins.Register(ctx, origin.Module{
		Name: "connector", Migrations: migrations, DeleteSpace: c.deleteSpace,
		Tasks: []origin.Task{{Name: "check upgraded exposures", Every: checkUpgradedEvery, Do: c.checkAllUpgraded}},
		Origins: map[string]origin.Origin{
			OriginLive:     liveOrigin{exposedOrigin{c}},
			OriginLanded:   landedOrigin{exposedOrigin{c}},
			OriginCaptured: capturedOrigin{c},
		},
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close closes the connections to sources. One that a read is using closes when that read ends.
func (c *Connections) Close() error { return c.drivers.closeAll() }

func requireAdmin(who access.Principal, action string) error {
	if !who.AdminOfInstance() {
		return fault.Forbidden("only an administrator of the instance %s", action)
	}
	return nil
}
