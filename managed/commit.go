package managed

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

const (
	// maxBatch bounds the writes in one transaction.
	maxBatch = 500
	// commitTime bounds a transaction, which no single caller may cancel because it serves several.
	commitTime = time.Minute
)

// write is one addition, edit or retraction that waits to be committed.
type write struct {
	who access.Principal
	req request
	// prepare is optional, and runs before any write of the batch is applied. It returns the stored key
	// that apply will need, so that one statement can look up the keys of the whole batch.
	prepare func(*session) (key string)
	// apply appends the write's one entry.
	apply func(context.Context, *logTx) (*entry, error)

	// record and err may be read once done is closed.
	record Record
	err    error
	done   chan struct{}
}

// commit applies a write in a transaction that it shares with the other waiting writes to the table.
// The caller that gets the table's lock runs the transaction for all. A caller that gives up before
// a batch takes its write has written nothing. After that, it waits for the outcome.
func (m *Tables) commit(ctx context.Context, ref catalog.Ref, w *write) (record Record, err error) {
	if ctx.Err() != nil {
		return Record{}, context.Cause(ctx)
	}
	q, leave := m.writing.join(queueKey(ref))
	defer leave()
	w.done = make(chan struct{})
	q.add(w)
	defer func() {
		if taken := q.withdraw(w); taken {
			<-w.done
			record, err = w.record, w.err
			q.answered.Done()
		}
	}()
	for err == nil {
		select {
		case <-w.done:
			return w.record, w.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		case q.lock <- struct{}{}:
			err = m.commitBatch(ctx, ref, q, w)
		}
	}
	return Record{}, err
}

// queueKey is the reference as it is written, since only the catalog can tell that two mean one table.
func queueKey(ref catalog.Ref) string { return strconv.Quote(ref.Space) + ref.Name }

// commitBatch commits one batch, and releases the queue's lock. It returns an error only if it took no batch.
func (m *Tables) commitBatch(caller context.Context, ref catalog.Ref, q *queue, own *write) error {
	defer func() { <-q.lock }()
	select {
	case <-own.done:
		return nil
	default:
	}
	// This wait is short, and lets callers that write again at once join this batch.
	q.answered.Wait()
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(caller), commitTime,
		fault.Unavailable("the catalog database did not take the write in time: try again, with the same idempotency key"))
	defer cancel()
	detach := context.AfterFunc(caller, cancel)
	defer detach()

	var batch []*write
	err := errors.New("the write was abandoned by a panic in another")
	defer func() {
		q.answered.Add(len(batch))
		for _, w := range batch {
			if err := cmp.Or(err, w.err); err != nil {
				w.record, w.err = Record{}, err
			}
			close(w.done)
		}
	}()
	// The batch is taken once the space is locked, so it has all that arrived during the wait.
	err = m.core.Meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		if detached := detach(); !detached {
			return context.Cause(caller)
		}
		batch = q.take(maxBatch)
		return m.applyBatch(ctx, ref, q, batch)
	})
	if batch != nil {
		return nil
	}
	return cmp.Or(context.Cause(caller), err)
}

// authorize refuses each write whose caller may not read the table, and returns the others with the table.
func (m *Tables) authorize(ctx context.Context, ref catalog.Ref, batch []*write) (table catalog.Table, allowed []*write, _ error) {
	principals := make([]access.Principal, len(batch))
	for i, w := range batch {
		principals[i] = w.who
	}
	t, answers, err := m.core.Access.FindTableForEach(ctx, principals, ref, access.Read)
	if err != nil {
		return table, nil, err
	}
	for i, w := range batch {
		w.err = answers[i].Refusal
		if w.err == nil {
			w.err = m.checkRecords(ctx, w.who, t)
		}
		if w.err == nil {
			allowed = append(allowed, w)
		} else if !fault.Refused(w.err) {
			return table, nil, w.err
		}
	}
	if len(allowed) > 0 {
		table = t.Public(access.Read)
	}
	return table, allowed, nil
}

// applyBatch records each refusal in its write. Any other error fails the whole batch.
func (m *Tables) applyBatch(ctx context.Context, ref catalog.Ref, q *queue, batch []*write) error {
	table, allowed, err := m.authorize(ctx, ref, batch)
	if err != nil || len(allowed) == 0 {
		return err
	}
	q.cached, err = m.reload(ctx, q.cached, table)
	if err != nil {
		return err
	}
	tx := newLogTx(q.cached)
	var keys []string
	for _, w := range allowed {
		if w.prepare != nil {
			keys = append(keys, w.prepare(tx.session))
		}
	}
	if err := tx.loadKeys(ctx, keys...); err != nil {
		return err
	}
	for _, w := range allowed {
		tx.who = w.who
		w.record, w.err = w.applyOnce(ctx, tx)
		if w.err != nil && !fault.Refused(w.err) {
			return w.err
		}
	}
	return tx.flush(ctx)
}

// applyOnce applies the write, unless its request has been applied before.
func (w *write) applyOnce(ctx context.Context, tx *logTx) (Record, error) {
	e, err := tx.findRequest(ctx, w.req)
	if err != nil {
		return Record{}, err
	}
	if e == nil {
		if e, err = w.apply(ctx, tx); err != nil {
			return Record{}, err
		}
		tx.saveRequest(e, w.req)
	}
	return tx.record(ctx, e)
}
