package version

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// A run leaves a version with at most maxSegments, and a sweep with at most sweptSegments.
	maxSegments   = 12
	sweptSegments = 7
	// After maskedVersions have been read through a mask, a sweep finds it worth copying the table to be rid of it.
	maskedVersions = 50
)

// Bound compacts the layout of a new version as far as its readers need, in tables of the run's lease. The columns are
// all that the segments have.
func (m *Manager) Bound(ctx context.Context, l *lease.Lease, columns warehouse.Schema, layout meta.Layout) (meta.Layout, error) {
	_, masks := layout.Split()
	if masks.Stacked(nil).Rows > layout.Rows() {
		return m.merge(ctx, l, columns, layout, 0) // Most of what is stored is hidden.
	}
	if len(layout) <= maxSegments {
		return layout, nil
	}
	return m.merge(ctx, l, columns, layout, crowdedFrom(layout, maxSegments))
}

// crowdedFrom picks the newest segments of a layout that has more than limit. It takes in an older one only while that is
// not much larger than the rest together, so a row is copied a logarithmic number of times.
func crowdedFrom(layout meta.Layout, limit int) int {
	const growth, room = 4, 4
	from, rows := len(layout), int64(0)
	for from > 0 && (from > limit-room || layout[from-1].Rows <= growth*rows) {
		from--
		rows += layout[from].Rows
	}
	return from
}

// merge replaces the segments from a position on with at most two: a mask for those before it, and the rows that remain.
func (m *Manager) merge(ctx context.Context, l *lease.Lease, columns warehouse.Schema, layout meta.Layout, from int) (meta.Layout, error) {
	sets := compare.NewSets(m.meta.Warehouse, l)
	plain, masks := layout[from:].Split()
	if slices.ContainsFunc(masks, func(s meta.Segment) bool { return !s.Hides.Equal(masks[0].Hides) }) {
		from = 0
	}
	rows, err := sets.Store(ctx, layout[from:].Relation(columns), 0)
	if err != nil {
		return nil, err
	}
	merged := slices.Clone(layout[:from])
	if from > 0 && len(masks) > 0 {
		// What the masks hold, but for the rows that they hid among the merged segments.
		hidden, err := sets.Minus(ctx, compare.Union(masks.Stacked(columns).Relation, rows.Relation), plain.Stacked(columns).Relation)
		if err != nil {
			return nil, err
		}
		if mask := masks[0]; hidden.Rows > 0 {
			mask.Name, mask.Rows = hidden.Tables[0].Table, hidden.Rows
			merged = append(merged, mask)
		}
	}
	merged = append(merged, meta.Segment{Name: rows.Tables[0].Table, Rows: rows.Rows})
	if merged.Rows() != layout.Rows() {
		return nil, fault.Damaged("the warehouse does not have the rows that were written: vintage doctor says how to repair that")
	}
	return merged, nil
}

// Compact rewrites the versions, in the spaces that are picked, that have many segments or hide rows that must go.
// Their numbers and their rows stay as they are.
func (m *Manager) Compact(ctx context.Context, picked func(space string) bool) error {
	tables, err := store.Query[meta.Resource](ctx, m.db, `SELECT id, space FROM vintage_tables
		WHERE id IN (SELECT table_id FROM vintage_versions WHERE segments LIKE '%},{%' UNION SELECT table_id FROM vintage_segment_holds)`)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if !picked(t.Space) {
			continue
		}
		// One table that cannot be read must not keep the others waiting.
		if err := m.compactTable(ctx, t.ID); errors.Is(err, fault.ErrUnavailable) || err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			m.meta.Logger.WarnContext(ctx, "a table was not compacted; the next sweep tries again", "table", t.ID, "error", err)
		}
	}
	return nil
}

func (m *Manager) compactTable(ctx context.Context, id string) error {
	for {
		var v *meta.Version
		var from int
		var held *lease.Lease
		err := m.meta.WithTable(ctx, id, func(ctx context.Context, t *meta.Table) (err error) {
			if v, from, err = m.nextToCompact(ctx, t); err != nil {
				return err
			}
			if v == nil {
				return m.ReleaseStorage(ctx, t)
			}
			held, err = m.leases.New(ctx, lease.Request{Space: t.Space, Holds: []*meta.Version{v}})
			return err
		})
		if err != nil || v == nil {
			return err
		}
		held.Start(ctx)
		err = m.compactVersion(held, v, from)
		held.Close()
		if err != nil {
			return err
		}
	}
}

// nextToCompact returns a version of t and the first of its segments to merge, or no version.
//
// A hidden row is still stored. It must go with the versions that had it: at once if one of them is erased, and otherwise
// when their retention has passed. Only a current or pinned version can keep it much longer than that.
func (m *Manager) nextToCompact(ctx context.Context, t *meta.Table) (*meta.Version, int, error) {
	versions, err := store.Select[meta.Version](ctx, m.db, "table_id = ? AND segments LIKE '%},{%' ORDER BY number DESC", t.ID)
	if err != nil || len(versions) == 0 {
		return nil, 0, err
	}
	pinned, err := store.Query[int](ctx, m.db, "SELECT version FROM vintage_pins WHERE table_id = ?", t.ID)
	if err != nil {
		return nil, 0, err
	}
	expiry := store.At(m.meta.Now().Add(-m.retention(t)))
	for _, v := range versions {
		current := v.Number == t.Version
		due := func(s meta.Segment) bool {
			lasting := current || slices.Contains(pinned, v.Number)
			return s.IsMask() && (s.At <= t.ErasedAt || lasting && s.At <= expiry || current && v.Number-s.Since >= maskedVersions)
		}
		if slices.ContainsFunc(v.Segments, due) {
			return &v, 0, nil
		}
		if current && len(v.Segments) > sweptSegments {
			return &v, crowdedFrom(v.Segments, sweptSegments), nil
		}
	}
	return nil, 0, nil
}

// compactVersion writes the merged segments, and then moves v to them unless its own have changed meanwhile.
func (m *Manager) compactVersion(held *lease.Lease, v *meta.Version, from int) error {
	ctx := held.Context()
	merged, err := m.merge(ctx, held, v.StoredColumns(), v.Segments, from)
	if err != nil {
		return err
	}
	return m.meta.WithTable(ctx, v.TableID, func(ctx context.Context, t *meta.Table) error {
		now, err := m.meta.Version(ctx, t, v.Number)
		if err != nil || now.State != catalogtype.Kept || !slices.Equal(now.Segments.Names(), v.Segments.Names()) {
			return err
		}
		if err := held.Keep(ctx, t.ID, merged.Without(v.Segments).Stacked(nil).Tables...); err != nil {
			return err
		}
		now.Segments = merged
		if err := m.db.Save(ctx, now, "segments"); err != nil {
			return err
		}
		m.meta.Changed(ctx)
		m.PointLater(ctx, t.Object)
		m.db.AfterCommit(ctx, m.meta.Checkpoint)
		return m.Retire(ctx, t, v.Segments.Without(merged).Names())
	})
}

// Retire gives up warehouse tables that held a table's rows. Each stays for as long as one of its versions has it, and
// until the runs that may have found it have ended. It needs the space's lock.
func (m *Manager) Retire(ctx context.Context, t *meta.Table, names []string) error {
	if _, err := m.db.Exec(ctx, "UPDATE vintage_segments SET owner = ? WHERE name IN (?)", t.ID, store.In(names)); err != nil {
		return err
	}
	_, err := m.db.Exec(ctx, `INSERT INTO vintage_segment_holds (table_id, name, lease_id)
		SELECT DISTINCT h.table_id, s.name, h.lease_id FROM vintage_holds AS h, vintage_segments AS s
		WHERE h.table_id = ? AND s.name IN (?) ON CONFLICT DO NOTHING`, t.ID, store.In(names))
	if err != nil {
		return err
	}
	return m.ReleaseStorage(ctx, t)
}
