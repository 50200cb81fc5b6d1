// Package datafolder knows the files of a data folder, for package embedded and for the commands
// that work on a store which cannot be opened.
package datafolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// The files.
const (
	CatalogFile    = "catalog.sqlite"
	WarehouseFile  = "warehouse.duckdb"
	SecretsKeyFile = "secrets.key"
)

// Folder holds a catalog database and a warehouse. With no Path, they are in memory.
type Folder struct {
	Path string
	// MemoryLimit is DuckDB's, in bytes.
	MemoryLimit int64
}

// Make creates the folder. A new or empty one is made private, since the engines create files that anyone can read.
func (f Folder) Make() error {
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	if entries, err := os.ReadDir(f.Path); err == nil && len(entries) == 0 {
		_ = os.Chmod(f.Path, 0o700) // A mounted one may have another owner, who then decides.
	}
	return nil
}

// OpenWarehouse creates the warehouse if it is missing.
func (f Folder) OpenWarehouse(ctx context.Context, key *warehouse.Key) (*warehouse.Warehouse, error) {
	cfg := duckdb.Config{Key: key, MemoryLimit: f.MemoryLimit}
	if f.Path != "" {
		if err := f.Make(); err != nil {
			return nil, err
		}
		cfg.Path = filepath.Join(f.Path, WarehouseFile)
	}
	return duckdb.Open(ctx, cfg)
}

// OpenDatabase creates the catalog database if it is missing.
func (f Folder) OpenDatabase() (*bun.DB, error) {
	if f.Path == "" {
		return catalogdb.Memory()
	}
	if err := f.Make(); err != nil {
		return nil, err
	}
	return catalogdb.SQLite(filepath.Join(f.Path, CatalogFile))
}

// Open gives cfg the folder's catalog database and warehouse, where it has none. The function closes those.
func (f Folder) Open(ctx context.Context, cfg catalog.Config) (_ catalog.Config, closeStores func() error, err error) {
	return open(ctx, cfg, f, f)
}

func open(ctx context.Context, cfg catalog.Config, ofDatabase, ofWarehouse Folder) (_ catalog.Config, _ func() error, err error) {
	closeWarehouse := func() error { return nil }
	// The warehouse comes first, as its lock keeps a second process out.
	if cfg.Warehouse == nil {
		if cfg.Warehouse, err = ofWarehouse.OpenWarehouse(ctx, cfg.Key); err != nil {
			return cfg, nil, err
		}
		closeWarehouse = cfg.Warehouse.Close
	}
	if cfg.DB != nil {
		return cfg, closeWarehouse, nil
	}
	if cfg.DB, err = ofDatabase.OpenDatabase(); err != nil {
		return cfg, nil, errors.Join(err, closeWarehouse())
	}
	return cfg, func() error { return errors.Join(cfg.DB.Close(), closeWarehouse()) }, nil
}

// Scratch opens an empty catalog database and warehouse in memory, for a project's unit tests.
func (f Folder) Scratch(ctx context.Context) (catalog.Config, error) {
	cfg, _, err := Folder{MemoryLimit: f.MemoryLimit}.Open(ctx, catalog.Config{})
	return cfg, err
}

// Inspect is [Folder.Open] for the length of one call, and creates no file. An empty store in memory replaces a missing one.
func (f Folder) Inspect(ctx context.Context, cfg catalog.Config, look func(catalog.Config) error) error {
	orMemory := func(file string) Folder {
		if f.lacks(file) {
			return Folder{}
		}
		return f
	}
	cfg, closeStores, err := open(ctx, cfg, orMemory(CatalogFile), orMemory(WarehouseFile))
	if err != nil {
		return err
	}
	return errors.Join(look(cfg), closeStores())
}

// CheckMissing refuses to create an empty catalog database or warehouse when the other has been used.
func (f Folder) CheckMissing(ctx context.Context, cfg catalog.Config) error {
	noCatalog, noWarehouse := cfg.DB == nil && f.lacks(CatalogFile), cfg.Warehouse == nil && f.lacks(WarehouseFile)
	if noCatalog == noWarehouse {
		return nil
	}
	missing := WarehouseFile
	if noCatalog {
		missing = CatalogFile
	}
	err := f.Inspect(ctx, cfg, func(cfg catalog.Config) error { return catalog.Check(ctx, cfg) })
	if errors.Is(err, pairing.ErrMismatch) {
		return fmt.Errorf("there is no %s, and %w", filepath.Join(f.Path, missing), err)
	}
	return err
}

func (f Folder) lacks(file string) bool {
	if f.Path == "" {
		return true
	}
	_, err := os.Stat(filepath.Join(f.Path, file))
	if errors.Is(err, fs.ErrNotExist) && file == WarehouseFile {
		return f.lacks(file + crypt.NextSuffix)
	}
	return errors.Is(err, fs.ErrNotExist)
}
