package runner

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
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

// Detach calls work, and returns its error, or nil as soon as it calls detach. From then on the work
// belongs to [Runner.Run] and outlasts ctx, as an import may outlast the request that brought its
// file. While Run is not going, detach does nothing, and so this waits for the end.
func (r *Runner) Detach(ctx context.Context, work func(ctx context.Context, detach func()) error) error {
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
		// net/http guards only its own goroutine, and an odd file must not end the process.
		defer func() {
			if cause := recover(); cause != nil {
				r.ext.Logger().ErrorContext(own, "detached work panicked", "error", cause, "stack", string(debug.Stack()))
				outcome <- errors.New("the work failed by a fault of its own, and the log says where")
			}
		}()
		outcome <- work(own, func() {
			if leaveCaller() {
				outcome <- nil
			}
		})
	})
	k.mu.Unlock()
	return <-outcome
}
