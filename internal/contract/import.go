package contract

import (
	"context"
	"encoding/json"
	"io"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// Import is rows that have arrived for one or more tables.
type Import struct {
	Space string
	// Tables are made in this order, each by a run of its own.
	Tables []string
	// Make is the first attempt.
	Make Importer

	// The rest is used only if the caller does not wait, so that any process can finish the import.

	// Kind names the module's [Importer] that makes later attempts.
	Kind string
	// Options are all that it needs besides the file.
	Options json.RawMessage
	// Save writes the file.
	Save func(io.Writer) error
}

// Importer gives each table that is left of an attempt to Land or Track, in order.
type Importer func(context.Context, Attempt) error

// Attempt is one try at an import, whose turn has come.
type Attempt struct {
	// Who is the actor, with the rights that they have now.
	Who    access.Principal
	Space  string
	Tables []string
	// Made counts the tables that earlier attempts have committed. They are the first ones.
	Made int
	// Options and File are what the import saved, and nil if its caller waits.
	Options json.RawMessage
	File    io.Reader
	// Lease is the one under which the import's runs wait. It is empty if none was recorded ahead.
	Lease string
}

// Prepared is an import that a module has read, and will itself write.
type Prepared struct {
	Warnings []string
	// Commit runs under the space's lock, in the transaction that ends the run.
	Commit func(context.Context) error
}

// ErrStopped is the cause of a context's end that puts its import back to wait. Any other cancels it.
var ErrStopped = fault.Unavailable("the import was stopped with its runner, and the next runner finishes it")

// Starter stands for a caller who would rather not wait for an import.
type Starter[Run any] interface {
	// Detachable tells whether the import can outlast the call.
	Detachable() bool
	// Started is given the pending runs, once they are recorded. Saved says that the file is too.
	Started(runs []Run, saved bool)
	// Slot waits until the import may begin or ctx ends, and returns what frees the slot.
	Slot(ctx context.Context) (release func())
}

type starterKey struct{}

// WithStarter returns a context whose import reports to s. It is a context because the host's own
// function stands between the runner and the import.
func WithStarter[Run any](ctx context.Context, s Starter[Run]) context.Context {
	return context.WithValue(ctx, starterKey{}, s)
}

// StarterOf returns nil if ctx has none.
func StarterOf[Run any](ctx context.Context) Starter[Run] {
	s, _ := ctx.Value(starterKey{}).(Starter[Run])
	return s
}
