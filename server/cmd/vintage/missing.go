package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func (s settings) lacks(file string) bool {
	_, err := os.Stat(filepath.Join(s.Data, file))
	return errors.Is(err, fs.ErrNotExist)
}

func (s settings) lacksCatalogFile() bool   { return s.Catalog == "" && s.lacks(catalogFile) }
func (s settings) lacksWarehouseFile() bool { return s.Warehouse == "" && s.lacks(warehouseFile) }

// checkMissingFile refuses to create an empty catalog or warehouse when the other has been used.
func (s settings) checkMissingFile(ctx context.Context) error {
	if s.lacksCatalogFile() == s.lacksWarehouseFile() {
		return nil
	}
	missing := warehouseFile
	if s.lacksCatalogFile() {
		missing = catalogFile
	}
	err := s.inspectStores(ctx, func(cfg catalog.Config) error { return catalog.Check(ctx, cfg) })
	if errors.Is(err, pairing.ErrMismatch) {
		return fmt.Errorf("there is no %s, and %w", filepath.Join(s.Data, missing), err)
	}
	return err
}

// inspectStores opens the stores without creating a file. An empty store in memory replaces a missing one.
func (s settings) inspectStores(ctx context.Context, look func(catalog.Config) error) (err error) {
	var cfg catalog.Config
	if cfg.Key, err = s.key(); err != nil {
		return err
	}
	if s.lacksWarehouseFile() {
		cfg.Warehouse, err = duckdb.Open(ctx, duckdb.Config{Key: cfg.Key})
	} else {
		cfg.Warehouse, err = openWarehouse(ctx, s, cfg.Key)
	}
	if err != nil {
		return err
	}
	defer cfg.Warehouse.Close()
	if s.lacksCatalogFile() {
		cfg.DB, err = catalogdb.Memory()
	} else {
		cfg.DB, err = openDatabase(s)
	}
	if err != nil {
		return err
	}
	defer cfg.DB.Close()
	return look(cfg)
}
