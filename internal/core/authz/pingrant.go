package authz

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// pinGrantRow lets a reader of a resource read one version of a table, through a release that pins it.
// It shows nothing else of the table, and passes no restriction.
type pinGrantRow struct {
	bun.BaseModel `bun:"vintage_pin_grants"`
	TableID       string `bun:",pk"`
	Version       int    `bun:",pk"`
	Subject       string `bun:",pk"`
	ResourceID    string `bun:",pk"`
	// SharedSources is set on a grant to the space, and lists the tables upstream that it could read
	// then. The grant holds while it still can, since privacy follows the rows.
	SharedSources []string
}

// hasPinGrant tells whether any of the subjects has a pin grant that holds, from one resource or for
// an empty resourceID from any.
func (c *Control) hasPinGrant(ctx context.Context, subjects []string, resourceID, tableID string, version int) (bool, error) {
	grants, err := store.Select[pinGrantRow](ctx, c.db, "table_id = ? AND version = ? AND subject IN (?) AND ? IN ('', resource_id)",
		tableID, version, store.In(subjects), resourceID)
	if err != nil {
		return false, err
	}
	for _, g := range grants {
		shared, err := c.sharedAmong(ctx, g.SharedSources)
		if err != nil || len(shared) == len(g.SharedSources) {
			return err == nil, err
		}
	}
	return false, nil
}

// PinnedAccess gives who's level on a pinned version, and the checks that its rows must still pass.
func (c *Control) PinnedAccess(
	ctx context.Context, who access.Principal, w Restrictions, s *origin.Source,
) (access.Level, Restrictions, error) {
	levels, err := c.Levels(ctx, who, []meta.Resource{s.Row.Resource()})
	if err != nil {
		return access.None, w, err
	}
	level := levels[s.Row.ID]
	granted, err := c.hasPinGrant(ctx, subjects(who), "", s.Row.ID, s.Version.Number)
	if err != nil || !granted || !who.MemberOf(s.Row.Space) {
		return level, w, err
	}
	w.audience = nil // The grant was the decision to share these rows, private sources and all.
	if level == access.None {
		level = access.Read
	}
	return level, w, nil
}

// mayReadPinned refuses a pinned version that who may not read. It names the table, since whoever can see
// a release knows of its members.
func (c *Control) mayReadPinned(ctx context.Context, who access.Principal, w Restrictions, s *origin.Source) error {
	level, w, err := c.PinnedAccess(ctx, who, w, s)
	if err != nil {
		return err
	}
	t := s.Row
	if level == access.None {
		return fault.Forbidden("%s", UnreadablePin(t.ID, t.Name, t.Owner, t.Restricted, t.State == catalogtype.Deleted))
	}
	err = w.Check(ctx, t.ID, t.Name, s.Provenance())
	if errors.Is(err, fault.ErrForbidden) && t.Restricted && t.State == catalogtype.Deleted {
		return fault.Forbidden("%s", UnreadablePin(t.ID, t.Name, t.Owner, true, true))
	}
	return err
}

// SharePins lets the present readers of a resource read some pinned versions of a table, for as long
// as they stay its readers, and lists those who gain by it. The caller checks that who can read those
// versions. It takes manage access to the table, and needs the space's lock.
func (c *Control) SharePins(
	ctx context.Context, who access.Principal, resourceID, tableID string, versions []int,
) (made []Share, _ error) {
	s, err := c.startShare(ctx, who, resourceID, tableID)
	if err != nil {
		return nil, err
	}
	for _, reader := range s.readers {
		var covered []meta.Version
		if s.direct(reader.Subject) || s.via(reader.Subject, resourceID) {
			if covered, err = c.coveredVersions(ctx, &s.table, reader.Subject, versions); err != nil {
				return nil, err
			}
		}
		lacking := slices.DeleteFunc(slices.Clone(versions), func(number int) bool {
			return slices.ContainsFunc(covered, func(v meta.Version) bool { return v.Number == number })
		})
		rows, err := c.provenances(ctx, tableID, lacking)
		if err != nil {
			return nil, err
		}
		if reader.Versions, err = c.grantPins(ctx, who, resourceID, &s.table, reader.Subject, rows); err != nil {
			return nil, err
		}
		if len(reader.Versions) > 0 {
			made = append(made, reader)
		}
	}
	return made, nil
}

// keepPinned gives pin grants for those of the versions that a grant on the whole table shows.
func (c *Control) keepPinned(ctx context.Context, who access.Principal, resourceID string, g grantRow, versions []int) error {
	t, err := c.meta.TableByID(ctx, g.ObjectID)
	if err != nil {
		return err
	}
	table := t.Resource()
	covered, err := c.coveredVersions(ctx, &table, g.Subject, versions)
	if err != nil {
		return err
	}
	_, err = c.grantPins(ctx, who, resourceID, &table, g.Subject, covered)
	return err
}

// provenances reads the number and the provenance of some of a table's versions.
func (c *Control) provenances(ctx context.Context, tableID string, versions []int) ([]meta.Version, error) {
	return store.Query[meta.Version](ctx, c.db,
		"SELECT number, provenance FROM vintage_versions WHERE table_id = ? AND number IN (?) ORDER BY number", tableID, store.In(versions))
}

// coveredVersions keeps those of the versions from which no private source bars a subject that has a
// grant on the table.
func (c *Control) coveredVersions(
	ctx context.Context, table *meta.Resource, subject string, versions []int,
) (covered []meta.Version, _ error) {
	rows, err := c.provenances(ctx, table.ID, versions)
	if err != nil {
		return nil, err
	}
	w, err := c.Restrictions(ctx, access.Principal{}, table.Space)
	if err != nil {
		return nil, err
	}
	holders := c.newAudience(subjectSpace, subject)
	for _, v := range rows {
		barrier, err := holders.barrier(ctx, table.ID, v.Provenance, w.cleared(table.ID, v.Provenance)...)
		if err != nil {
			return nil, err
		}
		if barrier == "" {
			covered = append(covered, v)
		}
	}
	return covered, nil
}

// grantPins gives a subject those of the versions that it does not have from the resource yet, and lists them.
func (c *Control) grantPins(
	ctx context.Context, who access.Principal, resourceID string, table *meta.Resource, subject string, versions []meta.Version,
) (granted []int, _ error) {
	for _, v := range versions {
		held, err := c.hasPinGrant(ctx, []string{subject}, resourceID, table.ID, v.Number)
		if err != nil {
			return nil, err
		}
		if held {
			continue
		}
		row := &pinGrantRow{TableID: table.ID, Version: v.Number, Subject: subject, ResourceID: resourceID}
		if err := c.writePinGrant(ctx, row, v); err != nil {
			return nil, err
		}
		granted = append(granted, v.Number)
	}
	if len(granted) == 0 {
		return nil, nil
	}
	_, shown, err := c.subject(ctx, table, grantTo(subject, access.None))
	if err != nil {
		return nil, err
	}
	return granted, c.meta.Audit(ctx, who, table.Space, "table.grant", table.Name, fmt.Sprintf("the pinned versions %v to %s", granted, shown))
}

// writePinGrant replaces one that has stopped holding.
func (c *Control) writePinGrant(ctx context.Context, row *pinGrantRow, v meta.Version) (err error) {
	if row.Subject == subjectSpace {
		sources := slices.DeleteFunc(slices.Collect(maps.Keys(v.Provenance)), func(id string) bool { return id == row.TableID })
		if row.SharedSources, err = c.sharedAmong(ctx, sources); err != nil {
			return err
		}
	}
	_, err = c.db.Exec(ctx, "DELETE FROM vintage_pin_grants WHERE table_id = ? AND version = ? AND subject = ? AND resource_id = ?",
		row.TableID, row.Version, row.Subject, row.ResourceID)
	if err != nil {
		return err
	}
	return c.db.Insert(ctx, row)
}

// pinReaders lists all who have a pin grant on a table.
func (c *Control) pinReaders(ctx context.Context, tableID string) (readers []access.Grant, _ error) {
	subjects, err := store.Query[string](ctx, c.db,
		"SELECT DISTINCT subject FROM vintage_pin_grants WHERE table_id = ? ORDER BY 1", tableID)
	if err != nil {
		return nil, err
	}
	for _, subject := range subjects {
		grant, err := c.showGrant(ctx, subject, access.Read)
		if err != nil {
			return nil, err
		}
		readers = append(readers, grant)
	}
	return readers, nil
}

// revokePins takes from the user, group or space of a grant every pin grant on a table.
func (c *Control) revokePins(ctx context.Context, table *meta.Resource, grant access.Grant) error {
	subject, _, err := c.subject(ctx, table, grant)
	if err != nil {
		return err
	}
	_, err = c.db.Exec(ctx, "DELETE FROM vintage_pin_grants WHERE table_id = ? AND subject = ?", table.ID, subject)
	return err
}

// UnreadablePin tells someone who cannot read a release's table how they can be let in.
func UnreadablePin(id, name, owner string, restricted, deleted bool) string {
	ask := fmt.Sprintf("ask its owner, %s, or an administrator", owner)
	switch {
	case restricted && deleted:
		return fmt.Sprintf("%s is restricted, and has been deleted: %s to grant it to you by its id, %s", name, ask, id)
	case restricted:
		return fmt.Sprintf("%s is restricted: %s to grant it to you", name, ask)
	}
	return fmt.Sprintf("you cannot read the table %s: %s to share this release's tables with the dataset's readers", name, ask)
}
