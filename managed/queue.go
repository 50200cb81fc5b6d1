package managed

import (
	"slices"
	"sync"
)

// queues has a queue for each table that this process is working on. The zero value is ready.
type queues struct {
	mu    sync.Mutex
	byKey map[string]*queue
}

// queue is a table's lock within this process, and the writes that wait for it.
type queue struct {
	// lock is taken by sending to it, so that a caller can stop waiting.
	lock  chan struct{}
	users int
	// cached is the table as the last commit found it. The lock guards it.
	cached *session
	// answered counts the callers that the last commit has answered, and that have yet to return.
	answered sync.WaitGroup

	mu      sync.Mutex
	waiting []*write
}

// join returns the queue with this key, which lasts until all its users have left.
func (qs *queues) join(key string) (q *queue, leave func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.byKey == nil {
		qs.byKey = map[string]*queue{}
	}
	if qs.byKey[key] == nil {
		qs.byKey[key] = &queue{lock: make(chan struct{}, 1)}
	}
	q = qs.byKey[key]
	q.users++
	return q, func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.users--
		if q.users == 0 {
			delete(qs.byKey, key)
		}
	}
}

func (q *queue) add(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, w)
}

// take removes the writes that have waited longest.
func (q *queue) take(most int) []*write {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := slices.Clone(q.waiting[:min(most, len(q.waiting))])
	q.waiting = slices.Delete(q.waiting, 0, len(taken))
	return taken
}

// withdraw removes a write from the queue, or reports that a batch has taken it.
func (q *queue) withdraw(w *write) (taken bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.waiting, w)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at < 0
}
