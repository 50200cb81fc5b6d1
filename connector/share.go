package connector

import (
	"context"
	"sync"

	"github.com/vintage-data/vintage/warehouse"
)

// flights lets identical reads that overlap share one query. The first reads the source, and the
// others copy what it staged, inside the warehouse, so the rows need not fit in memory.
//
// A query that has begun could miss a write made since, so no read joins it. Those that arrive
// meanwhile wait for it, and share the next.
type flights struct {
	mu sync.Mutex
	// latest has the last flight to be planned for each key.
	latest map[string]*flight
}

type flight struct {
	// begun is guarded by the flights' mutex.
	begun  bool
	done   chan struct{}
	result staged
	err    error
	// abandoned says that the leader's caller gave up, which is no reason for the others to fail.
	abandoned bool
	followers sync.WaitGroup
}

// copier copies a relation into a table that the caller's own lease owns.
type copier func(warehouse.Relation) (warehouse.Stored, error)

// share calls read, unless a read with the same key is waiting to begin. Then it copies that result.
func (fs *flights) share(ctx context.Context, key string, read func() (staged, error), duplicate copier) (staged, error) {
	for {
		f, ahead, leads := fs.join(key)
		if leads {
			return fs.lead(ctx, key, f, ahead, read)
		}
		if result, again, err := f.follow(ctx, duplicate); !again {
			return result, err
		}
	}
}

// join gives a leader the flight that is ahead of its own, if there is one.
func (fs *flights) join(key string) (f, ahead *flight, leads bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	last := fs.latest[key]
	if last != nil && !last.begun {
		last.followers.Add(1)
		return last, nil, false
	}
	fs.latest[key] = &flight{done: make(chan struct{})}
	return fs.latest[key], last, true
}

func (fs *flights) lead(ctx context.Context, key string, f, ahead *flight, read func() (staged, error)) (staged, error) {
	f.abandoned = true // It stays so if read panics.
	defer fs.finish(key, f)
	if ahead != nil {
		select {
		case <-ahead.done:
		case <-ctx.Done():
			return staged{}, context.Cause(ctx)
		}
	}
	fs.mu.Lock()
	f.begun = true
	fs.mu.Unlock()
	f.result, f.err = read()
	f.abandoned = ctx.Err() != nil
	return f.result, f.err
}

// finish wakes the followers and waits for them, since the staged tables last only as long as the
// leader's lease.
func (fs *flights) finish(key string, f *flight) {
	fs.mu.Lock()
	if fs.latest[key] == f {
		delete(fs.latest, key)
	}
	fs.mu.Unlock()
	close(f.done)
	f.followers.Wait()
}

func (f *flight) follow(ctx context.Context, duplicate copier) (result staged, again bool, err error) {
	defer f.followers.Done()
	select {
	case <-f.done:
	case <-ctx.Done():
		return result, false, context.Cause(ctx)
	}
	if f.abandoned || f.err != nil {
		return result, f.abandoned, f.err
	}
	result.findings = f.result.findings
	for _, relation := range f.result.relations {
		stored, err := duplicate(relation)
		if err != nil {
			return result, false, err
		}
		result.relations = append(result.relations, stored.Relation)
	}
	return result, false, nil
}
