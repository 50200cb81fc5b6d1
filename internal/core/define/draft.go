package define

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	kindDraft = "draft"
	// maxDrafts bounds those of one user in one space.
	maxDrafts = 200
)

// Draft is a draft's row.
type Draft struct {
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
	Preview    *Preview
	CreatedAt  store.Instant
	UpdatedAt  store.Instant
}

// Edited is the definition as it stands in the draft.
func (d *Draft) Edited() catalogtype.Definition {
	return catalogtype.Definition{Origin: d.Origin, Body: json.RawMessage(d.Definition), Base: d.Base, Revision: d.Revision}
}

func (d *Draft) public() catalogtype.Draft {
	return catalogtype.Draft{
		ID: d.ID, Space: d.Space, Name: d.Name, Owner: d.Owner, Definition: d.Edited(),
		Previewed: d.Preview != nil, CreatedAt: d.CreatedAt.Time(), UpdatedAt: d.UpdatedAt.Time(),
	}
}

// FindDraft lets an administrator have anyone's draft, unless own is set.
func (e *Editor) FindDraft(ctx context.Context, who access.Principal, space, id string, own bool) (*Draft, error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	d, err := store.Find[Draft](ctx, e.db, "space = ? AND id = ? AND (owner = ? OR ?)", space, naming.Storable(id), who.ID, who.AdminOf(space))
	if err != nil || d == nil {
		return nil, cmp.Or(err, meta.NotVisible(kindDraft, id))
	}
	if own && d.Owner != who.ID {
		return nil, fault.Forbidden("the draft is %s's", d.Owner)
	}
	return d, nil
}

// CreateDraft starts a draft.
func (e *Editor) CreateDraft(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition,
) (draft catalogtype.Draft, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		d := &Draft{ID: naming.NewID(), Owner: who.ID, Revision: 1, CreatedAt: e.meta.Stamp()}
		if d.Space, err = e.access.Enter(ctx, who, space); err != nil {
			return err
		}
		ids, err := store.Query[string](ctx, e.db, "SELECT id FROM vintage_drafts WHERE space = ? AND owner = ?", d.Space, who.ID)
		if err != nil {
			return err
		}
		if len(ids) >= maxDrafts {
			return fault.TooLarge("you have %d drafts, which is the limit: save or delete some", maxDrafts)
		}
		if err := e.fillDraft(ctx, who, d, def); err != nil {
			return err
		}
		draft = d.public()
		return e.db.Insert(ctx, d)
	})
	return draft, err
}

// UpdateDraft replaces a draft's definition, and drops its preview.
func (e *Editor) UpdateDraft(
	ctx context.Context, who access.Principal, space, id string, def catalogtype.Definition,
) (draft catalogtype.Draft, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		d, err := e.FindDraft(ctx, who, space, id, true)
		if err != nil {
			return err
		}
		if def.Revision != 0 && def.Revision != d.Revision {
			return fault.Stale("the draft", d.Revision, def.Revision, d.public())
		}
		if err := e.clearDraft(ctx, d); err != nil {
			return err
		}
		old := d.Edited()
		def.Revision = 0
		if err := e.fillDraft(ctx, who, d, def); err != nil {
			return err
		}
		if d.Origin != old.Origin || d.Base != old.Base || !meta.SameJSON([]byte(d.Definition), old.Body) {
			d.Revision++
		}
		draft = d.public()
		return e.db.Save(ctx, d)
	})
	return draft, err
}

// clearDraft drops a draft's preview and references.
func (e *Editor) clearDraft(ctx context.Context, d *Draft) error {
	d.Preview = nil
	if err := e.meta.Discard(ctx, d.ID); err != nil {
		return err
	}
	return e.meta.DeleteWhere(ctx, d.ID, "vintage_references.holder")
}

// fillDraft takes any JSON object, and records the tables that it is found to read.
func (e *Editor) fillDraft(ctx context.Context, who access.Principal, d *Draft, def catalogtype.Definition) error {
	if _, err := e.origins.Find(def.Origin); err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := naming.CheckText("body", string(def.Body), maxDefinitionBytes); err != nil {
		return err
	}
	if err := json.Unmarshal(def.Body, &fields); err != nil || fields == nil {
		return fault.Invalid("body", "must be a JSON object")
	}
	def, err := withBase(def)
	if err != nil {
		return err
	}
	h, err := e.readHeaderIn(ctx, d.Space, def)
	if err != nil && !fault.Refused(err) { // Faults are reported when the draft is validated.
		return err
	}
	edited, err := e.Declared(ctx, who, catalogtype.Ref{Space: d.Space, Name: h.Name})
	if err != nil && !fault.Refused(err) {
		return err
	}
	exists := err == nil
	if def.Base == 0 && h.Name == d.Name {
		def.Base = d.Base
	}
	if def.Base > 0 && def.TableID != "" && exists && edited.ID != def.TableID {
		def.Base = catalogtype.BaseNew // The table that was edited has gone, and its successor must not be saved over.
	}
	if def.Base == 0 {
		def.Base = catalogtype.BaseNew
		if exists && d.Origin == "" {
			def.Base = edited.Revision
		}
	}
	d.Origin, d.Name, d.Definition, d.Base, d.UpdatedAt = def.Origin, h.Name, string(def.Body), def.Base, e.meta.Stamp()

	p := e.draftProposal(who, d.Space, h.Name, def)
	if _, err := e.describe(ctx, def.Origin, p); err != nil && !fault.Refused(err) && !errors.Is(err, fault.ErrUnavailable) {
		return err
	}
	references := make([]referenceRow, len(p.inputs))
	for i, input := range p.inputs {
		references[i] = referenceRow{Holder: d.ID, TableID: input.ID, Kind: kindDraft, Name: d.Name, Owner: d.Owner}
	}
	return e.db.Insert(ctx, &references)
}

// Draft returns one draft.
func (e *Editor) Draft(ctx context.Context, who access.Principal, space, id string) (catalogtype.Draft, error) {
	d, err := e.FindDraft(ctx, who, space, id, false)
	if err != nil {
		return catalogtype.Draft{}, err
	}
	return d.public(), nil
}

// Drafts lists the caller's drafts, or for an administrator everyone's, newest first.
func (e *Editor) Drafts(
	ctx context.Context, who access.Principal, space string, page paging.Request,
) (paging.Page[catalogtype.Draft], error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.Draft]{}, err
	}
	newest := paging.Descending("id", func(d *Draft) string { return d.ID })
	rows, err := paging.Select(ctx, e.db, page, newest, "space = ? AND (owner = ? OR ?)", space, who.ID, who.AdminOf(space))
	return paging.Map(rows, (*Draft).public), err
}

// DeleteDraft removes a draft, and its preview with it. An administrator's token that has a scope removes only their own.
func (e *Editor) DeleteDraft(ctx context.Context, who access.Principal, space, id string) error {
	return e.meta.Lock(ctx, space, func(ctx context.Context) error {
		d, err := e.FindDraft(ctx, authz.Drafting(who), space, id, who.Scope != "")
		if err != nil {
			return err
		}
		if err := e.clearDraft(ctx, d); err != nil {
			return err
		}
		return e.meta.DeleteWhere(ctx, d.ID, "vintage_drafts.id")
	})
}

// checkBaseExists refuses a draft of a table that has been deleted since, as a new table of its name may
// be at the same revision.
func (e *Editor) checkBaseExists(ctx context.Context, d *Draft) error {
	if d.Base <= 0 {
		return nil
	}
	// Ids sort by the time at which they were made.
	successor, err := store.Find[meta.Table](ctx, e.db, `space = ?0 AND name = ?1 AND id > ?2
		AND EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.space = ?0 AND x.name = ?1 AND x.id < ?2)`, d.Space, d.Name, d.ID)
	if err != nil || successor == nil {
		return err
	}
	return fault.Conflict("%s has been deleted since you began to edit it: copy your work to a new draft", d.Name)
}

// SaveDraft saves a draft's definition and removes the draft.
func (e *Editor) SaveDraft(
	ctx context.Context, who access.Principal, space, id string, opts catalogtype.SaveOptions,
) (saved catalogtype.Saved, err error) {
	save := func(ctx context.Context) error {
		d, err := e.FindDraft(ctx, who, space, id, true)
		if err != nil {
			return err
		}
		if err := e.checkBaseExists(ctx, d); err != nil {
			return err
		}
		if saved, err = e.Save(ctx, who, space, d.Edited(), opts); err != nil || opts.DryRun {
			return err
		}
		return e.DeleteDraft(ctx, who, space, id)
	}
	if opts.DryRun {
		// A dry run undoes its own transaction, so it cannot be inside another.
		err = save(ctx)
	} else {
		err = e.meta.Lock(ctx, space, save)
	}
	return saved, err
}

// Preview is a draft's stored sample, with what is needed to guard it later.
type Preview struct {
	Table      string           `json:"table"`
	Columns    warehouse.Schema `json:"columns"`
	Order      []warehouse.Sort `json:"order,omitempty"`
	Numbered   bool             `json:"numbered,omitempty"` // The last column only orders the rows.
	Limit      int              `json:"limit"`
	Partial    bool             `json:"partial,omitempty"`
	Warnings   []string         `json:"warnings,omitempty"`
	Provenance meta.Provenance  `json:"provenance"`
}

// Requote marks the preview's warnings, which may quote rows, for the store to encrypt.
func (d *Draft) Requote(change func(text, place string) string) {
	if d.Preview != nil {
		d.Preview = new(*d.Preview)
		d.Preview.Warnings = meta.Requoted(d.Preview.Warnings, "draft "+d.ID, change)
	}
}
