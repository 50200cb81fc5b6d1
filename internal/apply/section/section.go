// Package section lets a module add its own parts to the definition files that package apply reads.
//
// A section reads what the store has, passes it to [Reconcile] with what the file says, and saves the
// result. All the rules of merging and remembering are there, and so are the same for every section.
package section

import (
	"context"
	"errors"
	"io/fs"
	"reflect"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/internal/store/paging"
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
	// Ignored says that applying passes over the section.
	Ignored bool
	// Removal prunes what is not a table. Without one, that is never pruned.
	Removal *Removal
	// Export lists what the space has that the caller may read, each an Item. It may be nil.
	Export func(context.Context, *Scope) ([]any, error)
}

// Removal prunes the definitions of a section that has no trash.
type Removal struct {
	// Find returns the id of what has the name, if anything has, and the caller's access to it.
	Find func(ctx context.Context, scope *Scope, name string) (id string, _ access.Level, _ error)
	// Delete refuses what must stay, before it has changed anything.
	Delete func(ctx context.Context, scope *Scope, name string) error
	// Using, if set, describes the section's definitions that need a table.
	Using func(ctx context.Context, scope *Scope, tableID string) ([]string, error)
}

// Exported sets the [Spec.Export] of a section whose definitions are each a T.
func Exported[T any](s Section, list func(context.Context, *Scope) ([]T, error)) Section {
	s.spec().Export = func(ctx context.Context, scope *Scope) (items []any, _ error) {
		found, err := list(ctx, scope)
		for _, item := range found {
			items = append(items, item)
		}
		return items, err
	}
	return s
}

// All returns the items of every page of a list.
func All[T any](list func(paging.Request) (paging.Page[T], error)) (items []T, _ error) {
	for request := (paging.Request{}); ; {
		page, err := list(request)
		items, request.Cursor = append(items, page.Items...), page.NextCursor
		if err != nil || request.Cursor == "" {
			return items, err
		}
	}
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
	Connections
	// Tables are all saved together.
	Tables
	// Datasets is for all that names tables.
	Datasets
)

// Scope is what the definitions of one apply share. Package apply's Request documents the options.
type Scope struct {
	Core                           *core.Parts
	Who                            access.Principal
	Space                          string
	Force, Overwrite, ChangeShared bool
	Data                           fs.FS
	Records                        *applied.Records
	// Plan is nil unless a plan is being made or promoted.
	Plan *Planning
	// Omitted says what an export has left out, and why.
	Omitted []string

	deferred []func()
}

// Planning is how a plan stands between the data files and their tables.
type Planning struct {
	Stage plan.Stager
	// Digests has that of each file's content, by its table's name. Promoting has only these, and not the files.
	Digests map[string]string
}

// Defer has release called once this attempt at the apply has ended, whatever its outcome.
func (s *Scope) Defer(release func()) { s.deferred = append(s.deferred, release) }

// Release ends an attempt.
func (s *Scope) Release() {
	for _, release := range s.deferred {
		release()
	}
	s.deferred = nil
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
	// Variables has the text as written of each value that a variable went into, by its path. Unused defaults are left out.
	Variables map[string]string
	// DataNames gives the name in Data of each path that the entry's file imports.
	DataNames map[string]string
	Outcome
}

// NoteVariable adds to the entry's Variables.
func (e *Entry) NoteVariable(path, written string) {
	if e.Variables == nil {
		e.Variables = map[string]string{}
	}
	e.Variables[path] = written
}

// Outcome is what became of an entry.
type Outcome struct {
	Change                     catalogtype.Change
	Warnings, Unshared         []string
	Drift, Replaced, Conflicts []Mismatch
	// Table is set by a step of the stage [Tables], unless the table is to stay out of use. Preparing sets it to what
	// the step is expected to.
	Table *Table
	// Parts name the tables that are defined inside the entry.
	Parts []string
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
