package meta

import (
	"context"

	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// These are optional methods of a [warehouse.Driver]. Each call can be killed and repeated.
type (
	keyPreparer interface {
		PrepareKey(ctx context.Context, key *warehouse.Key, schema string) error
	}
	keyFinisher interface {
		FinishKey(ctx context.Context, schema string) error
	}
	// syncer's engine syncs a table's writes to disk only if the table asks for that.
	syncer interface {
		RequireSync(ctx context.Context, schema string) error
	}
)

// PrepareWarehouseKey lets the warehouse be opened with another key too, and then have the stored tables that it has now.
func (s *Store) PrepareWarehouseKey(ctx context.Context, key *warehouse.Key) error {
	if driver, prepares := s.Warehouse.Driver().(keyPreparer); prepares {
		return driver.PrepareKey(ctx, key, pairing.StorageSchema)
	}
	return fault.Invalid("", "a warehouse in memory has no stored rows to give a key")
}

// FinishWarehouseKey removes what was kept for the former key, or for none. The warehouse must have been
// opened with the key that [Store.PrepareWarehouseKey] was given.
func (s *Store) FinishWarehouseKey(ctx context.Context) error {
	if driver, finishes := s.Warehouse.Driver().(keyFinisher); finishes {
		return driver.FinishKey(ctx, pairing.StorageSchema)
	}
	return nil
}

// RequireSync makes writes to the existing stored tables as durable as those to a new one.
func (s *Store) RequireSync(ctx context.Context) error {
	if driver, syncs := s.Warehouse.Driver().(syncer); syncs {
		return driver.RequireSync(ctx, pairing.StorageSchema)
	}
	return nil
}
