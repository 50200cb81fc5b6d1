package warehouse

import (
	"context"

	"github.com/vintage-data/vintage/internal/fault"
)

// keyPreparer and keyFinisher are drivers whose tables can move to another key. Each call can be killed and repeated.
type (
	keyPreparer interface {
		PrepareKey(ctx context.Context, key *Key, schema string) error
	}
	keyFinisher interface {
		FinishKey(ctx context.Context, schema string) error
	}
)

// PrepareKey lets the warehouse be opened with another key too, and then have the tables that a schema has now.
// It is a step of the catalog's RotateKey, which hosts call instead.
func (w *Warehouse) PrepareKey(ctx context.Context, key *Key, schema string) error {
	if driver, prepares := w.engine.(keyPreparer); prepares {
		return driver.PrepareKey(ctx, key, schema)
	}
	return fault.Invalid("", "a warehouse in memory has no stored rows to give a key")
}

// FinishKey is for a warehouse that was opened with the key that [Warehouse.PrepareKey] was given. It removes what was
// kept for the former key, or for none.
func (w *Warehouse) FinishKey(ctx context.Context, schema string) error {
	if driver, finishes := w.engine.(keyFinisher); finishes {
		return driver.FinishKey(ctx, schema)
	}
	return nil
}
