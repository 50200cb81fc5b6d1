package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/model/unittest"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
)

// operator is the principal of whoever can open the stores directly. It has an account, so that its tables' schedules run.
var operator = access.Principal{ID: "admin", Admin: true}

// instance is the library, opened on the stores that the settings name.
type instance struct {
	server.Config
	closers []io.Closer
}

func openInstance(ctx context.Context, s settings, logger *slog.Logger) (*instance, error) {
	in := &instance{Config: server.Config{Logger: logger, BaseURL: s.BaseURL, Tester: unittest.Tester(s.openScratch)}}
	if err := in.open(ctx, s); err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

func (in *instance) open(ctx context.Context, s settings) error {
	if err := s.checkMissingFile(ctx); err != nil {
		return err
	}
	cfg, err := in.openStores(ctx, s)
	if err != nil {
		return err
	}
	// The accounts come before the catalog, and must not migrate a database that it would refuse.
	if err := catalog.Check(ctx, cfg); err != nil {
		return err
	}
	if in.Accounts, err = access.OpenAccounts(ctx, cfg.DB); err != nil {
		return err
	}
	cfg.Directory = in.Accounts
	if in.Catalog, err = catalog.Open(ctx, cfg); err != nil {
		return err
	}
	_, err = in.Accounts.AddUser(ctx, operator, access.User{Name: operator.ID, Admin: true})
	if err != nil && !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	in.Runner = runner.New(in.Catalog, runner.Config{ImportGrace: shutdownTime})
	if in.Models, err = model.Open(ctx, in.Catalog); err != nil {
		return err
	}
	if in.Releases, err = release.Open(ctx, in.Catalog); err != nil {
		return err
	}
	if in.Managed, err = managed.Open(ctx, in.Catalog); err != nil {
		return err
	}
	return in.openConnections(ctx, s)
}

// openStores opens the catalog database and the warehouse, and creates any file that is missing.
func (in *instance) openStores(ctx context.Context, s settings) (cfg catalog.Config, err error) {
	cfg = catalog.Config{
		Logger: in.Logger, LeaseTime: s.LeaseTime, QueryTimeout: s.QueryTime, SecretsKey: s.secretsKey(),
		RunRetention: time.Duration(s.RunRetention), AuditRetention: time.Duration(s.AuditRetention),
	}
	if cfg.Key, err = s.key(); err != nil {
		return cfg, err
	}
	if cfg.Warehouse, err = openWarehouse(ctx, s, cfg.Key); err != nil {
		return cfg, err
	}
	in.closers = append(in.closers, cfg.Warehouse)
	if cfg.DB, err = openDatabase(s); err != nil {
		return cfg, err
	}
	in.closers = append(in.closers, cfg.DB)
	return cfg, nil
}

func (in *instance) close() (err error) {
	if in.Catalog != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = (*core.Catalog)(in.Catalog).Parts().Leases.EndIdle(ctx) // Any that is left expires.
	}
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// dataFile is the path of a file in the data folder, which it makes if need be.
func (s settings) dataFile(name string) (string, error) {
	return filepath.Join(s.Data, name), s.makeDataFolder()
}

// makeDataFolder creates the data folder. A new or empty one is made private, since the engines
// create files that anyone can read.
func (s settings) makeDataFolder() error {
	if err := os.MkdirAll(s.Data, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	if entries, err := os.ReadDir(s.Data); err == nil && len(entries) == 0 {
		_ = os.Chmod(s.Data, 0o700) // A mounted one may have another owner, who then decides.
	}
	return nil
}

func openDatabase(s settings) (*bun.DB, error) {
	if strings.HasPrefix(s.Catalog, "postgres://") || strings.HasPrefix(s.Catalog, "postgresql://") {
		return catalogdb.Postgres(s.Catalog)
	}
	if s.Catalog != "" {
		return nil, usageError{errors.New("--catalog takes a URL that starts with postgres://")}
	}
	path, err := s.dataFile(catalogFile)
	if err != nil {
		return nil, err
	}
	return catalogdb.SQLite(path)
}
