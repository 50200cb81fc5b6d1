package managed

import (
	"context"
	"maps"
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
	// holders has the record with each key digest that has been looked at, or nil if it is free.
	holders map[string]*entry
	// requests has the appended entries that have an idempotency key, by author and key.
	requests map[[2]string]*entry
}

type pending struct {
	*entry
	keyDigest string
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

// lookUp fills in holders for these digests.
func (l *ledger) lookUp(ctx context.Context, digests ...string) error {
	var unknown []string
	for _, digest := range digests {
		if _, known := l.holders[digest]; !known && digest != "" {
			unknown, l.holders[digest] = append(unknown, digest), nil
		}
	}
	for chunk := range slices.Chunk(unknown, pageRows) {
		entries, err := l.heads(ctx, l.table.ID, "h.key_digest <> '' AND h.key_digest IN (?)", store.In(chunk))
		if err != nil {
			return err
		}
		for i := range entries {
			row, err := decodeRow(&entries[i], l.table.Columns)
			if err != nil {
				return err
			}
			l.holders[l.columns.digest(row)] = &entries[i]
		}
	}
	return nil
}

// put appends row as the revision after head. For a new record, head has only a group.
func (l *ledger) put(ctx context.Context, head *entry, row warehouse.Row) (*entry, error) {
	digest := l.columns.digest(row)
	if err := l.lookUp(ctx, digest); err != nil {
		return nil, err
	}
	if holder := l.holders[digest]; holder != nil && holder.RecordID != head.RecordID {
		return nil, l.conflict(ctx, holder, "values."+l.table.Key[0], "another record has "+l.columns.describeKey(row)+": edit that one instead")
	}
	content, err := encodeRow(l.columns, row)
	if err != nil {
		return nil, err
	}
	return l.append(head, content, digest)
}

func (l *ledger) retract(head *entry) (*entry, error) {
	e, err := l.append(head, head.Content, "")
	if err == nil {
		e.Retracted = true
		l.row.Records--
	}
	return e, err
}

// append frees the key that head had, and takes the one with this digest.
func (l *ledger) append(head *entry, content []byte, digest string) (*entry, error) {
	e := &entry{
		TableID: l.table.ID, Position: l.row.Position + 1, RecordID: head.RecordID, Revision: head.Revision + 1, Added: head.Added,
		Author: l.who.ID, GroupID: head.GroupID, CreatedAt: store.At(l.ext.Now()), Content: content,
	}
	if e.Revision == 1 {
		e.RecordID, e.Added = naming.NewID(), e.Position
		l.row.Records++
	} else if len(l.table.Key) > 0 {
		before, err := decodeRow(head, l.table.Columns)
		if err != nil {
			return nil, err
		}
		l.holders[l.columns.digest(before)] = nil
	}
	if digest != "" {
		l.holders[digest] = e
	}
	l.row.Position = e.Position
	l.appended, l.changed[e.RecordID] = append(l.appended, e), pending{e, digest}
	return e, nil
}

// earlier returns the entry that the same request has already made, if it has.
func (l *ledger) earlier(ctx context.Context, req request) (e *entry, err error) {
	if err := req.check(); err != nil || req.key == "" {
		return nil, err
	}
	if e = l.requests[[2]string{l.who.ID, req.key}]; e == nil {
		e, err = store.Find[entry](ctx, l.db, "table_id = ? AND author = ? AND request_key = ? AND request_key <> ''", l.table.ID, l.who.ID, req.key)
	}
	if e != nil && e.RequestDigest != req.digest {
		return nil, fault.Conflict("the idempotency key %s was used for another request: use a new key for each", fault.Quote(req.key))
	}
	return e, err
}

func (l *ledger) remember(e *entry, req request) {
	if req.key != "" {
		e.RequestKey, e.RequestDigest = req.key, req.digest
		l.requests[[2]string{e.Author, req.key}] = e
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
	for p := range maps.Values(l.changed) {
		if p.Revision > 1 {
			moved = append(moved, p.Added)
		}
		if !p.Retracted {
			heads = append(heads, headRow{TableID: p.TableID, Added: p.Added, Position: p.Position, KeyDigest: p.keyDigest})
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
	return l.ext.Advance(ctx, l.who, l.table.ID, l.row.Position, l.row.Records)
}
