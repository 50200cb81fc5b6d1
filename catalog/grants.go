package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Sharing is who has access to a table or dataset.
type Sharing struct {
	Owner      string         `json:"owner"`
	Grants     []access.Grant `json:"grants"`
	Restricted bool           `json:"restricted"`
	// Cleared lists the tables let out from behind a restricted table's wall.
	Cleared []string `json:"cleared,omitempty"`
	// Unshared says why a table stopped being shared with its space, until it is shared again.
	Unshared *Unsharing `json:"unshared,omitempty"`
	// Uncovered are those of the grants by name whose holders get no new rows until they are granted
	// again, since the table has come to read a private one, or whoever granted it can no longer read one.
	Uncovered []access.Grant `json:"uncovered,omitempty"`
	// ReleaseReaders were given, through a dataset, only versions that its releases pin. Revoking one of
	// them here ends that too.
	ReleaseReaders []access.Grant `json:"release_readers,omitempty"`
}

// Sharing returns who has access to a resource of a kind, such as [KindTable]. It takes manage access.
func (c *Catalog) Sharing(ctx context.Context, who access.Principal, kind Kind, ref Ref) (Sharing, error) {
	r, _, err := c.findResource(ctx, who, kind, ref, access.Manage)
	if err != nil {
		return Sharing{}, err
	}
	rows, err := store.Select[grantRow](ctx, c.db, "object_id = ? ORDER BY subject", r.ID)
	if err != nil {
		return Sharing{}, err
	}
	uncovered, err := c.uncovered(ctx, r.Space, r.ID)
	if err != nil {
		return Sharing{}, err
	}
	sharing := Sharing{Owner: r.Owner, Restricted: r.Restricted, Grants: make([]access.Grant, len(rows))}
	for i, row := range rows {
		grant := &sharing.Grants[i]
		if *grant, err = c.showGrant(ctx, row.Subject, row.Level); err != nil {
			return Sharing{}, err
		}
		if slices.Contains(uncovered, row.Subject) {
			sharing.Uncovered = append(sharing.Uncovered, *grant)
		}
	}
	if sharing.ReleaseReaders, err = c.pinReaders(ctx, r.ID); err != nil {
		return Sharing{}, err
	}
	if sharing.Unshared, err = c.unsharing(ctx, who, r); err != nil {
		return Sharing{}, err
	}
	sharing.Cleared, err = store.Query[string](ctx, c.db, `SELECT name FROM vintage_tables AS t WHERE state <> 'deleted' AND ?
		AND id IN (SELECT table_id FROM vintage_clearances WHERE restricted_id = ?) ORDER BY name`, granted(who, r.Space, "t", access.Read), r.ID)
	return sharing, err
}

// Group finds a group by id or name in the catalog's directory. Without one, a name is its own id.
func (x extension) Group(ctx context.Context, idOrName string) (access.Group, error) {
	if err := naming.CheckText("", idOrName, maxLabelBytes); err != nil {
		return access.Group{}, err
	}
	if x.c.cfg.Directory == nil {
		return access.Group{ID: idOrName, Name: idOrName}, nil
	}
	return x.c.cfg.Directory.Group(ctx, idOrName)
}

// Grant sets what a user, a group or the whole space may do with a resource. A grant with no level
// is [Catalog.Revoke]. It takes manage access.
//
// Granting a table that is built from private ones is the decision to share what it has and makes of
// them, for as long as the caller can read that. It does not cover another that the table comes to read.
// It is [ErrForbidden] if a private source keeps the table's present rows from the caller.
func (c *Catalog) Grant(ctx context.Context, who access.Principal, kind Kind, ref Ref, grant access.Grant) error {
	if grant.Level == access.None {
		_, err := c.Revoke(ctx, who, kind, ref, grant)
		return err
	}
	return c.lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.findResource(ctx, who, kind, ref, access.Manage)
		if err != nil {
			return err
		}
		return c.grant(ctx, who, r, grant)
	})
}

// Revoked is what followed from taking a grant away.
type Revoked struct {
	// Unshared names the other tables that stopped being shared with the space.
	Unshared []string `json:"unshared,omitempty"`
}

// Revoke takes away the grant of a user, a group or the whole space, whatever its level. When the space
// loses a table, it loses all that is built from it. Whoever loses a private table can no longer pass it on,
// so the space loses what they shared of it. Whoever is taken off a dataset loses what sharing its tables
// gave them. It takes manage access.
func (c *Catalog) Revoke(ctx context.Context, who access.Principal, kind Kind, ref Ref, grant access.Grant) (revoked Revoked, err error) {
	grant.Level = access.None
	err = c.lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.findResource(ctx, who, kind, ref, access.Manage)
		if err != nil {
			return err
		}
		if err := c.grant(ctx, who, r, grant); err != nil {
			return err
		}
		if r.Kind != KindTable {
			revoked.Unshared, err = c.takeBackFromFormerReaders(ctx, who, r)
			return err
		}
		if err := c.revokePins(ctx, r, grant); err != nil {
			return err
		}
		var lost []unshared
		if grant.Space {
			lost, err = c.unshareDownstream(ctx, who, r.ID)
		} else {
			lost, err = c.unshareLapsed(ctx, who, r.Space, "")
		}
		if err != nil {
			return err
		}
		revoked.Unshared, err = c.unsharedNames(ctx, who, lost)
		return err
	})
	return revoked, err
}

// grant sets or removes one grant. A caller that takes a table from the space unshares what is downstream.
func (c *Catalog) grant(ctx context.Context, who access.Principal, r *resourceRow, grant access.Grant) error {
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
	if grant.Level == access.None && grant.Space && r.Kind == KindTable {
		if err := c.withdraw(ctx, who, r.ID); err != nil {
			return err
		}
	}
	if grant.Level == access.None {
		return c.audit(ctx, who, r.Space, string(r.Kind)+".revoke", r.Name, "from "+shown)
	}
	if err := c.db.Insert(ctx, &grantRow{ObjectID: r.ID, Subject: subject, Level: grant.Level}); err != nil {
		return err
	}
	detail := string(grant.Level) + " to " + shown
	if grant.AllVersions {
		detail += ", with all versions"
	}
	return c.audit(ctx, who, r.Space, string(r.Kind)+".grant", r.Name, detail)
}

// decide records what a grant on a table covers, or forgets it if the grant is being taken away.
func (c *Catalog) decide(ctx context.Context, who access.Principal, r *resourceRow, subject string, grant access.Grant) error {
	switch {
	case r.Kind != KindTable, grant.Level == access.None && grant.User == r.Owner:
		return nil
	case grant.Level == access.None:
		return c.uncover(ctx, r.ID, subject)
	case !grant.Space:
		if err := c.mayGrantByName(ctx, who, r.ID, subject, grant.Level); err != nil {
			return err
		}
	}
	if err := c.cover(ctx, who, r.ID, subject, grant.AllVersions); err != nil || !grant.Space {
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
func (c *Catalog) subject(ctx context.Context, r *resourceRow, grant access.Grant) (stored, shown string, err error) {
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
			err = naming.CheckText("", grant.User, maxLabelBytes)
		} else {
			err = c.checkMember(ctx, r.Space, grant.User)
		}
		return subjectUser + grant.User, "the user " + grant.User, fault.At("user", err)
	case grant.Group != "" && grant.User == "" && !grant.Space:
		group, err := extension{c}.Group(ctx, grant.Group)
		if errors.Is(err, ErrNotFound) {
			if group, err = (access.Group{ID: grant.Group, Name: grant.Group}), fault.Invalid("", "%v", err); revoking {
				err = nil
			}
		}
		return subjectGroup + group.ID, "the group " + group.Name, fault.At("group", err)
	}
	return "", "", fault.Invalid("", "a grant is for exactly one of a user, a group and the space")
}

// actor returns a user as they stand now. One who has left the space is not found.
func (c *Catalog) actor(ctx context.Context, space, id string) (access.Principal, error) {
	if c.cfg.Directory == nil {
		return c.plainMember(ctx, space, id)
	}
	user, err := c.cfg.Directory.Principal(ctx, id)
	if err != nil {
		return user, err
	}
	_, err = c.enter(ctx, user, space)
	return user, err
}

func (c *Catalog) checkMember(ctx context.Context, space, id string) error {
	if err := naming.CheckText("", id, maxLabelBytes); err != nil {
		return err
	}
	_, err := c.actor(ctx, space, id)
	if errors.Is(err, ErrNotFound) {
		return fault.Invalid("", "%s is not a member of the space", fault.Quote(id))
	}
	return err
}

// Transfer gives a resource to another member of its space. A table's schedule then runs as them.
// Only its owner or an administrator can.
func (c *Catalog) Transfer(ctx context.Context, who access.Principal, kind Kind, ref Ref, owner string) error {
	return c.lock(ctx, ref.Space, func(ctx context.Context) error {
		r, _, err := c.findResource(ctx, who, kind, ref, access.Read)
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
		if kind == KindTable {
			table = "vintage_tables"
			if err := c.mayHandOver(ctx, who, r.ID); err != nil {
				return err
			}
			if err := c.cover(ctx, who, r.ID, subjectUser+owner, true); err != nil {
				return err
			}
		}
		if _, err := c.db.Exec(ctx, "UPDATE "+table+" SET owner = ? WHERE id = ?", owner, r.ID); err != nil {
			return err
		}
		if r.Kind == KindTable {
			_, err = c.unshareLapsed(ctx, who, r.Space, "")
		} else {
			_, err = c.takeBackFromFormerReaders(ctx, who, r)
		}
		if err != nil {
			return err
		}
		return c.audit(ctx, who, r.Space, string(r.Kind)+".transfer", r.Name, "from "+r.Owner+" to "+owner)
	})
}

// mayHandOver keeps someone who has lost an input from having the new owner's schedule read it for
// them.
func (c *Catalog) mayHandOver(ctx context.Context, who access.Principal, tableID string) error {
	inputs, err := c.inputsOf(ctx, tableID)
	if err != nil {
		return err
	}
	levels, err := c.tableLevels(ctx, who, inputs)
	if err == nil && len(levels) < len(inputs) {
		return fault.Forbidden("it reads a table that you cannot read: ask an administrator to transfer it")
	}
	return err
}
