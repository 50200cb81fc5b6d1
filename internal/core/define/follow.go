package define

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

// FollowColumns types again what reads a table whose columns were old earlier in this transaction. A change that
// breaks a reader is refused unless forced. Rewritten has the ids of those whose definitions changed with it.
func (e *Editor) FollowColumns(
	ctx context.Context, who access.Principal, id string, old warehouse.Schema, rewritten map[string]bool, force bool,
) error {
	t, err := e.meta.TableByID(ctx, id)
	if err != nil {
		return err
	}
	r := &reshaping{Editor: e, who: who, rewritten: rewritten}
	if err := r.changed(ctx, t, old); err != nil {
		return err
	}
	return r.refusal(force)
}

// Users describes the tables in use, drafts and consumers that read a table, as far as who may know of them.
func (e *Editor) Users(ctx context.Context, who access.Principal, id string) ([]string, error) {
	t, err := e.meta.TableByID(ctx, id)
	if err != nil {
		return nil, err
	}
	return e.usersOf(ctx, who, t, func(reader meta.Table) bool { return reader.State != catalogtype.Trashed })
}
