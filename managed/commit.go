package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

const (
	// maxBatch bounds the writes in one transaction.
	maxBatch = 500
	// commitTime bounds a transaction that no one caller may cancel, since it is for others too.
	commitTime = time.Minute
)

// job is one write, waiting to be committed.
type job struct {
	who access.Principal
	do  func(context.Context, *ledger) error
	// err may be read once done is closed.
	err  error
	done chan struct{}
}

// commit runs do in a transaction that it shares with whichever writes to the table are waiting.
// The caller whose turn it is carries that out for all. One that gives up before its write is taken
// has written nothing; after that, it waits for the outcome.
func (m *Tables) commit(ctx context.Context, who access.Principal, ref catalog.Ref, do func(context.Context, *ledger) error) error {
	lane, leave := m.writing.join(naming.Name(cmp.Or(ref.Space, catalog.DefaultSpace)) + "." + naming.Name(ref.Name))
	defer leave()
	j := &job{who: who, do: do, done: make(chan struct{})}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lane.add(j)
	for {
		var err error
		select {
		case <-j.done:
			return j.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		case lane.turn <- struct{}{}:
			err = m.lead(ctx, ref, lane, j)
		}
		if err == nil {
			continue
		}
		if lane.withdraw(j) {
			return err
		}
		<-j.done
		return j.err
	}
}

// lead commits one batch, and gives up the turn. It returns an error only if it took no batch.
func (m *Tables) lead(caller context.Context, ref catalog.Ref, lane *lane, own *job) error {
	defer func() { <-lane.turn }()
	select {
	case <-own.done:
		return nil
	default:
	}
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(caller), commitTime,
		fault.Unavailable("the catalog database did not take the write in time: try again, with the same idempotency key"))
	defer cancel()
	detach := context.AfterFunc(caller, cancel)
	defer detach()

	var batch []*job
	err := errors.New("the write was abandoned by a panic in another")
	defer func() {
		for _, j := range batch {
			j.err = cmp.Or(err, j.err)
			close(j.done)
		}
	}()
	// The batch is taken once the lock is held, so it has all that arrived during the wait.
	err = m.ext.Update(ctx, ref.Space, func(ctx context.Context) error {
		if !detach() {
			return context.Cause(caller)
		}
		batch = lane.take(maxBatch)
		return m.applyAll(ctx, ref, batch)
	})
	if batch != nil {
		return nil
	}
	return cmp.Or(context.Cause(caller), err)
}

// applyAll leaves each refusal with its job. Any other error fails them all.
func (m *Tables) applyAll(ctx context.Context, ref catalog.Ref, batch []*job) error {
	var l *ledger
	refusals := map[string]error{}
	for _, j := range batch {
		who := fmt.Sprintf("%#v", j.who)
		refusal, known := refusals[who]
		if !known {
			var table catalog.Table
			if table, refusal = m.admit(ctx, j.who, ref); refusal == nil && l == nil {
				s, err := m.load(ctx, j.who, table.ID)
				if err != nil {
					return err
				}
				l = newLedger(s)
			}
			refusals[who] = refusal
		}
		if j.err = refusal; refusal == nil {
			l.who = j.who
			j.err = j.do(ctx, l)
		}
		if j.err != nil && !fault.Refused(j.err) {
			return j.err
		}
	}
	if l == nil {
		return nil
	}
	return l.flush(ctx)
}
