// Package recall remembers what an engine has said of some SQL, for as long as one call lasts. That lets a save ask
// before it takes a lock, and find the answers waiting when it asks again under it.
package recall

import (
	"context"
	"sync"
)

type contextKey struct{}

// With returns a context in which [Do] remembers.
func With(ctx context.Context) context.Context {
	if ctx.Value(contextKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, new(sync.Map))
}

// Do calls ask, unless it has succeeded before with an equal key and type of answer. The key must cover all that the
// answer depends on, and callers must not change the answer.
func Do[K comparable, T any](ctx context.Context, key func() K, ask func() (T, error)) (T, error) {
	answers, _ := ctx.Value(contextKey{}).(*sync.Map)
	if answers == nil {
		return ask()
	}
	type question struct{ key K } // Each K and T makes another type of it.
	asked := question{key: key()}
	known, _ := answers.Load(asked)
	if answer, found := known.(T); found {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		answers.Store(asked, answer)
	}
	return answer, err
}
