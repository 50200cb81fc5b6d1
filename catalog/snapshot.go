package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

// Snapshot gives several queries the versions that a space had at one instant. Each query checks
// access as it then stands. It is safe for concurrent use.
//
// A table that was made later, or a view that was changed, is [ErrConflict]. A live table has no
// versions, and is [ErrInvalid].
type Snapshot struct {
	versions *version.Manager
	scope    *version.Snapshot
}

// Snapshot keeps the current versions of a space from being removed, until it is closed or ctx ends.
func (c *Catalog) Snapshot(ctx context.Context, who access.Principal, space string) (*Snapshot, error) {
	scope, err := c.parts().Versions.Snapshot(ctx, authz.Reading(who), space)
	if err != nil {
		return nil, err
	}
	return &Snapshot{c.parts().Versions, scope}, nil
}

// Query is [Catalog.Query] in the snapshot. It ignores q.Space.
func (s *Snapshot) Query(ctx context.Context, who access.Principal, q Query) (warehouse.Reader, error) {
	q.Space = s.scope.Space
	return s.versions.Query(ctx, authz.Reading(who), q, s.scope)
}

// DescribeQuery is [Catalog.DescribeQuery] in the snapshot. It ignores q.Space.
func (s *Snapshot) DescribeQuery(ctx context.Context, who access.Principal, q Query) (warehouse.Schema, error) {
	q.Space = s.scope.Space
	return s.versions.Describe(ctx, authz.Reading(who), q, s.scope)
}

// Columns is [Catalog.Columns] in the snapshot. It ignores table.Space.
func (s *Snapshot) Columns(ctx context.Context, who access.Principal, table Ref) (warehouse.Schema, error) {
	table.Space = s.scope.Space
	return s.versions.Columns(ctx, authz.Reading(who), table, s.scope)
}

// Close ends the snapshot. Readers that are open go on.
func (s *Snapshot) Close() { s.scope.Close() }
