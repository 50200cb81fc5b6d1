package connector

import (
	"context"
	"sync"

	"github.com/vintage-data/vintage/warehouse"
)

// flights lets identical reads that overlap share one query. The first reads the source, and the
// others copy what it staged, inside the warehouse, so the rows need not fit in memory.
type flights struct {
	mu      sync.Mutex
	running map[string]*flight
}

type flight struct {
	done   chan struct{}
	result staged
	err    error
	// abandoned says that the leader's caller gave up, which is no reason for the others to fail.
	abandoned bool
	followers sync.WaitGroup
}

// copier copies a relation into a table that the caller's own lease owns.
type copier func(warehouse.Relation) (warehouse.Stored, error)

// share calls read, unless a read with the same key is under way. Then it waits, and copies that result.
func (fs *flights) share(ctx context.Context, key string, read func() (staged, error), duplicate copier) (staged, error) {
	for {
		f, leads := fs.join(key)
		if leads {
			f.abandoned = true // It stays so if read panics.
			defer fs.finish(key, f)
			f.result, f.err = read()
			f.abandoned = ctx.Err() != nil
			return f.result, f.err
		}
		if result, again, err := f.follow(ctx, duplicate); !again {
			return result, err
		}
	}
}

func (fs *flights) join(key string) (_ *flight, leads bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.running[key]; f != nil {
		f.followers.Add(1)
		return f, false
	}
	fs.running[key] = &flight{done: make(chan struct{})}
	return fs.running[key], true
}

// finish wakes the followers and waits for them, since the staged tables last only as long as the
// leader's lease.
func (fs *flights) finish(key string, f *flight) {
	fs.mu.Lock()
	delete(fs.running, key)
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
