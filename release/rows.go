package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// Read is [catalog.Catalog.Read] for a member of a release, such as "sales@2026-q1", as it was pinned.
func (r *Releases) Read(ctx context.Context, who access.Principal, release string, table catalog.Ref) (warehouse.Reader, error) {
	_, row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return nil, err
	}
	return r.ext.ReadPinned(ctx, who, row.ID, table)
}

// Rows is [catalog.Catalog.Rows] for a member of a release, as it was pinned.
func (r *Releases) Rows(
	ctx context.Context, who access.Principal, release string, table catalog.Ref, page catalog.Paging,
) (catalog.RowPage, error) {
	_, row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return catalog.RowPage{}, err
	}
	return r.ext.RowsPinned(ctx, who, row.ID, table, page)
}
