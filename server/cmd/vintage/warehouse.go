package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func openWarehouse(ctx context.Context, s settings) (*warehouse.Warehouse, error) {
	if s.Warehouse != "" {
		return nil, usageError{errors.New("--warehouse names no engine that this build has")}
	}
	path, err := s.dataFile("warehouse.duckdb")
	if err != nil {
		return nil, err
	}
	wh, err := duckdb.Open(ctx, duckdb.Config{Path: path})
	if errors.Is(err, duckdb.ErrLocked) {
		return nil, fmt.Errorf("%w. If that is vintage serve, call it with --server URL and --token TOKEN", err)
	}
	return wh, err
}
