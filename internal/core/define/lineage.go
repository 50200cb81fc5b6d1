package define

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// family is a table with all that is upstream and downstream of it.
type family struct {
	table                *meta.Table
	upstream, downstream []meta.Table
	// names has those that the caller can see, by id.
	names map[string]string
}

func (e *Editor) family(ctx context.Context, who access.Principal, ref catalogtype.Ref) (f family, err error) {
	if f.table, _, err = e.access.FindTable(ctx, who, ref, access.Read); err != nil {
		return f, err
	}
	if f.upstream, err = e.meta.UpstreamOf(ctx, f.table.ID); err != nil {
		return f, err
	}
	if f.downstream, err = e.meta.DownstreamOf(ctx, f.table.ID); err != nil {
		return f, err
	}
	all := slices.Concat(f.upstream, f.downstream)
	levels, err := e.access.TableLevels(ctx, who, all)
	f.names = map[string]string{f.table.ID: f.table.Name}
	for _, t := range all {
		if levels[t.ID] != access.None && t.State != catalogtype.Hidden {
			f.names[t.ID] = t.Name
		}
	}
	return f, err
}

// Lineage returns a table's place in the graph.
func (e *Editor) Lineage(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Lineage, error) {
	f, err := e.family(ctx, who, ref)
	if err != nil {
		return catalogtype.Lineage{}, err
	}
	edges, err := store.Select[meta.Edge](ctx, e.db, "table_id IN (?)", store.In(slices.Collect(maps.Keys(f.names))))
	if err != nil {
		return catalogtype.Lineage{}, err
	}
	reads := map[string][]string{}
	for _, edge := range edges {
		if name, visible := f.names[edge.InputID]; visible {
			reads[edge.TableID] = meta.Union(reads[edge.TableID], []string{name})
		}
	}
	nodes := func(tables ...meta.Table) []catalogtype.LineageTable {
		shown := []catalogtype.LineageTable{}
		for _, t := range tables {
			if f.names[t.ID] != "" {
				shown = append(shown, catalogtype.LineageTable{Name: t.Name, Origin: t.Origin, State: t.State, Reads: reads[t.ID]})
			}
		}
		return shown
	}
	consumers, err := e.consumersOf(ctx, who, f, func(referenceRow) bool { return true })
	return catalogtype.Lineage{
		Table: nodes(*f.table)[0], Upstream: nodes(f.upstream...), Downstream: nodes(f.downstream...), Consumers: consumers,
	}, err
}

// consumersOf lists those with a matching reference to the table, or to one downstream of it.
func (e *Editor) consumersOf(
	ctx context.Context, who access.Principal, f family, match func(referenceRow) bool,
) ([]catalogtype.Consumer, error) {
	ids := []string{f.table.ID}
	for _, t := range f.downstream {
		if f.names[t.ID] != "" {
			ids = append(ids, t.ID)
		}
	}
	references, err := store.Select[referenceRow](ctx, e.db, "table_id IN (?) AND kind = ?", store.In(ids), kindConsumer)
	if err != nil {
		return nil, err
	}
	var holders []string
	for _, ref := range references {
		if match(ref) {
			holders = append(holders, ref.Holder)
		}
	}
	rows, err := store.Select[consumerRow](ctx, e.db, "id IN (?) ORDER BY name", store.In(holders))
	if err != nil {
		return nil, err
	}
	return e.showConsumers(ctx, who, f.table.Space, rows)
}

// ColumnLineage returns the columns that one is computed from, and those computed from it.
func (e *Editor) ColumnLineage(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, column string,
) (catalogtype.ColumnLineage, error) {
	f, err := e.family(ctx, who, ref)
	if err != nil {
		return catalogtype.ColumnLineage{}, err
	}
	found, err := f.table.Columns.Find(column)
	start := warehouse.ColumnRef{Table: f.table.Name, Column: found.Name}
	if err != nil {
		return catalogtype.ColumnLineage{}, fault.NotFound("%s has no column %s", f.table.Name, fault.Quote(column))
	}
	up, down, visible := map[warehouse.ColumnRef][]warehouse.ColumnRef{}, map[warehouse.ColumnRef][]warehouse.ColumnRef{}, map[string]bool{}
	for _, t := range slices.Concat(f.upstream, f.downstream, []meta.Table{*f.table}) {
		visible[t.Name] = f.names[t.ID] != ""
		for name, sources := range t.Shape.Lineage {
			up[warehouse.ColumnRef{Table: t.Name, Column: name}] = sources
			for _, source := range sources {
				down[source] = append(down[source], warehouse.ColumnRef{Table: t.Name, Column: name})
			}
		}
	}
	lineage := catalogtype.ColumnLineage{Upstream: reach(start, up, visible), Downstream: reach(start, down, visible)}
	lineage.Consumers, err = e.consumersOf(ctx, who, f, func(ref referenceRow) bool {
		return slices.ContainsFunc(append([]warehouse.ColumnRef{start}, lineage.Downstream...), func(used warehouse.ColumnRef) bool {
			return used.Table == f.names[ref.TableID] && (len(ref.Columns) == 0 || slices.Contains(ref.Columns, used.Column))
		})
	})
	return lineage, err
}

// reach lists, in order, the columns of visible tables that the edges lead to.
func reach(start warehouse.ColumnRef, edges map[warehouse.ColumnRef][]warehouse.ColumnRef, visible map[string]bool) []warehouse.ColumnRef {
	reached, seen := []warehouse.ColumnRef{}, map[warehouse.ColumnRef]bool{}
	for pending := slices.Clone(edges[start]); len(pending) > 0; pending = pending[1:] {
		if next := pending[0]; !seen[next] {
			seen[next], pending = true, append(pending, edges[next]...)
			if visible[next.Table] {
				reached = append(reached, next)
			}
		}
	}
	slices.SortFunc(reached, func(a, b warehouse.ColumnRef) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	return reached
}
