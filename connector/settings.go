package connector

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Kinds lists, by name, those that a connection can have.
func (c *Connections) Kinds() []Kind {
	return slices.SortedFunc(maps.Values(c.kinds), func(a, b Kind) int { return strings.Compare(a.Name, b.Name) })
}

// Exposures returns the settings that a source's table has in a space, one for each name that it
// has there, hidden or not. Giving one to [Connections.Expose] brings the table back as it was,
// unless it has been changed or hidden since. The table is a [Discovered] one's Table or ID. It is
// for administrators of the instance.
func (c *Connections) Exposures(ctx context.Context, who access.Principal, space, connection, table string) ([]Exposure, error) {
	if err := requireAdmin(who, "sees how a table is exposed"); err != nil {
		return nil, err
	}
	space, err := c.core.Access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	row, err := c.existing(ctx, connection)
	if err != nil {
		return nil, err
	}
	if err := naming.CheckText("table", table, maxSettingBytes); err != nil {
		return nil, err
	}
	rows, err := store.Select[exposureRow](ctx, c.db, `connection_id = ?0 AND space = ?1 AND source IN
		(SELECT source FROM vintage_source_tables WHERE connection_id = ?0 AND (name = ?2 OR source = ?3)) ORDER BY name`,
		row.ID, space, table, SourceTable{ID: table}.identity())
	exposures := make([]Exposure, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		var t exposedTable
		t, err = c.exposedTable(ctx, rows[i])
		exposures[i] = t.settings()
	}
	return exposures, err
}
