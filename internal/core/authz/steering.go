package authz

import (
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Whoever changes one side of a join chooses which rows of the other side come through, and so steers the result.
// A cover or a clearance therefore does not count for a user who has changed a table upstream since it was given.

// guardPrivate is the Guard of a steering that covers do not reach.
const guardPrivate = "private"

// steeringRow records that a user has changed a table that is upstream of a covered or cleared one.
type steeringRow struct {
	bun.BaseModel `bun:"vintage_steerings"`
	TableID       string `bun:",pk"`
	UserID        string `bun:",pk"`
	// Guard is guardPrivate, or the id of the restricted table whose clearance is concerned.
	Guard string `bun:",pk"`
	// AfterVersion is the table's last version before the change.
	AfterVersion int
	// Settled is set once the table has been granted or cleared again, which was at SettledVersion.
	Settled        bool
	SettledVersion int
}

// steerings are those of one user.
type steerings []steeringRow

// reach tells whether the user may have steered the rows that a table gave to p. A view's rows have no version.
func (all steerings) reach(table, guard string, p meta.Provenance) bool {
	version := p[table].Version
	return slices.ContainsFunc(all, func(s steeringRow) bool {
		switch {
		case s.TableID != table || s.Guard != guard:
			return false
		case s.Settled:
			return s.AfterVersion < version && version < s.SettledVersion
		}
		return version == 0 || version > s.AfterVersion
	})
}

// reachAny tells whether the user may have steered the rows of any table in p.
func (all steerings) reachAny(guard string, p meta.Provenance) bool {
	return slices.ContainsFunc(all, func(s steeringRow) bool {
		_, took := p[s.TableID]
		return took && all.reach(s.TableID, guard, p)
	})
}

// NoteChange records that some users have chosen a table's rows, as by an import, a record or a restored version.
func (c *Control) NoteChange(ctx context.Context, tableID string, userIDs ...string) error {
	var users []any
	for _, id := range meta.Union(userIDs, nil) {
		users = append(users, id)
	}
	if users == nil {
		return nil
	}
	_, err := c.db.Exec(ctx, meta.WithDownstream+`INSERT INTO vintage_steerings
		SELECT t.id, users.column1, guards.id, t.last_version, FALSE, 0 FROM vintage_tables AS t JOIN (
			SELECT table_id, ?2 AS id FROM vintage_covers WHERE table_id IN (SELECT id FROM reached)
			UNION SELECT table_id, restricted_id FROM vintage_clearances WHERE table_id IN (SELECT id FROM reached)
		) AS guards ON guards.table_id = t.id CROSS JOIN (VALUES ?1) AS users WHERE TRUE
		ON CONFLICT (table_id, user_id, guard) DO UPDATE SET settled = FALSE WHERE vintage_steerings.settled`,
		store.In([]string{tableID}), bun.SafeQuery("(?)"+strings.Repeat(", (?)", len(users)-1), users...), guardPrivate)
	return err
}

// NoteEdit is [Control.NoteChange] for a new revision, if that may alter the rows.
func (c *Control) NoteEdit(ctx context.Context, p *origin.Proposal, t *meta.Table) error {
	if sameRows(p.Saved, p.Definition) {
		return nil
	}
	return c.NoteChange(ctx, t.ID, p.Who.ID)
}

// settle lets those who hold a subject's grant read t's current rows and later ones, whatever they have changed so far.
func (c *Control) settle(ctx context.Context, t *meta.Table, guard, subject string, allVersions bool) error {
	rows, err := store.Select[steeringRow](ctx, c.db, "table_id = ? AND guard = ?", t.ID, guard)
	if err != nil {
		return err
	}
	for _, s := range rows {
		user, err := c.Actor(ctx, t.Space, s.UserID)
		if err != nil && !fault.Refused(err) {
			return err
		}
		if s.Settled && !allVersions || !slices.Contains(subjects(user), subject) {
			continue
		}
		if s.Settled, s.SettledVersion = true, t.Version; allVersions {
			s.AfterVersion = t.LastVersion
		}
		if err := c.db.Save(ctx, &s); err != nil {
			return err
		}
	}
	return nil
}
