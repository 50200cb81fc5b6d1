package contract

import "context"

// Watcher follows an import that its caller does not wait for.
type Watcher[Run any] interface {
	// Started is given the pending runs, once the file has arrived.
	Started(runs []Run)
	// Turn waits until the import may begin or ctx ends, and returns what ends the turn.
	Turn(ctx context.Context) (release func())
}

type watcherKey struct{}

// Watch returns a context under which an import reports to w. Nil stops the watching.
func Watch[Run any](ctx context.Context, w Watcher[Run]) context.Context {
	return context.WithValue(ctx, watcherKey{}, w)
}

// WatcherOf returns nil if ctx has none.
func WatcherOf[Run any](ctx context.Context) Watcher[Run] {
	w, _ := ctx.Value(watcherKey{}).(Watcher[Run])
	return w
}

// Prepared is an import that a module has read, and will itself write.
type Prepared struct {
	Warnings []string
	// Commit runs under the space's lock, in the transaction that ends the run.
	Commit func(context.Context) error
}
