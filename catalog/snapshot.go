package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store"
)

// snapshot is what a resolver would ask about some tables and their inputs, read in a few statements.
// It holds for one principal, while the space's lock is held.
type snapshot struct {
	named map[string]*tableRow
	// inputs and versions are by the table's id. The versions are the current ones.
	inputs   map[string][]tableRow
	versions map[string]*versionRow
	levels   map[string]access.Level
	walls    walls
}

func (c *Catalog) takeSnapshot(ctx context.Context, who access.Principal, space string, names []string) (*snapshot, error) {
	s := &snapshot{named: map[string]*tableRow{}, inputs: map[string][]tableRow{}, versions: map[string]*versionRow{}}
	// A table that was never built has nothing to be compared with.
	built, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_tables WHERE space = ? AND name IN (?) AND state <> 'deleted' AND version > 0", space, store.In(names))
	if err != nil || len(built) == 0 {
		return s, err
	}
	edges, err := store.Select[inputRow](ctx, c.db, "table_id IN (?)", store.In(built))
	if err != nil {
		return nil, err
	}
	ids, readers := slices.Clone(built), map[string][]string{}
	for _, edge := range edges {
		ids, readers[edge.InputID] = append(ids, edge.InputID), append(readers[edge.InputID], edge.TableID)
	}
	ids = union(ids, nil)
	tables, err := store.Select[tableRow](ctx, c.db, "id IN (?) ORDER BY name", store.In(ids))
	if err != nil {
		return nil, err
	}
	for _, id := range built {
		s.inputs[id] = []tableRow{}
	}
	for i, t := range tables {
		if s.inputs[t.ID] != nil {
			s.named[t.Name] = &tables[i]
		}
		for _, reader := range readers[t.ID] {
			s.inputs[reader] = append(s.inputs[reader], t)
		}
	}
	if s.levels, err = c.tableLevels(ctx, who, tables); err != nil {
		return nil, err
	}
	if s.walls, err = c.loadWalls(ctx, who, space); err != nil {
		return nil, err
	}
	// The rest of a version is slow to decode, and says nothing about whether it may be read.
	columns := "v.table_id, v.number, v.state, v.revision"
	if len(s.walls.restricted) > 0 {
		columns += ", v.provenance"
	}
	versions, err := store.Query[versionRow](ctx, c.db, "SELECT "+columns+
		" FROM vintage_tables AS t JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)", store.In(ids))
	for i, v := range versions {
		s.versions[v.TableID] = &versions[i]
	}
	return s, err
}

// These answer from the resolver's snapshot if it has one that knows, and else from the database.

func (r *resolver) inputsOf(ctx context.Context, id string) ([]tableRow, error) {
	if r.snapshot != nil && r.snapshot.inputs[id] != nil {
		return r.snapshot.inputs[id], nil
	}
	return r.Catalog.inputsOf(ctx, id)
}

func (r *resolver) version(ctx context.Context, t *tableRow, number int) (*versionRow, error) {
	if r.snapshot != nil && r.snapshot.versions[t.ID] != nil && number == t.Version {
		return r.snapshot.versions[t.ID], nil
	}
	return r.Catalog.version(ctx, t, number)
}

func (r *resolver) levels(ctx context.Context, who access.Principal, resources []resourceRow) (map[string]access.Level, error) {
	if r.snapshot != nil && allSeen(r.snapshot.levels, resources) {
		return r.snapshot.levels, nil
	}
	return r.Catalog.levels(ctx, who, resources)
}

func (r *resolver) loadWalls(ctx context.Context, who access.Principal, space string) (walls, error) {
	if r.snapshot != nil {
		return r.snapshot.walls, nil
	}
	return r.Catalog.loadWalls(ctx, who, space)
}
