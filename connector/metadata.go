package connector

import (
	"context"
	"fmt"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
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

	// Format 1 did not record how a table came to be exposed or hidden. One that looks as "*"
	// would have made it is taken to be so, and every hiding is taken to be on request.
	`
ALTER TABLE vintage_connections ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
ALTER TABLE vintage_connections ADD COLUMN written TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_exposures ADD COLUMN known_columns TEXT;
ALTER TABLE vintage_exposures ADD COLUMN meanings TEXT;
ALTER TABLE vintage_source_tables ADD COLUMN traced BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_exposures ADD COLUMN wildcard BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_exposures ADD COLUMN hidden_on_request BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_exposures ADD COLUMN approved TEXT;
ALTER TABLE vintage_exposures ADD COLUMN hidings BIGINT NOT NULL DEFAULT 0;
ALTER TABLE vintage_exposures ADD COLUMN unchecked BOOLEAN NOT NULL DEFAULT false;
UPDATE vintage_exposures SET hidden_on_request = hidden, wildcard = NOT narrowed AND EXISTS (
	SELECT 1 FROM vintage_source_tables AS s, vintage_revisions AS r
	WHERE s.connection_id = vintage_exposures.connection_id AND s.source = vintage_exposures.source
		AND r.table_id = vintage_exposures.table_id AND r.number = 1
		AND r.definition LIKE '%"table":"' || s.name || '"%');
UPDATE vintage_exposures SET unchecked = wildcard;

CREATE TABLE vintage_deleted_exposures (
	table_id TEXT PRIMARY KEY,
	connection_id TEXT NOT NULL,
	source TEXT NOT NULL,
	space TEXT NOT NULL,
	name TEXT NOT NULL);

CREATE TABLE vintage_capture_states (
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	space TEXT NOT NULL,
	state TEXT NOT NULL,
	PRIMARY KEY (table_id, version))`,
}

// connectionsLock guards connections and what was discovered. Spaces' locks are taken before it.
const connectionsLock = "connections"

type connectionRow struct {
	bun.BaseModel `bun:"vintage_connections"`
	ID            string `bun:",pk"`
	Name          string
	// Written is the text that the name was made from. Storage format 1 did not keep it.
	Written     string
	Kind        string
	Description string
	// Sealed is the encrypted credentials, or empty if there are none.
	Sealed       string
	HostDatabase string
	Options      map[string]string
	Revision     int
	DiscoveredAt store.Instant
	CreatedAt    store.Instant
	UpdatedAt    store.Instant
}

func (row *connectionRow) Named() naming.Named {
	return naming.Named{Name: row.Name, Label: naming.Label(row.Written, row.Name)}
}

// settings returns text that changes whenever the driver would have to be opened again.
func (row *connectionRow) settings() string {
	return fmt.Sprintf("%q %q %q %q", row.ID, row.Sealed, row.HostDatabase, row.Options)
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
	// Traced is false if the table was last discovered in format 1, which did not ask what it reads or
	// how it compares text.
	Traced bool
}

// exposureRow ties a catalog table to its source. When the table is deleted, the first five fields move
// to vintage_deleted_exposures, and stay until the source's table is exposed by name again.
type exposureRow struct {
	bun.BaseModel `bun:"vintage_exposures"`
	TableID       string `bun:",pk"`
	ConnectionID  string
	Source        string
	Space, Name   string
	Hidden        bool
	// HiddenOnRequest is false for a table that was hidden because its space was unlinked, or
	// because it shows the rows of another. Only those are brought back by "*".
	HiddenOnRequest bool
	// Hidings counts the times that it has been hidden.
	Hidings int
	// Unchecked says that "*" may have exposed it in format 1, and that it has not been checked for
	// overlaps since.
	Unchecked bool
	// Wildcard says that "*" exposed the table, and that nobody has exposed it by name since.
	Wildcard bool
	Narrowed bool
	// Approved is the narrowing that the table was last exposed with. No other way of saving its
	// definition can give it a different one.
	Approved *narrowing
	// ColumnNames keeps, by id, the name that each column was first given here.
	ColumnNames map[string]string
	// KnownColumns are the source's columns as they have been named here, shown or not, present or not.
	// They are nil for an exposure that has not been saved or synced since storage format 1.
	KnownColumns warehouse.Schema
	// Meanings has the units and currencies of the files that were synced.
	Meanings tabular.Meanings
}

type captureRow struct {
	bun.BaseModel `bun:"vintage_captures"`
	TableID       string `bun:",pk"`
	ConnectionID  string
	Space, Name   string
	// CursorValue is the greatest that storage format 1 recorded, by which the next run knows what it trimmed.
	CursorColumn, CursorValue string
}

// Requote implements [store.Quoting], since the cursor is a value from the source.
func (r *captureRow) Requote(change func(text, place string) string) {
	r.CursorValue = change(r.CursorValue, "capture "+r.TableID)
}

// connectionNamed returns the connection that text means, or nil. One of storage format 1 answers to any text
// that gave its name there, until it is saved again.
func (c *Connections) connectionNamed(ctx context.Context, text string) (*connectionRow, error) {
	row, err := store.FindNamed[connectionRow](ctx, c.db, text, "true")
	if err != nil || row != nil {
		return row, err
	}
	return store.Find[connectionRow](ctx, c.db, "name = ? AND written = ''", naming.Format1Name(text))
}

// connectionDeclared returns the name that a definition is saved under, and the connection that it replaces,
// or nil. One of storage format 1 that only may have been written so must also have the definition's URL.
func (c *Connections) connectionDeclared(ctx context.Context, def Definition) (*connectionRow, string, error) {
	row, name, err := store.FindDeclared[connectionRow](ctx, c.db, naming.Named{Name: def.Name}, "true")
	if err != nil || row != nil {
		return row, name, err
	}
	if row, err = c.connectionNamed(ctx, def.Name); err != nil || row == nil {
		return nil, name, err
	}
	saved, _ := c.vault.credentials(row)
	if def.URL != "" && def.URL != saved.URL || def.Database != "" && def.Database != row.HostDatabase {
		return nil, name, nil
	}
	return row, row.Name, nil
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
	row, err := c.connectionNamed(ctx, name)
	var spaces []string
	if row != nil {
		spaces, err = c.spacesOf(ctx, row.ID)
	}
	if err == nil && !slices.Contains(spaces, space) {
		return nil, fault.Invalid("connection", "no connection %s is linked to the space %s: an administrator adds the space to its spaces",
			fault.Quote(name), space)
	}
	return row, err
}

func (c *Connections) spacesOf(ctx context.Context, connectionID string) ([]string, error) {
	return store.Query[string](ctx, c.db, "SELECT space FROM vintage_connection_links WHERE connection_id = ? ORDER BY space", connectionID)
}

// saveLocked writes some columns of a row in a transaction of its own.
func (c *Connections) saveLocked(ctx context.Context, row any, columns ...string) error {
	return c.db.Update(ctx, connectionsLock, func(ctx context.Context) error { return c.db.Save(ctx, row, columns...) })
}

func (c *Connections) deleteSpace(ctx context.Context, space string) error {
	c.cache.forget(func(*cacheEntry) bool { return true })
	return c.meta.DeleteWhere(ctx, space,
		"vintage_connection_links.space", "vintage_exposures.space", "vintage_deleted_exposures.space", "vintage_captures.space",
		"vintage_capture_states.space")
}
