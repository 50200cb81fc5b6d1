package connector

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/fault"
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

// LoadStructs is [Load] for Go structs, as [warehouse.FromStructsAfter] reads them. A decimal's scale is
// the one in its field's tag. With none, it widens as the rows need, and never narrows.
func LoadStructs[T any](
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, structs []T, opts catalog.LoadOptions,
) (catalog.Run, error) {
	var known warehouse.Schema
	// A refusal means that the table is new, or else Load gives its own.
	if t, _, err := (*core.Catalog)(cat).Parts().Access.FindTable(ctx, who, table, access.Edit); err == nil {
		known = t.KnownColumns()
	} else if !fault.Refused(err) {
		return catalog.Run{}, err
	}
	rows, err := warehouse.FromStructsAfter(structs, known)
	if err != nil {
		return catalog.Run{}, err
	}
	return Load(ctx, cat, who, table, rows, opts)
}
