package connector

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

var migrations = []string{`
CREATE TABLE vintage_connections (
	id TEXT PRIMARY KEY,
	name TEXT NOT NULL UNIQUE,
	kind TEXT NOT NULL,
	description TEXT NOT NULL,
	sealed TEXT NOT NULL,
	host_database TEXT NOT NULL,
	options TEXT,
	discovered_at BIGINT NOT NULL,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL);
CREATE TABLE vintage_connection_links (
	connection_id TEXT NOT NULL,
	space TEXT NOT NULL,
	PRIMARY KEY (connection_id, space));
CREATE TABLE vintage_source_tables (
	connection_id TEXT NOT NULL,
	source TEXT NOT NULL,
	name TEXT NOT NULL,
	described TEXT NOT NULL,
	gone BOOLEAN NOT NULL,
	PRIMARY KEY (connection_id, source));
CREATE INDEX vintage_source_tables_name ON vintage_source_tables (connection_id, name);
CREATE TABLE vintage_exposures (
	table_id TEXT PRIMARY KEY,
	connection_id TEXT NOT NULL,
	source TEXT NOT NULL,
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	hidden BOOLEAN NOT NULL,
	narrowed BOOLEAN NOT NULL,
	column_names TEXT);
CREATE INDEX vintage_exposures_source ON vintage_exposures (connection_id, source);
CREATE TABLE vintage_captures (
	table_id TEXT PRIMARY KEY,
	connection_id TEXT NOT NULL,
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	cursor_column TEXT NOT NULL,
	cursor_value TEXT NOT NULL)`,
}

// connectionsLock guards connections and what was discovered. Spaces' locks are taken before it.
const connectionsLock = "connections"

type connectionRow struct {
	bun.BaseModel `bun:"vintage_connections"`
	ID            string `bun:",pk"`
	Name          string
	Kind          string
	Description   string
	// Sealed is the encrypted credentials, or empty if there are none.
	Sealed       string
	HostDatabase string
	Options      map[string]string
	DiscoveredAt store.Instant
	CreatedAt    store.Instant
	UpdatedAt    store.Instant
}

// sourceRow is a table as it was last discovered. One that has gone is kept only while it is exposed.
type sourceRow struct {
	bun.BaseModel `bun:"vintage_source_tables"`
	ConnectionID  string `bun:",pk"`
	// Source is the table's identity; see [SourceTable.identity].
	Source    string `bun:",pk"`
	Name      string
	Described SourceTable
	Gone      bool
}

// exposureRow ties a catalog table to its source.
type exposureRow struct {
	bun.BaseModel `bun:"vintage_exposures"`
	TableID       string `bun:",pk"`
	ConnectionID  string
	Source        string
	Space, Name   string
	Hidden        bool
	Narrowed      bool
	// ColumnNames keeps, by id, the name that each column was first given here.
	ColumnNames map[string]string
}

type captureRow struct {
	bun.BaseModel `bun:"vintage_captures"`
	TableID       string `bun:",pk"`
	ConnectionID  string
	Space, Name   string
	// CursorValue is the greatest that a version has had, which trimming must not forget.
	CursorColumn, CursorValue string
}

func (c *Connections) connectionNamed(ctx context.Context, name string) (*connectionRow, error) {
	return store.Find[connectionRow](ctx, c.db, "name = ?", naming.Name(name))
}

func (c *Connections) existing(ctx context.Context, name string) (*connectionRow, error) {
	row, err := c.connectionNamed(ctx, name)
	if err == nil && row == nil {
		err = fault.NotFound("there is no connection %s", fault.Quote(name))
	}
	return row, err
}

// linked returns a connection that the space may use. It does not tell one that is not linked from
// one that does not exist.
func (c *Connections) linked(ctx context.Context, space, name string) (*connectionRow, error) {
	row, err := store.Find[connectionRow](ctx, c.db,
		"name = ? AND id IN (SELECT connection_id FROM vintage_connection_links WHERE space = ?)", naming.Name(name), space)
	if err == nil && row == nil {
		err = fault.Invalid("connection", "no connection %s is linked to the space %s: an administrator adds the space to its spaces", fault.Quote(name), space)
	}
	return row, err
}

func (c *Connections) spacesOf(ctx context.Context, connectionID string) ([]string, error) {
	return store.Query[string](ctx, c.db, "SELECT space FROM vintage_connection_links WHERE connection_id = ? ORDER BY space", connectionID)
}

func (c *Connections) deleteRows(ctx context.Context, column, value string, tables ...string) error {
	for _, table := range tables {
		if _, err := c.db.Exec(ctx, "DELETE FROM "+table+" WHERE "+column+" = ?", value); err != nil {
			return err
		}
	}
	return nil
}

func (c *Connections) deleteSpace(ctx context.Context, space string) error {
	c.cache.forget(func(*entry) bool { return true })
	return c.deleteRows(ctx, "space", space, "vintage_connection_links", "vintage_exposures", "vintage_captures")
}
