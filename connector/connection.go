package connector

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Connection is a saved [Definition], without its credentials.
type Connection struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Description string `json:"description,omitempty"`
	// Revision counts the saves that changed it.
	Revision int `json:"revision"`
	// ConnectionID tells it from an earlier or later connection of the same name.
	ConnectionID string `json:"connection_id"`
	// Lands says that its exposed tables are synced copies, and are not read live.
	Lands bool `json:"lands"`
	// Database, Options and Spaces are shown only to administrators of the instance.
	Database string            `json:"database,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	Spaces   []string          `json:"spaces,omitempty"`
	// Status is nil in a list, which reaches no source.
	Status       *Status   `json:"status,omitempty"`
	DiscoveredAt time.Time `json:"discovered_at,omitzero"`
	CreatedAt    time.Time `json:"created_at"`
	UpdatedAt    time.Time `json:"updated_at"`
}

// Status says whether a source answered just now, and if not, why.
type Status struct {
	Online bool   `json:"online"`
	Cause  string `json:"cause,omitempty"`
}

func (c *Connections) public(ctx context.Context, who access.Principal, row *connectionRow) (shown Connection, err error) {
	shown = Connection{
		Name: row.Name, Kind: row.Kind, Description: row.Description, Revision: row.Revision, Lands: c.kinds[row.Kind].Lands,
		DiscoveredAt: row.DiscoveredAt.Time(), CreatedAt: row.CreatedAt.Time(), UpdatedAt: row.UpdatedAt.Time(),
		ConnectionID: row.ID,
	}
	if who.AdminOfInstance() {
		shown.Database, shown.Options = row.HostDatabase, row.Options
		shown.Spaces, err = c.spacesOf(ctx, row.ID)
	}
	return shown, err
}

// Connection returns one connection, and tries its source. It is for administrators of the instance.
func (c *Connections) Connection(ctx context.Context, who access.Principal, name string) (Connection, error) {
	who = authz.Reading(who)
	row, err := c.adminConnection(ctx, who, "sees a connection", name)
	if err != nil {
		return Connection{}, err
	}
	shown, err := c.public(ctx, who, row)
	shown.Status = statusOf(c.use(row, func(s *session) error { return s.ping(ctx) }))
	return shown, err
}

func statusOf(err error) *Status {
	if err != nil {
		return &Status{Cause: err.Error()}
	}
	return &Status{Online: true}
}

// Connections gives administrators of the instance every connection, by name.
func (c *Connections) Connections(ctx context.Context, who access.Principal, page catalog.Paging) (catalog.Page[Connection], error) {
	who = authz.Reading(who)
	if err := requireAdmin(who, "lists every connection"); err != nil {
		return catalog.Page[Connection]{}, err
	}
	return c.list(ctx, who, "", page)
}

// Linked gives a space's members the connections that their captures can use, by name.
func (c *Connections) Linked(
	ctx context.Context, who access.Principal, space string, page catalog.Paging,
) (catalog.Page[Connection], error) {
	who = authz.Reading(who)
	space, err := c.access.Enter(ctx, who, space)
	if err != nil {
		return catalog.Page[Connection]{}, err
	}
	return c.list(ctx, who, space, page)
}

func (c *Connections) list(ctx context.Context, who access.Principal, space string, page catalog.Paging) (catalog.Page[Connection], error) {
	window, err := paging.Open(page, "")
	if err != nil {
		return catalog.Page[Connection]{}, err
	}
	rows, err := store.Select[connectionRow](ctx, c.db,
		"(?0 = '' OR id IN (SELECT connection_id FROM vintage_connection_links WHERE space = ?0)) AND name > ?1 ORDER BY name LIMIT ?2",
		space, window.After, window.Fetch())
	return paging.Fill(window, rows, func(row *connectionRow) string { return row.Name }, func(row *connectionRow) (shown Connection) {
		if err == nil {
			shown, err = c.public(ctx, who, row)
		}
		return shown
	}), err
}

// Delete removes a connection and its credentials, with the tables that were exposed and are hidden
// again. It is refused while a table is exposed, a capture uses the connection, or something
// depends on a hidden table. It is for administrators of the instance.
func (c *Connections) Delete(ctx context.Context, who access.Principal, name string) error {
	row, err := c.adminConnection(ctx, who, "deletes a connection", name)
	if err != nil {
		return err
	}
	spaces, err := store.Query[string](ctx, c.db, `SELECT space FROM vintage_connection_links WHERE connection_id = ?0
		UNION SELECT space FROM vintage_exposures WHERE connection_id = ?0 ORDER BY space`, row.ID)
	if err != nil {
		return err
	}
	if err := c.update(ctx, spaces, func(ctx context.Context) error { return c.delete(ctx, who, row) }); err != nil {
		return err
	}
	return c.drivers.close(row.Name)
}

func (c *Connections) delete(ctx context.Context, who access.Principal, row *connectionRow) error {
	users, err := store.Query[string](ctx, c.db, `SELECT space || '/' || name FROM vintage_exposures WHERE connection_id = ?0 AND NOT hidden
		UNION SELECT space || '/' || name FROM vintage_captures WHERE connection_id = ?0 ORDER BY 1`, row.ID)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return fault.Conflict("%s is still used by %s: hide its tables and delete its captures first", row.Name, listed(users))
	}
	hidden, err := store.Select[exposureRow](ctx, c.db, "connection_id = ?", row.ID)
	if err != nil {
		return err
	}
	for _, exposure := range hidden {
		if err := c.definitions.DeleteByID(ctx, who, exposure.TableID); err != nil {
			return err
		}
	}
	err = c.meta.DeleteWhere(ctx, row.ID, "vintage_connection_links.connection_id", "vintage_source_tables.connection_id",
		"vintage_deleted_exposures.connection_id", "vintage_connections.id")
	if err != nil {
		return err
	}
	return c.meta.Audit(ctx, who, "", "connection.delete", row.Name, "")
}

// update runs fn in a transaction, under the locks of the spaces and then that of connections.
func (c *Connections) update(ctx context.Context, spaces []string, fn func(context.Context) error) error {
	if len(spaces) == 0 {
		return c.db.Update(ctx, connectionsLock, fn)
	}
	return c.meta.Lock(ctx, spaces[0], func(ctx context.Context) error { return c.update(ctx, spaces[1:], fn) })
}
