package managed

import (
	"slices"
	"sync"
)

// lanes lets this process's callers take turns at a table. The zero value is ready.
type lanes struct {
	mu    sync.Mutex
	byKey map[string]*lane
}

type lane struct {
	// turn is held by sending to it.
	turn  chan struct{}
	users int
	// last is the table as the last commit found it. It goes with the turn.
	last *session
	// leaving counts the callers that the last commit has answered, and that have yet to return.
	leaving sync.WaitGroup

	mu      sync.Mutex
	waiting []*job
}

// join returns the lane with this key, which lasts until all its users have left.
func (ls *lanes) join(key string) (l *lane, leave func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byKey == nil {
		ls.byKey = map[string]*lane{}
	}
	if l = ls.byKey[key]; l == nil {
		l = &lane{turn: make(chan struct{}, 1)}
		ls.byKey[key] = l
	}
	l.users++
	return l, func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(ls.byKey, key)
		}
	}
}

func (l *lane) add(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, j)
}

// take removes the jobs that have waited longest.
func (l *lane) take(most int) []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := slices.Clone(l.waiting[:min(most, len(l.waiting))])
	l.waiting = slices.Delete(l.waiting, 0, len(taken))
	return taken
}

// withdraw removes a job, unless it has been taken.
func (l *lane) withdraw(j *job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.waiting, j)
	if at >= 0 {
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
	return at >= 0
}
