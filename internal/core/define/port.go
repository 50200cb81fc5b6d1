package define

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// DescribeAs says what a saved table would be if it had another definition. It saves nothing.
func (e *Editor) DescribeAs(ctx context.Context, t *meta.Table, definition json.RawMessage) (meta.Shape, error) {
	p, err := e.savedProposal(ctx, t)
	if err != nil {
		return meta.Shape{}, err
	}
	p.Definition = definition
	return e.describe(ctx, t.Origin, p)
}

// FitStableNames cuts the stable names that are too long for this warehouse, as saving their tables here would.
func (e *Editor) FitStableNames(ctx context.Context) error {
	return e.db.Update(ctx, "stable names", func(ctx context.Context) error {
		tables, err := store.Query[meta.Table](ctx, e.db, "SELECT id, object FROM vintage_tables WHERE object <> ''")
		for _, t := range tables {
			schema, table, _ := strings.Cut(t.Object, ".")
			if fitted := e.objectName(schema, table); fitted != t.Object {
				if _, err := e.db.Exec(ctx, "UPDATE vintage_tables SET object = ? WHERE id = ?", fitted, t.ID); err != nil {
					return err
				}
			}
		}
		return err
	})
}
