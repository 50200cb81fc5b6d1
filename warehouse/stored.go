package warehouse

import (
	"context"
	"slices"
)

// columnKeeper is a [Driver] whose engine stores bytes as text, so that a query cannot tell the two apart.
type columnKeeper interface {
	// StoredColumns returns those that a table was made with.
	StoredColumns(ctx context.Context, name Name) (Schema, error)
}

// ReadTable streams the whole of a table that [Warehouse.Load] or [Warehouse.Build] made, with the columns that it was
// made with. ClickHouse does not know which columns of a table of storage format 1 hold bytes, so the caller names those.
func (w *Warehouse) ReadTable(ctx context.Context, name Name, bytes ...string) (Reader, error) {
	keeper, keeps := w.engine.(columnKeeper)
	if !keeps {
		return w.Query(ctx, Query{SQL: "SELECT * FROM " + w.Qualify(name)})
	}
	schema, err := keeper.StoredColumns(ctx, name)
	if err != nil {
		return nil, err
	}
	for i, c := range schema {
		if c.Type.Kind == String && slices.Contains(bytes, c.Name) {
			schema[i].Type.Kind = Bytes
		}
	}
	return w.Query(ctx, w.Scan(Relation{Schema: schema, Tables: []Name{name}}))
}
