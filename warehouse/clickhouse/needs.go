package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/internal/sql/exact"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// Needs outlines the query tree for package demand. It resolves and runs nothing.
func (d *driver) Needs(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Schema) (map[string]demand.Need, error) {
	sql := exact.UsersSQL(s.SQL)
	if sql == "" {
		return map[string]demand.Need{}, nil
	}
	root, err := d.parse(ctx, sql, s.Params)
	if err != nil {
		return nil, err
	}
	return querytree.Outline(root, sql).Needs(tables), nil
}
