package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case passing(err):
		return fault.Unavailable("the catalog database is unavailable: %w", err)
	}
	return fmt.Errorf("the catalog database: %w", err)
}

// passing recognises failures that go away, without importing any driver.
func passing(err error) bool {
	var postgres interface{ SQLState() string }
	if errors.As(err, &postgres) {
		// Connection, deadlock, resources, and operator intervention.
		class := postgres.SQLState()[:min(2, len(postgres.SQLState()))]
		return class == "08" || class == "40" || class == "53" || class == "57"
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.Contains(err.Error(), "database is locked") || strings.Contains(err.Error(), "disk is full")
}
