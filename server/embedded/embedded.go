// Package embedded opens Vintage in one call, on SQLite and DuckDB, with its packages wired together.
// The binary opens its stores with it, so each can open a folder that the other made.
//
// It needs cgo. A host on PostgreSQL and ClickHouse that builds without cgo calls [catalog.Open] instead.
package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/tempdir"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/model/unittest"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/datafolder"
)

// Config says where a store is, and configures its packages. It needs either Folder or InMemory.
type Config struct {
	// Folder is a data folder, which one process can have open at a time. If it is missing, it is made
	// so that only this user can read it.
	Folder string
	// InMemory makes an empty store that is gone once it is closed.
	InMemory bool
	// MemoryLimit is DuckDB's, in bytes. Zero means 80% of the machine's memory.
	MemoryLimit int64

	// Catalog has the key, the logger and the limits. A DB or Warehouse that is given here is used in
	// place of the folder's, and stays the host's to close. Directory is the store's accounts by
	// default, and SecretsKey is the folder's secrets.key.
	Catalog catalog.Config
	// Connections lists the kinds of connection that the store can use.
	Connections connector.Config
	Runner      runner.Config
}

// Store is an open store, with each package that works on it. It is safe for concurrent use.
type Store struct {
	Catalog     *catalog.Catalog
	Accounts    *access.Accounts
	Connections *connector.Connections
	Models      *model.Models
	Managed     *managed.Tables
	Releases    *release.Releases
	// Runner builds tables. Schedules, alerts and retention wait until the host calls its Run.
	Runner *runner.Runner
	// Projects applies, plans and promotes definition files.
	Projects *apply.Applier
	// Tester runs a project's unit tests, for a plan's request or a server.
	Tester apply.Tester

	close func() error
}

// Admin is the administrator that the binary acts as. Every store has an account for it, so its
// tables' views and schedules work.
func Admin() access.Principal { return access.Principal{ID: "admin", Admin: true} }

// Open opens a store, and creates it if need be. It refuses what [catalog.Open] refuses, and a folder
// that has lost one of its two stores. A refusal changes nothing.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	switch {
	case cfg.InMemory == (cfg.Folder != ""):
		return nil, fault.Invalid("folder", "give either a folder or InMemory")
	case cfg.InMemory && (cfg.Catalog.DB != nil || cfg.Catalog.Warehouse != nil):
		return nil, fault.Invalid("folder", "a DB or Warehouse of your own would outlast a store in memory: give a folder")
	}
	folder := datafolder.Folder{Path: cfg.Folder, MemoryLimit: cfg.MemoryLimit}
	if cfg.Folder != "" {
		if _, err := tempdir.Sweep(cfg.Folder); err != nil {
			return nil, fmt.Errorf("remove what a killed restore left: %w", err)
		}
	}
	if err := folder.CheckMissing(ctx, cfg.Catalog); err != nil {
		return nil, err
	}
	stores, closeStores, err := folder.Open(ctx, cfg.Catalog)
	if err != nil {
		return nil, err
	}
	if stores.SecretsKey == nil {
		stores.SecretsKey = cfg.secretsKey()
	}
	s := &Store{Tester: unittest.Tester(folder.Scratch)}
	if err := s.openCatalog(ctx, stores); err != nil {
		return nil, errors.Join(err, closeStores())
	}
	if err := s.openPackages(ctx, cfg); err != nil {
		return nil, errors.Join(err, closeStores())
	}
	s.close = sync.OnceValue(func() error { return errors.Join(s.Connections.Close(), closeStores()) })
	return s, nil
}

// Close closes what [Open] opened. End the runner's Run, and close all readers, before it.
func (s *Store) Close() error { return s.close() }

func (cfg Config) secretsKey() func() ([]byte, error) {
	if cfg.InMemory {
		key := []byte(rand.Text() + rand.Text())
		return func() ([]byte, error) { return key, nil }
	}
	return connector.KeyFile(filepath.Join(cfg.Folder, datafolder.SecretsKeyFile))
}

func (s *Store) openCatalog(ctx context.Context, cfg catalog.Config) (err error) {
	// The accounts come before the catalog, and must not migrate a database that it would refuse.
	if err := catalog.Check(ctx, cfg); err != nil {
		return err
	}
	if s.Accounts, err = access.OpenAccounts(ctx, cfg.DB); err != nil {
		return err
	}
	if cfg.Directory == nil {
		cfg.Directory = s.Accounts
	}
	if s.Catalog, err = catalog.Open(ctx, cfg); err != nil {
		return err
	}
	if _, err = s.Accounts.AddUser(ctx, Admin(), access.User{Name: Admin().ID, Admin: true}); errors.Is(err, catalog.ErrConflict) {
		return nil
	}
	return err
}

func (s *Store) openPackages(ctx context.Context, cfg Config) (err error) {
	s.Runner = runner.New(s.Catalog, cfg.Runner)
	if s.Models, err = model.Open(ctx, s.Catalog); err != nil {
		return err
	}
	if s.Releases, err = release.Open(ctx, s.Catalog); err != nil {
		return err
	}
	if s.Managed, err = managed.Open(ctx, s.Catalog); err != nil {
		return err
	}
	if s.Connections, err = connector.Open(ctx, s.Catalog, cfg.Connections); err != nil {
		return err
	}
	s.Projects = apply.New(s.Catalog, slices.Concat(
		[]apply.Section{apply.GroupSection(s.Accounts), apply.Ignored[unittest.Test]("tests")},
		s.Models.Sections(), s.Releases.Sections(), s.Managed.Sections(), s.Connections.Sections())...)
	return nil
}
