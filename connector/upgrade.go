package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store"
)

// Format 1 did not record whose rows a source's table can show, and an upgrade reaches no source. So
// what "*" exposed then is checked before it is next read, and in the background.

const checkUpgradedEvery = time.Minute

// unchecked selects the exposures that wait for that check.
const unchecked = "unchecked AND wildcard AND NOT hidden"

// untraced tells whether the table must be discovered again to learn what it reads. The row may be nil.
func (s *sourceRow) untraced() bool { return s != nil && !s.Traced && !s.Gone }

// rediscoverUpgraded discovers a source that was last discovered in format 1.
func (c *Connections) rediscoverUpgraded(ctx context.Context, connection *connectionRow) error {
	old, err := store.Query[string](ctx, c.db,
		"SELECT source FROM vintage_source_tables WHERE connection_id = ? AND NOT traced AND NOT gone LIMIT 1", connection.ID)
	if len(old) > 0 {
		_, err = c.rediscover(ctx, connection)
	}
	return err
}

// checkUpgraded hides each of a connection's unchecked tables in a space that shows the rows of a guarded
// one. It fails if that could be so and the source does not answer.
func (c *Connections) checkUpgraded(ctx context.Context, connection *connectionRow, space string) error {
	waiting, err := store.Query[string](ctx, c.db,
		"SELECT table_id FROM vintage_exposures WHERE connection_id = ? AND space = ? AND "+unchecked+" LIMIT 1", connection.ID, space)
	if err != nil || len(waiting) == 0 {
		return err
	}
	o, err := c.loadOverlaps(ctx, connection.ID, space)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(o.sources, func(s sourceRow) bool { return s.untraced() }) {
		_, err := c.rediscover(ctx, connection)
		if err != nil && len(o.guarded) > 0 {
			return fmt.Errorf("the tables that * exposed must be discovered once after the upgrade: %w", err)
		}
	}
	return c.hideOverlappingIn(ctx, access.Principal{}, connection.ID, space)
}

// checkAllUpgraded is the background task. It leaves a source alone while none of its tables is guarded.
func (c *Connections) checkAllUpgraded(ctx context.Context) error {
	type link struct{ Connection, Space string }
	links, err := store.Query[link](ctx, c.db, `SELECT DISTINCT c.name AS connection, e.space
		FROM vintage_exposures AS e JOIN vintage_connections AS c ON c.id = e.connection_id WHERE `+unchecked)
	for _, l := range links {
		err = errors.Join(err, c.checkUpgradedIfGuarded(ctx, l.Connection, l.Space))
	}
	return err
}

func (c *Connections) checkUpgradedIfGuarded(ctx context.Context, name, space string) error {
	connection, err := c.existing(ctx, name)
	if err != nil {
		return err
	}
	o, err := c.loadOverlaps(ctx, connection.ID, space)
	if err != nil || len(o.guarded) == 0 {
		return err
	}
	return c.checkUpgraded(ctx, connection, space)
}
