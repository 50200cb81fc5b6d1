package model

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

// Models saves and builds this package's tables. It is safe for concurrent use.
type Models struct {
	cat    *catalog.Catalog
	core   *core.Parts
	meta   *meta.Store
	runner *runner.Runner
}

// Open registers this package's origins with the catalog.
func Open(ctx context.Context, cat *catalog.Catalog) (*Models, error) {
	parts := (*core.Catalog)(cat).Parts()
	wh := parts.Meta.Warehouse
	err := parts.Origins.Register(ctx, origin.Module{Name: "model", Origins: map[string]origin.Origin{
		OriginModel:   modelOrigin{builder[Model]{parts}, cat},
		OriginRollup:  rollupOrigin{builder[Rollup]{parts}},
		OriginView:    viewOrigin{parts},
		OriginDerived: derivedOrigin{wh, parts},
	}})
	if err != nil {
		return nil, err
	}
	if err := parts.Definitions.CheckAgain(ctx, OriginModel, OriginRollup, OriginView, OriginDerived); err != nil {
		return nil, err
	}
	return &Models{cat, parts, parts.Meta, runner.New(cat, runner.Config{})}, nil
}

// Sections are this package's parts of a definition file.
func (m *Models) Sections() []apply.Section {
	return []apply.Section{
		section.OfTables("models", Model.Definition),
		section.OfTables("rollups", Rollup.Definition),
		section.OfTables("views", View.Definition),
		section.OfTables("derived", func(d Derived) (catalog.Definition, error) {
			// Saving fills in the dialect, which is no difference between a file and the store.
			d.Dialect = cmp.Or(d.Dialect, string(m.meta.Warehouse.Dialect()))
			return d.Definition()
		}),
	}
}

// Save creates a table, or saves over its definition. One that has a Revision, as it does from [Get],
// is saved only over that revision.
func (m *Models) Save(
	ctx context.Context, who access.Principal, space string, definition Definition, opts catalog.SaveOptions,
) (catalog.Saved, error) {
	def, err := definition.Definition()
	if err != nil {
		return catalog.Saved{}, err
	}
	return m.cat.Save(ctx, who, space, def, opts)
}

// SaveAll saves all of the definitions, or none. They may read one another, in any order.
func (m *Models) SaveAll(
	ctx context.Context, who access.Principal, space string, definitions []Definition, opts catalog.SaveOptions,
) ([]catalog.Saved, error) {
	defs := make([]catalog.Definition, len(definitions))
	for i, d := range definitions {
		def, err := d.Definition()
		if err != nil {
			return nil, err
		}
		defs[i] = def
	}
	return m.cat.SaveAll(ctx, who, space, defs, opts)
}

// Build brings a table up to date, after all that it reads, and returns its own run. To build many
// tables, or by force, use package runner.
func (m *Models) Build(ctx context.Context, who access.Principal, ref catalog.Ref) (catalog.Run, error) {
	table, err := m.cat.Table(ctx, who, ref)
	if err != nil {
		return catalog.Run{}, err
	}
	runs, err := m.runner.Build(ctx, who, runner.Request{Space: ref.Space, Tables: []string{table.Name}})
	for _, run := range runs {
		if run.Table == table.Name {
			return run, err
		}
	}
	if err == nil {
		err = fault.Conflict("%s has nothing to build", ref.Name)
	}
	return catalog.Run{}, err
}
