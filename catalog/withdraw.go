package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
)

// withdraw tells a table's origin that the table is being taken from its space.
func (c *Catalog) withdraw(ctx context.Context, who access.Principal, tableID string) error {
	t, err := c.tableByID(ctx, tableID)
	if err != nil {
		return err
	}
	if origin, ok := originAs[contract.Withdrawer](c, t.Origin); ok {
		return origin.Withdraw(ctx, who, t.ID)
	}
	return nil
}

// Shared tells whether a table, in any state, has its space's grant.
func (x extension) Shared(ctx context.Context, id string) (bool, error) {
	shared, err := x.c.sharedAmong(ctx, []string{id})
	return len(shared) > 0, err
}
