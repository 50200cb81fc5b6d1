package meta

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/runaway"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/warehouse"
)

// Config has the fields of package catalog's Config, which documents them.
type Config struct {
	DB                                 *bun.DB
	Warehouse                          *warehouse.Warehouse
	Key                                *warehouse.Key
	SecretsKey                         func() ([]byte, error)
	Directory                          access.Directory
	Logger                             *slog.Logger
	Now                                func() time.Time
	QueryTimeout, Retention, LeaseTime time.Duration
	RunRetention, AuditRetention       time.Duration
	OnRun                              func(context.Context, catalogtype.Run)
	OnAccessRequest                    func(context.Context, catalogtype.AccessRequest)
}

// Store is one catalog's database and warehouse.
type Store struct {
	// Config has its defaults filled in.
	Config Config
	Logger *slog.Logger
	DB     *store.DB
	// Warehouse is the host's, but refuses all work until Pair has verified that it belongs to DB.
	Warehouse *warehouse.Warehouse
	Pair      *pairing.Pair
	// ID tells this catalog's objects in the warehouse from those of any other.
	ID string
	// Secrets encrypts with Config.SecretsKey.
	Secrets *crypt.Vault
	// Runaways counts the queries that could not be stopped.
	Runaways *runaway.Tracker
	// Watcher is set by package alert.
	Watcher Watcher

	key *crypt.Key
	// rotations counts those that came before this opening.
	rotations int
}

// New checks the configuration. It reads and writes nothing.
func New(cfg Config) (*Store, error) {
	if err := cfg.fill(); err != nil {
		return nil, err
	}
	db, err := store.New(cfg.DB)
	if err != nil {
		return nil, err
	}
	m := &Store{Config: cfg, Logger: cfg.Logger, DB: db, Secrets: crypt.NewVault(cfg.SecretsKey), key: (*crypt.Key)(cfg.Key)}
	m.Runaways = runaway.NewTracker(cfg.Logger)
	db.SealWith(m.Key())
	m.Pair = pairing.New(db, cfg.Warehouse, func(ctx context.Context, table string) error {
		_, err := m.dropUnlessCopying(ctx, table)
		return err
	})
	m.Warehouse = cfg.Warehouse.Guarded(m.Pair.Verify)
	return m, nil
}

func (cfg *Config) fill() error {
	if cfg.Warehouse == nil {
		return fault.Invalid("warehouse", "a warehouse is required")
	}
	if err := CheckEncryption(cfg.Key, cfg.Warehouse); err != nil {
		return err
	}
	if cfg.QueryTimeout < 0 || cfg.Retention < 0 || cfg.LeaseTime < 0 || cfg.RunRetention < 0 || cfg.AuditRetention < 0 {
		return fault.Invalid("", "the catalog's timeout, retention and lease time cannot be negative")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.QueryTimeout = cmp.Or(cfg.QueryTimeout, 5*time.Minute)
	cfg.RunRetention = cmp.Or(cfg.RunRetention, 90*24*time.Hour)
	cfg.LeaseTime = max(cmp.Or(cfg.LeaseTime, 15*time.Second), 30*time.Millisecond)
	return nil
}

// Ping checks that the database and the warehouse answer and belong together, and that the keys are still the store's.
func (m *Store) Ping(ctx context.Context) error {
	if err := m.checkNotRotated(ctx); err != nil {
		return err
	}
	return cmp.Or(m.Runaways.Check(), m.Warehouse.Ping(ctx))
}

// Now is the time by the catalog's clock, in UTC and to the microsecond, as it would be stored.
func (m *Store) Now() time.Time { return m.Stamp().Time() }

// Stamp is [Store.Now] as it is stored.
func (m *Store) Stamp() store.Instant { return store.At(m.Config.Now()) }

// CleanupTime bounds work that must go on after the caller has given up.
const CleanupTime = 30 * time.Second

// Lock runs fn in a transaction, under the space's lock. Every call made with fn's context joins the
// transaction. No read or run may be started inside.
func (m *Store) Lock(ctx context.Context, space string, fn func(context.Context) error) error {
	name, err := m.SpaceName(ctx, space)
	if err != nil {
		return err
	}
	return m.DB.Update(ctx, "space "+name, fn)
}

var errDryRun = errors.New("dry run")

// Attempt makes a change under the space's lock, and undoes it if this is a dry run.
func (m *Store) Attempt(ctx context.Context, space string, dryRun bool, change func(context.Context) error) error {
	err := m.Lock(ctx, space, func(ctx context.Context) error {
		if err := change(ctx); err != nil || !dryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// Audit adds an entry to a space's audit log, or with no space to the instance's.
func (m *Store) Audit(ctx context.Context, who access.Principal, space, action, subject, detail string) error {
	m.Changed(ctx)
	return audit.Write(ctx, m.DB, m.Now(), audit.Row{Space: space, Actor: who.ID, Action: action, Subject: subject, Detail: detail})
}

// DeleteWhere deletes the rows in which a "table.column" is in values, which is one value or a
// subquery.
func (m *Store) DeleteWhere(ctx context.Context, values any, columns ...string) error {
	for _, column := range columns {
		table, _, _ := strings.Cut(column, ".")
		if _, err := m.DB.Exec(ctx, "DELETE FROM "+table+" WHERE "+column+" IN (?)", values); err != nil {
			return err
		}
	}
	return nil
}

const (
	// CheckpointInterval is how long a change that needs no warehouse, such as a grant or a record, may
	// wait for a checkpoint.
	CheckpointInterval = 5 * time.Second
	// checkpointTime bounds the wait of a caller whose own work is done.
	checkpointTime = 5 * time.Second
)

// Changed has the next checkpoint cover the transaction in ctx.
func (m *Store) Changed(ctx context.Context) {
	m.DB.AfterCommit(ctx, func(context.Context) { m.Pair.Changed() })
}

// Checkpoint has the warehouse record how far the catalog has come, if it has changed. It follows work
// that is committed, so a failure is only logged, and a later checkpoint makes up for it.
func (m *Store) Checkpoint(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkpointTime)
	defer cancel()
	if err := m.Pair.Checkpoint(ctx); err != nil {
		m.Logger.WarnContext(ctx, "the warehouse did not record how far the catalog has come; it is tried again later", "error", err)
	}
}
