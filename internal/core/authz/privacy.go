package authz

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
)

// link is one table reading another.
type link struct{ reader, source string }

// linkRevision is a link at one revision of its reader.
type linkRevision struct {
	link
	revision int
}

// audience is those whose access is in question: a principal, or everyone who holds one grant. It
// remembers what it has looked up, so make a new one after a change to grants.
type audience struct {
	control  *Control
	subjects []string
	// owner is the principal's id, and empty for a grant's audience.
	owner string
	// admin is set for an administrator, from whom no table is private.
	admin bool
	// direct asks for access to each of a table's inputs, whatever the grants on the table itself cover.
	direct bool
	held   map[string]holding
	// covered has, by table, the covers of the audience's grants on it, including those that have lapsed.
	covered map[string]map[linkRevision][]coverRow
	// steerings are the principal's, on the tables in covered.
	steerings steerings
	// known has the granters that were looked up, with nil for one who has left.
	known map[granter]*audience
}

// holding is how an audience has access to a table: through the space, by name, or not at all.
type holding struct {
	ID, Space                 string
	Shared, Named, Restricted bool
}

func (h holding) any() bool { return h.Shared || h.Named }

func (c *Control) newAudience(subjects ...string) *audience {
	return &audience{
		control: c, subjects: subjects,
		held: map[string]holding{}, covered: map[string]map[linkRevision][]coverRow{}, known: map[granter]*audience{},
	}
}

func (c *Control) audienceOf(who access.Principal, space string) *audience {
	a := c.newAudience(subjects(who)...)
	a.owner, a.admin = who.ID, who.AdminOf(space)
	return a
}

// load looks up those of the tables that it has not seen yet.
func (a *audience) load(ctx context.Context, ids []string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return a.covered[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	held, err := store.Query[holding](ctx, a.control.db, `SELECT id, space, restricted,
		EXISTS (SELECT 1 FROM vintage_grants WHERE object_id = t.id AND subject = 'space') AS shared,
		owner = ? OR EXISTS (SELECT 1 FROM vintage_grants WHERE object_id = t.id AND subject <> 'space' AND subject IN (?)) AS named
		FROM vintage_tables AS t WHERE id IN (?)`, a.owner, store.In(a.subjects), store.In(ids))
	if err != nil {
		return err
	}
	covers, err := store.Select[coverRow](ctx, a.control.db, "table_id IN (?) AND subject IN (?)", store.In(ids), store.In(a.subjects))
	if err != nil {
		return err
	}
	if len(covers) > 0 && a.owner != "" {
		rows, err := store.Select[steeringRow](ctx, a.control.db, "table_id IN (?) AND user_id = ?", store.In(ids), a.owner)
		if err != nil {
			return err
		}
		a.steerings = append(a.steerings, rows...)
	}
	for _, id := range ids {
		a.covered[id] = map[linkRevision][]coverRow{}
	}
	for _, h := range held {
		a.held[h.ID] = h
	}
	for _, id := range ids {
		a.holdPlanned(id)
	}
	for _, row := range covers {
		if row.Subject == subjectSpace || a.held[row.TableID].Named {
			at := linkRevision{link{row.ReaderID, row.SourceID}, row.Revision}
			a.covered[row.TableID][at] = append(a.covered[row.TableID][at], row)
		}
	}
	return nil
}

// barrier returns the id of a private table that keeps the audience from some rows of a table, or ""
// if there is none. The caller checks the grant on the table itself. Cleared lists the restricted
// tables whose owners have released these rows.
func (a *audience) barrier(ctx context.Context, table string, p meta.Provenance, cleared ...string) (string, error) {
	if a.admin || len(p[table].Inputs) == 0 {
		return "", nil
	}
	check, err := a.check(ctx, p, cleared...)
	if err != nil {
		return "", err
	}
	if !a.direct {
		return check.barrier(table), nil
	}
	for _, input := range p[table].Inputs {
		if !a.held[input].any() || check.barrier(input) != "" {
			return input, nil
		}
	}
	return "", nil
}

// privacyCheck answers for one audience about the tables of one provenance.
type privacyCheck struct {
	*audience
	p       meta.Provenance
	cleared []string
	// granters has the same check for each granter whom the answers depend on.
	granters map[granter]*privacyCheck
	// barriers and links have the answers so far.
	barriers map[string]string
	links    map[string][]link
}

func (a *audience) check(ctx context.Context, p meta.Provenance, cleared ...string) (*privacyCheck, error) {
	ids := slices.Collect(maps.Keys(p))
	if err := a.load(ctx, ids); err != nil {
		return nil, err
	}
	k := a.newCheck(p, cleared, map[granter]*privacyCheck{})
	return k, k.loadGranters(ctx, ids)
}

func (a *audience) newCheck(p meta.Provenance, cleared []string, granters map[granter]*privacyCheck) *privacyCheck {
	return &privacyCheck{a, p, cleared, granters, map[string]string{}, map[string][]link{}}
}

// barrier returns the source of the first link up from a table that the audience may not cross.
func (k *privacyCheck) barrier(table string) string {
	if found, known := k.barriers[table]; known {
		return found
	}
	// Rows from several revisions can form a cycle, and this answer ends it.
	k.barriers[table] = table
	found := ""
	for _, l := range k.linksToCross(table) {
		if !k.crosses(table, l) {
			found = l.source
			break
		}
	}
	k.barriers[table] = found
	return found
}

// linksToCross follows the links up from a table, until each reaches a table whose rows the audience
// may read anyway.
func (k *privacyCheck) linksToCross(table string) []link {
	links, known := k.links[table]
	if known {
		return links
	}
	seen := map[string]bool{table: true}
	for pending := []string{table}; len(pending) > 0; pending = pending[1:] {
		for _, source := range k.p[pending[0]].Inputs {
			if k.held[source].any() && k.barrier(source) == "" {
				continue
			}
			links = append(links, link{pending[0], source})
			if !seen[source] {
				seen[source], pending = true, append(pending, source)
			}
		}
	}
	k.links[table] = links
	return links
}

// crosses tells whether the audience may have, in a table, the rows that took one link on their way.
func (k *privacyCheck) crosses(table string, l link) bool {
	switch {
	case k.held[l.source].any(), slices.Contains(k.cleared, l.source):
		return true
	case k.held[table].Named && !k.p[l.source].Private:
		// The whole space could read these rows when they were built in, so they show nothing new.
		return true
	}
	return !slices.ContainsFunc(k.p[l.reader].Revisions, func(revision int) bool { return !k.covers(table, linkRevision{l, revision}) })
}

// NoteShared marks the sources of a build that the space can read, so that their steps are not Private.
func (c *Control) NoteShared(ctx context.Context, sources []*origin.Source) error {
	byID := map[string]*origin.Source{}
	for _, s := range origin.Reachable(sources...) {
		byID[s.Row.ID] = s
	}
	shared, err := c.sharedAmong(ctx, slices.Collect(maps.Keys(byID)))
	for id, s := range byID {
		s.Shared = c.sharedInPlan(id, slices.Contains(shared, id))
	}
	return err
}

// sharedAmong lists those of the tables that have the space's grant.
func (c *Control) sharedAmong(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return store.Query[string](ctx, c.db,
		"SELECT object_id FROM vintage_grants WHERE object_id IN (?) AND subject = ?", store.In(ids), subjectSpace)
}
