package define

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Write stores a definition that has been described, as a new table or a new revision of before.
func (e *Editor) write(
	ctx context.Context, p *proposal, originName string, h header, shape meta.Shape, before *meta.Table,
) (*meta.Table, catalogtype.Change, error) {
	object, err := e.claimStableName(ctx, p, shape, before)
	if err != nil {
		return nil, "", err
	}
	t, change := &meta.Table{}, catalogtype.Updated
	if before == nil {
		t, err = e.insertTable(ctx, p, originName, h)
		change = catalogtype.Created
	} else {
		// Saving an input first may have changed this row.
		t, err = e.meta.TableByID(ctx, before.ID)
	}
	if err != nil {
		return nil, "", err
	}
	if t.Version > 0 && !slices.Equal(t.Shape.Descriptions, shape.Descriptions) {
		e.versions.PointLater(ctx, object) // Its columns' comments change.
	}
	t.SetShape(shape)
	if before != nil && meta.SameJSON(p.Saved, p.Definition) {
		return t, catalogtype.Unchanged, e.saveShape(ctx, t, before)
	}

	bare, err := e.undescribed(originName, p)
	if err != nil {
		return nil, "", err
	}
	t.Revision++
	if before == nil || !meta.SameJSON(bare.Saved, bare.Definition) || !t.Shape.ReadsAs(before.Shape) {
		t.RowsRevision = t.Revision
	}
	t.Label = cmp.Or(h.Label, naming.Label(h.written, t.Name))
	t.Description, t.Keywords, t.Retention = h.Description, h.Keywords, int64(h.Retention)
	t.FreshWithin = int64(h.FreshWithin)
	if t.Object != object && t.Version > 0 { // A table with no version has no name in the warehouse.
		e.versions.PointLater(ctx, t.Object, object)
	}
	t.Object, t.Schedule = object, h.Schedule
	t.Reschedule(e.meta.Now())
	if err := e.meta.SaveTable(ctx, t); err != nil {
		return nil, "", err
	}
	if err := e.insertRevision(ctx, p, t); err != nil {
		return nil, "", err
	}
	if before != nil {
		if err := e.revised(ctx, p, &bare, h, t); err != nil {
			return nil, "", err
		}
	}
	if saver, ok := origin.As[origin.Saver](e.origins, originName); ok {
		if err := saver.Save(ctx, p.Who, t.Public(access.Edit), p.Definition); err != nil {
			return nil, "", err
		}
	}
	return t, change, e.meta.Audit(ctx, p.Who, t.Space, "table.save", t.Name, "revision "+strconv.Itoa(t.Revision))
}

// saveShape stores what an unchanged definition now makes of its inputs.
func (e *Editor) saveShape(ctx context.Context, t, before *meta.Table) error {
	if t.Broken == before.Broken && sameShape(t.Shape, before.Shape) {
		return nil
	}
	if !t.Shape.ReadsAs(before.Shape) {
		if err := e.meta.MakeStale(ctx, t); err != nil {
			return err
		}
	}
	return e.meta.SaveTable(ctx, t)
}

// revised does all that follows from a new revision of a table that had one before. The caller then
// unshares what is downstream, once all of its definitions are saved.
func (e *Editor) revised(ctx context.Context, p *proposal, undescribed *origin.Proposal, h header, t *meta.Table) error {
	if old, _ := readHeader((catalogtype.Definition{Body: p.Saved})); h.Private && !old.Private && p.Saved != nil {
		r, _, err := e.access.FindResource(ctx, p.Who, catalogtype.KindTable, catalogtype.Ref{Space: t.Space, Name: t.Name}, access.Manage)
		if err != nil {
			return err
		}
		if err := e.access.MakePrivate(ctx, p.Who, r); err != nil {
			return err
		}
	}
	if err := e.applyNarrowing(ctx, p, t); err != nil {
		return err
	}
	if err := e.access.CarryCovers(ctx, undescribed, t, p.inputIDs()); err != nil {
		return err
	}
	if err := e.access.NoteEdit(ctx, undescribed, t); err != nil {
		return err
	}
	ended, err := e.access.EndClearances(ctx, p.Who, t)
	if ended {
		e.versions.RepairNamesLater(ctx)
	}
	if err != nil || !t.Shape.Live || t.RowsRevision < t.Revision {
		return err
	}
	return e.meta.WakeDependents(ctx, t)
}

// sameShape compares what is stored of two shapes.
func sameShape(a, b meta.Shape) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// insertTable makes a table with no revision yet. Its space can read it, unless it is private or
// reads a table that is.
func (e *Editor) insertTable(ctx context.Context, p *proposal, origin string, h header) (*meta.Table, error) {
	t := &meta.Table{
		ID: newTableID(ctx, p.Name), Space: p.Space, Name: p.Name, Written: naming.Label(h.written, p.Name), Origin: origin,
		Owner: p.Who.ID, State: catalogtype.Active, Enabled: true, CreatedAt: e.meta.Stamp(),
	}
	if err := e.db.Insert(ctx, t); err != nil {
		return nil, err
	}
	if h.Private {
		return t, nil
	}
	return t, e.access.ShareNew(ctx, t.ID, p.inputIDs())
}

// saveInputs replaces the edges from t to what it reads.
func (e *Editor) saveInputs(ctx context.Context, p *proposal, t *meta.Table) error {
	if _, err := e.db.Exec(ctx, "DELETE FROM vintage_inputs WHERE table_id = ?", t.ID); err != nil {
		return err
	}
	inputs := make([]meta.Edge, len(p.inputs))
	for i, input := range p.inputs {
		inputs[i] = meta.Edge{TableID: t.ID, InputID: input.ID}
	}
	return e.db.Insert(ctx, &inputs)
}

func (e *Editor) insertRevision(ctx context.Context, p *proposal, t *meta.Table) error {
	if err := e.saveInputs(ctx, p, t); err != nil {
		return err
	}
	return e.db.Insert(ctx, &meta.Revision{
		TableID: t.ID, Number: t.Revision, Definition: string(p.Definition), Inputs: p.inputIDs(), Author: p.Who.ID, CreatedAt: e.meta.Stamp(),
	})
}

// claimStableName refuses a name that another table has, or that was asked for and is a stranger's.
func (e *Editor) claimStableName(ctx context.Context, p *proposal, shape meta.Shape, before *meta.Table) (string, error) {
	object, err := e.stableName(p, shape, before)
	if err != nil || object == "" || before != nil && before.Object == object {
		return object, err
	}
	field := "object"
	if shape.Object == "" {
		field = "name"
	}
	taken := fault.Invalid(field, "the warehouse name %s is taken: choose another", object)
	holder, err := store.Find[meta.Table](ctx, e.db, "object = ? AND object <> ''", object)
	if err != nil {
		return "", err
	}
	if holder != nil {
		return "", taken
	}
	if shape.Object == "" {
		return object, nil
	}
	existing, err := e.meta.Warehouse.List(ctx, version.ObjectName(object))
	for _, o := range existing {
		if mark, ours := o.ViewMark(); !ours || mark.Owner != e.meta.ID {
			return "", taken
		}
	}
	return object, err
}

// stableName gives the "schema.table" that a shape asks for.
func (e *Editor) stableName(p *proposal, shape meta.Shape, before *meta.Table) (string, error) {
	if shape.Live {
		return "", nil
	}
	if shape.Object == "" {
		return e.objectName(p.Space, p.Name), nil
	}
	schema, table, qualified := strings.Cut(shape.Object, ".")
	if !qualified {
		schema, table = p.Space, shape.Object
	}
	if before != nil && before.Object == naming.Format1Name(schema)+"."+naming.Format1Name(table) && before.Shape.Object == shape.Object {
		return before.Object, nil
	}
	for _, part := range []*string{&schema, &table} {
		var err error
		if *part, err = naming.Declared("object", *part); err != nil {
			return "", err
		}
	}
	object := e.objectName(schema, table)
	switch {
	case before != nil && before.Object == object:
	case meta.ReservedSchema(schema):
		return "", fault.Invalid("object", "the schema %s is reserved", schema)
	case schema != p.Space && !p.Who.AdminOfInstance():
		return "", fault.Forbidden("only an administrator of the instance puts a table in the schema %s", schema)
	}
	return object, nil
}

// objectName joins the parts of a stable name. ClickHouse puts both in one file's name, with three bytes for
// each byte outside ASCII, so there a long name in another script is cut.
func (e *Editor) objectName(schema, table string) string {
	const room = 190 // of 255, beside a UUID and the catalog's prefix
	if e.meta.Warehouse.Dialect() != warehouse.ClickHouse || naming.IsASCII(schema+table) {
		return schema + "." + table
	}
	schema = naming.Fit(schema, room/2, 3)
	return schema + "." + naming.Fit(table, room-len(url.QueryEscape(schema)), 3)
}
