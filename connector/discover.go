package connector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Discovered is a source's table as it was last seen.
type Discovered struct {
	SourceTable
	// Table is what [Exposure.Table] calls it.
	Table string `json:"table"`
	// Exposed lists the catalog tables that show it, as space/name. Everywhere else it is hidden.
	Exposed []string `json:"exposed"`
	// Gone is set on a table that was exposed, and that the source no longer has.
	Gone bool `json:"gone,omitempty"`
}

// identity is the table's id if the source has ids, and otherwise its full name.
func (t SourceTable) identity() string {
	if t.ID != "" {
		return "id " + strconv.Quote(t.ID)
	}
	return t.TableName.identity()
}

func (n TableName) identity() string { return strconv.Quote(n.Schema) + "." + strconv.Quote(n.Name) }

// madeByVintage recognizes physical tables by their schema, which has a prefix on ClickHouse, stable
// names by their comment, and the catalog's own tables by their name.
func madeByVintage(t SourceTable) bool {
	return t.Schema == pairing.StorageSchema || strings.HasSuffix(t.Schema, "_"+pairing.StorageSchema) ||
		strings.HasPrefix(t.Comment, "vintage:") || strings.HasPrefix(t.Name, "vintage_")
}

// discover lists the source's tables, but for Vintage's own. A source that only runs captures has none.
func (s *session) discover(ctx context.Context) ([]SourceTable, error) {
	source, ok := s.Driver.(Discoverer)
	if !ok {
		return nil, nil
	}
	late := fault.Unavailable("connection %s did not list its tables within %s", s.name, discoverTime)
	ctx, cancel := context.WithTimeoutCause(ctx, discoverTime, late)
	defer cancel()
	tables, err := source.Discover(ctx)
	return slices.DeleteFunc(tables, madeByVintage), s.failure(ctx, err)
}

// rediscover asks the source for its tables, and records them.
func (c *Connections) rediscover(ctx context.Context, row *connectionRow) (tables []SourceTable, err error) {
	err = c.use(row, func(s *session) (err error) {
		tables, err = s.discover(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return tables, c.record(ctx, row, tables)
}

// record stores what was discovered, and writes only the rows that have changed.
func (c *Connections) record(ctx context.Context, row *connectionRow, tables []SourceTable) error {
	return c.db.Update(ctx, connectionsLock, func(ctx context.Context) error {
		row.DiscoveredAt = c.meta.Stamp()
		found, err := c.db.Exec(ctx, "UPDATE vintage_connections SET discovered_at = ? WHERE id = ?", row.DiscoveredAt, row.ID)
		if err != nil || found == 0 {
			return cmp.Or(err, fault.NotFound("the connection %s has been deleted", row.Name))
		}
		known, err := store.Select[sourceRow](ctx, c.db, "connection_id = ?", row.ID)
		if err != nil {
			return err
		}
		changed := map[string]sourceRow{}
		for _, t := range tables {
			changed[t.identity()] = sourceRow{
				ConnectionID: row.ID, Source: t.identity(), Name: naming.Storable(t.String()), Described: t, Traced: true,
			}
		}
		for _, old := range known {
			now, present := changed[old.Source]
			delete(changed, old.Source)
			if !present {
				now, now.Gone = old, true
			}
			if now.Gone != old.Gone || now.Traced != old.Traced || !sameJSON(now.Described, old.Described) {
				if err := c.db.Save(ctx, &now); err != nil {
					return err
				}
			}
		}
		for _, added := range changed {
			if err := c.db.Insert(ctx, &added); err != nil {
				return err
			}
		}
		_, err = c.db.Exec(ctx, `DELETE FROM vintage_source_tables WHERE connection_id = ?0 AND gone
			AND source NOT IN (SELECT source FROM vintage_exposures WHERE connection_id = ?0)`, row.ID)
		return err
	})
}

// sameJSON compares two values as they would be stored, where an empty list may equal nil.
func sameJSON[T any](a, b T) bool {
	first, err1 := json.Marshal(a)
	second, err2 := json.Marshal(b)
	return err1 == nil && err2 == nil && bytes.Equal(first, second)
}

// Discover asks the source for its tables again, and returns the first page of them. New ones are
// hidden, and so is one that [AllTables] exposed and that has come to show the rows of a narrowed,
// private or hidden table. It is for administrators of the instance.
func (c *Connections) Discover(ctx context.Context, who access.Principal, connection string) (none catalog.Page[Discovered], err error) {
	row, err := c.adminConnection(ctx, who, "discovers tables", connection)
	if err != nil {
		return none, err
	}
	if _, err := c.rediscover(ctx, row); err != nil {
		return none, err
	}
	spaces, err := c.spacesOf(ctx, row.ID)
	if err != nil {
		return none, err
	}
	if err := c.hideOverlappingIn(ctx, who, row.ID, spaces...); err != nil {
		return none, err
	}
	return c.Tables(ctx, who, connection, catalog.Paging{})
}

// Tables lists what was last discovered, hidden or not. It is for administrators of the instance.
func (c *Connections) Tables(
	ctx context.Context, who access.Principal, connection string, page catalog.Paging,
) (none catalog.Page[Discovered], err error) {
	row, err := c.adminConnection(ctx, authz.Reading(who), "sees a connection's hidden tables", connection)
	if err != nil {
		return none, err
	}
	window, err := paging.Open(page, "")
	if err != nil {
		return none, err
	}
	sources, err := store.Select[sourceRow](ctx, c.db,
		"connection_id = ? AND source > ? ORDER BY source LIMIT ?", row.ID, window.After, window.Fetch())
	if err != nil {
		return none, err
	}
	exposures, err := store.Select[exposureRow](ctx, c.db, "connection_id = ? AND NOT hidden ORDER BY space, name", row.ID)
	names := map[string][]string{}
	for _, e := range exposures {
		names[e.Source] = append(names[e.Source], e.Space+"/"+e.Name)
	}
	return paging.Fill(window, sources, func(s *sourceRow) string { return s.Source }, func(s *sourceRow) Discovered {
		return Discovered{SourceTable: s.Described, Table: s.Name, Exposed: append([]string{}, names[s.Source]...), Gone: s.Gone}
	}), err
}

// sourceNamed finds the one discovered table that text names: in full, by its id, or without its
// schema. Case counts only where it tells two apart.
func (c *Connections) sourceNamed(ctx context.Context, row *connectionRow, text string) (*sourceRow, error) {
	if err := naming.CheckText("table", text, maxSettingBytes); err != nil {
		return nil, err
	}
	found, err := store.Select[sourceRow](ctx, c.db,
		"connection_id = ? AND NOT gone AND (name = ? OR source = ?)", row.ID, text, SourceTable{ID: text}.identity())
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		all, err := c.presentSources(ctx, row.ID)
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(slices.Clone(all), func(s sourceRow) bool { return !s.isCalled(text) })
		if len(found) == 0 {
			return nil, fault.Invalid("table", "%s has no table %s; those that it has are: %s", row.Name, fault.Quote(text), listSources(all))
		}
	}
	if len(found) > 1 {
		choices := listedBy(found, func(s sourceRow) string { return cmp.Or(s.Described.ID, s.Name) })
		return nil, fault.Invalid("table", "%s could be any of %s: say which", fault.Quote(text), choices)
	}
	return &found[0], nil
}

func (s *sourceRow) isCalled(text string) bool {
	return strings.EqualFold(s.Name, text) || strings.EqualFold(s.Described.Name, text)
}

// presentSources lists, by name, the tables that the source had when it was last asked.
func (c *Connections) presentSources(ctx context.Context, connectionID string) ([]sourceRow, error) {
	return store.Select[sourceRow](ctx, c.db, "connection_id = ? AND NOT gone ORDER BY name", connectionID)
}

func listSources(sources []sourceRow) string {
	return listedBy(sources, func(s sourceRow) string { return s.Name })
}

// sourceOf returns the table that an exposure shows, even if it has gone.
func (c *Connections) sourceOf(ctx context.Context, e *exposureRow) (*sourceRow, error) {
	source, err := store.Find[sourceRow](ctx, c.db, "connection_id = ? AND source = ?", e.ConnectionID, e.Source)
	if err == nil && source == nil {
		err = goneFromSource(e.Name)
	}
	return source, err
}

func goneFromSource(table string) error {
	return fault.Conflict("%s is gone from its source: an administrator can run doctor on it", table)
}
