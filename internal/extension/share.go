package extension

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/door"
)

// SharesOf returns the part of a catalog that shares tables.
func SharesOf(cat *catalog.Catalog) Shares { return door.Open(cat).(Shares) }

// Shares is access to tables that lasts while its holder reads a resource.
type Shares interface {
	ShareTable(ctx context.Context, who access.Principal, resourceID, tableID string) ([]contract.Share, error)
	SharePins(ctx context.Context, who access.Principal, resourceID, tableID string, versions []int) ([]contract.Share, error)
	UnshareTable(ctx context.Context, who access.Principal, resourceID, tableID string, pinned []int) (unshared []string, err error)
}
