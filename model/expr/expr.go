// Package expr checks expressions in the language of models, rollups and views, for a host that has
// an editor of its own. docs/expressions.md is the language's reference.
package expr

import (
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Source is a table that an expression can read, under an alias.
type Source struct {
	Alias   string
	Columns warehouse.Schema
}

// Error is a fault in an expression. It has a Message, and a Position that counts characters from 1.
// It is also [warehouse.ErrInvalid].
type Error = expr.Error

// Check returns the type of an expression's values, which is zero for a bare NULL, or an [*Error].
// A column needs its alias only if several sources have it.
func Check(text string, sources ...Source) (warehouse.Type, error) {
	scope := make([]expr.Source, len(sources))
	for i, source := range sources {
		scope[i] = expr.Source(source)
	}
	compiled, err := expr.Compile(text, scope)
	if err != nil {
		return warehouse.Type{}, err
	}
	return compiled.Type(), nil
}
