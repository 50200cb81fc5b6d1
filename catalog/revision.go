package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Revision is one saved state of a definition. It never changes.
type Revision struct {
	Number  int    `json:"number"`
	TableID string `json:"table_id"`
	Origin  string `json:"origin"`
	// Body is left out for a mere reader when it names a table that they cannot see.
	Body      json.RawMessage `json:"body,omitempty"`
	Author    string          `json:"author"`
	CreatedAt time.Time       `json:"created_at"`
}

type revisionRow struct {
	bun.BaseModel `bun:"vintage_revisions"`
	TableID       string `bun:",pk"`
	Number        int    `bun:",pk"`
	Definition    string
	Inputs        []string
	Author        string
	CreatedAt     store.Instant
}

func (c *Catalog) revision(ctx context.Context, t *tableRow, number int) (*revisionRow, error) {
	row, err := store.Find[revisionRow](ctx, c.db, "table_id = ? AND number = ?", t.ID, number)
	if err == nil && row == nil {
		err = fault.NotFound("%s has no revision %d", t.Name, number)
	}
	return row, err
}

// definition is the body of t's current revision.
func (c *Catalog) definition(ctx context.Context, t *tableRow) (json.RawMessage, error) {
	row, err := c.revision(ctx, t, t.Revision)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(row.Definition), nil
}

// Revision returns one revision of a table's definition, or for number 0 the current one.
func (c *Catalog) Revision(ctx context.Context, who access.Principal, ref Ref, number int) (Revision, error) {
	t, level, err := c.find(ctx, who, ref, access.Read)
	if err != nil {
		return Revision{}, err
	}
	if number == 0 {
		number = t.Revision
	}
	row, err := c.revision(ctx, t, number)
	if err != nil {
		return Revision{}, err
	}
	show, err := c.showRevisions(ctx, who, t, level, []revisionRow{*row})
	if err != nil {
		return Revision{}, err
	}
	return show(row), nil
}

// Revisions lists a table's revisions, newest first.
func (c *Catalog) Revisions(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Revision], error) {
	t, level, err := c.find(ctx, who, ref, access.Read)
	if err != nil {
		return Page[Revision]{}, err
	}
	window, err := paging.Open(page, math.MaxInt)
	if err != nil {
		return Page[Revision]{}, err
	}
	rows, err := store.Select[revisionRow](ctx, c.db, "table_id = ? AND number < ? ORDER BY number DESC LIMIT ?", t.ID, window.After, window.Fetch())
	if err != nil {
		return Page[Revision]{}, err
	}
	show, err := c.showRevisions(ctx, who, t, level, rows)
	if err != nil {
		return Page[Revision]{}, err
	}
	return paging.Fill(window, rows, func(r *revisionRow) int { return r.Number }, show), nil
}

func (c *Catalog) showRevisions(ctx context.Context, who access.Principal, t *tableRow, level access.Level, rows []revisionRow) (func(*revisionRow) Revision, error) {
	var ids []string
	for _, row := range rows {
		ids = union(ids, row.Inputs)
	}
	visible, err := c.visible(ctx, who, t.Space, ids)
	return func(r *revisionRow) Revision {
		shown := Revision{
			Number: r.Number, TableID: t.ID, Origin: t.Origin, Body: json.RawMessage(r.Definition),
			Author: r.Author, CreatedAt: r.CreatedAt.Time(),
		}
		for _, id := range r.Inputs {
			if !visible[id] && !level.Includes(access.Edit) {
				shown.Body = nil
			}
		}
		return shown
	}, err
}

// visible tells which of the tables who may know of.
func (c *Catalog) visible(ctx context.Context, who access.Principal, space string, ids []string) (map[string]bool, error) {
	found, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_tables AS t WHERE id IN (?) AND ?",
		store.In(ids), granted(who, space, "t", access.Read))
	visible := make(map[string]bool, len(found))
	for _, id := range found {
		visible[id] = true
	}
	return visible, err
}

// Amendment changes what every origin's definition has. A nil field stays, and an empty one is cleared.
type Amendment struct {
	Label       *string   `json:"label,omitempty"`
	Description *string   `json:"description,omitempty"`
	Keywords    *[]string `json:"keywords,omitempty"`
	Schedule    *string   `json:"schedule,omitempty"`
	Retention   *Duration `json:"retention,omitempty"`
	// Revision is the table's when it was read, and amending another is a conflict. Zero amends any.
	Revision int `json:"revision,omitempty" minimum:"0"`
	// ID is the table's too. With a Revision, amending a later table of the same name is a conflict.
	ID string `json:"id,omitempty"`
}

// Amend saves a table's definition again with some fields changed, whatever its origin.
func (c *Catalog) Amend(ctx context.Context, who access.Principal, ref Ref, changes Amendment) (saved Saved, err error) {
	base, id := changes.Revision, changes.ID
	changes.Revision, changes.ID = 0, ""
	err = c.lock(ctx, ref.Space, func(ctx context.Context) error {
		t, def, err := c.editable(ctx, who, ref, 0)
		if err != nil {
			return err
		}
		if changes.Label != nil && *changes.Label == t.Label {
			changes.Label = nil // It may come from the name, and not be in the definition.
		}
		if def.Body, err = overlay(def.Body, changes); err != nil {
			return err
		}
		def.Base, def.TableID = base, id
		saved, err = c.Save(ctx, who, t.Space, def, SaveOptions{})
		return err
	})
	return saved, err
}

// RestoreRevision saves an old revision's definition as a new revision.
func (c *Catalog) RestoreRevision(ctx context.Context, who access.Principal, ref Ref, number int, opts SaveOptions) (Saved, error) {
	t, def, err := c.editable(ctx, who, ref, number)
	if err != nil {
		return Saved{}, err
	}
	return c.Save(ctx, who, t.Space, def, opts)
}

// editable returns a table that who may edit, and its definition at a revision, based on the current one.
func (c *Catalog) editable(ctx context.Context, who access.Principal, ref Ref, number int) (*tableRow, Definition, error) {
	t, _, err := c.findActive(ctx, who, ref, access.Edit)
	if err != nil {
		return nil, Definition{}, err
	}
	row, err := c.revision(ctx, t, cmp.Or(number, t.Revision))
	if err != nil {
		return nil, Definition{}, err
	}
	return t, Definition{Origin: t.Origin, Body: json.RawMessage(row.Definition), Base: t.Revision, TableID: t.ID}, nil
}

// checkEdited returns the conflict of an edit that was made to another revision than the current
// one, or nil. An edit that names none is not checked.
func checkEdited[T any](what string, edited, current int, state T) error {
	if edited == 0 || edited == current {
		return nil
	}
	message := fmt.Sprintf("%s is at revision %d, and this edit was made to revision %d: read it again", what, current, edited)
	return &ConflictError{Field: "revision", Message: message, Current: state}
}
