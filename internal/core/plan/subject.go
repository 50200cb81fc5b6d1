package plan

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
)

// defines names the tables whose definitions a plan adds, changes or removes, as far as who can see them.
func (m *Manager) defines(ctx context.Context, who access.Principal, row *planRow) (names []string, _ error) {
	p, err := m.read(ctx, row)
	if err != nil {
		return nil, err
	}
	r := &reporter{Manager: m, who: who, plan: p, control: m.access}
	if _, after := m.scopes(p); p.open() {
		r.control = m.access.In(after)
	}
	if err := r.findLevels(ctx); err != nil {
		return nil, err
	}
	for _, t := range p.tables {
		if r.levels[t.Row.ID] != access.None && (t.Revision != nil || t.Row.State != t.From) {
			names = append(names, t.Row.Name)
		}
	}
	return names, nil
}
