// Package landed hands rows and files to tables. Packages connector and file offer that to hosts. It is
// here for those that may not import them, such as the runner, which finishes interrupted imports.
package landed

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
)

// Origin is that of the tables.
const Origin = "landed"

// The kinds of import. They are stored.
const (
	kindFile = "file"
	kindRows = "rows"
)

// Module finishes this package's imports in a catalog.
func Module(cat *catalog.Catalog) extension.Module {
	return extension.Module{Name: "landed", Importers: map[string]extension.Importer{
		kindFile: func(ctx context.Context, attempt extension.Attempt) error { return resumeFile(ctx, cat, attempt) },
		kindRows: func(ctx context.Context, attempt extension.Attempt) error {
			_, err := landSavedRows(ctx, cat, attempt)
			return err
		},
	}}
}

// mayLand gives the refusal that landing would give now, so that nothing is taken in for nothing.
func mayLand(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref) error {
	return extension.Of(cat).MayLand(ctx, who, Origin, table)
}

// importInto refuses an import while the warehouse is down, and otherwise makes it.
func importInto(ctx context.Context, cat *catalog.Catalog, who access.Principal, imp extension.Import) error {
	ext := extension.Of(cat)
	if err := ext.Warehouse().Ping(ctx); err != nil {
		return err
	}
	return ext.Import(ctx, who, imp)
}
