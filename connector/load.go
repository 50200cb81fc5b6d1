package connector

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/warehouse"
)

// Load makes the rows a new version of an imported table, creating the table if need be, and closes
// the reader. If it fails, nothing has changed. Rows equal to the current ones make no version. It
// needs no [Open].
func Load(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, rows warehouse.Reader, opts catalog.LoadOptions,
) (catalog.Run, error) {
	return (*core.Catalog)(cat).Parts().Imports.Load(ctx, who, table, rows, opts)
}

// LoadStructs is [Load] for Go structs, as [warehouse.FromStructs] reads them.
func LoadStructs[T any](
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, structs []T, opts catalog.LoadOptions,
) (catalog.Run, error) {
	rows, err := warehouse.FromStructs(structs)
	if err != nil {
		return catalog.Run{}, err
	}
	return Load(ctx, cat, who, table, rows, opts)
}
