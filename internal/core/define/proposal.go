package define

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// proposal is a definition that an origin is asked to describe, and its own [origin.Graph].
type proposal struct {
	origin.Proposal
	editor *Editor
	lookup func(ctx context.Context, name string) (*meta.Table, error)
	inputs []*meta.Table
	// set is nil unless the definition is being saved.
	set *saveSet
	// loadedOnly says that the table exists, and is [meta.Table.LoadedOnly].
	loadedOnly bool
	// failure is a lookup's error that is no fault of the definition.
	failure error
}

func (e *Editor) newProposal(who access.Principal, space, name string, definition json.RawMessage) *proposal {
	p := &proposal{editor: e}
	p.Proposal = origin.Proposal{Who: who, Space: space, Name: name, Definition: definition, Graph: p}
	return p
}

func (p *proposal) Input(ctx context.Context, name string) (catalogtype.Table, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return catalogtype.Table{}, err
	}
	return t.Public(access.Read), nil
}

func (p *proposal) input(ctx context.Context, name string) (*meta.Table, error) {
	if i := slices.IndexFunc(p.inputs, func(t *meta.Table) bool { return t.Name == name }); i >= 0 {
		return p.inputs[i], nil
	}
	readsItself := fault.Invalid("", "%s cannot read itself", p.Name)
	if naming.Name(name) == p.Name {
		return nil, readsItself
	}
	t, err := p.lookup(ctx, name)
	if err != nil {
		if !fault.Refused(err) || errors.Is(err, fault.ErrForbidden) {
			p.failure = err
		}
		return nil, err
	}
	if t.Name == p.Name {
		return nil, readsItself
	}
	if !slices.Contains(p.inputIDs(), t.ID) {
		p.inputs = append(p.inputs, t)
	}
	return t, nil
}

func (p *proposal) Relative(ctx context.Context, name string) (origin.Relative, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return origin.Relative{}, err
	}
	return origin.Relative{Name: t.Name, Origin: t.Origin, Tags: t.Shape.Tags, Facts: t.Shape.Facts}, nil
}

func (p *proposal) Upstream(ctx context.Context, originName string) ([]origin.Relative, error) {
	tables, err := p.editor.meta.UpstreamWithOrigin(ctx, originName, p.inputIDs())
	if err != nil {
		return nil, err
	}
	for _, input := range p.inputs {
		if input.Origin == originName {
			tables = append(tables, *input)
		}
	}
	return p.relatives(ctx, tables)
}

func (p *proposal) Downstream(ctx context.Context) ([]origin.Relative, error) {
	if p.Current == nil {
		return nil, nil
	}
	tables, err := p.editor.meta.DownstreamOf(ctx, p.Current.ID)
	if err != nil {
		return nil, err
	}
	return p.relatives(ctx, tables)
}

func (p *proposal) relatives(ctx context.Context, tables []meta.Table) ([]origin.Relative, error) {
	levels, err := p.editor.access.TableLevels(ctx, p.Who, tables)
	relatives := make([]origin.Relative, len(tables))
	for i, t := range tables {
		relatives[i] = origin.Relative{Origin: t.Origin, Tags: t.Shape.Tags}
		if levels[t.ID] != "" {
			relatives[i].Name = t.Name
		}
	}
	return relatives, err
}

func (p *proposal) inputIDs() []string {
	ids := make([]string, len(p.inputs))
	for i, input := range p.inputs {
		ids[i] = input.ID
	}
	return ids
}

// describe asks the origin, and checks that it can do what the shape promises.
func (e *Editor) describe(ctx context.Context, originName string, p *proposal) (meta.Shape, error) {
	found, err := e.origins.Find(originName)
	if err != nil && p.loadedOnly {
		var shape meta.Shape
		err := e.addDescriptions(originName, p, &shape)
		return shape, err
	}
	if err != nil {
		return meta.Shape{}, err
	}
	shape, err := found.Describe(ctx, &p.Proposal)
	if p.failure != nil {
		return meta.Shape{}, p.failure
	}
	if err != nil {
		return meta.Shape{}, err
	}
	_, builds := found.(origin.Builder)
	_, binds := found.(origin.Binder)
	if shape.Buildable && (!builds || shape.Live) || shape.Live && !binds {
		return meta.Shape{}, errors.New("the origin " + originName + " describes a table that it cannot build or bind")
	}
	err = e.addDescriptions(originName, p, &shape)
	return shape, err
}

// propose checks that who may save def under the name, and returns the table that has it, if any.
func (e *Editor) propose(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition, name string,
) (*proposal, *meta.Table, error) {
	def, err := withBase(def)
	if err != nil {
		return nil, nil, err
	}
	if completer, ok := origin.As[origin.Completer](e.origins, def.Origin); ok {
		if def.Body, err = completer.Complete(def.Body); err != nil {
			return nil, nil, err
		}
	}
	p := e.newProposal(who, space, name, def.Body)
	t, _, err := e.meta.TableDeclared(ctx, space, name)
	if err != nil {
		return nil, nil, err
	}
	p.lookup = func(ctx context.Context, input string) (*meta.Table, error) {
		return e.usableInput(ctx, who, catalogtype.Ref{Space: space, Name: input}, t)
	}
	if t == nil {
		if def.Base > 0 {
			return nil, nil, fault.Conflict("%s has been deleted since you began to edit it: to make it anew, send no revision", name)
		}
		return p, nil, nil
	}
	level, err := e.access.Require(ctx, who, t.Resource(), access.Read)
	if errors.Is(err, fault.ErrNotFound) || t.State == catalogtype.Hidden || t.State == meta.Arriving {
		return nil, nil, &fault.ConflictError{Field: "name", Message: "the name " + name + " is taken: choose another"}
	}
	if err != nil {
		return nil, nil, err
	}
	current := t.Public(level)
	conflict := func(field, format string, args ...any) error {
		shown, err := e.access.ShowTable(ctx, who, t, level)
		if err != nil {
			return err
		}
		return &fault.ConflictError{Field: field, Message: fmt.Sprintf(format, args...), Current: shown}
	}
	switch {
	case t.State == catalogtype.Trashed:
		return nil, nil, conflict("name", "%s is in the trash: restore it, or delete it for good", name)
	case def.Base == catalogtype.BaseNew || t.Origin != def.Origin:
		return nil, nil, conflict("name", "the name %s is taken by a %s table: choose another", name, t.Origin)
	case def.Base > 0 && def.TableID != "" && def.TableID != t.ID:
		return nil, nil, conflict("base_revision",
			"this edit was made to another table, such as an earlier %s that was deleted: read it again", name)
	case def.Base > 0 && def.Base != t.Revision:
		return nil, nil, conflict("base_revision", "%s is at revision %d, and this edit was made to revision %d: read it again",
			name, t.Revision, def.Base)
	}
	p.Current, p.loadedOnly = &current, t.LoadedOnly()
	if p.Saved, err = e.meta.Definition(ctx, t); err != nil {
		return nil, nil, err
	}
	if !meta.SameJSON(p.Saved, def.Body) {
		_, err = e.access.Require(ctx, who, t.Resource(), access.Edit)
	}
	return p, t, err
}

// usableInput returns a table whose rows who can read, for a definition of reader, which may be nil.
func (e *Editor) usableInput(ctx context.Context, who access.Principal, ref catalogtype.Ref, reader *meta.Table) (*meta.Table, error) {
	t, _, err := e.access.FindActiveTable(ctx, who, ref, access.Read)
	if err != nil {
		return nil, err
	}
	if !t.Enabled {
		var known []meta.Table
		if reader != nil {
			if known, err = e.meta.InputsOf(ctx, reader.ID); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(known, func(input meta.Table) bool { return input.ID == t.ID }) {
			return nil, fault.Conflict("%s is disabled, so nothing new can read it", t.Name)
		}
	}
	if len(t.Columns) == 0 {
		return nil, fault.Conflict("the columns of %s are not known until it has run: build it first", t.Name)
	}
	return t, e.access.CheckRows(ctx, who, t)
}

// draftProposal proposes a definition as a new table, whatever has its name.
func (e *Editor) draftProposal(who access.Principal, space, name string, def catalogtype.Definition) *proposal {
	if completer, ok := origin.As[origin.Completer](e.origins, def.Origin); ok {
		// Describing the body reports whatever stopped this.
		if body, err := completer.Complete(def.Body); err == nil {
			def.Body = body
		}
	}
	p := e.newProposal(who, space, name, def.Body)
	p.lookup = func(ctx context.Context, input string) (*meta.Table, error) {
		return e.usableInput(ctx, who, catalogtype.Ref{Space: space, Name: input}, nil)
	}
	return p
}

// Describe returns what a definition would make, and saves nothing.
func (e *Editor) Describe(ctx context.Context, who access.Principal, space string, def catalogtype.Definition) (catalogtype.Shape, error) {
	_, shape, err := e.describeUnsaved(ctx, who, space, def)
	return catalogtype.Shape{Columns: shape.Descriptions.On(shape.Columns), Key: shape.Key, Warnings: shape.Warnings}, err
}

func (e *Editor) describeUnsaved(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition,
) (*proposal, meta.Shape, error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return nil, meta.Shape{}, err
	}
	var faults fault.List
	h, err := e.readHeaderIn(ctx, space, def)
	faults.Merge("", err)
	if h.Name == "" || err != nil && !fault.Refused(err) {
		return nil, meta.Shape{}, err
	}
	// An edit of a saved table may go on using what it uses already.
	p, _, err := e.propose(ctx, who, space, catalogtype.Definition{Origin: def.Origin, Body: def.Body}, h.Name)
	if fault.Refused(err) {
		p, err = e.draftProposal(who, space, h.Name, def), nil
	}
	if err != nil {
		return nil, meta.Shape{}, err
	}
	shape, err := e.describe(ctx, def.Origin, p)
	if err != nil && !errors.Is(err, fault.ErrInvalid) {
		return nil, meta.Shape{}, err
	}
	faults.Merge("", err)
	return p, shape, faults.Err()
}

// Unsaved is a definition that has been described, as a table that is not stored.
type Unsaved struct {
	Table      *meta.Table
	Definition json.RawMessage
	Inputs     []meta.Table
}

// Unsaved checks and describes a definition, so that it can be previewed. It saves nothing.
func (e *Editor) Unsaved(ctx context.Context, who access.Principal, space string, def catalogtype.Definition) (Unsaved, error) {
	p, shape, err := e.describeUnsaved(ctx, who, space, def)
	if err != nil {
		return Unsaved{}, err
	}
	t := &meta.Table{ID: "unsaved", Space: p.Space, Name: p.Name, Origin: def.Origin, Owner: who.ID, State: catalogtype.Active, Enabled: true}
	t.SetShape(shape)
	unsaved := Unsaved{Table: t, Definition: p.Definition}
	for _, input := range p.inputs {
		unsaved.Inputs = append(unsaved.Inputs, *input)
	}
	return unsaved, nil
}
