package model

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

// Choices are what a [Question] can ask of a model.
type Choices struct {
	// Columns are those that its dimensions and conditions can read.
	Columns  warehouse.Schema             `json:"columns"`
	Measures []catalog.MeasureDescription `json:"measures"`
}

// Choices returns the columns and measures of the version that a question would read, under the same access. They differ
// from the definition's in a release or a plan, and between a change and the next build. Only the question's Model, Release
// and Plan are used.
func (m *Models) Choices(ctx context.Context, who access.Principal, space string, question Question) (Choices, error) {
	who = authz.Reading(who)
	scope, err := m.scopeOf(ctx, who, space, question)
	if err != nil {
		return Choices{}, err
	}
	lease, err := m.core.Versions.Hold(ctx, who, space, version.Want{Table: question.Model, In: scope, Limit: 1})
	if err != nil {
		return Choices{}, err
	}
	defer lease.Close()
	model := lease.Sources[0]
	if model.Table.Origin != OriginModel {
		return Choices{}, notAModel(model.Table.Name)
	}
	// Descriptions are those of the present definition, which a reader of a release may not see.
	described := model.Row.Shape.Facts.DescribeMeasures(nil)
	if model.Pinned {
		described = nil
	}
	measures := append([]catalog.MeasureDescription{}, model.Stored.Facts.DescribeMeasures(described)...)
	return Choices{Columns: model.Relation.Schema, Measures: measures}, nil
}
