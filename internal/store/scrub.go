package store

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
)

// Scrub rewrites the database's files, which otherwise keep what was deleted or replaced. It must be called outside any
// transaction. PostgreSQL's write-ahead log is beyond its reach.
func (d *DB) Scrub(ctx context.Context) error {
	if d.postgres {
		return d.scrubPostgres(ctx)
	}
	if _, err := d.Exec(ctx, "VACUUM"); err != nil {
		return err
	}
	result, err := Query[struct{ Busy, Log, Checkpointed int }](ctx, d, "PRAGMA wal_checkpoint(TRUNCATE)")
	if err == nil && result[0].Busy != 0 {
		return fault.Unavailable("another program is reading the catalog database, so its log cannot be emptied: stop that, and try again")
	}
	return err
}

// scrubPostgres also replaces the planner's statistics, which quote common values.
func (d *DB) scrubPostgres(ctx context.Context) error {
	const list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND starts_with(tablename, 'vintage_')"
	tables, err := Query[string](ctx, d, list)
	for _, table := range tables {
		if _, err := d.Exec(ctx, "VACUUM (FULL, ANALYZE) ?", bun.Ident(table)); err != nil {
			return err
		}
	}
	return err
}
