package authz

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Sharing returns who has access to a resource of a kind, such as [KindTable].
func (c *Control) Sharing(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref,
) (catalogtype.Sharing, error) {
	r, _, err := c.FindResource(ctx, who, kind, ref, access.Manage)
	if err != nil {
		return catalogtype.Sharing{}, err
	}
	rows, err := store.Select[grantRow](ctx, c.db, "object_id = ? ORDER BY subject", r.ID)
	if err != nil {
		return catalogtype.Sharing{}, err
	}
	uncovered, err := c.Uncovered(ctx, r.Space, r.ID)
	if err != nil {
		return catalogtype.Sharing{}, err
	}
	sharing := catalogtype.Sharing{Owner: r.Owner, Restricted: r.Restricted, Grants: make([]access.Grant, len(rows))}
	for i, row := range rows {
		grant := &sharing.Grants[i]
		if *grant, err = c.showGrant(ctx, row.Subject, row.Level); err != nil {
			return catalogtype.Sharing{}, err
		}
		if slices.Contains(uncovered, row.Subject) {
			sharing.Uncovered = append(sharing.Uncovered, *grant)
		}
	}
	if sharing.ReleaseReaders, err = c.pinReaders(ctx, r.ID); err != nil {
		return catalogtype.Sharing{}, err
	}
	if sharing.Unshared, err = c.unsharing(ctx, who, r); err != nil {
		return catalogtype.Sharing{}, err
	}
	sharing.Cleared, err = store.Query[string](ctx, c.db, `SELECT name FROM vintage_tables AS t WHERE state <> 'deleted' AND ?
		AND id IN (SELECT table_id FROM vintage_clearances WHERE restricted_id = ?) ORDER BY name`, Granted(who, r.Space, "t", access.Read), r.ID)
	return sharing, err
}

// Group finds a group by id or name in the catalog's directory. Without one, a name is its own id.
func (c *Control) Group(ctx context.Context, idOrName string) (access.Group, error) {
	if err := naming.CheckText("", idOrName, naming.MaxLabelBytes); err != nil {
		return access.Group{}, err
	}
	if c.meta.Config.Directory == nil {
		return access.Group{ID: idOrName, Name: idOrName}, nil
	}
	return c.meta.Config.Directory.Group(ctx, idOrName)
}

// Grant sets what a user, a group or the whole space may do with a resource.
func (c *Control) Grant(ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, grant access.Grant) error {
	if grant.Level == access.None {
		_, err := c.Revoke(ctx, who, kind, ref, grant)
		return err
	}
	return c.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.FindResource(ctx, who, kind, ref, access.Manage)
		if err != nil {
			return err
		}
		return c.SetGrant(ctx, who, r, grant)
	})
}

// Revoke takes away the grant of a user, a group or the whole space, whatever its level.
func (c *Control) Revoke(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, grant access.Grant,
) (revoked catalogtype.Revoked, err error) {
	grant.Level = access.None
	err = c.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.FindResource(ctx, who, kind, ref, access.Manage)
		if err != nil {
			return err
		}
		if err := c.SetGrant(ctx, who, r, grant); err != nil {
			return err
		}
		if r.Kind != catalogtype.KindTable {
			revoked.Unshared, err = c.takeBackFromFormerReaders(ctx, who, r)
			return err
		}
		if err := c.revokePins(ctx, r, grant); err != nil {
			return err
		}
		var lost []Unshared
		if grant.Space {
			lost, err = c.UnshareDownstream(ctx, who, r.ID)
		} else {
			lost, err = c.UnshareLapsed(ctx, who, r.Space, "")
		}
		if err != nil {
			return err
		}
		revoked.Unshared, err = c.UnsharedNames(ctx, who, lost)
		return err
	})
	return revoked, err
}

// SetGrant sets or removes one grant. A caller that takes a table from the space unshares what is downstream.
func (c *Control) SetGrant(ctx context.Context, who access.Principal, r *meta.Resource, grant access.Grant) error {
	subject, shown, err := c.subject(ctx, r, grant)
	if err != nil {
		return err
	}
	if err := c.decide(ctx, who, r, subject, grant); err != nil {
		return err
	}
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_grants WHERE object_id = ? AND subject = ?", r.ID, subject); err != nil {
		return err
	}
	if grant.Space && r.Kind == catalogtype.KindTable {
		if err := c.SharingChanged(ctx, r.ID); err != nil {
			return err
		}
	}
	if grant.Level == access.None && grant.Space && r.Kind == catalogtype.KindTable {
		if err := c.Withdraw(ctx, who, r.ID); err != nil {
			return err
		}
	}
	if grant.Level == access.None {
		return c.meta.Audit(ctx, who, r.Space, string(r.Kind)+".revoke", r.Name, "from "+shown)
	}
	if err := c.db.Insert(ctx, &grantRow{ObjectID: r.ID, Subject: subject, Level: grant.Level}); err != nil {
		return err
	}
	detail := string(grant.Level) + " to " + shown
	if grant.AllVersions {
		detail += ", with all versions"
	}
	return c.meta.Audit(ctx, who, r.Space, string(r.Kind)+".grant", r.Name, detail)
}

// MakePrivate takes from the space its grant on a table, and on each of the table's pinned versions.
func (c *Control) MakePrivate(ctx context.Context, who access.Principal, r *meta.Resource) error {
	if err := c.SetGrant(ctx, who, r, access.Grant{Space: true}); err != nil {
		return err
	}
	return c.revokePins(ctx, r, access.Grant{Space: true})
}

// decide records what a grant on a table covers, or forgets it if the grant is being taken away.
func (c *Control) decide(ctx context.Context, who access.Principal, r *meta.Resource, subject string, grant access.Grant) error {
	switch {
	case r.Kind != catalogtype.KindTable, grant.Level == access.None && grant.User == r.Owner:
		return nil
	case grant.Level == access.None:
		return c.uncover(ctx, r.ID, subject)
	case !grant.Space:
		if err := c.mayGrantByName(ctx, who, r.ID, subject, grant.Level); err != nil {
			return err
		}
	}
	if err := c.cover(ctx, who, r.ID, subject, grant); err != nil || !grant.Space {
		return err
	}
	return c.reshared(ctx, r.ID)
}

func checkLevel(level access.Level) error {
	if !slices.Contains([]access.Level{access.Read, access.Edit, access.Manage}, level) {
		return fault.Invalid("level", "must be read, edit or manage")
	}
	return nil
}

// subject checks a grant, and returns whom it is for, as stored and as shown. A user or group that
// the directory has lost can still be revoked.
func (c *Control) subject(ctx context.Context, r *meta.Resource, grant access.Grant) (stored, shown string, err error) {
	revoking := grant.Level == access.None
	if checkLevel(grant.Level) != nil && !revoking {
		return "", "", fault.Invalid("level", "must be read, edit or manage: to revoke a grant, leave the level out")
	}
	switch {
	case grant.Space && grant.User == "" && grant.Group == "":
		if r.Restricted && !revoking {
			return "", "", fault.Conflict("%s is restricted, so it can be granted only to users and groups by name", r.Name)
		}
		return subjectSpace, "the space", nil
	case grant.User != "" && grant.Group == "" && !grant.Space:
		if revoking {
			err = naming.CheckText("", grant.User, naming.MaxLabelBytes)
		} else {
			err = c.checkMember(ctx, r.Space, grant.User)
		}
		return subjectUser + grant.User, "the user " + grant.User, fault.At("user", err)
	case grant.Group != "" && grant.User == "" && !grant.Space:
		group, err := c.Group(ctx, grant.Group)
		if errors.Is(err, fault.ErrNotFound) {
			if group, err = (access.Group{ID: grant.Group, Name: grant.Group}), fault.Invalid("", "%v", err); revoking {
				err = nil
			}
		}
		return subjectGroup + group.ID, "the group " + group.Name, fault.At("group", err)
	}
	return "", "", fault.Invalid("", "a grant is for exactly one of a user, a group and the space")
}

// Actor returns a user as they stand now. One who has left the space is not found.
func (c *Control) Actor(ctx context.Context, space, id string) (access.Principal, error) {
	if c.meta.Config.Directory == nil {
		return c.PlainMember(ctx, space, id)
	}
	user, err := c.meta.Config.Directory.Principal(ctx, id)
	if err != nil {
		return user, err
	}
	_, err = c.Enter(ctx, AsMember(user), space)
	return user, err
}

func (c *Control) checkMember(ctx context.Context, space, id string) error {
	if err := naming.CheckText("", id, naming.MaxLabelBytes); err != nil {
		return err
	}
	_, err := c.Actor(ctx, space, id)
	if errors.Is(err, fault.ErrNotFound) {
		return fault.Invalid("", "%s is not a member of the space", fault.Quote(id))
	}
	return err
}

// Transfer gives a resource to another member of its space.
func (c *Control) Transfer(ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, owner string) error {
	return c.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.FindResource(ctx, who, kind, ref, access.Read)
		if err != nil {
			return err
		}
		if r.Owner != who.ID && !who.AdminOf(r.Space) {
			return fault.Forbidden("only its owner, %s, or an administrator gives %s away", r.Owner, r.Name)
		}
		if err := c.checkMember(ctx, r.Space, owner); err != nil {
			return fault.At("owner", err)
		}
		table := "vintage_resources"
		if kind == catalogtype.KindTable {
			table = "vintage_tables"
			if err := c.mayTransfer(ctx, who, r.ID); err != nil {
				return err
			}
			if err := c.cover(ctx, who, r.ID, subjectUser+owner, access.Grant{Level: access.Manage, AllVersions: true}); err != nil {
				return err
			}
		}
		if _, err := c.db.Exec(ctx, "UPDATE "+table+" SET owner = ? WHERE id = ?", owner, r.ID); err != nil {
			return err
		}
		if r.Kind == catalogtype.KindTable {
			_, err = c.UnshareLapsed(ctx, who, r.Space, "")
		} else {
			_, err = c.takeBackFromFormerReaders(ctx, who, r)
		}
		if err != nil {
			return err
		}
		return c.meta.Audit(ctx, who, r.Space, string(r.Kind)+".transfer", r.Name, "from "+r.Owner+" to "+owner)
	})
}

// mayTransfer keeps someone who has lost an input from having the new owner's schedule read it for
// them.
func (c *Control) mayTransfer(ctx context.Context, who access.Principal, tableID string) error {
	inputs, err := c.meta.InputsOf(ctx, tableID)
	if err != nil {
		return err
	}
	levels, err := c.TableLevels(ctx, who, inputs)
	if err == nil && len(levels) < len(inputs) {
		return fault.Forbidden("it reads a table that you cannot read: ask an administrator to transfer it")
	}
	return err
}

// Withdraw tells a table's origin that the table is being taken from its space.
func (c *Control) Withdraw(ctx context.Context, who access.Principal, tableID string) error {
	t, err := c.meta.TableByID(ctx, tableID)
	if err != nil {
		return err
	}
	if origin, ok := origin.As[origin.Withdrawer](c.origins, t.Origin); ok {
		return origin.Withdraw(ctx, who, t.ID)
	}
	return nil
}

// Shared tells whether a table, in any state, has its space's grant.
func (c *Control) Shared(ctx context.Context, id string) (bool, error) {
	shared, err := c.sharedAmong(ctx, []string{id})
	return len(shared) > 0, err
}

// ShareNew lets the space read a new table or resource, unless it reads a private table.
func (c *Control) ShareNew(ctx context.Context, id string, inputIDs []string) error {
	shared, err := c.sharedAmong(ctx, inputIDs)
	if err != nil || len(shared) < len(inputIDs) {
		return err
	}
	return c.db.Insert(ctx, &grantRow{ObjectID: id, Subject: subjectSpace, Level: access.Read})
}
