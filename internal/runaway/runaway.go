// Package runaway keeps account of queries that go on after they were told to stop. An engine cannot be interrupted
// inside one call of a function, so a driver waits for it only briefly, and then leaves it to end by itself.
//
// The catalog marks a query's context with [Tracker.Watch], and a driver calls its engine through [Do].
package runaway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

const (
	// Grace is how long an engine has to stop.
	Grace = 2 * time.Second
	// A user who has maxPerUser runaway queries can start no other query, and with maxTotal nobody can.
	maxPerUser = 2
	maxTotal   = 32
)

// Tracker counts one catalog's runaway queries. It is safe for concurrent use.
type Tracker struct {
	logger *slog.Logger

	mu     sync.Mutex
	byUser map[string]int
	total  int
}

// NewTracker returns a tracker that logs each runaway query, and its end.
func NewTracker(logger *slog.Logger) *Tracker {
	return &Tracker{logger: logger, byUser: map[string]int{}}
}

type watchKey struct{}

type watch struct {
	*Tracker
	user string
}

// Watch returns the context for a user's query, unless too many have run away.
func (t *Tracker) Watch(ctx context.Context, user string) (context.Context, error) {
	t.mu.Lock()
	own := t.byUser[user]
	t.mu.Unlock()
	if own >= maxPerUser {
		return nil, fault.Unavailable("%d of your queries could not be stopped, and are still running: try again when they have ended", own)
	}
	return context.WithValue(ctx, watchKey{}, &watch{t, user}), t.Check()
}

// Unwatched returns a context under which [Do] always waits, as it must for a write.
func Unwatched(ctx context.Context) context.Context {
	return context.WithValue(ctx, watchKey{}, (*watch)(nil))
}

// Watched tells whether [Do] may give up under ctx.
func Watched(ctx context.Context) bool { return watchOf(ctx) != nil }

func watchOf(ctx context.Context) *watch {
	w, _ := ctx.Value(watchKey{}).(*watch)
	return w
}

// Check fails if so many queries have run away that no other is started.
func (t *Tracker) Check() error {
	if count, _ := t.Running(); count >= maxTotal {
		return fault.Unavailable("the warehouse is busy with %d queries that could not be stopped: try again when they have ended", count)
	}
	return nil
}

// Running returns how many runaway queries there are, and whose they are.
func (t *Tracker) Running() (count int, users []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total, slices.Sorted(maps.Keys(t.byUser))
}

func (w *watch) add(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.total += change
	if w.byUser[w.user] += change; w.byUser[w.user] == 0 {
		delete(w.byUser, w.user)
	}
}

// Do calls the engine, and returns true when the call has returned. If ctx is watched, and the call is still going
// [Grace] after ctx has ended, Do returns false. The call then keeps all that it uses, until cleanUp has run after it.
func Do(ctx context.Context, call, cleanUp func()) (returned bool) {
	w := watchOf(ctx)
	if w == nil {
		call()
		return true
	}
	done := make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		call()
	}()
	var panicked any
	select {
	case panicked = <-done:
	case <-ctx.Done():
		select {
		case panicked = <-done:
		case <-time.After(Grace):
			w.add(1)
			w.logger.ErrorContext(ctx, "a query could not be stopped, and is still running", "user", w.user)
			go w.await(context.WithoutCancel(ctx), done, cleanUp)
			return false
		}
	}
	if panicked != nil {
		panic(panicked) // The caller's goroutine is the one that can recover.
	}
	return true
}

func (w *watch) await(ctx context.Context, done <-chan any, cleanUp func()) {
	defer w.add(-1)
	began := time.Now()
	<-done
	cleanUp()
	w.logger.InfoContext(ctx, "a query that could not be stopped has ended", "user", w.user, "overran", Grace+time.Since(began))
}
