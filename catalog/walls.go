package catalog

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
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
func (cl *clearanceRow) covers(p provenance) bool {
	for id, revisions := range p.between(cl.TableID, cl.RestrictedID) {
		for _, revision := range revisions {
			if !slices.Contains(cl.Path[id], revision) {
				return false
			}
		}
	}
	return true
}

// walls are a space's restricted tables, deleted ones included, and the clearances through them.
type walls struct {
	restricted []resourceRow
	clearances []clearanceRow
	// named holds the restricted tables on which the reader is named.
	named map[string]access.Level
	// audience is the reader, for the check of privacy. It is nil if nothing is checked.
	audience *audience
}

func (c *Catalog) loadWalls(ctx context.Context, who access.Principal, space string) (w walls, err error) {
	w.audience = c.audienceOf(who, space)
	w.restricted, err = store.Query[resourceRow](ctx, c.db,
		"SELECT id, space, name, owner, restricted FROM vintage_tables WHERE space = ? AND restricted", space)
	if err != nil || len(w.restricted) == 0 {
		return w, err
	}
	if w.clearances, err = store.Select[clearanceRow](ctx, c.db, "space = ?", space); err != nil {
		return w, err
	}
	w.named, err = c.namedLevels(ctx, who, w.restricted)
	return w, err
}

// around lists the restricted tables that reach a table's rows by some path with no clearance.
func (w walls) around(table string, p provenance) []resourceRow {
	var found []resourceRow
	for _, r := range w.restricted {
		if _, took := p[r.ID]; !took {
			continue
		}
		cleared := func(id string) bool {
			return slices.ContainsFunc(w.clearances, func(cl clearanceRow) bool {
				return cl.RestrictedID == r.ID && cl.TableID == id && cl.covers(p)
			})
		}
		if p.upstream(table, cleared)[r.ID] {
			found = append(found, r)
		}
	}
	return found
}

// cleared lists the restricted tables that reach a table's rows only through clearances.
func (w walls) cleared(table string, p provenance) []string {
	var ids []string
	blocking := w.around(table, p)
	for _, r := range w.restricted {
		if !slices.Contains(blocking, r) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// allows is pass as a question.
func (w walls) allows(ctx context.Context, id string, p provenance) (bool, error) {
	err := w.pass(ctx, id, "", p)
	if fault.Refused(err) {
		return false, nil
	}
	return err == nil, err
}

// pass refuses rows that came from a restricted table on which the reader is not named, or from a
// private one that no grant of theirs covers. It does not say which, as the reader may not know of it.
func (w walls) pass(ctx context.Context, id, name string, p provenance) error {
	for _, r := range w.around(id, p) {
		switch {
		case w.named[r.ID] != access.None:
		case r.ID == id:
			return fault.Forbidden("%s is restricted, and only those named on it can read it: ask its owner, %s", name, r.Owner)
		default:
			return fault.Forbidden("%s is built from a restricted table: ask %s, who owns that table, for access to it or to clear this one", name, r.Owner)
		}
	}
	if w.audience == nil {
		return nil
	}
	barrier, err := w.audience.barrier(ctx, id, p, w.cleared(id, p)...)
	if err != nil || barrier == "" {
		return err
	}
	return fault.Forbidden("these rows of %s come from a private table, which your access does not cover: "+
		"ask someone who manages %[1]s and can read them to grant it again, with all versions if these are older rows", name)
}
