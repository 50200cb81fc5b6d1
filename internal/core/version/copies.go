package version

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Copy is a version that holds some rows of another, or values computed from them.
type Copy struct {
	Table   *meta.Table
	Version *meta.Version
	// Present is set for the current version of the other's table, and for what was built from that.
	Present bool
	// Possible is set for a version of the other's table that may not be a copy, since the other has no rows left to compare.
	Possible bool
}

// Copies lists the kept versions that erasing v would leave its rows in: those of its own table that have one of its keys or
// rows, and those that were built from any of these. One that cannot be compared is listed too. It checks no access.
// If v is erased already, it lists what was built from v, and each other version of its table as possible.
func (m *Manager) Copies(ctx context.Context, t *meta.Table, v *meta.Version) (copies []Copy, _ error) {
	versions, err := store.Select[meta.Version](ctx, m.db,
		"state = ? AND table_id IN (SELECT id FROM vintage_tables WHERE space = ?) AND provenance LIKE ? ORDER BY table_id, number",
		catalogtype.Kept, t.Space, "%"+t.ID+"%")
	if err != nil {
		return nil, err
	}
	unrelated := map[int]bool{}
	for i, other := range versions {
		if other.TableID != t.ID || other.Number == v.Number {
			continue
		}
		if v.State == catalogtype.Erased {
			unrelated[other.Number], copies = true, append(copies, Copy{Table: t, Version: &versions[i], Possible: true})
			continue
		}
		shares, err := m.shareRows(ctx, t, v, &other)
		if err != nil {
			return nil, err
		}
		if unrelated[other.Number] = !shares; shares {
			copies = append(copies, Copy{Table: t, Version: &versions[i], Present: other.Number == t.Version})
		}
	}
	for i, other := range versions {
		if other.TableID == t.ID {
			continue
		}
		from, err := m.builtFrom(ctx, t, &other)
		if err != nil {
			return nil, err
		}
		if from = slices.DeleteFunc(from, func(number int) bool { return unrelated[number] }); len(from) == 0 {
			continue
		}
		built, err := m.meta.TableByID(ctx, other.TableID)
		if err != nil {
			return nil, err
		}
		present := v.Number != t.Version && slices.Equal(from, []int{t.Version})
		copies = append(copies, Copy{Table: built, Version: &versions[i], Present: present})
	}
	return copies, nil
}

// builtFrom lists the versions of t whose rows went into v, by any path. It has 0 where that is no longer known.
func (m *Manager) builtFrom(ctx context.Context, t *meta.Table, v *meta.Version) (numbers []int, _ error) {
	// Provenance has only the newest version that took part, which is enough if there is just one way from t.
	readers := map[string]int{}
	for _, step := range v.Provenance {
		for _, input := range step.Inputs {
			readers[input]++
		}
	}
	forks := false
	for id := range v.Provenance.Between(v.TableID, t.ID) {
		forks = forks || readers[id] > 1
	}
	if !forks {
		return []int{v.Provenance[t.ID].Version}, nil
	}
	for _, input := range v.Inputs {
		switch {
		case input.ID == t.ID:
			numbers = append(numbers, input.Version)
		case input.Version > 0 && v.Provenance.Upstream(input.ID, nil)[t.ID]:
			between, err := store.Find[meta.Version](ctx, m.db, "table_id = ? AND number = ?", input.ID, input.Version)
			from := []int{0}
			if between != nil {
				from, err = m.builtFrom(ctx, t, between)
			}
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, from...)
		}
	}
	return meta.Union(numbers, []int{v.Provenance[t.ID].Version}), nil
}

// shareRows tells whether two versions of t have a row in common: by their key if it is the same, and otherwise by all the
// columns that both have.
func (m *Manager) shareRows(ctx context.Context, t *meta.Table, a, b *meta.Version) (bool, error) {
	if a.RowCount == 0 || b.RowCount == 0 {
		return false, nil
	}
	by := commonColumns(a, b)
	missing := func(name string) bool { return !slices.Contains(by, name) }
	if len(a.KeyColumns) > 0 && slices.Equal(a.KeyColumns, b.KeyColumns) && !slices.ContainsFunc(a.KeyColumns, missing) {
		by = a.KeyColumns
	}
	return m.anyRow(ctx, t, a, b, by, true)
}

// Corrected tells whether some row of v has been changed in t's current version, or removed from it.
func (m *Manager) Corrected(ctx context.Context, t *meta.Table, v *meta.Version) (bool, error) {
	current, err := store.Find[meta.Version](ctx, m.db, "table_id = ? AND number = ? AND state = ?", t.ID, t.Version, catalogtype.Kept)
	if err != nil || current == nil {
		return false, err
	}
	return m.anyRow(ctx, t, v, current, commonColumns(v, current), false)
}

func commonColumns(a, b *meta.Version) (names []string) {
	for _, c := range a.Columns {
		if at := b.Columns.Index(c.Name); at >= 0 && b.Columns[at].Type == c.Type {
			names = append(names, c.Name)
		}
	}
	return names
}

// anyRow tells whether a has a row that matches one of b's in some columns, or with matching unset, one that matches none.
// Versions that cannot be compared count as matching in every row.
func (m *Manager) anyRow(ctx context.Context, t *meta.Table, a, b *meta.Version, by []string, matching bool) (bool, error) {
	if len(by) == 0 {
		return matching, nil
	}
	held, wh := m.leases.Read(ctx, t.Space), m.meta.Warehouse
	defer held.Close()
	if err := held.Use(ctx, slices.Concat(a.Segments, b.Segments).Names()...); err != nil {
		return false, err
	}
	filter := compare.NewSets(wh, held).NotMatching
	if matching {
		filter = compare.NewSets(wh, held).Matching
	}
	q := wh.Scan(filter(a.Relation(), b.Relation(), by))
	q.SQL, q.Schema = "SELECT 1 FROM t LIMIT 1", warehouse.Schema{{Name: "found", Type: warehouse.Type{Kind: warehouse.Integer}}}
	found, err := wh.QueryAll(held.Context(), q)
	if ctx.Err() != nil || errors.Is(err, fault.ErrUnavailable) {
		return false, err
	}
	return err != nil && matching || len(found) > 0, nil
}
