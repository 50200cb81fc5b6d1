package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// Select is [catalog.Select] at a release, such as "sales@2026-q1".
func Select[T any](ctx context.Context, r *Releases, who access.Principal, release string, q catalog.Query) ([]T, error) {
	rows, err := r.Query(ctx, who, release, q)
	if err != nil {
		return nil, err
	}
	return warehouse.Collect[T](ctx, rows)
}
