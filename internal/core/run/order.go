package run

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Step is one table of a build.
type Step struct {
	Table catalogtype.Ref
	// After lists the positions of the earlier steps whose tables it reads.
	After []int
	// Force builds it even if nothing has changed.
	Force bool
	// live has the ids of the live tables that it reads, directly or through views.
	live []string
	// in is where its inputs are resolved. Nil means the current versions.
	in *Snapshot
}

// Steps lists what must run to bring the named tables up to date, each after what it reads. With no
// names it covers every table of the space. Apart from the named ones, it leaves as they are the
// tables that are disabled, or that who may not build. Force applies to all that are named, and
// to each table whose rows are damaged.
func (e *Executor) Steps(ctx context.Context, who access.Principal, space string, names []string, force bool) ([]Step, error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	tables, named, err := e.planned(ctx, who, space, names)
	if err != nil {
		return nil, err
	}
	buildable, err := e.buildable(ctx, who, tables, named)
	if err != nil {
		return nil, err
	}
	byID, ids := map[string]*meta.Table{}, make([]string, len(tables))
	for i := range tables {
		byID[tables[i].ID], ids[i] = &tables[i], tables[i].ID
	}
	edges, err := store.Select[meta.Edge](ctx, e.db, "table_id IN (?) ORDER BY input_id", store.In(ids))
	if err != nil {
		return nil, err
	}
	inputs := map[string][]string{}
	for _, edge := range edges {
		inputs[edge.TableID] = append(inputs[edge.TableID], edge.InputID)
	}

	damaged, err := e.versions.DamagedTables(ctx, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !buildable[id] }))
	if err != nil {
		return nil, err
	}
	var steps []Step
	// waits gives, for a table, the steps that must end before it can be read.
	waits := map[string][]int{}
	// live gives, for a view or a live table, the live tables that are read with it.
	live := map[string][]string{}
	var visit func(id string) []int
	visit = func(id string) []int {
		after, seen := waits[id]
		t := byID[id]
		if seen || t == nil {
			return after
		}
		waits[id] = nil
		var reads []string
		for _, input := range inputs[id] {
			after = meta.Union(after, visit(input))
			reads = meta.Union(reads, live[input])
		}
		switch {
		case t.Shape.Unbound:
			reads = nil
		case t.Shape.Live && len(inputs[id]) == 0:
			live[id] = []string{id}
		case t.Shape.Live:
			live[id] = reads
		}
		if buildable[id] {
			forced := force && (len(names) == 0 || slices.Contains(named, id))
			ref := catalogtype.Ref{Space: space, Name: t.Name}
			steps = append(steps, Step{Table: ref, After: after, Force: forced || damaged[id], live: reads})
			after = []int{len(steps) - 1}
		}
		waits[id] = after
		return after
	}
	for _, id := range ids {
		visit(id)
	}
	return steps, nil
}

// planned returns the named tables with all that they read, and the ids of the named.
func (e *Executor) planned(
	ctx context.Context, who access.Principal, space string, names []string,
) (tables []meta.Table, named []string, err error) {
	if len(names) == 0 {
		tables, err = store.Select[meta.Table](ctx, e.db, "space = ? AND state <> 'deleted' ORDER BY name", space)
		return tables, nil, err
	}
	for _, name := range names {
		t, _, err := e.access.FindActiveTable(ctx, who, catalogtype.Ref{Space: space, Name: name}, access.Read)
		if err == nil && t.Shape.Buildable {
			err = mayBuild(ctx, e.access.For(who, space), t)
		}
		if err != nil {
			return nil, nil, err
		}
		tables, named = append(tables, *t), append(named, t.ID)
	}
	upstream, err := e.meta.UpstreamOf(ctx, named...)
	return append(upstream, tables...), named, err
}

// buildable picks the tables that get a step. One that is merely upstream of the named is passed
// over if who cannot read its inputs.
func (e *Executor) buildable(ctx context.Context, who access.Principal, tables []meta.Table, named []string) (map[string]bool, error) {
	levels, err := e.access.TableLevels(ctx, who, tables)
	if err != nil {
		return nil, err
	}
	picked, r := map[string]bool{}, e.names.Resolver()
	for i := range tables {
		t := &tables[i]
		picked[t.ID] = t.Shape.Buildable && t.State == catalogtype.Active && t.Enabled && levels[t.ID].Includes(access.Edit)
		if !picked[t.ID] || len(named) == 0 || slices.Contains(named, t.ID) {
			continue
		}
		inputs, err := r.Inputs(ctx, t)
		if err == nil {
			err = e.access.For(who, t.Space).MayReadInputs(ctx, t, inputs)
		}
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		picked[t.ID] = !errors.Is(err, fault.ErrForbidden)
	}
	return picked, nil
}
