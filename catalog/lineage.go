package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Lineage is all that a table reads and all that reads it, by today's definitions, directly or not.
// What the caller cannot see is left out.
type Lineage struct {
	Table      LineageTable   `json:"table"`
	Upstream   []LineageTable `json:"upstream"`
	Downstream []LineageTable `json:"downstream"`
	// Consumers read the table or something downstream of it.
	Consumers []Consumer `json:"consumers"`
}

// LineageTable is a node of the graph.
type LineageTable struct {
	Name   string     `json:"name"`
	Origin string     `json:"origin"`
	State  TableState `json:"state"`
	// Reads lists those of its direct inputs that are in the graph.
	Reads []string `json:"reads,omitempty"`
}

// family is a table with all that is upstream and downstream of it.
type family struct {
	table                *tableRow
	upstream, downstream []tableRow
	// names has those that the caller can see, by id.
	names map[string]string
}

func (c *Catalog) family(ctx context.Context, who access.Principal, ref Ref) (f family, err error) {
	if f.table, _, err = c.find(ctx, who, ref, access.Read); err != nil {
		return f, err
	}
	if f.upstream, err = c.upstreamOf(ctx, f.table.ID); err != nil {
		return f, err
	}
	if f.downstream, err = c.downstreamOf(ctx, f.table.ID); err != nil {
		return f, err
	}
	all := slices.Concat(f.upstream, f.downstream)
	levels, err := c.tableLevels(ctx, who, all)
	f.names = map[string]string{f.table.ID: f.table.Name}
	for _, t := range all {
		if levels[t.ID] != access.None && t.State != Hidden {
			f.names[t.ID] = t.Name
		}
	}
	return f, err
}

// Lineage returns a table's place in the graph.
func (c *Catalog) Lineage(ctx context.Context, who access.Principal, ref Ref) (Lineage, error) {
	f, err := c.family(ctx, who, ref)
	if err != nil {
		return Lineage{}, err
	}
	edges, err := store.Select[inputRow](ctx, c.db, "table_id IN (?)", store.In(slices.Collect(maps.Keys(f.names))))
	if err != nil {
		return Lineage{}, err
	}
	reads := map[string][]string{}
	for _, edge := range edges {
		if name, visible := f.names[edge.InputID]; visible {
			reads[edge.TableID] = union(reads[edge.TableID], []string{name})
		}
	}
	nodes := func(tables ...tableRow) []LineageTable {
		shown := []LineageTable{}
		for _, t := range tables {
			if f.names[t.ID] != "" {
				shown = append(shown, LineageTable{t.Name, t.Origin, t.State, reads[t.ID]})
			}
		}
		return shown
	}
	consumers, err := c.consumersOf(ctx, who, f, func(referenceRow) bool { return true })
	return Lineage{nodes(*f.table)[0], nodes(f.upstream...), nodes(f.downstream...), consumers}, err
}

// consumersOf lists those with a matching reference to the table, or to one downstream of it.
func (c *Catalog) consumersOf(ctx context.Context, who access.Principal, f family, match func(referenceRow) bool) ([]Consumer, error) {
	ids := []string{f.table.ID}
	for _, t := range f.downstream {
		if f.names[t.ID] != "" {
			ids = append(ids, t.ID)
		}
	}
	references, err := store.Select[referenceRow](ctx, c.db, "table_id IN (?) AND kind = ?", store.In(ids), kindConsumer)
	if err != nil {
		return nil, err
	}
	var holders []string
	for _, ref := range references {
		if match(ref) {
			holders = append(holders, ref.Holder)
		}
	}
	rows, err := store.Select[consumerRow](ctx, c.db, "id IN (?) ORDER BY name", store.In(holders))
	if err != nil {
		return nil, err
	}
	return c.showConsumers(ctx, who, f.table.Space, rows)
}

// ColumnLineage is [Lineage] for one column. It reaches as far as the expression language is used:
// a derived table ends it.
type ColumnLineage struct {
	Upstream   []warehouse.ColumnRef `json:"upstream"`
	Downstream []warehouse.ColumnRef `json:"downstream"`
	// Consumers are registered against the column, one computed from it, or the whole of such a table.
	Consumers []Consumer `json:"consumers"`
}

// ColumnLineage returns the columns that one is computed from, and those computed from it.
func (c *Catalog) ColumnLineage(ctx context.Context, who access.Principal, ref Ref, column string) (ColumnLineage, error) {
	f, err := c.family(ctx, who, ref)
	if err != nil {
		return ColumnLineage{}, err
	}
	start := warehouse.ColumnRef{Table: f.table.Name, Column: naming.Name(column)}
	if f.table.Columns.Index(start.Column) < 0 {
		return ColumnLineage{}, fault.NotFound("%s has no column %s", f.table.Name, fault.Quote(column))
	}
	up, down, visible := map[warehouse.ColumnRef][]warehouse.ColumnRef{}, map[warehouse.ColumnRef][]warehouse.ColumnRef{}, map[string]bool{}
	for _, t := range slices.Concat(f.upstream, f.downstream, []tableRow{*f.table}) {
		visible[t.Name] = f.names[t.ID] != ""
		for name, sources := range t.Shape.Lineage {
			up[warehouse.ColumnRef{Table: t.Name, Column: name}] = sources
			for _, source := range sources {
				down[source] = append(down[source], warehouse.ColumnRef{Table: t.Name, Column: name})
			}
		}
	}
	lineage := ColumnLineage{Upstream: reach(start, up, visible), Downstream: reach(start, down, visible)}
	lineage.Consumers, err = c.consumersOf(ctx, who, f, func(ref referenceRow) bool {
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
			if seen[next], pending = true, append(pending, edges[next]...); visible[next.Table] {
				reached = append(reached, next)
			}
		}
	}
	slices.SortFunc(reached, func(a, b warehouse.ColumnRef) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	return reached
}
