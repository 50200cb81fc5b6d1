package authz

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

type clearanceRow struct {
	bun.BaseModel `bun:"vintage_clearances"`
	RestrictedID  string `bun:",pk"`
	TableID       string `bun:",pk"`
	Space         string
	// Path has the revisions that were cleared, of each table between the two.
	Path      map[string][]int
	Author    string
	CreatedAt store.Instant
}

// covers tells whether the rows took only the path that was cleared.
func (cl *clearanceRow) covers(p meta.Provenance) bool {
	for id, revisions := range p.Between(cl.TableID, cl.RestrictedID) {
		for _, revision := range revisions {
			if !slices.Contains(cl.Path[id], revision) {
				return false
			}
		}
	}
	return true
}

// Restrictions are a space's restricted tables, deleted ones included, and the clearances through them.
type Restrictions struct {
	restricted []meta.Resource
	clearances []clearanceRow
	// steerings are who's, on the cleared tables.
	steerings steerings
	control   *Control
	who       access.Principal
	// grants are those that who may hold on the restricted tables.
	grants map[string][]grantRow
	// audience is the reader, for the check of privacy. It is nil if nothing is checked.
	audience *audience
}

// Restrictions loads a space's, as they apply to who.
func (c *Control) Restrictions(ctx context.Context, who access.Principal, space string) (w Restrictions, err error) {
	w.control, w.who, w.audience = c, who, c.audienceOf(who, space)
	w.restricted, err = store.Query[meta.Resource](ctx, c.db,
		"SELECT id, space, name, owner, restricted FROM vintage_tables WHERE space = ? AND restricted", space)
	if err != nil || len(w.restricted) == 0 {
		return w, err
	}
	if w.clearances, err = store.Select[clearanceRow](ctx, c.db, "space = ?", space); err != nil {
		return w, err
	}
	w.steerings, err = store.Select[steeringRow](ctx, c.db,
		"user_id = ? AND table_id IN (SELECT table_id FROM vintage_clearances WHERE space = ?)", who.ID, space)
	if err != nil {
		return w, err
	}
	w.grants, err = c.grantsOn(ctx, w.restricted, who)
	return w, err
}

// Any tells whether the space has a restricted table.
func (w Restrictions) Any() bool { return len(w.restricted) > 0 }

// ForMessages returns the checks for a run's error and warnings, which can quote any input's rows. What was
// cleared or shared is the result, and not what went wrong on the way to it. It changes w too.
func (w Restrictions) ForMessages() Restrictions {
	w.clearances, w.audience.direct = nil, true
	return w
}

// Over lists the restricted tables that reach a table's rows by some path with no clearance.
func (w Restrictions) Over(table string, p meta.Provenance) []meta.Resource {
	var found []meta.Resource
	for _, r := range w.restricted {
		if _, took := p[r.ID]; !took {
			continue
		}
		cleared := func(id string) bool {
			return slices.ContainsFunc(w.clearances, func(cl clearanceRow) bool {
				return cl.RestrictedID == r.ID && cl.TableID == id && cl.covers(p)
			}) && !w.control.touched(id, p) && !w.steerings.reach(id, r.ID, p)
		}
		if p.Upstream(table, cleared)[r.ID] {
			found = append(found, r)
		}
	}
	return found
}

// cleared lists the restricted tables that reach a table's rows only through clearances.
func (w Restrictions) cleared(table string, p meta.Provenance) []string {
	var ids []string
	blocking := w.Over(table, p)
	for _, r := range w.restricted {
		if !slices.Contains(blocking, r) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Allows is [Restrictions.Check] as a question.
func (w Restrictions) Allows(ctx context.Context, id string, p meta.Provenance) (bool, error) {
	err := w.Check(ctx, id, "", p)
	if fault.Refused(err) {
		return false, nil
	}
	return err == nil, err
}

// Check refuses rows that came from a restricted table on which the reader is not named, or from a
// private one that no grant of theirs covers. It does not say which, as the reader may not know of it.
func (w Restrictions) Check(ctx context.Context, id, name string, p meta.Provenance) error {
	for _, r := range w.Over(id, p) {
		switch {
		case namedLevel(w.who, r, w.grants[r.ID]) != access.None:
		case r.ID == id:
			return fault.Forbidden("%s is restricted, and only those named on it can read it: ask its owner, %s", name, r.Owner)
		case w.control.touched(id, p):
			return fault.Forbidden("%s is built from a restricted table, and no clearance reaches rows that a plan may change: "+
				"ask %s, who owns that table, for access to it", name, r.Owner)
		case w.steerings.reachAny(r.ID, p):
			return fault.Forbidden("%s is built from a restricted table, and from one that you have changed since it was cleared: "+
				"ask %s, who owns the restricted table, for access to it or to clear this one again", name, r.Owner)
		default:
			return fault.Forbidden("%s is built from a restricted table: ask %s, who owns that table, for access to it or to clear this one",
				name, r.Owner)
		}
	}
	if w.audience == nil {
		return nil
	}
	barrier, err := w.audience.barrier(ctx, id, p, w.cleared(id, p)...)
	if err != nil || barrier == "" {
		return err
	}
	if w.control.touched(id, p) {
		return fault.Forbidden("%s is built from a private table, and no grant on it reaches rows that a plan may change: "+
			"ask someone who can read that table to review the plan", name)
	}
	if w.audience.steerings.reachAny(guardPrivate, p) {
		return fault.Forbidden("%s is built from a private table, and from one that you have changed since it was granted, which may "+
			"have chosen the private rows that it shows: ask someone who manages %[1]s and can read it to grant it again", name)
	}
	return fault.Forbidden("these rows of %s come from a private table, which your access does not cover: "+
		"ask someone who manages %[1]s and can read them to grant it again, with all versions if these are older rows", name)
}

// CheckRows refuses a table whose current rows who may not read.
func (c *Control) CheckRows(ctx context.Context, who access.Principal, t *meta.Table) error {
	w, err := c.Restrictions(ctx, who, t.Space)
	if err != nil {
		return err
	}
	if len(w.restricted) == 0 && t.Version == 0 && !t.Shape.Live {
		// It has no rows yet, and privacy is checked again whenever rows are read.
		return nil
	}
	s, err := c.names.Resolver().At(ctx, t, 0)
	if err != nil {
		return err
	}
	return w.Check(ctx, t.ID, t.Name, s.Provenance())
}
