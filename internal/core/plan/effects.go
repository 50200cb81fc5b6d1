package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// stamp is what tells that a table has moved.
type stamp struct {
	ID, Name                        string
	State                           catalogtype.TableState
	Revision, RowsRevision, Version int
}

// footprint is all of a table's row that a save can change. It is not decoded, since a space may have many.
type footprint struct {
	stamp
	Enabled, Broken       bool
	Shape, Columns, Basis string
}

func (m *Manager) footprints(ctx context.Context, space string) (map[string]footprint, error) {
	rows, err := store.Query[footprint](ctx, m.db, `SELECT id, name, state, revision, rows_revision, version, enabled, broken <> '' AS broken,
		shape, coalesce(columns, '') AS columns, coalesce(basis, '') AS basis FROM vintage_tables WHERE space = ?`, space)
	byID := make(map[string]footprint, len(rows))
	for _, row := range rows {
		byID[row.ID] = row
	}
	return byID, err
}

// recordChange is a change to what apply remembers. A side is nil where there is no record.
type recordChange struct {
	Section, Name string
	Before, After *applied.Record
}

// effects are what saving a plan's definitions did.
type effects struct {
	summary       Summary
	before, after map[string]footprint
	// ids are those of the tables that changed, and of the active ones downstream of any whose rows may differ.
	ids     []string
	records []recordChange
}

// reshaped tells whether a table's rows may differ even if no input's do.
func (e *effects) reshaped(id string) bool {
	before, after := e.before[id], e.after[id]
	return after.State == catalogtype.Active && (before.RowsRevision != after.RowsRevision || before.Version != after.Version ||
		before.Basis != after.Basis || before.State != after.State || before.Broken != after.Broken)
}

// perform saves a plan's files and definitions, for real. It needs the space's lock.
func (m *Manager) perform(ctx context.Context, p *plan, ids map[string]string, save Save) (e effects, err error) {
	ctx = define.WithReservedIDs(ctx, ids)
	if e.before, err = m.footprints(ctx, p.Space); err != nil {
		return e, err
	}
	records, err := store.Select[applied.Record](ctx, m.db, "space = ?", p.Space)
	if err != nil {
		return e, err
	}
	if e.summary, err = save(ctx); err != nil {
		return e, err
	}
	if e.after, err = m.footprints(ctx, p.Space); err != nil {
		return e, err
	}
	if e.records, err = m.recordChanges(ctx, p.Space, records); err != nil {
		return e, err
	}
	var reshaped []string
	for id, after := range e.after {
		if after != e.before[id] || p.table(id) != nil && p.table(id).Loaded {
			e.ids = append(e.ids, id)
		}
		if e.reshaped(id) {
			reshaped = append(reshaped, id)
		}
	}
	downstream, err := store.Query[string](ctx, m.db, meta.WithDownstream+"SELECT id FROM reached", store.In(reshaped))
	e.ids = meta.Union(e.ids, slices.DeleteFunc(downstream, func(id string) bool { return e.after[id].State != catalogtype.Active }))
	return e, err
}

// recordChanges compares what apply remembers of a space with what it did before.
func (m *Manager) recordChanges(ctx context.Context, space string, before []applied.Record) (changed []recordChange, _ error) {
	after, err := store.Select[applied.Record](ctx, m.db, "space = ?", space)
	all := map[string]recordChange{}
	for _, r := range before {
		all[r.Section+"/"+r.Name] = recordChange{Section: r.Section, Name: r.Name, Before: &r}
	}
	for _, r := range after {
		all[r.Section+"/"+r.Name] = recordChange{r.Section, r.Name, all[r.Section+"/"+r.Name].Before, &r}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if !sameRecord(all[key].Before, all[key].After) {
			changed = append(changed, all[key])
		}
	}
	return changed, err
}

func sameRecord(a, b *applied.Record) bool { return a == b || a != nil && b != nil && *a == *b }
