package define

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

type reservedKey struct{}

// WithReservedIDs returns a context in which a new table takes the id that is reserved for its name. A plan's
// versions refer to its new tables by id, so each save of its definitions must give them the same ones.
func WithReservedIDs(ctx context.Context, ids map[string]string) context.Context {
	return context.WithValue(ctx, reservedKey{}, ids)
}

func newTableID(ctx context.Context, name string) string {
	if ids, _ := ctx.Value(reservedKey{}).(map[string]string); ids[name] != "" {
		return ids[name]
	}
	return naming.NewID()
}

// DraftToSave returns the definition in one of the caller's drafts, with the draft's revision.
func (e *Editor) DraftToSave(ctx context.Context, who access.Principal, space, id string) (catalogtype.Definition, error) {
	d, err := e.FindDraft(ctx, who, space, id, true)
	if err != nil {
		return catalogtype.Definition{}, err
	}
	return d.Edited(), e.checkBaseExists(ctx, d)
}

// RemoveSavedDraft removes a draft whose definition a plan saves, unless it has been edited since. It checks no access.
func (e *Editor) RemoveSavedDraft(ctx context.Context, id string, revision int) error {
	d, err := store.Find[Draft](ctx, e.db, "id = ?", id)
	if err != nil || d == nil {
		return err
	}
	if d.Revision != revision {
		return fault.Conflict("the plan is out of date, so plan again: one of its drafts has been edited")
	}
	if err := e.clearDraft(ctx, d); err != nil {
		return err
	}
	return e.meta.DeleteWhere(ctx, d.ID, "vintage_drafts.id")
}

// ConsumersOf names the consumers that read any of the tables, which the caller can see.
func (e *Editor) ConsumersOf(ctx context.Context, tableIDs []string) ([]string, error) {
	return store.Query[string](ctx, e.db, "SELECT DISTINCT name FROM vintage_references WHERE table_id IN (?) AND kind = ? ORDER BY name",
		store.In(tableIDs), kindConsumer)
}

// Differences lists the fields in which two definitions disagree.
func Differences(from, to json.RawMessage) []catalogtype.Difference {
	return differences(nil, "", from, to)
}
