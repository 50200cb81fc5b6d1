package authz

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

func normalKind(k catalogtype.Kind) catalogtype.Kind { return catalogtype.Kind(naming.Name(string(k))) }

type grantRow struct {
	bun.BaseModel `bun:"vintage_grants"`
	ObjectID      string `bun:",pk"`
	Subject       string `bun:",pk"`
	Level         access.Level
	// Via lists the resources through which a table was shared with the subject, and is empty for a
	// direct grant. The grant ends when the last of them takes it back.
	Via []string
}

// A grant's subject is one of these.
const (
	subjectSpace = "space"
	subjectUser  = "user:"
	subjectGroup = "group:"
)

func subjects(who access.Principal) []string {
	all := []string{subjectSpace, subjectUser + who.ID}
	for _, id := range who.Groups {
		all = append(all, subjectGroup+naming.Storable(id))
	}
	return all
}

// namedLevels gives, by id, what who holds as owner or by grant. A grant to the whole space names
// nobody, so it does not count on a restricted table.
func (c *Control) namedLevels(ctx context.Context, who access.Principal, resources []meta.Resource) (map[string]access.Level, error) {
	levels, restricted := map[string]access.Level{}, map[string]bool{}
	var ids []string
	for _, r := range resources {
		switch {
		case !who.MemberOf(r.Space):
		case r.Owner == who.ID:
			levels[r.ID] = access.Manage
		default:
			ids, restricted[r.ID] = append(ids, r.ID), r.Restricted
		}
	}
	if len(ids) == 0 {
		return levels, nil
	}
	grants, err := store.Select[grantRow](ctx, c.db, "object_id IN (?) AND subject IN (?)", store.In(ids), store.In(subjects(who)))
	for _, g := range grants {
		if g.Level.Includes(levels[g.ObjectID]) && (g.Subject != subjectSpace || !restricted[g.ObjectID]) {
			levels[g.ObjectID] = g.Level
		}
	}
	return levels, err
}

// Levels is namedLevels, except that administrators manage everything. That alone does not let them read a
// restricted table.
func (c *Control) Levels(ctx context.Context, who access.Principal, resources []meta.Resource) (map[string]access.Level, error) {
	if len(resources) == 0 || !who.AdminOf(resources[0].Space) {
		return c.namedLevels(ctx, who, resources)
	}
	levels := make(map[string]access.Level, len(resources))
	for _, r := range resources {
		levels[r.ID] = access.Manage
	}
	return levels, nil
}

func resourcesOf(tables []meta.Table) []meta.Resource {
	resources := make([]meta.Resource, len(tables))
	for i := range tables {
		resources[i] = tables[i].Resource()
	}
	return resources
}

// TableLevels is [Control.Levels] for tables of one space.
func (c *Control) TableLevels(ctx context.Context, who access.Principal, tables []meta.Table) (map[string]access.Level, error) {
	return c.Levels(ctx, who, resourcesOf(tables))
}

// Require returns who's level if it is enough. A resource that who cannot see is not found.
func (c *Control) Require(ctx context.Context, who access.Principal, r meta.Resource, need access.Level) (access.Level, error) {
	levels, err := c.Levels(ctx, who, []meta.Resource{r})
	if err == nil {
		err = allows(r, levels[r.ID], need)
	}
	if err != nil {
		return access.None, err
	}
	return levels[r.ID], nil
}

func allows(r meta.Resource, level, need access.Level) error {
	switch {
	case level == access.None:
		return meta.NotVisible(r.Kind, r.Name)
	case !level.Includes(need):
		return fault.Forbidden("you need %s access to the %s %s: ask its owner, %s", need, r.Kind, r.Name, r.Owner)
	}
	return nil
}

// Granted is the rule of [Control.Levels] as a SQL condition, on the table or resource with the given
// alias.
func Granted(who access.Principal, space, alias string, need access.Level) any {
	if who.AdminOf(space) {
		return true
	}
	var enough []access.Level
	for _, level := range []access.Level{access.Read, access.Edit, access.Manage} {
		if level.Includes(need) {
			enough = append(enough, level)
		}
	}
	return bun.SafeQuery(`(?0.owner = ?1 OR EXISTS (SELECT 1 FROM vintage_grants AS g
		WHERE g.object_id = ?0.id AND g.subject IN (?2) AND g.level IN (?3) AND (g.subject <> 'space' OR NOT ?0.restricted)))`,
		bun.Safe(alias), who.ID, store.In(subjects(who)), store.In(enough))
}

// FindTable returns a table that is active or in the trash, if who has the level needed.
func (c *Control) FindTable(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, need access.Level,
) (*meta.Table, access.Level, error) {
	space, err := c.Enter(ctx, who, ref.Space)
	if err != nil {
		return nil, access.None, err
	}
	t, err := c.meta.TableNamed(ctx, space, ref.Name)
	if err != nil {
		return nil, access.None, err
	}
	if !t.Findable() {
		return nil, access.None, meta.NoTable(ref.Name)
	}
	level, err := c.Require(ctx, who, t.Resource(), need)
	return t, level, err
}

// FindActiveTable is [Control.FindTable] for work that a table in the trash cannot do.
func (c *Control) FindActiveTable(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, need access.Level,
) (*meta.Table, access.Level, error) {
	t, level, err := c.FindTable(ctx, who, ref, need)
	if err == nil && t.State == catalogtype.Trashed {
		err = fault.Conflict("%s is in the trash: restore it first", t.Name)
	}
	return t, level, err
}

// Visible tells which of the tables who may know of.
func (c *Control) Visible(ctx context.Context, who access.Principal, space string, ids []string) (map[string]bool, error) {
	return store.Set(ctx, c.db, "SELECT id FROM vintage_tables AS t WHERE id IN (?) AND ?",
		store.In(ids), Granted(who, space, "t", access.Read))
}
