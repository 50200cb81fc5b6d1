package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Restore is a backup on its way to a new store. Its catalog is in a temporary database, and is made ready there for
// the new warehouse. The caller then moves that database to where it will be used.
type Restore struct {
	Report catalogtype.RestoreReport

	parts *Parts
	file  *backupfile.File
	// target is the new warehouse. The parts reach its tables only once loading is set.
	target  *warehouse.Warehouse
	loading atomic.Bool
	// tables are those of the backup's that the catalog claims.
	tables []string
}

// StageRestore opens and migrates a backup's catalog, which is in cfg.DB. It leaves the warehouse alone.
func StageRestore(ctx context.Context, cfg meta.Config, file *backupfile.File) (r *Restore, err error) {
	r = &Restore{file: file, target: cfg.Warehouse}
	cfg.Warehouse = r.target.Guarded(func(context.Context) error {
		if !r.loading.Load() {
			return fault.Unavailable("the warehouse has not been restored yet")
		}
		return nil
	})
	if r.parts, err = assemble(ctx, cfg); err != nil {
		return nil, err
	}
	if err := r.parts.Meta.CheckStoredKey(ctx); err != nil {
		return nil, err
	}
	return r, r.parts.migrate(ctx)
}

// Catalog is for the other packages to open, before the next step.
func (r *Restore) Catalog() *Catalog { return &Catalog{r.parts} }

// moves tells whether the rows go to another engine.
func (r *Restore) moves() bool { return r.file.Engine() != r.target.Dialect() }

// Load fills the warehouse, and makes the catalog belong to it. It follows a [Restore.Check] that found no obstacle.
func (r *Restore) Load(ctx context.Context, who access.Principal, claim *pairing.Restore, sendAlerts bool) error {
	p := r.parts
	for _, table := range r.tables {
		rows, err := loadTable(ctx, r.file, r.target, table)
		if err != nil {
			return r.explain(ctx, table, err)
		}
		r.Report.Rows += rows
	}
	r.loading.Store(true)
	if err := p.Meta.Pair.Adopt(ctx, claim); err != nil {
		return err
	}
	if !sendAlerts {
		if _, err := p.Alerts.PauseAll(ctx); err != nil {
			return err
		}
	}
	if err := r.endLeases(ctx); err != nil {
		return err
	}
	for _, module := range p.Origins.Modules() {
		if module.Restored == nil {
			continue
		}
		if err := module.Restored(ctx); err != nil {
			return err
		}
	}
	if err := r.portDefinitions(ctx, who); err != nil {
		return err
	}
	if r.moves() {
		if err := p.Plans.NoteMove(ctx, r.file.Engine()); err != nil {
			return err
		}
	}
	if err := r.endLeases(ctx); err != nil {
		return err
	}
	// This also fails if another restore has taken the warehouse over.
	if _, err := p.Versions.RepairWarehouse(ctx); err != nil {
		return err
	}
	return p.Meta.DB.Update(ctx, "restore", func(ctx context.Context) error {
		paused, err := store.Query[string](ctx, p.Meta.DB, "SELECT id FROM vintage_alerts WHERE paused")
		if err != nil {
			return err
		}
		r.Report.PausedAlerts = len(paused)
		return p.Meta.Audit(ctx, who, "", "instance.restore", "", fmt.Sprintf("from %s to %s", r.file.Engine(), r.target.Dialect()))
	})
}

// endLeases ends all work that the catalog has a record of, since none of it goes on in the new store.
func (r *Restore) endLeases(ctx context.Context) error {
	if _, err := r.parts.Meta.DB.Exec(ctx, "UPDATE vintage_leases SET expires_at = 0"); err != nil {
		return err
	}
	return r.parts.Leases.EndDead(ctx)
}

// explain says whose rows a warehouse table's error is about.
func (r *Restore) explain(ctx context.Context, table string, failure error) error {
	if subject, err := r.subject(ctx, table); err == nil {
		return fmt.Errorf("%s: %w", subject, failure)
	}
	return failure
}

// RestoreBackup writes a backup's SQLite file to database, and loads its tables into an empty warehouse of the same engine.
func RestoreBackup(ctx context.Context, backup *io.SectionReader, key *warehouse.Key, database io.Writer, wh *warehouse.Warehouse) error {
	if err := meta.CheckEncryption(key, wh); err != nil {
		return err
	}
	file, err := backupfile.Open(backup, backup.Size(), key)
	if err != nil {
		return err
	}
	if file.Dump() != nil || file.Engine() != wh.Dialect() {
		return fault.Invalid("", "this is not a backup of SQLite with %s: embedded.Restore takes any backup to any engines", wh.Dialect())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	restore, err := pairing.BeginRestore(ctx, wh, "", cancel)
	if err != nil {
		return err
	}
	defer restore.Stop()
	if err := file.CopyDatabase(database); err != nil {
		return err
	}
	for _, name := range file.Tables() {
		if _, err := loadTable(ctx, file, wh, name); err != nil {
			return err
		}
	}
	return restore.MarkRestored(ctx)
}

// loadTable loads one of a backup's tables, and counts its rows. It reads them back, and fails if any has changed.
func loadTable(ctx context.Context, file *backupfile.File, wh *warehouse.Warehouse, table string) (int64, error) {
	rows, err := file.Rows(table)
	if err != nil {
		return 0, err
	}
	var want string
	rows = warehouse.Digesting(rows, func(digest string, _ int64) error {
		want = digest
		return nil
	})
	stored, err := wh.Load(ctx, pairing.StorageName(table), rows)
	if err := errors.Join(err, rows.Close()); err != nil {
		return 0, err
	}
	if rows, err = readStored(ctx, wh, pairing.StorageName(table)); err != nil {
		return 0, err
	}
	got, err := warehouse.Digest(ctx, rows)
	if err == nil && got != want {
		err = fault.Invalid("", "this warehouse did not give back the rows exactly as they were loaded")
	}
	return stored.Rows, err
}
