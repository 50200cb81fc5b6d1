package authz

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// coverRow records what a grant decided: that Subject may have, in the table, the rows that one
// revision of Reader takes from Source, though Source is private. Reader is the table or is upstream of it.
type coverRow struct {
	bun.BaseModel `bun:"vintage_covers"`
	TableID       string `bun:",pk"`
	Subject       string `bun:",pk"`
	ReaderID      string `bun:",pk"`
	SourceID      string `bun:",pk"`
	Revision      int    `bun:",pk"`
	GranterID     string `bun:",pk"`
	// GrantedAs made the grant. EditedAs is the manager whose edit carried it to this revision, or else the same.
	GrantedAs, EditedAs granter
}

// cover makes subject's grant on a table cover the rows that it has, those that its definitions will
// give it, and if it has AllVersions its older versions. It leaves out what who cannot read, and then
// refuses a grant to the space, which would not last. A deleted table has only older versions.
func (c *Control) cover(ctx context.Context, who access.Principal, tableID, subject string, grant access.Grant) error {
	t, err := c.meta.TableByID(ctx, tableID)
	if err != nil {
		return err
	}
	present, err := c.presentRows(ctx, t)
	if err != nil {
		return err
	}
	var older []meta.Version
	if grant.AllVersions || t.State == catalogtype.Deleted {
		if older, err = store.Query[meta.Version](ctx, c.db, "SELECT provenance FROM vintage_versions WHERE table_id = ?", t.ID); err != nil {
			return err
		}
	}
	all := slices.Clone(present)
	for _, v := range older {
		all = append(all, v.Provenance)
	}
	w, err := c.Restrictions(ctx, who, t.Space)
	if err != nil {
		return err
	}
	var readable []meta.Provenance
	seesPresent := true
	for i, p := range all {
		cleared := w.cleared(t.ID, p)
		barrier, err := w.audience.barrier(ctx, t.ID, p, cleared...)
		if err != nil {
			return err
		}
		// A cover reaches later builds too, so rows that who has only kept from when their source was
		// shared give no right to make one.
		laterBarrier, err := w.audience.barrier(ctx, t.ID, p.AllPrivate(), cleared...)
		seesPresent = seesPresent && (i >= len(present) || laterBarrier == "")
		switch {
		case err != nil:
			return err
		case laterBarrier == "":
			readable = append(readable, p)
		case subject == subjectSpace && i < len(present):
			return fault.Forbidden("%s is built from a private table that you cannot read: ask an administrator to share it", t.Name)
		case barrier == "":
			readable = append(readable, p.PrivateLinks())
		}
	}
	if err := c.coverRows(ctx, who, t, subject, readable); err != nil || !seesPresent {
		return err
	}
	if lowered, err := c.lowers(ctx, t.ID, subject, grant.Level); err != nil || lowered {
		return err
	}
	return c.settle(ctx, t, guardPrivate, subject, grant.AllVersions && len(readable) == len(all))
}

// lowers tells whether a grant would take the place of a higher one.
func (c *Control) lowers(ctx context.Context, tableID, subject string, level access.Level) (bool, error) {
	held, err := store.Find[grantRow](ctx, c.db, "object_id = ? AND subject = ?", tableID, subject)
	return held != nil && !level.Includes(held.Level), err
}

// mayGrantByName refuses a manager from whom a private source keeps the table's present rows, since the
// grant would not give them. Such a manager can still lower a grant's level.
func (c *Control) mayGrantByName(ctx context.Context, who access.Principal, tableID, subject string, level access.Level) error {
	if lowered, err := c.lowers(ctx, tableID, subject, level); err != nil || lowered {
		return err
	}
	t, err := c.meta.TableByID(ctx, tableID)
	if err != nil || t.State == catalogtype.Deleted {
		return err
	}
	s, err := c.names.Resolver().At(ctx, t, 0)
	if err != nil {
		return err
	}
	w, err := c.Restrictions(ctx, who, t.Space)
	if err != nil {
		return err
	}
	p := s.Provenance()
	barrier, err := w.audience.barrier(ctx, t.ID, p, w.cleared(t.ID, p)...)
	if err != nil || barrier == "" {
		return err
	}
	return fault.Forbidden("%s is built from a private table that you cannot read, so you cannot grant it: "+
		"ask an administrator, or someone who manages %[1]s and can read its rows", t.Name)
}

// presentRows gives the provenance of t's current version, of its next build, and of a build of all
// that is upstream of it.
func (c *Control) presentRows(ctx context.Context, t *meta.Table) ([]meta.Provenance, error) {
	defined, err := c.meta.DefinedProvenance(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	inputs, err := c.names.Resolver().Inputs(ctx, t)
	if err != nil {
		return nil, err
	}
	present := []meta.Provenance{defined, origin.ProvenanceOf(t.ID, t.Revision, inputs)}
	if t.Version == 0 {
		return present, nil
	}
	v, err := c.meta.Version(ctx, t, t.Version)
	if err != nil {
		return nil, err
	}
	return append(present, v.Provenance), nil
}

// coverRows makes subject's grant on t cover rows that who can read. A grant by name also covers the
// shared sources that who manages, so it outlasts their being made private.
func (c *Control) coverRows(ctx context.Context, who access.Principal, t *meta.Table, subject string, readable []meta.Provenance) error {
	taken := map[link][]int{}
	var ids []string
	for _, p := range readable {
		for reader, s := range p {
			for _, source := range s.Inputs {
				l := link{reader, source}
				taken[l], ids = meta.Union(taken[l], s.Revisions), append(ids, source)
			}
		}
	}
	if len(taken) == 0 {
		return nil
	}
	ids = meta.Union(ids, nil)
	shared, err := c.sharedAmong(ctx, ids)
	if err != nil {
		return err
	}
	managed, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_tables AS t WHERE id IN (?) AND ?",
		store.In(ids), Granted(who, t.Space, "t", access.Manage))
	if err != nil {
		return err
	}
	maps.DeleteFunc(taken, func(l link, _ []int) bool {
		return slices.Contains(shared, l.source) && (subject == subjectSpace || !slices.Contains(managed, l.source))
	})
	for l, revisions := range taken {
		if err := c.insertCover(ctx, who, t, subject, l, revisions); err != nil {
			return err
		}
	}
	return nil
}

// insertCover covers one link at some revisions of its reader, and at those that give the same rows.
func (c *Control) insertCover(ctx context.Context, who access.Principal, t *meta.Table, subject string, l link, revisions []int) error {
	all, err := store.Select[meta.Revision](ctx, c.db, "table_id = ?", l.reader)
	if err != nil {
		return err
	}
	given := slices.DeleteFunc(slices.Clone(all), func(r meta.Revision) bool { return !slices.Contains(revisions, r.Number) })
	for _, r := range all {
		if !slices.ContainsFunc(given, func(g meta.Revision) bool { return sameRows([]byte(g.Definition), []byte(r.Definition)) }) {
			continue
		}
		_, err := c.db.Exec(ctx, `INSERT INTO vintage_covers VALUES (?0, ?1, ?2, ?3, ?4, ?5, ?6, ?6)
			ON CONFLICT (table_id, subject, reader_id, source_id, revision, granter_id) DO UPDATE SET granted_as = ?6, edited_as = ?6`,
			t.ID, subject, l.reader, l.source, r.Number, who.ID, asGranter(who, t.Space))
		if err != nil {
			return err
		}
	}
	return nil
}

// CarryCovers extends to t's new revision what was covered of the last. Where the change may alter
// its rows, it does so only for grants on tables that who manages, since only a manager widens access.
// The cover then depends on that manager as well as on its granter.
func (c *Control) CarryCovers(ctx context.Context, p *origin.Proposal, t *meta.Table, inputIDs []string) error {
	_, err := c.db.Exec(ctx, `INSERT INTO vintage_covers SELECT table_id, subject, reader_id, source_id, revision + 1,
		granter_id, granted_as, CASE WHEN ?3 THEN edited_as ELSE ?5 END
		FROM vintage_covers AS c WHERE reader_id = ?0 AND revision = ?1 AND source_id IN (?2)
		AND (?3 OR EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.id = c.table_id AND ?4))`,
		t.ID, t.Revision-1, store.In(inputIDs), sameRows(p.Saved, p.Definition),
		Granted(p.Who, t.Space, "x", access.Manage), asGranter(p.Who, t.Space))
	return err
}

// sameRows tells whether two definitions differ only in their headers, which decide no row.
func sameRows(a, b json.RawMessage) bool {
	strip := func(body json.RawMessage) []byte {
		var fields map[string]json.RawMessage
		if json.Unmarshal(body, &fields) != nil {
			return body
		}
		for _, name := range []string{"name", "label", "description", "keywords", "schedule", "retention", "private"} {
			delete(fields, name)
		}
		stripped, _ := json.Marshal(fields) // They were JSON a moment ago.
		return stripped
	}
	return meta.SameJSON(strip(a), strip(b))
}

// uncover forgets what subject's grant on a table covered.
func (c *Control) uncover(ctx context.Context, tableID, subject string) error {
	_, err := c.db.Exec(ctx, "DELETE FROM vintage_covers WHERE table_id = ? AND subject = ?", tableID, subject)
	return err
}

// Uncovered lists the grants by name that do not reach what a table's definitions give it.
func (c *Control) Uncovered(ctx context.Context, space, tableID string) (subjects []string, err error) {
	named, err := store.Query[string](ctx, c.db,
		"SELECT subject FROM vintage_grants WHERE object_id = ? AND subject <> ?", tableID, subjectSpace)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	defined, err := c.meta.DefinedProvenance(ctx, tableID)
	if err != nil {
		return nil, err
	}
	for _, subject := range named {
		holders, err := c.holdersOf(ctx, space, subject)
		if err != nil {
			return nil, err
		}
		barrier, err := holders.barrier(ctx, tableID, defined)
		if err != nil {
			return nil, err
		}
		if barrier != "" {
			subjects = append(subjects, subject)
		}
	}
	return subjects, nil
}

// holdersOf is the audience of a grant by name: a user as they stand now, or any member of a group.
func (c *Control) holdersOf(ctx context.Context, space, subject string) (*audience, error) {
	if id, isUser := strings.CutPrefix(subject, subjectUser); isUser {
		user, err := c.Actor(ctx, space, id)
		if !fault.Refused(err) {
			return c.audienceOf(user, space), err
		}
	}
	return c.newAudience(subjectSpace, subject), nil
}
