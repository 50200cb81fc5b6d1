package model

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Validate returns a definition's warnings, or every fault in it as a [catalog.InvalidError]. It
// saves nothing. SQL is parsed and typed by the warehouse. A view has no build to prove it, so it is read once.
func (m *Models) Validate(ctx context.Context, who access.Principal, space string, definition Definition) (warnings []string, err error) {
	def, err := definition.Definition()
	if err != nil {
		return nil, err
	}
	shape, err := m.cat.Describe(ctx, who, space, def)
	if err != nil || def.Origin != OriginView {
		return shape.Warnings, err
	}
	switch _, err := m.cat.Sample(ctx, who, space, def, 1); {
	case err == nil:
		return shape.Warnings, nil
	case errors.Is(err, catalog.ErrInvalid), errors.Is(err, catalog.ErrConflict):
		return nil, fault.Invalid("", "%v", err)
	case errors.Is(err, catalog.ErrForbidden):
		return append(shape.Warnings, "its rows were not tried: "+err.Error()), nil
	default:
		return nil, err
	}
}

// Preview is what a definition would make.
type Preview struct {
	// SQL is for people: it has the expressions as they were written, and hidden columns too.
	SQL string `json:"sql"`
	// EngineSQL is what the warehouse would run, once the tables' names are bound.
	EngineSQL string `json:"engine_sql"`
	// Columns are the visible ones.
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// Grain is the definition's own statement, or for a rollup that of its model.
	Grain    string   `json:"grain,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Preview validates a definition and says what it would make, without running it.
func (m *Models) Preview(ctx context.Context, who access.Principal, space string, definition Definition) (Preview, error) {
	def, err := definition.Definition()
	if err != nil {
		return Preview{}, err
	}
	shape, err := m.cat.Describe(ctx, who, space, def)
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Columns: shape.Columns, Key: shape.Key, Warnings: shape.Warnings}
	d, ok := definition.(compilable)
	if !ok {
		var derived Derived
		err := origin.Decode(def.Body, &derived)
		preview.SQL, preview.EngineSQL = derived.SQL, derived.SQL
		return preview, err
	}
	q := d.compile(m.lookupSaved(ctx, who, space), shape.Columns)
	if err := q.faults.Err(); err != nil {
		return Preview{}, err
	}
	preview.SQL = q.readableSQL()
	preview.EngineSQL = q.namedSQL(expr.Target{Dialect: m.meta.Warehouse.Dialect(), Now: m.meta.Now()}, q.schema(true))
	preview.Grain = q.grain
	if source := q.sources[0].tables[0]; def.Origin == OriginRollup && source.Origin == OriginModel {
		model, err := Get[Model](ctx, m, who, source.Ref())
		if err != nil {
			return Preview{}, err
		}
		if model.Definition != nil {
			preview.Grain = model.Definition.Grain
		}
	}
	return preview, nil
}

// Sample runs a definition and returns up to limit of its rows, as [catalog.Catalog.Sample] does.
// A proof or check that would fail a build is among its warnings.
func (m *Models) Sample(ctx context.Context, who access.Principal, space string, d Definition, limit int) (catalog.Sample, error) {
	def, err := d.Definition()
	if err != nil {
		return catalog.Sample{}, err
	}
	return m.cat.Sample(ctx, who, space, def, limit)
}
