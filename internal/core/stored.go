package core

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// columnKeeper is a [warehouse.Driver] whose engine stores bytes as text, so that a query cannot tell the two apart.
type columnKeeper interface {
	// StoredColumns returns the columns that a table was made with.
	StoredColumns(ctx context.Context, name warehouse.Name) (warehouse.Schema, error)
}

// readStored streams the whole of a stored table, with the columns that it was made with. ClickHouse does
// not know which columns of a table of storage format 1 hold bytes, so the caller names those.
func readStored(ctx context.Context, wh *warehouse.Warehouse, name warehouse.Name, bytes ...string) (warehouse.Reader, error) {
	keeper, keeps := wh.Driver().(columnKeeper)
	if !keeps {
		return wh.Query(ctx, warehouse.Query{SQL: "SELECT * FROM " + wh.Qualify(name)})
	}
	schema, err := keeper.StoredColumns(ctx, name)
	if err != nil {
		return nil, err
	}
	for i, c := range schema {
		if c.Type.Kind == warehouse.String && slices.Contains(bytes, c.Name) {
			schema[i].Type.Kind = warehouse.Bytes
		}
	}
	return wh.Query(ctx, wh.Scan(warehouse.Relation{Schema: schema, Tables: []warehouse.Name{name}}))
}
