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

// logTx is a table's log during one writing transaction: the stored entries, and those appended since.
// A write that is refused must append nothing. The session's principal is whoever is writing at the moment.
type logTx struct {
	*session
	appended []*entry
	// heads has the last appended entry of each record, by id.
	heads map[string]*entry
	// byKey has the records with each stored key that has been looked up: none, one, or twins.
	byKey map[string][]*entry
	// requests has the appended entries that have an idempotency key, by author and key.
	requests map[[2]string]*entry
	// matched has the values that have been found in other tables, by the field of the reference.
	matched map[string]map[warehouse.Value]bool
	// referrers is nil until a key is to be taken away.
	referrers []referrer
}

func newLogTx(s *session) *logTx {
	return &logTx{
		session: s, heads: map[string]*entry{}, byKey: map[string][]*entry{}, requests: map[[2]string]*entry{},
		matched: map[string]map[warehouse.Value]bool{},
	}
}

// loadKeys fills in byKey for those of the keys that it lacks, less the records that have since left them.
func (tx *logTx) loadKeys(ctx context.Context, keys ...string) error {
	// If the query named the table, SQLite would scan that for a long list.
	const query = selectHeads + "h.record_key <> '' AND h.record_key IN (?)"
	unknown := slices.DeleteFunc(keys, func(key string) bool {
		_, known := tx.byKey[key]
		return known || key == ""
	})
	for chunk := range slices.Chunk(unknown, pageRows) {
		entries, err := tx.entries(ctx, tx.table.Columns, query, store.In(chunk))
		if err != nil {
			return err
		}
		for _, key := range chunk {
			tx.byKey[key] = nil
		}
		for i, e := range entries {
			if tx.heads[e.RecordID] != nil {
				continue
			}
			key := tx.keyOf(e.row)
			tx.byKey[key] = append(tx.byKey[key], &entries[i])
		}
	}
	return nil
}

// put appends row as the revision after head, unless another record has its key. For a new record,
// head has only a group.
func (tx *logTx) put(ctx context.Context, head *entry, row warehouse.Row) (*entry, error) {
	key := tx.keyOf(row)
	if err := tx.loadKeys(ctx, key); err != nil {
		return nil, err
	}
	keepsKey := head.row != nil && tx.columns.sameKeyValues(head.row, row)
	for _, other := range tx.byKey[key] {
		if other.RecordID != head.RecordID && !keepsKey {
			message := "another record has " + tx.columns.describeKey(other.row) + ": edit that one instead"
			return nil, tx.conflict(ctx, other, "values."+tx.table.Key[0], message)
		}
	}
	return tx.append(head, row, key), nil
}

func (tx *logTx) retract(head *entry) *entry {
	e := tx.append(head, head.row, "")
	e.Retracted = true
	tx.row.Records--
	return e
}

// append adds the revision after head. It frees the key that head had, and takes this one.
func (tx *logTx) append(head *entry, row warehouse.Row, key string) *entry {
	tx.row.Position++
	e := &entry{
		TableID: tx.table.ID, Position: tx.row.Position, RecordID: head.RecordID, Revision: head.Revision + 1, Added: head.Added,
		Author: tx.who.ID, GroupID: head.GroupID, CreatedAt: tx.core.Meta.Stamp(), row: row, key: key,
	}
	if e.Revision == 1 {
		e.RecordID, e.Added = naming.NewID(), e.Position
		tx.row.Records++
	} else if old := tx.keyOf(head.row); tx.byKey[old] != nil {
		tx.byKey[old] = slices.DeleteFunc(tx.byKey[old], func(other *entry) bool { return other.RecordID == e.RecordID })
	}
	if key != "" {
		tx.byKey[key] = append(tx.byKey[key], e)
	}
	e.Content = tx.key.Seal(encodeRow(tx.columns, row), e.place())
	tx.appended = append(tx.appended, e)
	tx.heads[e.RecordID] = e
	return e
}

// findRequest returns the entry that the same request has already made, or nil.
func (tx *logTx) findRequest(ctx context.Context, req request) (*entry, error) {
	if err := naming.CheckText("idempotency_key", req.key, maxIdempotencyKeyBytes); err != nil || req.key == "" {
		return nil, err
	}
	stored := tx.storedRequest(req)
	e := tx.requests[[2]string{tx.who.ID, stored.key}]
	if e == nil {
		const query = selectLog + "table_id = ? AND author = ? AND request_key = ? AND request_key <> ''"
		found, err := tx.entries(ctx, tx.table.Columns, query, tx.table.ID, tx.who.ID, stored.key)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		e = &found[0]
	}
	if e.RequestDigest != stored.digest {
		return nil, fault.Conflict("the idempotency key %s was used for another request: use a new key for each", fault.Quote(req.key))
	}
	return e, nil
}

// saveRequest marks an appended entry as the one that req made.
func (tx *logTx) saveRequest(e *entry, req request) {
	if req.key != "" {
		stored := tx.storedRequest(req)
		e.RequestKey, e.RequestDigest = stored.key, stored.digest
		tx.requests[[2]string{e.Author, stored.key}] = e
	}
}

// flush stores what was appended, and makes it a version.
func (tx *logTx) flush(ctx context.Context) error {
	if len(tx.appended) == 0 {
		return nil
	}
	if err := insertAll(ctx, tx.db, tx.appended); err != nil {
		return err
	}
	var replaced []int64
	var heads []headRow
	authors := map[string]bool{}
	for _, e := range tx.appended {
		authors[e.Author] = true
		if tx.heads[e.RecordID] != e {
			continue
		}
		if e.Revision > 1 {
			replaced = append(replaced, e.Added)
		}
		if !e.Retracted {
			heads = append(heads, newHead(e, e.key, len(tx.byKey[e.key]) > 1))
		}
	}
	// All old heads are deleted before any is inserted, since records may have exchanged keys.
	const deleteHeads = "DELETE FROM vintage_managed_heads WHERE table_id = ? AND added IN (?)"
	for chunk := range slices.Chunk(replaced, pageRows) {
		if _, err := tx.db.Exec(ctx, deleteHeads, tx.table.ID, store.In(chunk)); err != nil {
			return err
		}
	}
	if err := insertAll(ctx, tx.db, heads); err != nil {
		return err
	}
	if err := tx.db.Save(ctx, tx.row, "position", "records"); err != nil {
		return err
	}
	return tx.core.Runs.Advance(ctx, tx.table, tx.row.Position, tx.row.Records, slices.Collect(maps.Keys(authors))...)
}
