package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

// Read is [catalog.Catalog.Read] for a member of a release, such as "sales@2026-q1", as it was pinned.
func (r *Releases) Read(ctx context.Context, who access.Principal, release string, table catalog.Ref) (warehouse.Reader, error) {
	_, row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return nil, err
	}
	return r.core.Versions.Read(ctx, who, table.Space, r.pinned(row.ID, table.Name))
}

// Rows is [catalog.Catalog.Rows] for a member of a release, as it was pinned.
func (r *Releases) Rows(
	ctx context.Context, who access.Principal, release string, table catalog.Ref, page catalog.Paging,
) (catalog.RowPage, error) {
	_, row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return catalog.RowPage{}, err
	}
	return r.core.Versions.Rows(ctx, who, table.Space, r.pinned(row.ID, table.Name), page)
}

// pinned asks for the version of a table that a release has pinned.
func (r *Releases) pinned(releaseID, table string) version.Want {
	return version.Want{Table: table, In: r.core.Names.Pinned(releaseID)}
}
