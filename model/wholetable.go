package model

import (
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// MeasureQuery implements [origin.Measurer], as a question with no dimensions.
func (o modelOrigin) MeasureQuery(model *origin.Source, measures []string) (warehouse.Query, error) {
	question := Question{Model: model.Table.Name, Measures: measures}
	q, err := question.compile(model)
	if err != nil {
		return warehouse.Query{}, err
	}
	query := question.query(q, expr.Target{Dialect: o.core.Meta.Warehouse.Dialect(), Now: o.core.Meta.Now()})
	query.With = []warehouse.Binding{{Name: model.Table.Name, Relation: model.Stored.Facts.Widen(model.Relation)}}
	return query, nil
}
