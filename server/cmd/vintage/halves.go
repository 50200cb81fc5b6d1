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

// checkMissingHalf refuses to make one half of a store anew while the other half has been used.
func (s settings) checkMissingHalf(ctx context.Context) error {
	if s.lacksCatalogFile() == s.lacksWarehouseFile() {
		return nil
	}
	missing := warehouseFile
	if s.lacksCatalogFile() {
		missing = catalogFile
	}
	err := s.lookAtStores(ctx, func(cfg catalog.Config) error { return catalog.Check(ctx, cfg) })
	if errors.Is(err, pairing.ErrMismatch) {
		return fmt.Errorf("there is no %s, and %w", filepath.Join(s.Data, missing), err)
	}
	return err
}

// lookAtStores opens the stores without making a file: an empty one in memory stands for any that is missing.
func (s settings) lookAtStores(ctx context.Context, look func(catalog.Config) error) (err error) {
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
