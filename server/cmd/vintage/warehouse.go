package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

func openPostgres(address string) (*bun.DB, error) {
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return nil, usageError{errors.New("--catalog takes a URL that starts with postgres://")}
	}
	return catalogdb.Postgres(address)
}

// openClickHouse takes the tables' engine and storage policy, and the time limit, from the URL's query.
func openClickHouse(ctx context.Context, text string, encrypted bool, memoryLimit int64) (*warehouse.Warehouse, error) {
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
	cfg.MemoryLimit = memoryLimit
	if cfg.TimeLimit, err = time.ParseDuration(cmp.Or(query.Get("time_limit"), "0")); err != nil {
		return nil, usageError{errors.New("--warehouse: time_limit takes a duration such as 12h")}
	}
	query.Del("time_limit")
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
