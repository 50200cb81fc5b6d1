package resolve

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// TooWide tells whether a version may hold rows or columns that t's definition, or a table that they came from,
// now keeps out. Exposing that table as before brings the version back.
func (n *Names) TooWide(ctx context.Context, t *meta.Table, v *meta.Version) (bool, error) {
	if len(v.KeptOut) > 0 || v.Revision == t.Revision || !t.Shape.Buildable {
		return len(v.KeptOut) > 0, nil
	}
	found, err := n.origins.Find(t.Origin)
	if err != nil {
		return t.Shape.Narrowed, nil //nolint:nilerr // Without its origin, a narrowed table is taken to be so.
	}
	narrower, ok := found.(origin.Narrower)
	if !ok {
		return false, nil
	}
	return n.CompareWithCurrent(ctx, t, v.Revision, v.Columns, narrower.Wider)
}

// RefuseTooWide guards a version that is about to be made current, or pinned.
func (n *Names) RefuseTooWide(ctx context.Context, t *meta.Table, v *meta.Version) error {
	wide, err := n.TooWide(ctx, t, v)
	if wide {
		return fault.Conflict("%s %s", t.Name, origin.TooWideProblem(v))
	}
	return err
}

// CompareWithCurrent asks a narrower about one of t's revisions and its current one.
func (n *Names) CompareWithCurrent(
	ctx context.Context, t *meta.Table, revision int, columns warehouse.Schema,
	ask func(made, current json.RawMessage, columns warehouse.Schema) bool,
) (bool, error) {
	made, err := n.meta.Revision(ctx, t, revision)
	if err != nil {
		return false, err
	}
	current, err := n.meta.Definition(ctx, t)
	if err != nil {
		return false, err
	}
	return ask(json.RawMessage(made.Definition), current, columns), nil
}
