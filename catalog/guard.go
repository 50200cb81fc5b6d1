package catalog

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Kind is a kind of resource that has an owner and grants. Package release adds that of a dataset.
type Kind string

// KindTable is the kind that a table is.
const KindTable Kind = "table"

func (k Kind) normal() Kind { return Kind(naming.Name(string(k))) }

// resourceRow is anything with an owner and grants. Tables carry these fields themselves; other
// packages' resources, such as datasets, have a row here.
type resourceRow struct {
	bun.BaseModel `bun:"vintage_resources"`
	ID            string `bun:",pk"`
	Space         string
	Kind          Kind
	Name          string
	Owner         string
	Restricted    bool
}

func (t *tableRow) resource() resourceRow {
	return resourceRow{ID: t.ID, Space: t.Space, Kind: KindTable, Name: t.Name, Owner: t.Owner, Restricted: t.Restricted}
}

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
func (c *Catalog) namedLevels(ctx context.Context, who access.Principal, resources []resourceRow) (map[string]access.Level, error) {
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

// levels is namedLevels, except that administrators manage everything. That alone does not take
// them through a wall.
func (c *Catalog) levels(ctx context.Context, who access.Principal, resources []resourceRow) (map[string]access.Level, error) {
	if len(resources) == 0 || !who.AdminOf(resources[0].Space) {
		return c.namedLevels(ctx, who, resources)
	}
	levels := make(map[string]access.Level, len(resources))
	for _, r := range resources {
		levels[r.ID] = access.Manage
	}
	return levels, nil
}

func resourcesOf(tables []tableRow) []resourceRow {
	resources := make([]resourceRow, len(tables))
	for i := range tables {
		resources[i] = tables[i].resource()
	}
	return resources
}

// tableLevels is levels for tables of one space.
func (c *Catalog) tableLevels(ctx context.Context, who access.Principal, tables []tableRow) (map[string]access.Level, error) {
	return c.levels(ctx, who, resourcesOf(tables))
}

// require returns who's level if it is enough. A resource that who cannot see is not found.
func (c *Catalog) require(ctx context.Context, who access.Principal, r resourceRow, need access.Level) (access.Level, error) {
	levels, err := c.levels(ctx, who, []resourceRow{r})
	if err == nil {
		err = r.allows(levels[r.ID], need)
	}
	if err != nil {
		return access.None, err
	}
	return levels[r.ID], nil
}

func (r resourceRow) allows(level, need access.Level) error {
	switch {
	case level == access.None:
		return noResource(r.Kind, r.Name)
	case !level.Includes(need):
		return fault.Forbidden("you need %s access to the %s %s: ask its owner, %s", need, r.Kind, r.Name, r.Owner)
	}
	return nil
}

func allSeen(levels map[string]access.Level, resources []resourceRow) bool {
	return !slices.ContainsFunc(resources, func(r resourceRow) bool { return levels[r.ID] == access.None })
}

func noResource(kind Kind, name string) error {
	return fault.NotFound("there is no %s %s that you can see", kind, fault.Quote(name))
}

// granted is the rule of levels as a SQL condition, on the table or resource with the given alias.
func granted(who access.Principal, space, alias string, need access.Level) any {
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
