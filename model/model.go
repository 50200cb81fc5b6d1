package model

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
)

// tagPublished marks the models that a rollup may bind to.
const tagPublished = "published"

type modelOrigin struct {
	cat *catalog.Catalog
}

func (m Model) plan(find lookup) *planner {
	p := &planner{lookup: find}
	p.addRows(m.Grain, m.Sources, m.Columns, m.Filters)
	p.addChecks(m.Name, p.schema(false), m.Checks)
	p.finish("columns")
	return p
}

func (modelOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	var m Model
	if err := origin.Decode(proposal.Definition, &m); err != nil {
		return origin.Shape{}, err
	}
	p := m.plan(proposed(ctx, proposal))
	if err := p.keepRollupsLast(ctx, proposal, OriginModel, "sources"); err != nil {
		return origin.Shape{}, err
	}
	if err := p.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	shape := p.shape()
	shape.Buildable, shape.Paused, shape.Object = true, !m.Published, m.Object
	if m.Published {
		shape.Tags = []string{tagPublished}
	} else if m.Schedule != "" {
		shape.Warnings = []string{"the schedule does not run until the model is published"}
	}
	return shape, nil
}

func (o modelOrigin) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	p, err := planned[Model](job.Definition, among(job.Sources))
	if err != nil {
		return origin.Output{}, err
	}
	return p.build(ctx, (*core.Catalog)(o.cat).Parts().Meta.Warehouse, job)
}

// Save follows the field Active only when a revision changes it, so that an unrelated edit does not
// undo a switch that was thrown by hand.
func (o modelOrigin) Save(ctx context.Context, who access.Principal, table catalog.Table, definition json.RawMessage) error {
	var now, before Model
	if err := origin.Decode(definition, &now); err != nil {
		return err
	}
	if table.Revision > 1 {
		previous, err := o.cat.Revision(ctx, who, table.Ref(), table.Revision-1)
		if err != nil {
			return err
		}
		if err := origin.Decode(previous.Body, &before); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(now.Active, before.Active) {
		return nil
	}
	_, err := o.cat.SetEnabled(ctx, who, table.Ref(), now.Active == nil || *now.Active)
	return err
}

func (modelOrigin) Delete(context.Context, access.Principal, catalog.Table) error { return nil }

func (modelOrigin) Purge(context.Context, catalog.Table) error { return nil }
