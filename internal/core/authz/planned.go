package authz

import (
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
)

// In returns the control for the tables of a scope. Only a plan's differs. A new table is shared if saving would share
// it, and any other needs the space's grant both now and after saving. No cover or clearance reaches what it touches.
func (c *Control) In(scope resolve.Scope) *Control {
	in := *c
	in.plan, _ = scope.(*resolve.Planned)
	return &in
}

func (c *Control) planned(id string) (resolve.PlannedTable, bool) {
	if c.plan == nil {
		return resolve.PlannedTable{}, false
	}
	return c.plan.Table(id)
}

// touched tells whether a plan has a say in a table's rows, by any of its inputs. Whoever makes a plan could otherwise
// choose which private rows a join lets through. It goes by the provenance, since a view may be newer than the plan.
func (c *Control) touched(table string, p meta.Provenance) bool {
	if c.plan == nil {
		return false
	}
	for id := range p.Upstream(table, nil) {
		if t, _ := c.plan.Table(id); t.Touched {
			return true
		}
	}
	return false
}

// plannedGrants returns a table's grants as the plan leaves them.
func (c *Control) plannedGrants(id string, stored []grantRow) []grantRow {
	switch t, planned := c.planned(id); {
	case planned && !t.Shared:
		return slices.DeleteFunc(stored, func(g grantRow) bool { return g.Subject == subjectSpace })
	case planned && t.From == "":
		return []grantRow{{ObjectID: id, Subject: subjectSpace, Level: access.Read}}
	}
	return stored
}

// sharedInPlan tells whether the space can read a table, given whether it has the grant now.
func (c *Control) sharedInPlan(id string, now bool) bool {
	t, planned := c.planned(id)
	if !planned {
		return now
	}
	return t.Shared && (now || t.From == "")
}

// holdPlanned corrects how the audience holds a table that it has just looked up.
func (a *audience) holdPlanned(id string) {
	t, planned := a.control.planned(id)
	if !planned {
		return
	}
	h := a.held[id]
	if t.From == "" {
		h = holding{ID: id, Space: t.Row.Space, Named: t.Row.Owner == a.owner}
	}
	h.Shared = a.control.sharedInPlan(id, h.Shared)
	a.held[id] = h
}
