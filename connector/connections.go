package connector

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// The origins that this package adds. OriginLanded is that of a table which is imported, loaded or synced.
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
	// when they are first needed. Nil means the catalog's. With neither, no connection can have a URL or a secret.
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
	cat         *catalog.Catalog
	meta        *meta.Store
	access      *authz.Control
	definitions *define.Editor
	imports     *load.Queue
	versions    *version.Manager
	db          *store.DB
	wh          *warehouse.Warehouse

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
		cat: cat, meta: parts.Meta, access: parts.Access, definitions: parts.Definitions, imports: parts.Imports,
		versions: parts.Versions, db: parts.Meta.DB, wh: parts.Meta.Warehouse, kinds: map[string]Kind{}, databases: maps.Clone(cfg.Databases),
		vault:   vault{parts.Meta.Secrets},
		drivers: pool{sessions: map[string]*session{}},
		cache:   cache{capacity: cmp.Or(cfg.CacheBytes, 128<<20), now: parts.Meta.Now, entries: map[string]*cacheEntry{}},
		flights: flights{latest: map[string]*flight{}},
	}
	if cfg.SecretsKey != nil {
		c.vault = vault{parts.Meta.Secrets.WithKey(cfg.SecretsKey)}
	}
	for _, kind := range append([]Kind{warehouseKind(c.wh)}, cfg.Kinds...) {
		if _, taken := c.kinds[kind.Name]; taken || kind.Name == "" || kind.Open == nil {
			return nil, fault.Invalid("kinds", "the kind %s needs a name of its own, and a way to open it", fault.Quote(kind.Name))
		}
		c.kinds[kind.Name] = kind
	}
	err := parts.Origins.Register(ctx, origin.Module{
		Name: "connector", Migrations: migrations, DeleteSpace: c.deleteSpace, RotateKey: c.rotateKey, RotateSecretsKey: c.rotateSecretsKey,
		Tasks: []origin.Task{{Name: "check upgraded exposures", Every: checkUpgradedEvery, Do: c.checkAllUpgraded}},
		Origins: map[string]origin.Origin{
			OriginLive:     liveOrigin{exposedOrigin{Connections: c}},
			OriginLanded:   importedOrigin{exposedOrigin{Connections: c, copied: true}},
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

// Kinds lists, by name, those that a connection can have.
func (c *Connections) Kinds() []Kind {
	return slices.SortedFunc(maps.Values(c.kinds), func(a, b Kind) int { return strings.Compare(a.Name, b.Name) })
}

func (c *Connections) kind(name string) (Kind, error) {
	kind, known := c.kinds[name]
	if !known {
		names := slices.Sorted(maps.Keys(c.kinds))
		return kind, fault.Invalid("kind", "%s is not a kind that this program has: use one of %s", fault.Quote(name), listed(names))
	}
	return kind, nil
}

func requireAdmin(who access.Principal, action string) error {
	if !who.AdminOfInstance() {
		return cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance %s", action))
	}
	return nil
}

// adminConnection returns a connection to an administrator of the instance, and refuses anyone else.
func (c *Connections) adminConnection(ctx context.Context, who access.Principal, action, name string) (*connectionRow, error) {
	if err := requireAdmin(who, action); err != nil {
		return nil, err
	}
	return c.existing(ctx, name)
}

// adminConnectionIn is adminConnection for work in a space. It returns the space's stored name too.
func (c *Connections) adminConnectionIn(
	ctx context.Context, who access.Principal, action, space, name string,
) (*connectionRow, string, error) {
	if err := requireAdmin(who, action); err != nil {
		return nil, "", err
	}
	space, err := c.access.Enter(ctx, who, space)
	if err != nil {
		return nil, "", err
	}
	row, err := c.existing(ctx, name)
	return row, space, err
}

// listed joins names for a message, and cuts a long list short.
func listed(names []string) string {
	const most = 30
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// listedBy is [listed] for items that have a name.
func listedBy[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return listed(names)
}
