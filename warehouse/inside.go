package warehouse

import (
	"context"

	"github.com/vintage-data/vintage/internal/door"
)

type backDoor = door.Door

// inside has what only Vintage asks of a warehouse, through package internal/upkeep.
type inside struct{ *Warehouse }

// Select runs a select list over r, whose alias is t, for a few rows of exactly the schema. It binds
// no name, which saves the engine some planning.
func (w inside) Select(ctx context.Context, list string, r Relation, schema Schema) (Reader, error) {
	s := Statement{Schema: schema, Exact: true, Short: true}
	if s.SQL = w.renderRelation(r, &s.Reads); list != "*" {
		s.SQL = "SELECT " + list + " FROM (" + s.SQL + ") AS t"
	}
	return w.driver.Query(ctx, s)
}
