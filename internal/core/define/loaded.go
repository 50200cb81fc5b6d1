package define

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// InsertArriving reserves a name for a table whose first load is about to run.
func (e *Editor) InsertArriving(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, originName string, private bool,
) (*meta.Table, error) {
	p := e.newProposal(who, ref.Space, naming.Name(ref.Name), nil)
	t, err := e.insertTable(ctx, p, originName, header{written: ref.Name, Private: private})
	if err != nil {
		return nil, err
	}
	t.State = meta.Arriving
	return t, e.db.Save(ctx, t, "state")
}

// WithLoadOptions sets the catalog's own fields in the definition of a loaded table, which may be nil.
func WithLoadOptions(definition json.RawMessage, name string, opts catalogtype.LoadOptions) (json.RawMessage, error) {
	if definition == nil {
		definition = json.RawMessage("{}")
	}
	var old header
	if err := json.Unmarshal(definition, &old); err != nil {
		return nil, err
	}
	return overlay(definition, header{
		Name: cmp.Or(old.Name, name), Label: opts.Label, Description: opts.Description, Retention: opts.Retention, Private: opts.Private,
	})
}

// SaveWithRows saves a definition that came with a job's rows, in the transaction that commits them, and
// returns the table as it then stands. A table that was arriving becomes active.
func (e *Editor) SaveWithRows(ctx context.Context, job *origin.Job, t *meta.Table, definition json.RawMessage) (*meta.Table, error) {
	if t.Revision != job.Table.Revision {
		return nil, fault.Conflict("the definition of %s changed while it was loading: try again", t.Name)
	}
	h, err := readHeader(catalogtype.Definition{Body: definition})
	if err != nil {
		return nil, err
	}
	p := e.newProposal(job.Who, t.Space, t.Name, definition)
	p.Saved, p.Current, p.loadedOnly = job.Definition, &job.Table, t.LoadedOnly()
	p.lookup = func(ctx context.Context, name string) (*meta.Table, error) {
		return e.usableInput(ctx, job.Who, catalogtype.Ref{Space: t.Space, Name: name}, t)
	}
	shape, err := e.describe(ctx, t.Origin, p)
	if err != nil {
		return nil, err
	}
	if t, _, err = e.write(ctx, p, t.Origin, h, shape, t); err != nil || t.State != meta.Arriving {
		return t, err
	}
	t.State = catalogtype.Active
	return t, e.db.Save(ctx, t, "state")
}
