package health

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// addRestriction marks the tables whose rows fall under another table's restriction.
func (m *Monitor) addRestriction(ctx context.Context, who access.Principal, g graph, tables []catalogtype.Table) error {
	space := tables[0].Space
	restrictions, err := m.access.Restrictions(ctx, who, space)
	if err != nil || !restrictions.Any() {
		return err
	}
	byID, stored := map[string]*catalogtype.Table{}, []string{}
	for i, t := range tables {
		switch n := g[t.ID]; {
		case n == nil || n.Restricted:
		case !n.Shape.Live:
			byID[t.ID], stored = &tables[i], append(stored, t.ID)
		case len(n.inputs) > 0: // Only resolving a view tells where its rows come from.
			found, err := m.versions.Inspect(ctx, who, space, []string{t.ID})
			if err != nil && !fault.Refused(err) {
				return err
			}
			tables[i].RestrictedInput = err == nil && found[0].Restricted
		}
	}
	current, err := store.Query[meta.Version](ctx, m.db, `SELECT v.table_id, v.provenance FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(stored))
	for _, v := range current {
		byID[v.TableID].RestrictedInput = len(restrictions.Over(v.TableID, v.Provenance)) > 0
	}
	return err
}
