package authz

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/audit"
)

// UpgradePrivacy brings a store of format 1 under the rule of privacy. That format did not record
// what a grant covers, so the audit log says when each was made. A table that is shared by no such
// decision, and is built from a private one, stops being shared.
func (c *Control) UpgradePrivacy(ctx context.Context) error {
	spaces, err := store.Query[string](ctx, c.db, "SELECT DISTINCT space FROM vintage_tables")
	if err != nil {
		return err
	}
	for _, space := range spaces {
		if err := c.meta.Lock(ctx, space, func(ctx context.Context) error { return c.upgradeSpace(ctx, space) }); err != nil {
			return err
		}
	}
	return nil
}

// spaceHistory is what a store of format 1 knows of a space's past.
type spaceHistory struct {
	tables map[string]meta.Table
	// revisions are by table, oldest first, and have no definitions.
	revisions map[string][]meta.Revision
	// changes are the audit log's changes of access by table name, oldest first.
	changes map[string][]audit.Row
}

func (c *Control) loadHistory(ctx context.Context, space string) (*spaceHistory, error) {
	h := &spaceHistory{map[string]meta.Table{}, map[string][]meta.Revision{}, map[string][]audit.Row{}}
	tables, err := store.Query[meta.Table](ctx, c.db, "SELECT id, space, name, owner FROM vintage_tables WHERE space = ?", space)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		h.tables[t.ID] = t
	}
	revisions, err := store.Query[meta.Revision](ctx, c.db, `SELECT table_id, number, inputs, created_at FROM vintage_revisions
		WHERE table_id IN (SELECT id FROM vintage_tables WHERE space = ?) ORDER BY number`, space)
	if err != nil {
		return nil, err
	}
	for _, r := range revisions {
		h.revisions[r.TableID] = append(h.revisions[r.TableID], r)
	}
	changes, err := store.Select[audit.Row](ctx, c.db,
		"space = ? AND action IN ('table.grant', 'table.revoke', 'table.transfer') ORDER BY id", space)
	for _, change := range changes {
		h.changes[change.Subject] = append(h.changes[change.Subject], change)
	}
	return h, err
}

func (c *Control) upgradeSpace(ctx context.Context, space string) error {
	h, err := c.loadHistory(ctx, space)
	if err != nil {
		return err
	}
	grants, err := store.Select[grantRow](ctx, c.db, "object_id IN (SELECT id FROM vintage_tables WHERE space = ?)", space)
	if err != nil {
		return err
	}
	var shared []string
	for _, g := range grants {
		if g.Subject == subjectSpace {
			shared = append(shared, g.ObjectID)
		}
	}
	for _, t := range h.tables {
		grants = append(grants, grantRow{ObjectID: t.ID, Subject: subjectUser + t.Owner})
	}
	for _, g := range grants {
		decision := h.lastChange(g.ObjectID, func(change audit.Row) bool { return gave(change, g.Subject) })
		if decision.ID == "" {
			continue
		}
		for l, revisions := range h.linksAt(g.ObjectID, decision.At) {
			revoked := h.lastChange(l.source, func(change audit.Row) bool { return change.Detail == "from the space" })
			wasShared := slices.Contains(shared, l.source) || revoked.ID > decision.ID
			if g.Subject == subjectSpace && wasShared {
				continue
			}
			// Without a directory, one who read a private source without being named on it did so through
			// a group or as an administrator, and nothing can tell when that ends.
			by := access.Principal{ID: decision.Actor, Admin: !wasShared && !h.everNamed(l.source, decision.Actor)}
			if err := c.insertCover(ctx, by, new(h.tables[g.ObjectID]), g.Subject, l, revisions); err != nil {
				return err
			}
		}
	}
	_, err = c.UnshareDownstream(ctx, access.Principal{}, shared...)
	return err
}

// everNamed tells whether a user owns a table, gave it away, or has had a grant on it.
func (h *spaceHistory) everNamed(tableID, user string) bool {
	named := func(change audit.Row) bool {
		return gave(change, subjectUser+user) || change.Action == "table.transfer" && strings.HasPrefix(change.Detail, "from "+user+" to ")
	}
	return h.tables[tableID].Owner == user || h.lastChange(tableID, named).ID != ""
}

// gave tells whether a change gave access to a subject. Groups are logged by names that may have
// changed, so any group counts.
func gave(change audit.Row, subject string) bool {
	user, isUser := strings.CutPrefix(subject, subjectUser)
	switch {
	case change.Action == "table.transfer":
		return isUser && strings.HasSuffix(change.Detail, " to "+user)
	case isUser:
		return strings.HasSuffix(change.Detail, " to the user "+user)
	case subject == subjectSpace:
		return change.Detail[strings.Index(change.Detail, " ")+1:] == "to the space"
	}
	return strings.Contains(change.Detail, " to the group ")
}

// lastChange returns a table's last change that matches, or the zero row. Ids are in order of time, so
// it passes over those of an earlier table of that name.
func (h *spaceHistory) lastChange(tableID string, match func(audit.Row) bool) audit.Row {
	for _, change := range slices.Backward(h.changes[h.tables[tableID].Name]) {
		if change.ID > tableID && match(change) {
			return change
		}
	}
	return audit.Row{}
}

// linksAt gives the links upstream of a table at a time, each with the revisions that have had it.
func (h *spaceHistory) linksAt(tableID string, at store.Instant) map[link][]int {
	links, seen := map[link][]int{}, map[string]bool{tableID: true}
	for pending := []string{tableID}; len(pending) > 0; pending = pending[1:] {
		var inputs []string
		for _, r := range h.revisions[pending[0]] {
			if r.CreatedAt <= at {
				inputs = r.Inputs
			}
		}
		for _, source := range inputs {
			for _, r := range h.revisions[pending[0]] {
				if l := (link{pending[0], source}); slices.Contains(r.Inputs, source) {
					links[l] = append(links[l], r.Number)
				}
			}
			if !seen[source] {
				seen[source], pending = true, append(pending, source)
			}
		}
	}
	return links
}
