package define

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// CheckAgain describes the definitions of some origins again, once, and makes their tables stale. Storage format 1
// gave one name to texts such as 単価 and 数量, so a definition may have read a column that it did not mean. It
// also did not record which columns repeat, so a total may have counted a row twice.
func (e *Editor) CheckAgain(ctx context.Context, origins ...string) error {
	return e.meta.Upgrade(ctx, "references", func(ctx context.Context) error {
		tables, err := store.Query[meta.Table](ctx, e.db,
			"SELECT id FROM vintage_tables WHERE origin IN (?) AND state <> 'deleted' ORDER BY space, id", store.In(origins))
		due := map[string]bool{}
		for _, t := range tables {
			due[t.ID] = true
		}
		for _, t := range tables {
			if err := e.checkAfterInputs(ctx, t.ID, due); err != nil {
				return err
			}
		}
		return err
	})
}

// checkAfterInputs checks a table that is due, once those that it reads have been.
func (e *Editor) checkAfterInputs(ctx context.Context, id string, due map[string]bool) error {
	if !due[id] {
		return nil
	}
	due[id] = false
	inputs, err := e.meta.InputsOf(ctx, id)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if err := e.checkAfterInputs(ctx, input.ID, due); err != nil {
			return err
		}
	}
	return e.meta.WithTable(ctx, id, e.checkAgain)
}

// checkAgain marks t broken if it is now refused. It records that, or that t now reads other columns.
func (e *Editor) checkAgain(ctx context.Context, t *meta.Table) error {
	// A shape with no uses is that of SQL, whose names are exact and which only the warehouse can describe.
	if err := e.meta.MakeStale(ctx, t); err != nil || t.Broken != "" || len(t.Shape.Uses) == 0 {
		return err
	}
	var finding string
	shape, err := e.recheck(ctx, t)
	switch {
	case errors.Is(err, fault.ErrInvalid):
		t.Broken, finding = naming.Storable(err.Error()), "its definition is now refused: change it"
	case err != nil:
		return err
	default:
		if !shape.ReadsAs(t.Shape) {
			finding = "it read another column than it names: build it again"
		}
		t.SetShape(shape)
	}
	if err := e.db.Save(ctx, t, "shape", "columns", "key_columns", "broken"); err != nil || finding == "" {
		return err
	}
	e.meta.Logger.WarnContext(ctx, "the upgrade found a wrong definition", "space", t.Space, "table", t.Name, "finding", finding)
	return e.meta.Audit(ctx, access.Principal{}, t.Space, "table.correct", t.Name, finding)
}
