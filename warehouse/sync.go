package warehouse

import "context"

// syncer is a [Driver] whose engine syncs a table's writes to disk only if the table asks for that.
type syncer interface {
	// RequireSync makes each table of a schema ask, as those that the driver creates do.
	RequireSync(ctx context.Context, schema string) error
}

// RequireSync makes writes to a schema's existing tables as durable as those to a new one.
func (w *Warehouse) RequireSync(ctx context.Context, schema string) error {
	if driver, syncs := w.engine.(syncer); syncs {
		return driver.RequireSync(ctx, schema)
	}
	return nil
}
