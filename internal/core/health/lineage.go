package health

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// Lineage is [define.Editor.Lineage] with each table's health and restriction.
func (m *Monitor) Lineage(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Lineage, error) {
	lineage, err := m.definitions.Lineage(ctx, who, ref)
	if err != nil {
		return lineage, err
	}
	space, err := m.access.Enter(ctx, who, ref.Space)
	if err != nil {
		return lineage, err
	}
	nodes, names := map[string]*catalogtype.LineageTable{lineage.Table.Name: &lineage.Table}, []string{lineage.Table.Name}
	for _, side := range [][]catalogtype.LineageTable{lineage.Upstream, lineage.Downstream} {
		for i, node := range side {
			if node.State != catalogtype.Deleted { // Another table may have its name now.
				nodes[node.Name], names = &side[i], append(names, node.Name)
			}
		}
	}
	rows, err := store.Query[meta.Table](ctx, m.db,
		"SELECT id, name, restricted FROM vintage_tables WHERE space = ? AND state <> 'deleted' AND name IN (?)", space, store.In(names))
	if err != nil || len(rows) == 0 {
		return lineage, err
	}
	tables := make([]catalogtype.Table, len(rows))
	for i, row := range rows {
		tables[i] = catalogtype.Table{ID: row.ID, Space: space, Name: row.Name, Restricted: row.Restricted}
	}
	err = m.addHealth(ctx, who, tables)
	for _, t := range tables {
		node := nodes[t.Name]
		node.Health, node.Outdated, node.Restricted, node.RestrictedInput = t.Health, t.Outdated, t.Restricted, t.RestrictedInput
	}
	return lineage, err
}
