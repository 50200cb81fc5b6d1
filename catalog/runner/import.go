package runner

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
)

// keeper is a call of Run, as the owner of detached work.
type keeper struct {
	mu   sync.Mutex
	ctx  context.Context
	work *sync.WaitGroup
}

// keep takes in detached work until the function that it returns is called.
func (k *keeper) keep(ctx context.Context, work *sync.WaitGroup) (stop func()) {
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

// StartImport calls work, which makes one import into the space from the reader that it is given, and
// returns that import's runs as soon as they are recorded and content has been read to its end. Until
// then a failure is an error, and afterwards it is in the runs. The rest of the work belongs to
// [Runner.Run], and outlasts ctx and content. While Run is not going, this waits for the end.
func (r *Runner) StartImport(ctx context.Context, who access.Principal, space string, content io.Reader, work func(context.Context, io.Reader) error) ([]catalog.Run, error) {
	file := &arrival{content: content}
	err := r.detach(ctx, func(ctx context.Context, detach func()) error {
		file.detach = detach
		return work(contract.Watch(ctx, file.started), file)
	})
	if err != nil && !file.ready() {
		return nil, err
	}
	runs := make([]catalog.Run, len(file.runs))
	for i, id := range file.runs {
		if runs[i], err = r.cat.Run(ctx, who, space, id); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// arrival is an import's file. Once that is whole and has its runs, no field changes again.
type arrival struct {
	content io.Reader
	whole   bool
	runs    []string
	detach  func()
}

func (a *arrival) ready() bool { return a.whole && a.runs != nil }

func (a *arrival) Read(p []byte) (int, error) {
	if a.whole {
		return 0, io.EOF
	}
	n, err := a.content.Read(p)
	if a.whole = errors.Is(err, io.EOF); a.ready() {
		a.detach()
	}
	return n, err
}

func (a *arrival) started(runs []string) {
	if a.ready() {
		return
	}
	if a.runs = append(a.runs, runs...); a.ready() {
		a.detach()
	}
}

// detach calls work, and returns its error, or nil as soon as it calls its own detach. That does
// nothing while Run is not going.
func (r *Runner) detach(ctx context.Context, work func(ctx context.Context, detach func()) error) error {
	k := &r.keeper
	k.mu.Lock()
	if k.work == nil {
		k.mu.Unlock()
		return work(ctx, func() {})
	}
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	follow := func(leader context.Context) func() bool {
		return context.AfterFunc(leader, func() { cancel(context.Cause(leader)) })
	}
	leaveCaller, leaveRun := follow(ctx), follow(k.ctx)
	outcome := make(chan error, 2)
	k.work.Go(func() {
		defer cancel(nil)
		defer leaveRun()
		defer leaveCaller()
		var err error
		defer func() { outcome <- err }()
		defer fault.Recover(own, r.ext.Logger(), &err)
		err = work(own, func() {
			if leaveCaller() {
				outcome <- nil
			}
		})
	})
	k.mu.Unlock()
	return <-outcome
}
