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
	// plan, if there is one, runs before any job of the batch is done.
	plan func(*ledger)
	do   func(context.Context, *ledger) error
	// err may be read once done is closed.
	err  error
	done chan struct{}
}

// commit does a job in a transaction that it shares with whichever writes to the table are waiting.
// The caller whose turn it is carries that out for all. One that gives up before its write is taken
// has written nothing; after that, it waits for the outcome.
func (m *Tables) commit(ctx context.Context, ref catalog.Ref, j *job) (err error) {
	lane, leave := m.writing.join(laneKey(ref))
	defer leave()
	j.done = make(chan struct{})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lane.add(j)
	defer func() {
		if !lane.withdraw(j) {
			<-j.done
			err = j.err
			lane.leaving.Done()
		}
	}()
	for err == nil {
		select {
		case <-j.done:
			return j.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		case lane.turn <- struct{}{}:
			err = m.lead(ctx, ref, lane, j)
		}
	}
	return err
}

func laneKey(ref catalog.Ref) string {
	return cmp.Or(ref.Space, catalog.DefaultSpace) + "." + naming.Name(ref.Name)
}

// lead commits one batch, and gives up the turn. It returns an error only if it took no batch.
func (m *Tables) lead(caller context.Context, ref catalog.Ref, lane *lane, own *job) error {
	defer func() { <-lane.turn }()
	select {
	case <-own.done:
		return nil
	default:
	}
	// They only have to be scheduled, and any that write again at once then join this batch.
	lane.leaving.Wait()
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(caller), commitTime,
		fault.Unavailable("the catalog database did not take the write in time: try again, with the same idempotency key"))
	defer cancel()
	detach := context.AfterFunc(caller, cancel)
	defer detach()

	var batch []*job
	err := errors.New("the write was abandoned by a panic in another")
	defer func() {
		lane.leaving.Add(len(batch))
		for _, j := range batch {
			j.err = cmp.Or(err, j.err)
			close(j.done)
		}
	}()
	// The batch is taken once the lock is held, so it has all that arrived during the wait.
	err = m.core.Meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		if !detach() {
			return context.Cause(caller)
		}
		batch = lane.take(maxBatch)
		return m.applyAll(ctx, ref, lane, batch)
	})
	if batch != nil {
		return nil
	}
	return cmp.Or(context.Cause(caller), err)
}

// admitAll leaves a refusal with each job whose caller may not read the table. It returns the table,
// unless it refuses them all.
func (m *Tables) admitAll(ctx context.Context, ref catalog.Ref, jobs []*job) (admitted catalog.Table, err error) {
	refusals := map[string]error{}
	for _, j := range jobs {
		who := fmt.Sprintf("%#v", j.who)
		if _, known := refusals[who]; !known {
			table, err := m.admit(ctx, j.who, ref)
			if err == nil {
				admitted = table
			} else if !fault.Refused(err) {
				return admitted, err
			}
			refusals[who] = err
		}
		j.err = refusals[who]
	}
	return admitted, nil
}

// applyAll leaves each refusal with its job. Any other error fails them all.
func (m *Tables) applyAll(ctx context.Context, ref catalog.Ref, lane *lane, batch []*job) error {
	table, err := m.admitAll(ctx, ref, batch)
	if err != nil || table.ID == "" {
		return err
	}
	if lane.last, err = m.reload(ctx, lane.last, table); err != nil {
		return err
	}
	l := newLedger(lane.last)
	for _, j := range batch {
		if j.err == nil && j.plan != nil {
			j.plan(l)
		}
	}
	for _, j := range batch {
		if j.err != nil {
			continue
		}
		l.who = j.who
		if j.err = j.do(ctx, l); j.err != nil && !fault.Refused(j.err) {
			return j.err
		}
	}
	return l.flush(ctx)
}
