package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const (
	kindDraft = "draft"
	// maxDrafts bounds those of one user in one space.
	maxDrafts = 200
)

// Draft is an unsaved definition of any origin. It may have faults, makes no revision, and is seen
// only by its owner and the space's administrators.
type Draft struct {
	ID    string `json:"id"`
	Space string `json:"space"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	Definition
	// Previewed is set while the draft has sample rows of its present definition.
	Previewed bool      `json:"previewed"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

type draftRow struct {
	bun.BaseModel `bun:"vintage_drafts"`
	// ID also owns the preview's table, and holds the draft's references.
	ID         string `bun:",pk"`
	Space      string
	Origin     string
	Name       string
	Owner      string
	Definition string
	Base       int
	Revision   int
	Preview    *preview
	CreatedAt  store.Instant
	UpdatedAt  store.Instant
}

func (d *draftRow) definition() Definition {
	return Definition{Origin: d.Origin, Body: json.RawMessage(d.Definition), Base: d.Base, Revision: d.Revision}
}

func (d *draftRow) public() Draft {
	return Draft{d.ID, d.Space, d.Name, d.Owner, d.definition(), d.Preview != nil, d.CreatedAt.Time(), d.UpdatedAt.Time()}
}

// findDraft lets an administrator have anyone's draft, unless own is set.
func (c *Catalog) findDraft(ctx context.Context, who access.Principal, space, id string, own bool) (*draftRow, error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	d, err := store.Find[draftRow](ctx, c.db, "space = ? AND id = ? AND (owner = ? OR ?)", space, naming.Storable(id), who.ID, who.AdminOf(space))
	if err != nil || d == nil {
		return nil, cmp.Or(err, noResource(kindDraft, id))
	}
	if own && d.Owner != who.ID {
		return nil, fault.Forbidden("the draft is %s's", d.Owner)
	}
	return d, nil
}

// CreateDraft starts a draft. With no Base it is based on the named table's current revision, or
// else must make a new table, so that saving it never overwrites someone's later work.
func (c *Catalog) CreateDraft(ctx context.Context, who access.Principal, space string, def Definition) (draft Draft, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		d := &draftRow{ID: naming.NewID(), Owner: who.ID, Revision: 1, CreatedAt: c.now()}
		if d.Space, err = c.enter(ctx, who, space); err != nil {
			return err
		}
		ids, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_drafts WHERE space = ? AND owner = ?", d.Space, who.ID)
		if err != nil {
			return err
		}
		if len(ids) >= maxDrafts {
			return fault.TooLarge("you have %d drafts, which is the limit: save or delete some", maxDrafts)
		}
		if err := c.fillDraft(ctx, who, d, def); err != nil {
			return err
		}
		draft = d.public()
		return c.db.Insert(ctx, d)
	})
	return draft, err
}

// UpdateDraft replaces a draft's definition, and drops its preview. With no Base it keeps the one
// that it had, unless its name has changed. A Revision that is not the draft's is a conflict.
func (c *Catalog) UpdateDraft(ctx context.Context, who access.Principal, space, id string, def Definition) (draft Draft, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		d, err := c.findDraft(ctx, who, space, id, true)
		if err != nil {
			return err
		}
		if err := checkEdited("the draft", def.Revision, d.Revision, d.public()); err != nil {
			return err
		}
		if err := c.clearDraft(ctx, d); err != nil {
			return err
		}
		old := d.definition()
		def.Revision = 0
		if err := c.fillDraft(ctx, who, d, def); err != nil {
			return err
		}
		if d.Origin != old.Origin || d.Base != old.Base || !sameJSON([]byte(d.Definition), old.Body) {
			d.Revision++
		}
		draft = d.public()
		return c.db.Save(ctx, d)
	})
	return draft, err
}

// clearDraft drops a draft's preview and references.
func (c *Catalog) clearDraft(ctx context.Context, d *draftRow) error {
	d.Preview = nil
	if err := c.doom(ctx, "owner = ?", d.ID); err != nil {
		return err
	}
	return c.deleteWhere(ctx, d.ID, "vintage_references.holder")
}

// fillDraft takes any JSON object, and records the tables that it is found to read.
func (c *Catalog) fillDraft(ctx context.Context, who access.Principal, d *draftRow, def Definition) error {
	if _, err := c.origin(def.Origin); err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := naming.CheckText("body", string(def.Body), maxDefinitionBytes); err != nil || json.Unmarshal(def.Body, &fields) != nil || fields == nil {
		return cmp.Or(err, fault.Invalid("body", "must be a JSON object"))
	}
	def, err := def.based()
	if err != nil {
		return err
	}
	h, _ := def.header() // Faults are reported when the draft is validated.
	if def.Base == 0 && h.Name == d.Name {
		def.Base = d.Base
	}
	if def.Base > 0 && def.TableID != "" {
		t, _, err := c.find(ctx, who, Ref{d.Space, h.Name}, access.Read)
		if err != nil && !fault.Refused(err) {
			return err
		}
		if err == nil && t.ID != def.TableID {
			def.Base = BaseNew // The table that was edited has gone, and its successor must not be saved over.
		}
	}
	if def.Base == 0 {
		def.Base = BaseNew
		if t, _, err := c.find(ctx, who, Ref{d.Space, h.Name}, access.Read); err == nil && d.Origin == "" {
			def.Base = t.Revision
		} else if err != nil && !fault.Refused(err) {
			return err
		}
	}
	d.Origin, d.Name, d.Definition, d.Base, d.UpdatedAt = def.Origin, h.Name, string(def.Body), def.Base, c.now()

	p := c.draftProposal(who, d.Space, h.Name, def)
	if _, err := c.describe(ctx, def.Origin, p); err != nil && !fault.Refused(err) && !errors.Is(err, ErrUnavailable) {
		return err
	}
	references := make([]referenceRow, len(p.inputs))
	for i, input := range p.inputs {
		references[i] = referenceRow{Holder: d.ID, TableID: input.ID, Kind: kindDraft, Name: d.Name, Owner: d.Owner}
	}
	return c.db.Insert(ctx, &references)
}

// Draft returns one draft.
func (c *Catalog) Draft(ctx context.Context, who access.Principal, space, id string) (Draft, error) {
	d, err := c.findDraft(ctx, who, space, id, false)
	if err != nil {
		return Draft{}, err
	}
	return d.public(), nil
}

// Drafts lists the caller's drafts, or for an administrator everyone's, newest first.
func (c *Catalog) Drafts(ctx context.Context, who access.Principal, space string, page Paging) (Page[Draft], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[Draft]{}, err
	}
	window, err := paging.Open(page, newest)
	if err != nil {
		return Page[Draft]{}, err
	}
	rows, err := store.Select[draftRow](ctx, c.db, "space = ? AND (owner = ? OR ?) AND id < ? ORDER BY id DESC LIMIT ?",
		space, who.ID, who.AdminOf(space), window.After, window.Fetch())
	return paging.Fill(window, rows, func(d *draftRow) string { return d.ID }, (*draftRow).public), err
}

// DeleteDraft removes a draft, and its preview with it.
func (c *Catalog) DeleteDraft(ctx context.Context, who access.Principal, space, id string) error {
	return c.lock(ctx, space, func(ctx context.Context) error {
		d, err := c.findDraft(ctx, who, space, id, false)
		if err != nil {
			return err
		}
		if err := c.clearDraft(ctx, d); err != nil {
			return err
		}
		return c.deleteWhere(ctx, d.ID, "vintage_drafts.id")
	})
}

// checkBaseExists refuses a draft of a table that has been deleted since, as a new table of its name may
// be at the same revision.
func (c *Catalog) checkBaseExists(ctx context.Context, d *draftRow) error {
	if d.Base <= 0 {
		return nil
	}
	// Ids sort by the time at which they were made.
	successor, err := store.Find[tableRow](ctx, c.db, `space = ?0 AND name = ?1 AND id > ?2
		AND EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.space = ?0 AND x.name = ?1 AND x.id < ?2)`, d.Space, d.Name, d.ID)
	if err != nil || successor == nil {
		return err
	}
	return fault.Conflict("%s has been deleted since you began to edit it: copy your work to a new draft", d.Name)
}

// SaveDraft saves a draft's definition and removes the draft. With DryRun it only validates.
func (c *Catalog) SaveDraft(ctx context.Context, who access.Principal, space, id string, opts SaveOptions) (saved Saved, err error) {
	save := func(ctx context.Context) error {
		d, err := c.findDraft(ctx, who, space, id, true)
		if err != nil {
			return err
		}
		if err := c.checkBaseExists(ctx, d); err != nil {
			return err
		}
		if saved, err = c.Save(ctx, who, space, d.definition(), opts); err != nil || opts.DryRun {
			return err
		}
		return c.DeleteDraft(ctx, who, space, id)
	}
	if opts.DryRun {
		// A dry run undoes its own transaction, so it cannot be inside another.
		err = save(ctx)
	} else {
		err = c.lock(ctx, space, save)
	}
	return saved, err
}
