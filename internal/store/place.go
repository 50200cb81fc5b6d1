package store

import (
	"context"
)

// Place tells the database from a copy of it. It is a SQLite file's path, or the numbers that
// PostgreSQL gave the database and its first table, which a restored dump does not keep and a replica
// does. The database must have been migrated.
func (d *DB) Place(ctx context.Context) (string, error) {
	query := "SELECT file FROM pragma_database_list WHERE name = 'main'"
	if d.postgres {
		query = `SELECT oid || '/' || CAST(CAST('vintage_migrations' AS regclass) AS oid)
			FROM pg_database WHERE datname = current_database()`
	}
	found, err := Query[string](ctx, d, query)
	if err != nil {
		return "", err
	}
	return found[0], nil
}

// Applied counts the steps of a component that the database has, and writes nothing. Like
// [DB.Migrate], it refuses a database from a newer Vintage.
func (d *DB) Applied(ctx context.Context, component string) (int, error) {
	query := "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'vintage_migrations')"
	if d.postgres {
		query = "SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'vintage_migrations')"
	}
	migrated, err := Query[bool](ctx, d, query)
	if err != nil || !migrated[0] {
		return 0, err
	}
	return d.appliedSteps(ctx, component)
}
