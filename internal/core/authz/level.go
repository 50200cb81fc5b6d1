package authz

import (
	"cmp"
	"context"
	"slices"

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
	all := []string{subjectSpace, subjectUser + naming.Storable(who.ID)}
	for _, id := range who.Groups {
		all = append(all, subjectGroup+naming.Storable(id))
	}
	return all
}

// namedLevel is what who holds on a resource as its owner, or by one of the grants. A grant to the whole
// space names nobody, so it does not count on a restricted table.
func namedLevel(who access.Principal, r meta.Resource, grants []grantRow) (level access.Level) {
	switch {
	case !who.MemberOf(r.Space):
		return access.None
	case r.Owner == who.ID:
		return access.Manage
	}
	own := subjects(who)
	for _, g := range grants {
		if slices.Contains(own, g.Subject) && g.Level.Includes(level) && (g.Subject != subjectSpace || !r.Restricted) {
			level = g.Level
		}
	}
	return level
}

// levelOn is namedLevel, except that administrators manage everything. That alone does not let them read
// a restricted table.
func levelOn(who access.Principal, r meta.Resource, grants []grantRow) access.Level {
	if who.AdminOf(r.Space) {
		return access.Manage
	}
	return namedLevel(who, r, grants)
}

// grantsOn reads, by resource, the grants that any of the principals may hold. An owner needs none.
func (c *Control) grantsOn(ctx context.Context, resources []meta.Resource, principals ...access.Principal) (map[string][]grantRow, error) {
	var ids, wanted []string
	for _, r := range resources {
		if slices.ContainsFunc(principals, func(who access.Principal) bool { return who.ID != r.Owner }) {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	for _, who := range principals {
		wanted = append(wanted, subjects(who)...)
	}
	rows, err := store.Select[grantRow](ctx, c.db, "object_id IN (?) AND subject IN (?)", store.In(ids), store.In(meta.Union(wanted, nil)))
	grants := map[string][]grantRow{}
	for _, g := range rows {
		grants[g.ObjectID] = append(grants[g.ObjectID], g)
	}
	for _, id := range ids {
		grants[id] = c.plannedGrants(id, grants[id])
	}
	return grants, err
}

// Levels gives who's level on each resource, by id. It leaves out those that who cannot see.
func (c *Control) Levels(ctx context.Context, who access.Principal, resources []meta.Resource) (map[string]access.Level, error) {
	grants, err := c.grantsOn(ctx, resources, who)
	levels := map[string]access.Level{}
	for _, r := range resources {
		if level := levelOn(who, r, grants[r.ID]); level != access.None {
			levels[r.ID] = level
		}
	}
	return levels, err
}

// TableLevels is [Control.Levels] for tables of one space.
func (c *Control) TableLevels(ctx context.Context, who access.Principal, tables []meta.Table) (map[string]access.Level, error) {
	resources := make([]meta.Resource, len(tables))
	for i := range tables {
		resources[i] = tables[i].Resource()
	}
	return c.Levels(ctx, who, resources)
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
	t, answers, err := c.FindTableForEach(ctx, []access.Principal{who}, ref, need)
	if err != nil || answers[0].Refusal != nil {
		return nil, access.None, cmp.Or(err, answers[0].Refusal)
	}
	return t, answers[0].Level, nil
}

// Answer is a principal's level on a table, or else why they are refused.
type Answer struct {
	Level   access.Level
	Refusal error
}

// FindTableForEach is [Control.FindTable] for many principals, at the cost of one. The table is only for
// those who are not refused.
func (c *Control) FindTableForEach(
	ctx context.Context, principals []access.Principal, ref catalogtype.Ref, need access.Level,
) (t *meta.Table, answers []Answer, err error) {
	answers = make([]Answer, len(principals))
	space, err := c.spaceOf(ctx, ref.Space)
	if err == nil && space != nil {
		t, err = c.meta.TableNamed(ctx, space.Name, ref.Name)
	}
	var grants map[string][]grantRow
	if err == nil && t.Findable() {
		grants, err = c.grantsOn(ctx, []meta.Resource{t.Resource()}, principals...)
	}
	if err != nil {
		return nil, answers, err
	}
	for i, who := range principals {
		refusal := mayEnter(who, space, ref.Space)
		if refusal != nil || !t.Findable() {
			answers[i].Refusal = cmp.Or(refusal, meta.NoTable(ref.Name))
			continue
		}
		level := levelOn(who, t.Resource(), grants[t.ID])
		answers[i] = Answer{level, allows(t.Resource(), level, need)}
		if level == access.None {
			answers[i].Refusal = meta.NoTable(ref.Name) // A label must not reveal the name.
		}
	}
	return t, answers, nil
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
