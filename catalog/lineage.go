package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Lineage is all that a table reads and all that reads it, by today's definitions, directly or not.
	Lineage = catalogtype.Lineage
	// LineageTable is a node of the graph.
	LineageTable = catalogtype.LineageTable
	// ColumnLineage is [Lineage] for one column.
	ColumnLineage = catalogtype.ColumnLineage
	// Consumer is something outside, such as a dashboard, that reads tables.
	Consumer = catalogtype.Consumer
	// ConsumerRead is one table that a consumer reads.
	ConsumerRead = catalogtype.ConsumerRead
)

// Lineage returns a table's place in the graph, with the health of each table in it.
func (c *Catalog) Lineage(ctx context.Context, who access.Principal, ref Ref) (Lineage, error) {
	return c.parts().Health.Lineage(ctx, authz.Reading(who), ref)
}

// ColumnLineage returns the columns that one is computed from, and those computed from it.
func (c *Catalog) ColumnLineage(ctx context.Context, who access.Principal, ref Ref, column string) (ColumnLineage, error) {
	return c.parts().Definitions.ColumnLineage(ctx, authz.Reading(who), ref, column)
}

// SaveConsumer registers a consumer against tables that the caller can see, or replaces one of the
// caller's own. An administrator can replace any. What it reads that the caller cannot see stays.
func (c *Catalog) SaveConsumer(ctx context.Context, who access.Principal, space string, consumer Consumer) (Consumer, error) {
	return c.parts().Definitions.SaveConsumer(ctx, who, space, consumer)
}

// Consumers lists by name the caller's own, and those that read a table that the caller can see.
func (c *Catalog) Consumers(ctx context.Context, who access.Principal, space string, page Paging) (Page[Consumer], error) {
	return c.parts().Definitions.Consumers(ctx, authz.Reading(who), space, page)
}

// DeleteConsumer is for whoever registered it, and for administrators.
func (c *Catalog) DeleteConsumer(ctx context.Context, who access.Principal, ref Ref) error {
	return c.parts().Definitions.DeleteConsumer(ctx, who, ref)
}
