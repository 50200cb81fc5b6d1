package gate

import (
	"context"
	"slices"
	"sync"
)

// slots is a semaphore that callers share fairly. A caller gets a slot only while it holds fewer than are free, so
// each takes at most half of what the others leave. Of those who wait, the one who holds the fewest goes first.
type slots struct {
	size int

	mu      sync.Mutex
	free    int
	held    map[string]int
	waiting []*waiter
}

type waiter struct {
	caller  string
	granted chan struct{}
}

func newSlots(size int) *slots { return &slots{size: size, free: size, held: map[string]int{}} }

// acquire waits for a slot until ctx ends. If it gets none, it tells how many the caller holds.
func (s *slots) acquire(ctx context.Context, caller string) (held int, granted bool) {
	w := &waiter{caller, make(chan struct{})}
	s.mu.Lock()
	s.waiting = append(s.waiting, w)
	s.grant()
	s.mu.Unlock()
	select {
	case <-w.granted:
		return 0, true
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.waiting, w)
	if at < 0 {
		return 0, true
	}
	s.waiting = slices.Delete(s.waiting, at, at+1)
	return s.held[caller], false
}

func (s *slots) release(caller string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if s.held[caller]--; s.held[caller] == 0 {
		delete(s.held, caller)
	}
	s.grant()
}

// grant hands out all the slots that it can. The caller holds mu.
func (s *slots) grant() {
	for len(s.waiting) > 0 {
		next := slices.MinFunc(s.waiting, func(a, b *waiter) int { return s.held[a.caller] - s.held[b.caller] })
		if s.held[next.caller] >= s.free {
			return
		}
		s.free--
		s.held[next.caller]++
		s.waiting = slices.DeleteFunc(s.waiting, func(w *waiter) bool { return w == next })
		close(next.granted)
	}
}
