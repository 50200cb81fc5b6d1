package authz

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// A cover counts only while those who decided it can read its source themselves. That is asked at each
// check, since a group or a live table's rows can change without the catalog hearing of it.

// granter is someone who decided a cover, as the JSON of the principal that they were then. Without a
// directory, nothing else tells their groups, or that they are an administrator.
type granter string

func asGranter(who access.Principal, space string) granter {
	encoded, _ := json.Marshal(access.Principal{ID: who.ID, Groups: who.Groups, Admin: who.AdminOf(space)}) // It has only text.
	return granter(encoded)
}

// granterAudience is a granter as they stand now, or nil if they have left the space. Without a directory,
// that is known only of the principal whose access is in question.
func (a *audience) granterAudience(ctx context.Context, space string, g granter) (*audience, error) {
	c := a.control
	var who access.Principal
	err := json.Unmarshal([]byte(g), &who)
	switch {
	case err != nil:
	case c.meta.Config.Directory != nil:
		if who, err = c.Actor(ctx, space, who.ID); fault.Refused(err) {
			return nil, nil
		}
	case who.ID != "" && who.ID == a.owner:
		now := c.newAudience(a.subjects...)
		now.owner, now.admin = a.owner, a.admin
		return now, nil
	}
	return c.audienceOf(who, space), err
}

// loadGranters makes a check for each granter of the audience's covers, and of their own in turn.
func (k *privacyCheck) loadGranters(ctx context.Context, ids []string) error {
	for pending := []*audience{k.audience}; len(pending) > 0; pending = pending[1:] {
		for _, id := range ids {
			for _, g := range pending[0].grantersOn(id) {
				if _, loaded := k.granters[g]; loaded {
					continue
				}
				a, err := k.knownGranter(ctx, k.held[id].Space, g)
				if err != nil {
					return err
				}
				if a == nil {
					continue
				}
				k.granters[g] = a.newCheck(k.p, k.cleared, k.granters)
				if a.admin {
					continue
				}
				if err := a.load(ctx, ids); err != nil {
					return err
				}
				pending = append(pending, a)
			}
		}
	}
	return nil
}

func (a *audience) grantersOn(table string) (all []granter) {
	for _, covers := range a.covered[table] {
		for _, row := range covers {
			all = append(all, row.GrantedAs, row.EditedAs)
		}
	}
	return all
}

// knownGranter is granterAudience, asked once for all of the audience's checks.
func (a *audience) knownGranter(ctx context.Context, space string, g granter) (found *audience, err error) {
	found, known := a.known[g]
	if !known {
		if found, err = a.granterAudience(ctx, space, g); err == nil {
			a.known[g] = found
		}
	}
	return found, err
}

// covers tells whether the audience has a cover that still counts. A granter may rely on a cover in
// turn, but the chain must end at someone who needs none, so granting oneself or each other keeps nothing.
func (k *privacyCheck) covers(table string, at linkRevision) bool {
	if len(k.unsteered(table, at)) == 0 || k.control.touched(table, k.p) {
		return false
	}
	readers := map[granter]bool{}
	counts := func(row coverRow) bool { return readers[row.GrantedAs] && readers[row.EditedAs] }
	for grew := true; grew; {
		grew = false
		for g, theirs := range k.granters {
			if !readers[g] && (theirs.needsNoCover(table, at.link) || slices.ContainsFunc(theirs.unsteered(table, at), counts)) {
				readers[g], grew = true, true
			}
		}
	}
	return slices.ContainsFunc(k.unsteered(table, at), counts)
}

// unsteered returns the audience's covers of a link, unless it may have chosen which of the source's rows came through.
// A source that has inputs holds no rows but theirs, and their links are checked too.
func (k *privacyCheck) unsteered(table string, at linkRevision) []coverRow {
	if len(k.p[at.source].Inputs) == 0 && k.steerings.reach(table, guardPrivate, k.p) {
		return nil
	}
	return k.covered[table][at]
}

// needsNoCover tells whether a granter can read a link's source, or gets its rows only through tables
// that they can read. A restricted source is checked apart, for the reader alone.
func (k *privacyCheck) needsNoCover(table string, l link) bool {
	return k.admin || k.held[l.source].any() || k.held[l.source].Restricted || !slices.Contains(k.linksToCross(table), l)
}

// UnshareLapsed takes the space's grant from the tables whose granters have lost a private source: the
// one given, or any if sourceID is empty. It needs the space's lock.
func (c *Control) UnshareLapsed(ctx context.Context, who access.Principal, space, sourceID string) ([]Unshared, error) {
	sources := "source_id = ?2"
	if sourceID == "" {
		sources = "table_id IN (SELECT id FROM vintage_tables WHERE space = ?1)"
	}
	ids, err := store.Query[string](ctx, c.db, "SELECT DISTINCT table_id FROM vintage_covers WHERE subject = ?0 AND "+sources,
		subjectSpace, space, sourceID)
	if err != nil {
		return nil, err
	}
	return c.UnshareDownstream(ctx, who, ids...)
}
