// Package section lets a module add its own parts to the definition files that package apply reads.
//
// A section reads what the store has, passes it to [Reconcile] with what the file says, and saves the
// result. All the rules of merging and remembering are there, and so are the same for every section.
package section

import (
	"context"
	"errors"
	"reflect"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// Section keeps a [Spec] out of a host's reach.
type Section interface{ spec() *Spec }

// Spec is one key at the top of a file.
type Spec struct {
	Name  string
	Stage Stage
	// Item is the type of a definition, and Prepare takes a pointer to one.
	Item    reflect.Type
	Prepare func(ctx context.Context, e *Entry, item any) (Step, error)
	// NameOf gives an entry the name that the store has, or would have, for it. Nil keeps it as it is written.
	NameOf func(context.Context, *Entry) (string, error)
}

// Named sets a section's [Spec.NameOf].
func Named(s Section, nameOf func(context.Context, *Entry) (string, error)) Section {
	s.spec().NameOf = nameOf
	return s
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

// Scope is what the definitions of one apply share. Package apply's Request documents the options.
type Scope struct {
	Core                           *core.Parts
	Who                            access.Principal
	Space                          string
	Force, Overwrite, ChangeShared bool
	Records                        *applied.Records
}

// Entry is one definition of a file, while it is applied.
type Entry struct {
	*Scope
	Section string
	// Name is the one that the store knows it by.
	Name string
	// Declared is its name and label as the file writes them.
	Declared naming.Named
	// Given lists the fields that the file gives, by the path of the object that has them.
	Given map[string][]string
	// Variables are the paths of the values that a ${NAME} variable went into.
	Variables []string
	Outcome
}

// Outcome is what became of an entry.
type Outcome struct {
	Change                     catalogtype.Change
	Warnings, Unshared         []string
	Drift, Replaced, Conflicts []Mismatch
	// Table is set by a step of the stage [Tables], unless the table is to stay out of use.
	Table *Table
}

// Step applies one definition, inside the apply's transaction.
type Step func(context.Context) error

// ErrChanged is a step's error if what it prepared is out of date. The apply then starts again.
var ErrChanged = fault.Conflict("it changed while the files were being applied: try again")

// Custom is a section of anything but tables. Prepare comes before the transaction, so it is the place
// for slow work. It changes nothing, and what it does to the entry's outcome and records is discarded.
func Custom[T any](name string, stage Stage, prepare func(context.Context, *Entry, T) (Step, error)) Section {
	return &Spec{
		Name: name, Stage: stage, Item: reflect.TypeFor[T](),
		Prepare: func(ctx context.Context, e *Entry, item any) (Step, error) { return prepare(ctx, e, *item.(*T)) },
	}
}

// Simple is [Custom] for a section that has nothing to prepare.
func Simple[T any](name string, stage Stage, step func(context.Context, *Entry, T) error) Section {
	return Custom(name, stage, func(_ context.Context, e *Entry, item T) (Step, error) {
		return func(ctx context.Context) error { return step(ctx, e, item) }, nil
	})
}

// Taken tells whether the entry's name is in use, even by what the caller cannot see.
func (e *Entry) Taken(ctx context.Context, kind catalogtype.Kind) (bool, error) {
	administrator := access.Principal{ID: e.Who.ID, Admin: true}
	_, err := e.Core.Access.Resource(ctx, administrator, kind, e.Ref(), access.Read)
	if errors.Is(err, fault.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Ref names the entry's table or dataset.
func (e *Entry) Ref() catalogtype.Ref { return catalogtype.Ref{Space: e.Space, Name: e.Name} }
