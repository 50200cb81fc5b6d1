package warehouse

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// textCaster is a driver whose engine changes values when it casts text.
type textCaster interface {
	// ExactCasts returns the SQL of s, rewritten so that each cast of text, and each mix of decimals, keeps its value or fails.
	ExactCasts(ctx context.Context, s Statement) (string, error)
}

// mayCastText is false for a query in which no cast of text can change a value, so that its plan need not be read.
func (q Query) mayCastText() bool {
	cuttable := func(v Value) bool {
		return v.kind() == String && (sqltext.HasFraction(v.text) || sqltext.HasTime(v.text))
	}
	if q.approved && slices.ContainsFunc(q.Params, cuttable) {
		return true
	}
	for _, name := range q.cast {
		known := false
		for _, b := range q.With {
			for _, c := range b.Relation.Schema {
				if c.Name == name && c.Type.Kind == String {
					return true
				}
				known = known || c.Name == name
			}
		}
		if !known {
			return true
		}
	}
	return slices.ContainsFunc(q.With, func(b Binding) bool { return b.Relation.Query != nil && b.Relation.Query.mayCastText() })
}

// exactly returns the statement that runs q with no value changed by a cast that it did not ask for, and its columns.
func (w *Warehouse) exactly(ctx context.Context, q Query) (Statement, Schema, error) {
	s := w.statement(q)
	schema, err := w.driver.Describe(ctx, s)
	caster, casts := w.engine.(textCaster)
	// A driver that refuses a query for what it would round still gives its columns.
	rounds := errors.Is(err, ErrInvalid) && len(schema) > 0
	if !casts || !rounds && (err != nil || !s.CastsText) {
		return s, schema, err
	}
	sql, failed := caster.ExactCasts(ctx, s)
	if failed != nil && !errors.Is(failed, ErrInvalid) {
		return s, schema, failed
	} else if failed != nil || sql == s.SQL {
		return s, schema, cmp.Or(err, failed)
	}
	s.SQL = sql
	typed, err := w.driver.Describe(ctx, s)
	for i := range min(len(typed), len(schema)) {
		schema[i].Type = typed[i].Type // The names stay those of the SQL as it was written.
	}
	return s, schema, err
}
