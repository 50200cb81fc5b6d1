package managed

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

func migrations() []string {
	return []string{`
CREATE TABLE vintage_managed_tables (
	table_id TEXT NOT NULL PRIMARY KEY,
	space TEXT NOT NULL,
	writers TEXT NOT NULL,
	shape TEXT NOT NULL,
	position BIGINT NOT NULL,
	records BIGINT NOT NULL,
	shipped BIGINT NOT NULL,
	state TEXT NOT NULL,
	failure TEXT NOT NULL);

CREATE TABLE vintage_managed_log (
	table_id TEXT NOT NULL,
	position BIGINT NOT NULL,
	record_id TEXT NOT NULL,
	revision BIGINT NOT NULL,
	added BIGINT NOT NULL,
	retracted BOOLEAN NOT NULL,
	author TEXT NOT NULL,
	group_id TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	content BLOB NOT NULL,
	request_key TEXT NOT NULL,
	request_digest TEXT NOT NULL,
	PRIMARY KEY (table_id, position));
CREATE UNIQUE INDEX vintage_managed_log_record ON vintage_managed_log (record_id, revision);
CREATE UNIQUE INDEX vintage_managed_log_request ON vintage_managed_log (table_id, author, request_key) WHERE request_key <> '';

CREATE TABLE vintage_managed_heads (
	table_id TEXT NOT NULL,
	added BIGINT NOT NULL,
	position BIGINT NOT NULL,
	record_key TEXT NOT NULL,
	PRIMARY KEY (table_id, added)) WITHOUT ROWID;
CREATE UNIQUE INDEX vintage_managed_heads_key ON vintage_managed_heads (record_key) WHERE record_key <> '';

CREATE TABLE vintage_managed_parts (
	table_id TEXT NOT NULL,
	revision BIGINT NOT NULL,
	follows BIGINT NOT NULL,
	columns TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (table_id, revision))`}
}

type tableRow struct {
	bun.BaseModel `bun:"vintage_managed_tables"`
	TableID       string `bun:",pk"`
	Space         string
	Writers       []writer
	Shape         shape
	// Position is that of the last entry, and Records counts the current ones.
	Position, Records int64
	// Shipped is how far the warehouse's copy reached when it was last looked at.
	Shipped int64
	State   State
	Failure string
}

// writer is a group as the declaration wrote it, and the id that this stood for.
type writer struct {
	Written string `json:"written"`
	ID      string `json:"id"`
}

// shape is what the latest version shows.
type shape struct {
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// Revision is that of the declaration that brought it.
	Revision int `json:"revision"`
}

// entry is one revision of one record. It is never changed.
type entry struct {
	bun.BaseModel `bun:"vintage_managed_log"`
	TableID       string `bun:",pk"`
	Position      int64  `bun:",pk"`
	RecordID      string
	Revision      int
	// Added is the position of the record's first entry.
	Added     int64
	Retracted bool
	Author    string
	GroupID   string
	CreatedAt store.Instant
	// Content is what [encodeRow] gives, sealed.
	Content []byte
	// RequestKey and RequestDigest are empty, or from [session.storedRequest].
	RequestKey, RequestDigest string
}

// headRow points at the last entry of a record that is not retracted.
type headRow struct {
	bun.BaseModel `bun:"vintage_managed_heads"`
	TableID       string `bun:",pk"`
	Added         int64  `bun:",pk"`
	Position      int64
	// RecordKey is empty if the table has no key. See [Tables.storedKey].
	RecordKey string
}

// part is a table in the warehouse that copies the entries after Follows, until the next part begins.
type part struct {
	bun.BaseModel `bun:"vintage_managed_parts"`
	TableID       string `bun:",pk"`
	Revision      int    `bun:",pk"`
	Follows       int64
	Columns       warehouse.Schema
	// Name is empty until the table is made.
	Name string
}

func (m *Tables) tableRow(ctx context.Context, id string) (*tableRow, error) {
	row, err := store.Find[tableRow](ctx, m.db, "table_id = ?", id)
	if err == nil && row == nil {
		err = errGone()
	}
	return row, err
}

func (m *Tables) parts(ctx context.Context, id string) ([]part, error) {
	return store.Select[part](ctx, m.db, "table_id = ? ORDER BY revision", id)
}

// selectHeads reads the last entries of current records. SQLite takes a CROSS JOIN in the order given.
const selectHeads = `SELECT e.* FROM vintage_managed_heads AS h CROSS JOIN vintage_managed_log AS e
	WHERE e.table_id = h.table_id AND e.position = h.position AND `

// headsAfter reads a table's records in the order added.
func (m *Tables) headsAfter(ctx context.Context, id string, added int64, limit int) ([]entry, error) {
	return store.Query[entry](ctx, m.db, selectHeads+"h.table_id = ? AND h.added > ? ORDER BY h.added LIMIT ?", id, added, limit)
}

// headsWith reads the records that have these stored keys. Were it to name their table, SQLite would
// scan that for a long list.
func (m *Tables) headsWith(ctx context.Context, keys []string) ([]entry, error) {
	return store.Query[entry](ctx, m.db, selectHeads+"h.record_key <> '' AND h.record_key IN (?)", store.In(keys))
}

// forget removes all that this package holds for the tables that match.
func (m *Tables) forget(ctx context.Context, where string, args ...any) error {
	for _, table := range []string{"log", "heads", "parts", "tables"} {
		_, err := m.db.Exec(ctx, "DELETE FROM vintage_managed_"+table+" WHERE table_id IN (SELECT table_id FROM vintage_managed_tables WHERE "+where+")", args...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Tables) deleteSpace(ctx context.Context, space string) error {
	return m.forget(ctx, "space = ?", space)
}
