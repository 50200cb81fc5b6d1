package origin

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/warehouse"
)

// Porter is an origin whose definitions are written for one engine. A restore uses it to move them to another.
type Porter interface {
	// Port returns a definition as it would be saved on this warehouse.
	Port(definition json.RawMessage) (json.RawMessage, error)
	// Query returns the query that yields a ported definition's rows from bound sources, in the given columns.
	Query(ctx context.Context, definition json.RawMessage, sources []*Source, columns warehouse.Schema) (warehouse.Query, error)
}
