// Package audit keeps the log that the catalog and the built-in accounts both write to.
package audit

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Row is one entry. Space is empty for a change to the instance.
type Row struct {
	bun.BaseModel                             `bun:"vintage_audit"`
	ID, Space, Actor, Action, Subject, Detail string
	At                                        store.Instant
}

// Migrate makes the log's table.
func Migrate(ctx context.Context, db *store.DB) error {
	return db.Migrate(ctx, "audit", []string{`
CREATE TABLE vintage_audit (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	actor TEXT NOT NULL,
	action TEXT NOT NULL,
	subject TEXT NOT NULL,
	detail TEXT NOT NULL,
	at BIGINT NOT NULL);
CREATE INDEX vintage_audit_space ON vintage_audit (space, id)`})
}

// Write adds an entry, in the transaction of the change that it records.
func Write(ctx context.Context, db *store.DB, at time.Time, entry Row) error {
	entry.ID, entry.At = naming.NewID(), store.At(at)
	entry.Actor, entry.Subject, entry.Detail = naming.Storable(entry.Actor), naming.Storable(entry.Subject), naming.Storable(entry.Detail)
	return db.Insert(ctx, &entry)
}

// RemoveBefore deletes a space's entries that are older than a time, in short transactions.
func RemoveBefore(ctx context.Context, db *store.DB, space string, cutoff time.Time) (err error) {
	const atOnce = 1000
	for removed := int64(atOnce); err == nil && removed == atOnce; {
		err = db.Update(ctx, "audit", func(ctx context.Context) (err error) {
			removed, err = db.Exec(ctx,
				"DELETE FROM vintage_audit WHERE id IN (SELECT id FROM vintage_audit WHERE space = ? AND at < ? LIMIT ?)",
				space, store.At(cutoff), atOnce)
			return err
		})
	}
	return err
}
