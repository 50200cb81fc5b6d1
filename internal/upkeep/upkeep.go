// Package upkeep is what Vintage asks of a warehouse, and a host need not: stable names, exact
// comparisons and proofs of keys.
package upkeep

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/internal/door"
	"github.com/vintage-data/vintage/internal/viewmark"
	"github.com/vintage-data/vintage/warehouse"
)

// inside is documented where the warehouse has it, on its type of that name.
type inside interface {
	Point(ctx context.Context, name warehouse.Name, r warehouse.Relation, mark viewmark.Mark) error
	Retire(ctx context.Context, name warehouse.Name, owner string) error
	Guarded(check func(context.Context) error) *warehouse.Warehouse
	CountRows(ctx context.Context, tables []warehouse.Name) (map[warehouse.Name]int64, error)
	RequireSync(ctx context.Context, schema string) error
	Parquet(ctx context.Context, q warehouse.Query) (io.ReadCloser, error)
	Select(ctx context.Context, list string, r warehouse.Relation, schema warehouse.Schema) (warehouse.Reader, error)
}

// Warehouse is one as Vintage sees it.
type Warehouse struct {
	*warehouse.Warehouse
	inside
}

// Of returns a warehouse as Vintage sees it.
func Of(wh *warehouse.Warehouse) Warehouse { return Warehouse{wh, door.Open(wh).(inside)} }

// Marked returns the mark of a view that Point made.
func Marked(o warehouse.Object) (viewmark.Mark, bool) {
	mark, ours := viewmark.Parse(o.Mark)
	return mark, ours && o.View
}
