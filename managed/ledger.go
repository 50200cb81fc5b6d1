package managed

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// ledger is a table during one writing transaction: what is stored, with what has been appended
// since laid over it. A write that is refused must append nothing. The session's principal is
// whoever is writing at the moment.
type ledger struct {
	*session
	appended []*entry
	// changed has the last entry of each record that was written, by id.
	changed map[string]pending
	// holders has the record with each stored key that has been looked at, or nil if it is free.
	holders map[string]*entry
	// expected has the keys that the next look will be for.
	expected []string
	// requests has the appended entries that have an idempotency key, by author and key.
	requests map[[2]string]*entry
}

type pending struct {
	*entry
	key string
	row warehouse.Row
}

func newLedger(s *session) *ledger {
	return &ledger{session: s, changed: map[string]pending{}, holders: map[string]*entry{}, requests: map[[2]string]*entry{}}
}

func (l *ledger) head(ctx context.Context, id string) (*entry, error) {
	if p, ok := l.changed[id]; ok {
		return p.entry, nil
	}
	return l.session.head(ctx, id)
}

// expect names a key that a write will ask about, so that one statement can look up many.
func (l *ledger) expect(key string) {
	if _, known := l.holders[key]; !known && key != "" {
		l.expected = append(l.expected, key)
	}
}

// lookUp fills in holders for the keys that are expected.
func (l *ledger) lookUp(ctx context.Context) error {
	unknown := slices.DeleteFunc(l.expected, func(key string) bool { _, known := l.holders[key]; return known })
	l.expected = nil
	for chunk := range slices.Chunk(unknown, pageRows) {
		entries, err := l.headsWith(ctx, chunk)
		if err != nil {
			return err
		}
		for _, key := range chunk {
			l.holders[key] = nil
		}
		for i := range entries {
			row, err := l.decodeRow(&entries[i], l.table.Columns)
			if err != nil {
				return err
			}
			l.holders[l.keyOf(row)] = &entries[i]
		}
	}
	return nil
}

// put appends row as the revision after head. For a new record, head has only a group.
func (l *ledger) put(ctx context.Context, head *entry, row warehouse.Row) (*entry, error) {
	key := l.keyOf(row)
	l.expect(key)
	if err := l.lookUp(ctx); err != nil {
		return nil, err
	}
	if holder := l.holders[key]; holder != nil && holder.RecordID != head.RecordID {
		return nil, l.conflict(ctx, holder, "values."+l.table.Key[0], "another record has "+l.columns.describeKey(row)+": edit that one instead")
	}
	return l.append(head, row, key)
}

func (l *ledger) retract(head *entry) (*entry, error) {
	row, err := l.decodeRow(head, l.table.Columns)
	if err != nil {
		return nil, err
	}
	e, err := l.append(head, row, "")
	if err == nil {
		e.Retracted = true
		l.row.Records--
	}
	return e, err
}

// append frees the key that head had, and takes this one.
func (l *ledger) append(head *entry, row warehouse.Row, key string) (*entry, error) {
	content, err := encodeRow(l.columns, row)
	if err != nil {
		return nil, err
	}
	e := &entry{
		TableID: l.table.ID, Position: l.row.Position + 1, RecordID: head.RecordID, Revision: head.Revision + 1, Added: head.Added,
		Author: l.who.ID, GroupID: head.GroupID, CreatedAt: store.At(l.core.Meta.Now()),
	}
	if e.Revision == 1 {
		e.RecordID, e.Added = naming.NewID(), e.Position
		l.row.Records++
	} else if len(l.table.Key) > 0 {
		before, err := l.decodeRow(head, l.table.Columns)
		if err != nil {
			return nil, err
		}
		l.holders[l.keyOf(before)] = nil
	}
	if key != "" {
		l.holders[key] = e
	}
	e.Content, l.row.Position = l.key.Seal(content, e.place()), e.Position
	l.appended, l.changed[e.RecordID] = append(l.appended, e), pending{e, key, row}
	return e, nil
}

// record spares decoding an entry that has just been appended.
func (l *ledger) record(ctx context.Context, e *entry) (Record, error) {
	if p := l.changed[e.RecordID]; p.entry == e {
		return l.recordWith(ctx, e, p.row)
	}
	return l.session.record(ctx, e)
}

// earlier returns the entry that the same request has already made, if it has.
func (l *ledger) earlier(ctx context.Context, req request) (e *entry, err error) {
	if err := req.check(); err != nil || req.key == "" {
		return nil, err
	}
	stored := l.storedRequest(req)
	if e = l.requests[[2]string{l.who.ID, stored.key}]; e == nil {
		e, err = store.Find[entry](ctx, l.db, "table_id = ? AND author = ? AND request_key = ? AND request_key <> ''", l.table.ID, l.who.ID, stored.key)
	}
	if e != nil && e.RequestDigest != stored.digest {
		return nil, fault.Conflict("the idempotency key %s was used for another request: use a new key for each", fault.Quote(req.key))
	}
	return e, err
}

func (l *ledger) remember(e *entry, req request) {
	if req.key != "" {
		stored := l.storedRequest(req)
		e.RequestKey, e.RequestDigest = stored.key, stored.digest
		l.requests[[2]string{e.Author, stored.key}] = e
	}
}

// flush stores what was appended, and makes it a version.
func (l *ledger) flush(ctx context.Context) error {
	if len(l.appended) == 0 {
		return nil
	}
	if err := insertAll(ctx, l.db, l.appended); err != nil {
		return err
	}
	var moved []int64
	var heads []headRow
	for _, e := range l.appended {
		p := l.changed[e.RecordID]
		if p.entry != e {
			continue
		}
		if p.Revision > 1 {
			moved = append(moved, p.Added)
		}
		if !p.Retracted {
			heads = append(heads, headRow{TableID: p.TableID, Added: p.Added, Position: p.Position, RecordKey: p.key})
		}
	}
	// All go before any comes back, since records may have exchanged keys.
	for chunk := range slices.Chunk(moved, pageRows) {
		if _, err := l.db.Exec(ctx, "DELETE FROM vintage_managed_heads WHERE table_id = ? AND added IN (?)", l.table.ID, store.In(chunk)); err != nil {
			return err
		}
	}
	if err := insertAll(ctx, l.db, heads); err != nil {
		return err
	}
	if err := l.db.Save(ctx, l.row, "position", "records"); err != nil {
		return err
	}
	return l.core.Runs.Advance(ctx, l.table, l.row.Position, l.row.Records)
}
