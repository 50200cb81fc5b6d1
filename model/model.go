package model

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// tagPublished marks the models that a rollup may bind to.
const tagPublished = "published"

type modelOrigin struct {
	builder[Model]
	cat *catalog.Catalog
}

func (m Model) compile(find lookup, previous warehouse.Schema) *compiler {
	q := newCompiler(m.Name, find, previous)
	q.addRows(m.Grain, m.Sources, m.Columns, m.Filters)
	q.addMeasures(m.Measures)
	q.addChecks(m.Name, q.schema(false), m.Checks)
	q.finish("columns")
	return q
}

func (o modelOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	var m Model
	if err := origin.Decode(proposal.Definition, &m); err != nil {
		return origin.Shape{}, err
	}
	shape, err := m.compile(lookupProposed(ctx, proposal), proposal.Columns()).describe(ctx, o.core, proposal, OriginModel)
	if err != nil {
		return origin.Shape{}, err
	}
	shape.Buildable, shape.Paused, shape.Object = true, !m.Published, m.Object
	if m.Published {
		shape.Tags = []string{tagPublished}
	} else if m.Schedule != "" {
		shape.Warnings = append(shape.Warnings, "the schedule does not run until the model is published")
	}
	return shape, nil
}

// StateFields implements [origin.Stateful].
func (modelOrigin) StateFields() []string { return []string{"published", "active"} }

// Save applies the field Active only when a revision changes it, so that an unrelated edit does not
// undo a call of SetEnabled.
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
