// Package unittest is a host's own code, which reads from Vintage. Its test runs on the in-memory
// warehouse, with nothing to start or clean up.
package unittest

import (
	"context"
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// Payout is what one courier is owed.
type Payout struct {
	Courier string
	Owed    decimal.Decimal
}

// Payouts totals the fees for trips since a day, largest first.
func Payouts(ctx context.Context, cat *catalog.Catalog, who access.Principal, since time.Time) ([]Payout, error) {
	return catalog.Select[Payout](ctx, cat, who, catalog.Query{
		SQL:    "SELECT courier, sum(fee) AS owed FROM trips WHERE ended >= ? GROUP BY courier ORDER BY owed DESC",
		Params: []any{since},
	})
}
