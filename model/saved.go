package model

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is any of this package's definitions, as a type parameter.
type Kind interface {
	Model | Rollup | View | Derived
	Definition
}

// Defined is a table with its definition, at the table's Revision.
type Defined[T Kind] struct {
	Table catalog.Table `json:"table"`
	// Definition is nil if the caller has only read access, and it names a table that they cannot see.
	Definition *T `json:"definition,omitempty"`
}

func originOf[T Kind]() string {
	var zero T
	def, _ := zero.Definition() // An empty definition always encodes.
	return def.Origin
}

// Get returns a saved definition. A table of another kind is not found.
func Get[T Kind](ctx context.Context, m *Models, who access.Principal, ref catalog.Ref) (Defined[T], error) {
	table, err := m.cat.Table(ctx, who, ref)
	if err != nil {
		return Defined[T]{}, err
	}
	if table.Origin != originOf[T]() {
		return Defined[T]{}, fault.NotFound("%s is a %s table, and not a %s table", table.Name, table.Origin, originOf[T]())
	}
	return defined[T](ctx, m, who, table)
}

// List returns by name the definitions of one kind that the caller can see.
func List[T Kind](
	ctx context.Context, m *Models, who access.Principal, space string, page catalog.Paging,
) (none catalog.Page[Defined[T]], _ error) {
	tables, err := m.cat.Tables(ctx, who, space, catalog.TableFilter{Origin: originOf[T]()}, page)
	if err != nil {
		return none, err
	}
	items := make([]Defined[T], len(tables.Items))
	for i, table := range tables.Items {
		if items[i], err = defined[T](ctx, m, who, table); err != nil {
			return none, err
		}
	}
	return catalog.Page[Defined[T]]{Items: items, NextCursor: tables.NextCursor}, nil
}

func defined[T Kind](ctx context.Context, m *Models, who access.Principal, table catalog.Table) (Defined[T], error) {
	revision, err := m.cat.Revision(ctx, who, table.Ref(), table.Revision)
	if err != nil || revision.Body == nil {
		return Defined[T]{Table: table}, err
	}
	definition := new(T)
	if err := origin.Decode(revision.Body, definition); err != nil {
		return Defined[T]{}, err
	}
	// Every kind has the fields, but Go gives a type parameter no way to name them.
	read := fmt.Appendf(nil, `{"revision":%d,"table_id":%q}`, revision.Number, table.ID)
	return Defined[T]{table, definition}, origin.Decode(read, definition)
}
