package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/warehouse"
)

// DescribeQuery is [catalog.Catalog.DescribeQuery] for a query of a release, such as "sales@2026-q1".
func (r *Releases) DescribeQuery(ctx context.Context, who access.Principal, release string, q catalog.Query) (warehouse.Schema, error) {
	who = authz.Reading(who)
	holder, err := r.holderOf(ctx, who, catalog.Ref{Space: q.Space, Name: release})
	if err != nil {
		return nil, err
	}
	return r.core.Versions.Describe(ctx, who, q, r.core.Names.Pinned(holder))
}

// Columns is [catalog.Catalog.Columns] for a member of a release, as it was pinned.
func (r *Releases) Columns(ctx context.Context, who access.Principal, release string, table catalog.Ref) (warehouse.Schema, error) {
	who = authz.Reading(who)
	holder, err := r.holderOf(ctx, who, catalog.Ref{Space: table.Space, Name: release})
	if err != nil {
		return nil, err
	}
	return r.core.Versions.Columns(ctx, who, table, r.core.Names.Pinned(holder))
}

// Schemas is [catalog.Catalog.Schemas] for the members of a release, as they were pinned.
func (r *Releases) Schemas(ctx context.Context, who access.Principal, release catalog.Ref) ([]catalog.TableSchema, error) {
	who = authz.Reading(who)
	row, err := r.named(ctx, who, release, access.Read)
	if err != nil {
		return nil, err
	}
	return r.core.Versions.PinnedSchemas(ctx, who, row.Space, row.ID)
}
