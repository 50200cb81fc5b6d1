package define

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// CorrectReferences resolves the names in the definitions of some origins again, once. Storage format 1 gave
// one name to texts such as 単価 and 数量, so a definition may have read a column or table that it did not mean.
func (e *Editor) CorrectReferences(ctx context.Context, origins ...string) error {
	return e.meta.Upgrade(ctx, "references", func(ctx context.Context) error {
		tables, err := store.Query[meta.Table](ctx, e.db,
			"SELECT id, space FROM vintage_tables WHERE origin IN (?) AND state <> 'deleted' AND broken = '' ORDER BY space, id", store.In(origins))
		for _, t := range tables {
			if err := e.meta.WithTable(ctx, t.ID, e.correctReferences); err != nil {
				return err
			}
		}
		return err
	})
}

// correctReferences marks t broken if a name now finds nothing. If a name may find another column, t and
// all that is built from it become stale, so that their next builds are not skipped.
func (e *Editor) correctReferences(ctx context.Context, t *meta.Table) error {
	inputs, err := e.meta.InputsOf(ctx, t.ID)
	if err != nil {
		return err
	}
	before, detail := t.Columns, "it may have read another column than it names: build it again"
	switch shape, err := e.recheck(ctx, t); {
	case errors.Is(err, fault.ErrInvalid):
		t.Broken, detail = naming.Storable(err.Error()), "it names a column or table that does not exist: change it"
	case err != nil:
		return err
	case shape.ReadsAs(t.Shape) && !slices.ContainsFunc(inputs, hasCollidingColumns):
		return nil
	default:
		t.SetShape(shape)
	}
	if err := e.meta.SaveTable(ctx, t); err != nil {
		return err
	}
	if err := e.meta.MakeStale(ctx, t); err != nil {
		return err
	}
	if err := e.newReshaping(access.Principal{}).changed(ctx, t, before); err != nil {
		return err
	}
	e.meta.Logger.WarnContext(ctx, "a definition was checked against the new rule for names", "space", t.Space, "table", t.Name, "result", detail)
	return e.meta.Audit(ctx, access.Principal{}, t.Space, "table.correct", t.Name, detail)
}

// hasCollidingColumns tells whether a reference to one of t's columns used to find another.
func hasCollidingColumns(t meta.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c warehouse.Column) bool { return naming.Named{Name: c.Name, Label: c.Label}.Numbered() })
}
