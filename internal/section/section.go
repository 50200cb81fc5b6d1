// Package section lets a module add its own parts to the definition files that package apply reads.
package section

import (
	"context"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// Section keeps a [Spec] out of a host's reach.
type Section interface{ spec() *Spec }

// Spec is one key at the top of a file.
type Spec struct {
	Name  string
	Stage Stage
	// Item is the type of a definition. Both functions take a pointer to one.
	Item    reflect.Type
	Define  func(item any) (catalog.Definition, error)
	Prepare func(ctx context.Context, who access.Principal, scope Scope, item any) (Step, error)
}

func (s *Spec) spec() *Spec { return s }

// Open returns what a section is.
func Open(s Section) *Spec { return s.spec() }

// Stage orders the sections.
type Stage int

// The stages, in order.
const (
	Groups Stage = iota
	// Connections is the only stage whose text may hold ${NAME} variables.
	Connections
	// Tables are all saved together.
	Tables
	Datasets
)

// Scope is where an apply works, and whether it may remove or retype a column in use.
type Scope struct {
	Space string
	Force bool
}

// Step saves one definition, inside the apply's transaction.
type Step func(context.Context) (Outcome, error)

// Outcome is what a step did.
type Outcome struct {
	Name     string
	Change   catalog.Change
	Warnings []string
}

// OfTables is a section of table definitions, each a T.
func OfTables[T any](name string, define func(T) (catalog.Definition, error)) Section {
	return &Spec{
		Name: name, Stage: Tables, Item: reflect.TypeFor[T](),
		Define:  func(item any) (catalog.Definition, error) { return define(*item.(*T)) },
		Prepare: func(context.Context, access.Principal, Scope, any) (Step, error) { return nil, nil },
	}
}

// Custom is a section of anything else. Prepare comes before the transaction, so it is the place
// for slow work, and it changes nothing.
func Custom[T any](name string, stage Stage, prepare func(context.Context, access.Principal, Scope, T) (Step, error)) Section {
	return &Spec{
		Name: name, Stage: stage, Item: reflect.TypeFor[T](),
		Prepare: func(ctx context.Context, who access.Principal, scope Scope, item any) (Step, error) {
			return prepare(ctx, who, scope, *item.(*T))
		},
	}
}
