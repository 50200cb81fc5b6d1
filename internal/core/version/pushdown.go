package version

import (
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/warehouse"
)

// narrow tells each of a lease's sources how little of it is needed: by its want, and by an approved query if
// there is one. The wants are in the order of the sources.
func (m *Manager) narrow(lease *origin.Lease, wants []Want, query *warehouse.Query) (err error) {
	defer fault.Recover(lease.Context(), m.meta.Logger, &err)
	var needs map[string]demand.Need
	if query != nil && slices.ContainsFunc(lease.Sources, isLive) {
		q := *query
		for i, s := range lease.Sources {
			columns := s.Relation.Schema
			if isLive(s) {
				columns = s.Table.Columns
			}
			q.With = append(q.With, warehouse.Binding{Name: wants[i].Table, Relation: warehouse.Relation{Schema: columns}})
		}
		if needs, err = demand.Of(lease.Context(), m.meta.Warehouse, q); err != nil {
			return err
		}
	}
	named := map[string]*origin.Source{}
	for i, s := range lease.Sources {
		named[wants[i].Table] = s
	}
	for i, s := range lease.Sources {
		origin.AddComparisons(needs[wants[i].Table].Comparisons, named)
		if need, known := needs[wants[i].Table]; known && isLive(s) {
			s.AddQuery(need)
		} else {
			s.AddReader(nil, wants[i].Limit)
		}
	}
	return nil
}

func isLive(s *origin.Source) bool { return s.Row.Shape.Live && s.Stored == nil }
