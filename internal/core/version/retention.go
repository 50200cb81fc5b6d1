package version

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// Where no retention is set, these bound the superseded versions of a table.
	defaultRetention = 7 * 24 * time.Hour
	defaultVersions  = 10
)

// ShortensRetention tells whether a table's change of retention can remove a version sooner. Zero is the default.
func (m *Manager) ShortensRetention(from, to catalogtype.Duration) bool {
	fallback := catalogtype.Duration(m.meta.Config.Retention)
	from, to = cmp.Or(from, fallback), cmp.Or(to, fallback)
	if to == 0 {
		return from != 0 // The default also bounds the number of versions, however young they are.
	}
	return to < cmp.Or(from, catalogtype.Duration(defaultRetention))
}

func (m *Manager) retention(t *meta.Table) time.Duration {
	return cmp.Or(time.Duration(t.Retention), m.meta.Config.Retention, defaultRetention)
}

// SweepTable marks t's expired versions for deletion, under the lock that pins and holds are taken under.
// Their rows are dropped after the commit.
func (m *Manager) SweepTable(ctx context.Context, t *meta.Table) (int, error) {
	if err := m.leases.EndUnused(ctx, t.ID); err != nil {
		return 0, err
	}
	var spared string // a condition on the versions that are young enough
	switch {
	case t.State == catalogtype.Deleted:
		spared = "false"
	case t.Retention > 0 || m.meta.Config.Retention > 0:
		spared = "superseded_at > ?1"
	default:
		spared = `superseded_at > ?1 AND (number IN (?4) OR number IN (SELECT number FROM vintage_versions
			WHERE table_id = ?0 AND superseded_at > 0 ORDER BY superseded_at DESC, number DESC LIMIT ?3))`
	}
	builtOn, err := m.builtOn(ctx, t)
	if err != nil {
		return 0, err
	}
	removed, err := m.db.Exec(ctx, `DELETE FROM vintage_versions WHERE table_id = ?0 AND number <> ?2 AND NOT (`+spared+`)
		AND number NOT IN (SELECT version FROM vintage_pins WHERE table_id = ?0)
		AND number NOT IN (SELECT version FROM vintage_holds WHERE table_id = ?0)`,
		t.ID, store.At(m.meta.Now().Add(-m.retention(t))), t.Version, defaultVersions, store.In(append(builtOn, 0)))
	if err != nil || removed == 0 && t.State != catalogtype.Deleted {
		return 0, err
	}
	return int(removed), m.ReleaseStorage(ctx, t)
}

// builtOn lists the versions of t that its readers' next builds will compare with the current one.
func (m *Manager) builtOn(ctx context.Context, t *meta.Table) (numbers []int, _ error) {
	readers, err := store.Query[meta.Table](ctx, m.db,
		"SELECT basis FROM vintage_tables WHERE state = 'active' AND id IN (SELECT table_id FROM vintage_inputs WHERE input_id = ?)", t.ID)
	for _, reader := range readers {
		if reader.Basis == nil || reader.Basis.Recipe == "" {
			continue
		}
		for _, input := range reader.Basis.Inputs {
			if _, isLog := reader.Basis.Positions[t.ID]; input.ID == t.ID && !isLog {
				numbers = append(numbers, input.Version)
			}
		}
	}
	return numbers, err
}

// ReleaseStorage gives up what no kept version of t needs, nor any lease that held one before it was compacted.
func (m *Manager) ReleaseStorage(ctx context.Context, t *meta.Table) error {
	if err := m.leases.EndUnused(ctx, t.ID); err != nil {
		return err
	}
	kept, err := store.Query[meta.Version](ctx, m.db, "SELECT segments FROM vintage_versions WHERE table_id = ? AND state = ?",
		t.ID, catalogtype.Kept)
	if err != nil {
		return err
	}
	_, err = m.db.Exec(ctx, "DELETE FROM vintage_segment_holds WHERE table_id = ? AND lease_id NOT IN (SELECT id FROM vintage_leases)", t.ID)
	if err != nil {
		return err
	}
	needed, err := store.Query[string](ctx, m.db, "SELECT '' UNION SELECT name FROM vintage_segment_holds WHERE table_id = ?", t.ID)
	if err != nil {
		return err
	}
	for _, v := range kept {
		needed = append(needed, v.Segments.Names()...)
	}
	return m.meta.MarkForDeletion(ctx, "owner = ? AND name NOT IN (?)", t.ID, store.In(meta.Union(needed, nil)))
}

// Erase removes the rows of one version even though it is pinned or current, and keeps its schema
// and row count. It is for the space's administrators. Rows that another kept version shares, as
// in a table that accumulates, stay until that one goes too. Versions that only hide them are rewritten.
func (m *Manager) Erase(ctx context.Context, who access.Principal, tableID string, version int) error {
	return m.meta.WithTable(ctx, tableID, func(ctx context.Context, t *meta.Table) error {
		if !who.AdminOf(t.Space) {
			return fault.Forbidden("only an administrator of the space erases rows")
		}
		v, err := m.meta.Version(ctx, t, version)
		if err != nil || v.State == catalogtype.Erased {
			return err
		}
		if len(v.Segments) == 0 {
			return KeepsHistory(t)
		}
		if err := m.StopReaders(ctx, t.ID, "rows of a table that it reads were erased"); err != nil {
			return err
		}
		if v.Number == t.Version {
			if err := m.Suspend(ctx, t, "the table's rows were erased"); err != nil {
				return err
			}
			t.Basis = nil
			t.Reschedule(m.meta.Now())
		}
		if err := m.removeQuotes(ctx, t); err != nil {
			return err
		}
		t.ErasedAt = m.meta.Stamp()
		if err := m.meta.SaveTable(ctx, t); err != nil {
			return err
		}
		m.db.AfterCommit(ctx, func(ctx context.Context) {
			if err := m.compactTable(ctx, t.ID); err != nil {
				m.meta.Logger.WarnContext(ctx, "some erased rows are still stored; the next sweep tries again", "table", t.ID, "error", err)
			}
		})
		v.State, v.Segments = catalogtype.Erased, nil
		if err := m.db.Save(ctx, v); err != nil {
			return err
		}
		if err := m.ReleaseStorage(ctx, t); err != nil {
			return err
		}
		return m.meta.Audit(ctx, who, t.Space, "table.erase", t.Name, "version "+strconv.Itoa(version))
	})
}

// removeQuotes removes what may quote t's rows: plans, drafts' previews, and the errors and warnings of its runs and of
// those downstream. Nothing tells which rows a message quotes, so all go that have been written since t's last erasure.
func (m *Manager) removeQuotes(ctx context.Context, t *meta.Table) error {
	// A first import that failed has left its run without a table.
	runs, err := store.Select[meta.Run](ctx, m.db, `space = ?0 AND ended_at > 0 AND ended_at >= ?1 AND (error <> '' OR warnings LIKE '["%')
		AND (table_id = ?2 OR table_id = '' AND table_name = ?3 OR provenance LIKE ?4)`, t.Space, t.ErasedAt, t.ID, t.Name, "%"+t.ID+"%")
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.Warnings = nil; run.Error != "" {
			run.Error = "the error was removed, since it may have quoted rows that have been erased"
		}
		if err := m.db.Save(ctx, &run, "error", "warnings"); err != nil {
			return err
		}
	}
	if err := m.meta.EndPlansOver(ctx, t); err != nil {
		return err
	}
	return m.meta.DropPreviewsOver(ctx, t)
}

// KeepsHistory refuses to erase a version that is only a position in a log.
func KeepsHistory(t *meta.Table) error {
	return fault.Conflict("%s keeps every record with its history, so erasing a version would remove nothing: "+
		"restrict the table to keep readers from it and from its releases", t.Name)
}

// StopReaders stops the runs that are reading a table, directly or through views.
func (m *Manager) StopReaders(ctx context.Context, tableID, reason string) error {
	return m.leases.StopRuns(ctx, reason, "state = ? AND inputs LIKE ?", catalogtype.Running, "%"+tableID+"%")
}

// ApplyRetention sweeps each table that has a superseded version, in the spaces that are picked. It counts
// the versions that it removed.
func (m *Manager) ApplyRetention(ctx context.Context, picked func(space string) bool) (removed int, _ error) {
	tables, err := store.Query[meta.Resource](ctx, m.db, `SELECT id, space FROM vintage_tables
		WHERE id IN (SELECT table_id FROM vintage_versions WHERE superseded_at > 0 AND state = 'kept')`)
	if err != nil {
		return 0, err
	}
	for _, table := range tables {
		if !picked(table.Space) {
			continue
		}
		err := m.meta.Lock(ctx, table.Space, func(ctx context.Context) error {
			t, err := store.Find[meta.Table](ctx, m.db, "id = ?", table.ID)
			if err != nil || t == nil {
				return err
			}
			count, err := m.SweepTable(ctx, t)
			removed += count
			return err
		})
		if err != nil {
			return removed, err
		}
	}
	return removed, nil
}
