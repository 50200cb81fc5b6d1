package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

type inputRow struct {
	bun.BaseModel `bun:"vintage_inputs"`
	TableID       string `bun:",pk"`
	InputID       string `bun:",pk"`
}

// write stores a definition that has been described, as a new table or a new revision of before.
func (c *Catalog) write(ctx context.Context, p *proposal, origin string, h header, shape contract.Shape, before *tableRow) (*tableRow, Change, error) {
	object, err := c.claimStableName(ctx, p, shape, before)
	if err != nil {
		return nil, "", err
	}
	t, change := &tableRow{}, Updated
	if before == nil {
		t, err = c.insertTable(ctx, p, origin, h.Private)
		change = Created
	} else {
		// Saving an input first may have changed this row.
		t, err = c.tableByID(ctx, before.ID)
	}
	if err != nil {
		return nil, "", err
	}
	t.setShape(shape)
	if before != nil && sameJSON(p.Saved, p.Definition) {
		if t.Broken == before.Broken && sameShape(shape, before.Shape) {
			return t, Unchanged, nil
		}
		return t, Unchanged, c.saveTable(ctx, t)
	}

	t.Revision++
	t.Label, t.Description, t.Keywords, t.Retention = h.Label, h.Description, h.Keywords, int64(h.Retention)
	if t.Object != object && t.Version > 0 { // A table with no version has no name in the warehouse.
		c.pointLater(ctx, t.Object, object)
	}
	t.Object, t.Schedule = object, h.Schedule
	t.reschedule(c.cfg.Now())
	if err := c.saveTable(ctx, t); err != nil {
		return nil, "", err
	}
	if err := c.insertRevision(ctx, p, t); err != nil {
		return nil, "", err
	}
	if before != nil {
		if err := c.revised(ctx, p, h, t); err != nil {
			return nil, "", err
		}
	}
	if saver, ok := originAs[contract.Saver[Table]](c, origin); ok {
		if err := saver.Save(ctx, p.Who, t.public(access.Edit), p.Definition); err != nil {
			return nil, "", err
		}
	}
	return t, change, c.audit(ctx, p.Who, t.Space, "table.save", t.Name, "revision "+strconv.Itoa(t.Revision))
}

// revised does all that follows from a new revision of a table that had one before. The caller then
// unshares what is downstream, once all of its definitions are saved.
func (c *Catalog) revised(ctx context.Context, p *proposal, h header, t *tableRow) error {
	if old, _ := (Definition{Body: p.Saved}).header(); h.Private && !old.Private && p.Saved != nil {
		r, _, err := c.findResource(ctx, p.Who, KindTable, Ref{t.Space, t.Name}, access.Manage)
		if err != nil {
			return err
		}
		if err := c.grant(ctx, p.Who, r, access.Grant{Space: true}); err != nil {
			return err
		}
	}
	if err := c.applyNarrowing(ctx, p, t); err != nil {
		return err
	}
	if err := c.carryCovers(ctx, p, t); err != nil {
		return err
	}
	if err := c.endClearances(ctx, p.Who, t); err != nil || !t.Shape.Live {
		return err
	}
	return c.wakeDependents(ctx, t)
}

// sameShape compares what is stored of two shapes.
func sameShape(a, b contract.Shape) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

func (t *tableRow) setShape(shape contract.Shape) {
	t.Shape, t.Broken = shape, ""
	if shape.Columns != nil {
		t.Columns, t.KeyColumns = shape.Columns, shape.Key
	}
}

// insertTable makes a table with no revision yet. Its space can read it, unless it is private or
// reads a table that is.
func (c *Catalog) insertTable(ctx context.Context, p *proposal, origin string, private bool) (*tableRow, error) {
	t := &tableRow{ID: naming.NewID(), Space: p.Space, Name: p.Name, Origin: origin, Owner: p.Who.ID, State: Active, Enabled: true, CreatedAt: c.now()}
	if err := c.db.Insert(ctx, t); err != nil {
		return nil, err
	}
	shared, err := store.Select[grantRow](ctx, c.db, "object_id IN (?) AND subject = ?", store.In(p.inputIDs()), subjectSpace)
	if err != nil || private || len(shared) < len(p.inputs) {
		return t, err
	}
	return t, c.db.Insert(ctx, &grantRow{ObjectID: t.ID, Subject: subjectSpace, Level: access.Read})
}

func (c *Catalog) insertRevision(ctx context.Context, p *proposal, t *tableRow) error {
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_inputs WHERE table_id = ?", t.ID); err != nil {
		return err
	}
	inputs := make([]inputRow, len(p.inputs))
	for i, input := range p.inputs {
		inputs[i] = inputRow{TableID: t.ID, InputID: input.ID}
	}
	if err := c.db.Insert(ctx, &inputs); err != nil {
		return err
	}
	return c.db.Insert(ctx, &revisionRow{
		TableID: t.ID, Number: t.Revision, Definition: string(p.Definition), Inputs: p.inputIDs(), Author: p.Who.ID, CreatedAt: c.now(),
	})
}

// claimStableName refuses a name that another table has, or that was asked for and is a stranger's.
func (c *Catalog) claimStableName(ctx context.Context, p *proposal, shape contract.Shape, before *tableRow) (string, error) {
	object, err := stableName(p, shape, before)
	if err != nil || object == "" || before != nil && before.Object == object {
		return object, err
	}
	field := "object"
	if shape.Object == "" {
		field = "name"
	}
	taken := fault.Invalid(field, "the warehouse name %s is taken: choose another", object)
	holder, err := store.Find[tableRow](ctx, c.db, "object = ? AND object <> ''", object)
	if err != nil {
		return "", err
	}
	if holder != nil {
		return "", taken
	}
	if shape.Object == "" {
		return object, nil
	}
	existing, err := c.wh.List(ctx, objectName(object))
	for _, o := range existing {
		if mark, ours := o.ViewMark(); !ours || mark.Owner != c.id {
			return "", taken
		}
	}
	return object, err
}
