package runner

import (
	"context"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/fault"
)

// maxStartedImports bounds those of one user, since each keeps its file on the disk while it waits.
const maxStartedImports = 100

// StartImport calls work, which makes one import with the context that it is given: of a file, a
// package, records or rows. It returns that import's pending runs as soon as its file or rows are saved
// in the catalog database. Until then a failure is an error, and afterwards it is in the runs. The rest
// belongs to [Runner.Run], and outlasts ctx. While Run is not going, this waits, and returns the runs as
// they ended.
//
// If Run stops or its process dies, the runs stay pending, and the next Run or [Runner.Drain] in any
// process finishes them. That does not call work again, so use the catalog's OnRun for what must follow.
//
// Imports into one table are made in the order in which they were started, in whichever process.
func (r *Runner) StartImport(ctx context.Context, who access.Principal, work func(context.Context) error) ([]catalog.Run, error) {
	if err := r.importOwner.admit(who.ID); err != nil {
		return nil, err
	}
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	started := &startedImport{r: r, cancel: cancel, detached: make(chan struct{}), release: func() {}}
	started.leaveCaller = context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	ended := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			started.leaveCaller()
			cancel(nil)
			r.importOwner.dismiss(who.ID)
			started.release()
			ended <- err
		}()
		defer fault.Recover(own, r.core.Meta.Logger, &err)
		err = work(load.WithStarter(own, started))
	}()
	select {
	case <-started.detached:
		return started.runs, nil
	case err := <-ended:
		if started.runs == nil {
			return nil, err
		}
	}
	runs := make([]catalog.Run, len(started.runs))
	for i, pending := range started.runs {
		var err error
		if runs[i], err = r.cat.Run(ctx, who, pending.Space, pending.ID); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// startedImport follows its caller until it is saved, and from then on [Runner.Run].
type startedImport struct {
	r           *Runner
	cancel      context.CancelCauseFunc
	leaveCaller func() bool
	runs        []catalog.Run
	detached    chan struct{}
	// release tells Run that the import has ended.
	release func()
}

func (s *startedImport) Detachable() bool {
	k := &s.r.importOwner
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.going()
}

func (s *startedImport) Started(runs []catalog.Run, saved bool) {
	if s.runs != nil {
		return
	}
	s.runs = runs
	k := &s.r.importOwner
	k.mu.Lock()
	defer k.mu.Unlock()
	if !saved || !k.going() {
		return
	}
	if callerWaits := s.leaveCaller(); !callerWaits {
		return
	}
	work, leaveRun := k.work, context.AfterFunc(k.ctx, func() {
		time.AfterFunc(s.r.importGrace, func() { s.cancel(lease.ErrStopped) })
	})
	work.Add(1)
	s.release = func() {
		leaveRun()
		work.Done()
	}
	close(s.detached)
}

func (s *startedImport) Slot(ctx context.Context) (release func()) { return s.r.imports.Take(ctx) }

// importOwner owns started imports, on behalf of a call of Run.
type importOwner struct {
	mu   sync.Mutex
	ctx  context.Context
	work *sync.WaitGroup
	// open counts each user's imports that have not ended.
	open map[string]int
}

// going tells whether a call of Run takes in imports. It needs the lock.
func (k *importOwner) going() bool { return k.work != nil && k.ctx.Err() == nil }

// keep takes in imports until the function that it returns is called.
func (k *importOwner) keep(ctx context.Context, work *sync.WaitGroup) (stop func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ctx, k.work = ctx, work
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.work == work {
			k.ctx, k.work = nil, nil
		}
	}
}

func (k *importOwner) admit(user string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open[user] >= maxStartedImports {
		return fault.TooLarge("you have %d imports under way, which is the limit: wait for some to end", maxStartedImports)
	}
	k.open[user]++
	return nil
}

func (k *importOwner) dismiss(user string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.open[user]--
	if k.open[user] == 0 {
		delete(k.open, user)
	}
}
