package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/embedded"
	"github.com/vintage-data/vintage/server/internal/datafolder"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// operator is the principal of whoever can open the stores directly.
var operator = embedded.Admin()

// instance is the library, opened on the stores that the settings name.
type instance struct {
	server.Config
	closers []io.Closer
}

func openInstance(ctx context.Context, s settings, logger *slog.Logger) (*instance, error) {
	in := &instance{}
	cfg, err := in.openServers(ctx, s, logger)
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	store, err := embedded.Open(ctx, embedded.Config{
		Folder: s.Data, MemoryLimit: s.folder().MemoryLimit, Catalog: cfg,
		Connections: connector.Config{Kinds: s.connectionKinds()}, Runner: runner.Config{ImportGrace: shutdownTime},
	})
	if err != nil {
		return nil, errors.Join(explainLock(err), in.close())
	}
	in.closers = append(in.closers, store)
	in.Config = server.Config{
		Catalog: store.Catalog, Accounts: store.Accounts, Connections: store.Connections, Models: store.Models, Managed: store.Managed,
		Releases: store.Releases, Runner: store.Runner, Tester: store.Tester, Logger: logger, BaseURL: s.BaseURL,
	}
	return in, nil
}

// openServers returns the catalog's configuration, with those stores that the settings name by a URL.
func (in *instance) openServers(ctx context.Context, s settings, logger *slog.Logger) (cfg catalog.Config, err error) {
	cfg = catalog.Config{
		Logger: logger, LeaseTime: s.LeaseTime, QueryTimeout: s.QueryTime,
		RunRetention: time.Duration(s.RunRetention), AuditRetention: time.Duration(s.AuditRetention),
	}
	if s.SecretsKeyFile != "" {
		cfg.SecretsKey = connector.KeyFile(s.SecretsKeyFile)
	}
	if cfg.Key, err = s.key(); err != nil {
		return cfg, err
	}
	if s.Warehouse != "" {
		if cfg.Warehouse, err = openClickHouse(ctx, s.Warehouse, cfg.Key != nil, s.folder().MemoryLimit); err != nil {
			return cfg, err
		}
		in.closers = append(in.closers, cfg.Warehouse)
	}
	if s.Catalog != "" {
		if cfg.DB, err = openPostgres(s.Catalog); err != nil {
			return cfg, err
		}
		in.closers = append(in.closers, cfg.DB)
	}
	return cfg, nil
}

func (in *instance) close() (err error) {
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func (s settings) folder() datafolder.Folder {
	return datafolder.Folder{Path: s.Data, MemoryLimit: int64(s.MemoryMiB) << 20}
}

// explainLock says what to do if another process has the folder open.
func explainLock(err error) error {
	if errors.Is(err, duckdb.ErrLocked) {
		return fmt.Errorf("%w. If that is vintage serve, call it with --server URL and --token TOKEN", err)
	}
	return err
}
