package contract

import "context"

type watcherKey struct{}

// Watch returns a context under which an import gives started the ids of its runs, as soon as they
// are recorded. A nil function stops the watching.
func Watch(ctx context.Context, started func(runs []string)) context.Context {
	return context.WithValue(ctx, watcherKey{}, started)
}

// Started tells whoever watches ctx.
func Started(ctx context.Context, runs ...string) {
	if started, _ := ctx.Value(watcherKey{}).(func([]string)); started != nil {
		started(runs)
	}
}

// Prepared is an import that a module has read, and will itself write.
type Prepared struct {
	Warnings []string
	// Commit runs under the space's lock, in the transaction that ends the run.
	Commit func(context.Context) error
}
