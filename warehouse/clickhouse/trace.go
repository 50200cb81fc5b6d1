package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// Trace reads the query tree after its first pass, which resolves names and rewrites nothing.
func (d *driver) Trace(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Binding) ([]warehouse.Trace, error) {
	root, err := d.explain(ctx, "passes = 1", "SELECT * FROM (\n"+s.SQL+"\n)", s.Params)
	if err != nil {
		return nil, err
	}
	return querytree.Lineage(root, tables), nil
}
