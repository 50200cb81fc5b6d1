package managed

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// snapshot is a table in the warehouse that has the current records as of a position, so that a read need not go
// through the entries before that. The log can always make it again. Its zero value is the start of the log.
type snapshot struct {
	bun.BaseModel `bun:"vintage_managed_snapshots"`
	TableID       string `bun:",pk"`
	Position      int64
	// Columns are the declared ones. The table has columnRecord too.
	Columns warehouse.Schema
	Records int64
	Name    string
}

func (s snapshot) relation(columns warehouse.Schema) warehouse.Relation {
	return warehouse.Relation{Schema: withRecord(columns), Tables: []warehouse.Name{pairing.StorageName(s.Name)}}
}

func snapshotOwner(tableID string) string { return "managed " + tableID + " snapshot" }

// behind tells whether so many entries follow s that a new snapshot is worth a copy of the records.
func (s snapshot) behind(position, records int64) bool {
	const fewEntries = 500
	return position-s.Position > max(fewEntries, records/8)
}

// snapshotFor returns the snapshot that a read of some columns at a position can start from. It is superseded if the
// table has one that is further on.
func (m *Tables) snapshotFor(
	ctx context.Context, id string, columns warehouse.Schema, position int64,
) (_ snapshot, superseded bool, _ error) {
	found, err := store.Find[snapshot](ctx, m.db, "table_id = ?", id)
	if err != nil || found == nil || found.Position > position || !found.Columns.Equal(columns) {
		return snapshot{}, found != nil && found.Position > position, err
	}
	table := pairing.StorageName(found.Name)
	counts, err := m.wh.CountRows(ctx, []warehouse.Name{table})
	if records, readable := counts[table]; !readable || records != found.Records {
		return snapshot{}, false, err
	}
	return *found, false, nil
}

// takeSnapshot stores the records of a version, which the lease holds, and makes them their table's snapshot.
func (m *Tables) takeSnapshot(ctx context.Context, lease *origin.Lease, s *origin.Source, records warehouse.Relation) (snapshot, error) {
	stored, err := compare.NewSets(m.wh, lease).Store(ctx, records, 0)
	if err != nil {
		return snapshot{}, err
	}
	made := snapshot{TableID: s.Table.ID, Position: s.Version.Position, Columns: s.Version.Columns}
	made.Records, made.Name = stored.Rows, stored.Tables[0].Table
	return made, m.core.Meta.WithTable(ctx, made.TableID, func(ctx context.Context, t *meta.Table) error {
		old, err := store.Find[snapshot](ctx, m.db, "table_id = ?", t.ID)
		if err != nil || old != nil && old.Position > made.Position {
			return err
		}
		if err := lease.Keep(ctx, snapshotOwner(t.ID), stored.Tables...); err != nil {
			return err
		}
		if old == nil {
			return m.db.Insert(ctx, &made)
		}
		if err := m.db.Save(ctx, &made); err != nil {
			return err
		}
		return m.core.Versions.Retire(ctx, t, []string{old.Name})
	})
}
