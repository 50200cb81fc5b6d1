package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func openWarehouse(ctx context.Context, s settings, key *warehouse.Key) (*warehouse.Warehouse, error) {
	if s.Warehouse != "" {
		return openClickHouse(ctx, s.Warehouse, key != nil)
	}
	path, err := s.dataFile(warehouseFile)
	if err != nil {
		return nil, err
	}
	wh, err := duckdb.Open(ctx, duckdb.Config{Path: path, Key: key, MemoryLimit: int64(s.MemoryMiB) << 20})
	if errors.Is(err, duckdb.ErrLocked) {
		return nil, fmt.Errorf("%w. If that is vintage serve, call it with --server URL and --token TOKEN", err)
	}
	return wh, err
}

// openClickHouse takes the tables' engine and storage policy from the URL's query.
func openClickHouse(ctx context.Context, text string, encrypted bool) (*warehouse.Warehouse, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "clickhouse" {
		return nil, usageError{errors.New("--warehouse takes a URL such as clickhouse://USER:PASSWORD@HOST:9000/NAME")}
	}
	query := address.Query()
	cfg := clickhouse.Config{Engine: query.Get("engine"), StoragePolicy: query.Get("storage_policy"), Encrypted: encrypted}
	if encrypted && cfg.StoragePolicy == "" {
		const message = "with a key, --warehouse must name a storage policy whose disks are encrypted: add ?storage_policy=NAME"
		return nil, usageError{errors.New(message)}
	}
	query.Del("engine")
	query.Del("storage_policy")
	address.RawQuery = query.Encode()
	cfg.URL = address.String()
	wh, err := clickhouse.Open(ctx, cfg)
	if err != nil {
		return nil, usageError{fmt.Errorf("--warehouse: %w", err)}
	}
	// A server that is down is no reason not to start, and the driver asks again before it writes.
	if encrypted {
		if err := wh.Ping(ctx); errors.Is(err, warehouse.ErrConflict) {
			return nil, errors.Join(err, wh.Close())
		}
	}
	return wh, nil
}
