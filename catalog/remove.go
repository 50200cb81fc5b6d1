package catalog

import (
	"context"
	"strings"

	"github.com/uptrace/bun"
)

// deleteWhere deletes the rows in which a "table.column" is in values, which is one value or a
// subquery.
func (c *Catalog) deleteWhere(ctx context.Context, values any, columns ...string) error {
	for _, column := range columns {
		table, _, _ := strings.Cut(column, ".")
		if _, err := c.db.Exec(ctx, "DELETE FROM "+table+" WHERE "+column+" IN (?)", values); err != nil {
			return err
		}
	}
	return nil
}

// removeTables erases every trace of the tables that match, leaving no tombstone.
func (c *Catalog) removeTables(ctx context.Context, where string, args ...any) error {
	ids := bun.SafeQuery("SELECT id FROM vintage_tables WHERE "+where, args...)
	return c.deleteWhere(ctx, ids,
		"vintage_revisions.table_id", "vintage_inputs.table_id", "vintage_versions.table_id", "vintage_runs.table_id",
		"vintage_holds.table_id", "vintage_pins.table_id", "vintage_grants.object_id", "vintage_requests.object_id",
		"vintage_clearances.table_id", "vintage_references.table_id", "vintage_tables.id")
}
