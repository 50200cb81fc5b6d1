// Package landed hands rows to a table. Package connector offers it to hosts, and this is for the
// packages that may not import that one.
package landed

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/warehouse"
)

// Origin is that of the tables.
const Origin = "landed"

// Load is package connector's Load.
func Load(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, rows warehouse.Reader, opts catalog.LoadOptions) (catalog.Run, error) {
	defer rows.Close()
	return extension.Of(cat).Land(ctx, who, Origin, table, opts, func(ctx context.Context, job *extension.Job) (extension.Output, error) {
		stored, err := job.Load(ctx, rows)
		return extension.Output{Stored: stored}, err
	})
}
