package apply

import (
	"context"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// Stage orders the sections that are not tables.
type Stage int

// The stages, in order. Tables are saved together, after connections.
const (
	Groups Stage = iota
	// Connections is the only stage whose text may hold ${NAME} variables.
	Connections
	tables
	Datasets
)

// Section is one key at the top of a file. Hosts get sections from the packages that they open.
type Section struct {
	name  string
	stage Stage
	// item is the type of a definition. Both functions take a pointer to one.
	item    reflect.Type
	define  func(item any) (catalog.Definition, error)
	prepare func(ctx context.Context, who access.Principal, req Request, item any) (Step, error)
}

// Step saves one definition, inside the apply's transaction.
type Step func(context.Context) (Result, error)

// Tables is a section of table definitions, each a T.
func Tables[T any](name string, define func(T) (catalog.Definition, error)) Section {
	return Section{
		name: name, stage: tables, item: reflect.TypeFor[T](),
		define:  func(item any) (catalog.Definition, error) { return define(*item.(*T)) },
		prepare: func(context.Context, access.Principal, Request, any) (Step, error) { return nil, nil },
	}
}

// Custom is a section of anything else. Prepare comes before the transaction, so it is the place
// for slow work, and it changes nothing.
func Custom[T any](name string, stage Stage, prepare func(context.Context, access.Principal, Request, T) (Step, error)) Section {
	return Section{
		name: name, stage: stage, item: reflect.TypeFor[T](),
		prepare: func(ctx context.Context, who access.Principal, req Request, item any) (Step, error) {
			return prepare(ctx, who, req, *item.(*T))
		},
	}
}

type groupDefinition struct {
	Name string `json:"name"`
}

// GroupSection is the section "groups", which makes groups in the built-in accounts.
func GroupSection(accounts *access.Accounts) Section {
	return Custom("groups", Groups, func(_ context.Context, who access.Principal, _ Request, def groupDefinition) (Step, error) {
		return func(ctx context.Context) (Result, error) {
			group, made, err := accounts.EnsureGroup(ctx, who, def.Name)
			if made {
				return Result{Name: group.Name, Change: catalog.Created}, err
			}
			return Result{Name: group.Name, Change: catalog.Unchanged}, err
		}, nil
	})
}
