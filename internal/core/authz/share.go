package authz

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Share is access to a table that a reader of a resource gains.
type Share struct {
	// Subject identifies the reader for good, and To shows them.
	Subject string
	To      access.Grant
	// Versions are the pinned ones that they gain, and nil stands for the whole table.
	Versions []int
}

// readersOf lists the subjects that can read a resource: its owner, and those with a grant.
func (c *Control) readersOf(ctx context.Context, resourceID string) ([]string, error) {
	return store.Query[string](ctx, c.db, `SELECT subject FROM vintage_grants WHERE object_id = ?0
		UNION SELECT 'user:' || owner FROM vintage_resources WHERE id = ?0 ORDER BY 1`, resourceID)
}

// grantTo names a stored subject as a grant does, with a group by its id.
func grantTo(subject string, level access.Level) access.Grant {
	grant := access.Grant{Space: subject == subjectSpace, Level: level}
	if user, ok := strings.CutPrefix(subject, subjectUser); ok {
		grant.User = user
	} else if group, ok := strings.CutPrefix(subject, subjectGroup); ok {
		grant.Group = group
	}
	return grant
}

// showGrant is grantTo with a group by its name, unless the directory has lost it.
func (c *Control) showGrant(ctx context.Context, subject string, level access.Level) (access.Grant, error) {
	grant := grantTo(subject, level)
	if grant.Group == "" {
		return grant, nil
	}
	group, err := c.Group(ctx, grant.Group)
	if errors.Is(err, fault.ErrNotFound) {
		return grant, nil
	}
	grant.Group = group.Name
	return grant, err
}

// tableShare is one table being shared with the readers of one resource.
type tableShare struct {
	table meta.Resource
	// readers leaves out the table's owner, and anyone who has left the directory or the space.
	readers []Share
	// grants are the table's, by subject.
	grants map[string]*grantRow
}

// startShare checks that who manages the table, which may be in any state.
func (c *Control) startShare(ctx context.Context, who access.Principal, resourceID, tableID string) (*tableShare, error) {
	t, err := c.meta.TableByID(ctx, tableID)
	if err != nil {
		return nil, err
	}
	s := &tableShare{table: t.Resource(), grants: map[string]*grantRow{}}
	if _, err := c.Require(ctx, who, s.table, access.Manage); err != nil {
		return nil, err
	}
	grants, err := store.Select[grantRow](ctx, c.db, "object_id = ?", t.ID)
	if err != nil {
		return nil, err
	}
	for i := range grants {
		s.grants[grants[i].Subject] = &grants[i]
	}
	subjects, err := c.readersOf(ctx, resourceID)
	if err != nil {
		return nil, err
	}
	for _, subject := range subjects {
		_, _, err := c.subject(ctx, &s.table, grantTo(subject, access.Read))
		if errors.Is(err, fault.ErrInvalid) || subject == subjectUser+t.Owner {
			continue
		}
		if err != nil {
			return nil, err
		}
		to, err := c.showGrant(ctx, subject, access.Read)
		if err != nil {
			return nil, err
		}
		s.readers = append(s.readers, Share{Subject: subject, To: to})
	}
	return s, nil
}

// direct tells whether a subject has the table by a grant that no sharing made.
func (s *tableShare) direct(subject string) bool {
	own, space := s.grants[subject], s.grants[subjectSpace]
	return own != nil && len(own.Via) == 0 || space != nil && len(space.Via) == 0
}

// via tells whether a subject has the table because it was shared with a resource's readers.
func (s *tableShare) via(subject, resourceID string) bool {
	return s.grants[subject] != nil && slices.Contains(s.grants[subject].Via, resourceID)
}

// ShareTable lets the present readers of a resource read a table, for as long as they stay its readers,
// and lists those who gain by it. It takes manage access to the table, and needs the space's lock.
func (c *Control) ShareTable(ctx context.Context, who access.Principal, resourceID, tableID string) (made []Share, _ error) {
	s, err := c.startShare(ctx, who, resourceID, tableID)
	if err != nil {
		return nil, err
	}
	uncovered, err := c.Uncovered(ctx, s.table.Space, tableID)
	if err != nil {
		return nil, err
	}
	for _, reader := range s.readers {
		if s.direct(reader.Subject) || s.via(reader.Subject, resourceID) && !slices.Contains(uncovered, reader.Subject) {
			continue
		}
		row := &grantRow{ObjectID: tableID, Subject: reader.Subject, Via: []string{resourceID}}
		if held := s.grants[reader.Subject]; held != nil {
			row.Via = meta.Union(row.Via, held.Via)
		}
		if err := c.SetGrant(ctx, who, &s.table, grantTo(reader.Subject, access.Read)); err != nil {
			return nil, err
		}
		if err := c.db.Save(ctx, row, "via"); err != nil {
			return nil, err
		}
		made = append(made, reader)
	}
	return made, nil
}

// UnshareTable takes back what [Control.ShareTable] gave for a resource, but for those of the pinned
// versions that each reader could read. It names the tables that the space lost, and needs the space's lock.
func (c *Control) UnshareTable(ctx context.Context, who access.Principal, resourceID, tableID string, pinned []int) ([]string, error) {
	grants, err := store.Select[grantRow](ctx, c.db, "object_id = ? AND via LIKE ?", tableID, "%"+resourceID+"%")
	if err != nil {
		return nil, err
	}
	for _, g := range grants {
		if err := c.keepPinned(ctx, who, resourceID, g, pinned); err != nil {
			return nil, err
		}
	}
	return c.takeBack(ctx, who, resourceID, grants)
}

// takeBackFromFormerReaders ends what sharing gave to all who no longer read a resource, and names the
// tables that the space lost.
func (c *Control) takeBackFromFormerReaders(ctx context.Context, who access.Principal, r *meta.Resource) ([]string, error) {
	readers, err := c.readersOf(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	_, err = c.db.Exec(ctx, "DELETE FROM vintage_pin_grants WHERE resource_id = ? AND subject NOT IN (?)", r.ID, store.In(readers))
	if err != nil {
		return nil, err
	}
	grants, err := store.Select[grantRow](ctx, c.db, `object_id IN (SELECT id FROM vintage_tables WHERE space = ?)
		AND via LIKE ? AND subject NOT IN (?)`, r.Space, "%"+r.ID+"%", store.In(readers))
	if err != nil {
		return nil, err
	}
	return c.takeBack(ctx, who, r.ID, grants)
}

// takeBack takes one resource off each of the grants, and revokes those that came through no other.
func (c *Control) takeBack(ctx context.Context, who access.Principal, resourceID string, grants []grantRow) ([]string, error) {
	var lost []Unshared
	var lostIDs []string
	var space string
	for _, g := range grants {
		g.Via = slices.DeleteFunc(g.Via, func(id string) bool { return id == resourceID })
		if len(g.Via) > 0 {
			if err := c.db.Save(ctx, &g, "via"); err != nil {
				return nil, err
			}
			continue
		}
		t, err := c.meta.TableByID(ctx, g.ObjectID)
		if err != nil {
			return nil, err
		}
		if err := c.SetGrant(ctx, who, new(t.Resource()), grantTo(g.Subject, access.None)); err != nil {
			return nil, err
		}
		space = t.Space
		if g.Subject == subjectSpace {
			lost, lostIDs = append(lost, Unshared{Table: *t}), append(lostIDs, t.ID)
		}
	}
	downstream, err := c.UnshareDownstream(ctx, who, lostIDs...)
	if err != nil {
		return nil, err
	}
	lapsed, err := c.UnshareLapsed(ctx, who, space, "")
	if err != nil {
		return nil, err
	}
	return c.UnsharedNames(ctx, who, slices.Concat(lost, downstream, lapsed))
}
