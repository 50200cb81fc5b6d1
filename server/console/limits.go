package console

import (
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// turn waits until the visit may read the warehouse. It keeps its turn until it ends.
func (v *visit) turn() error { return gate.From(v.ctx).Turn(v.ctx) }

// read starts a read in its turn, within the limit on rows.
func (v *visit) read(start func() (warehouse.Reader, error)) (warehouse.Reader, error) {
	return gate.From(v.ctx).Rows(v.ctx, start)
}
