package managed

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/format/tabular"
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
	PRIMARY KEY (table_id, revision))`, `
CREATE TABLE vintage_managed_snapshots (
	table_id TEXT NOT NULL PRIMARY KEY,
	position BIGINT NOT NULL,
	columns TEXT NOT NULL,
	records BIGINT NOT NULL,
	name TEXT NOT NULL);
CREATE INDEX vintage_managed_log_retracted ON vintage_managed_log (table_id, added) WHERE retracted;
ALTER TABLE vintage_managed_log ADD COLUMN imported BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX vintage_managed_log_edits ON vintage_managed_log (table_id, position) WHERE revision > 1 AND NOT imported;
ALTER TABLE vintage_managed_tables ADD COLUMN exact_keys BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE vintage_managed_tables ADD COLUMN meanings TEXT;
ALTER TABLE vintage_managed_heads ADD COLUMN twin BIGINT NOT NULL DEFAULT 0;
DROP INDEX vintage_managed_heads_key;
CREATE UNIQUE INDEX vintage_managed_heads_key ON vintage_managed_heads (record_key, twin) WHERE record_key <> ''`}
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
	// ExactKeys is set on a table of storage format 1 until [Tables.upgradeKeys] has indexed it.
	ExactKeys bool
	// Meanings has the units and currencies of the files that were imported.
	Meanings tabular.Meanings
}

// writer is a group as the declaration wrote it, and the id that the name had then.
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
	// Imported is set if an import wrote it. Storage format 1 did not record that.
	Imported  bool
	Author    string
	GroupID   string
	CreatedAt store.Instant
	// Content is what [encodeRow] gives, sealed.
	Content []byte
	// RequestKey and RequestDigest are empty, or from [session.storedRequest].
	RequestKey, RequestDigest string

	// row is the decoded Content, in the columns that its reader asked for.
	row warehouse.Row
	// key is the stored key, and is set only on an entry that is being appended.
	key string
}

// headRow points at the last entry of a record that is not retracted.
type headRow struct {
	bun.BaseModel `bun:"vintage_managed_heads"`
	TableID       string `bun:",pk"`
	Added         int64  `bun:",pk"`
	Position      int64
	// RecordKey is empty if the table has no key. See [Tables.storedKey].
	RecordKey string
	// Twin is 0, or else Added, which tells apart records that have one RecordKey.
	Twin int64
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

// deleteTables deletes all that this package stores for the tables that match.
func (m *Tables) deleteTables(ctx context.Context, where string, args ...any) error {
	matching := " WHERE table_id IN (SELECT table_id FROM vintage_managed_tables WHERE " + where + ")"
	for _, table := range []string{"log", "heads", "parts", "snapshots", "tables"} {
		_, err := m.db.Exec(ctx, "DELETE FROM vintage_managed_"+table+matching, args...)
		if err != nil {
			return err
		}
	}
	return nil
}
