package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/server/internal/datafolder"
)

// RestoreOptions adjust [Restore]. With the zero value it restores the store, and pauses its alerts.
type RestoreOptions struct {
	// DryRun only reports, and changes nothing.
	DryRun bool
	// SendAlerts is for a store that takes the original's place. Otherwise its alerts are paused.
	SendAlerts bool
}

// Restore makes a new store from a backup of any other, for [Open] to open with the same cfg. The folder has whichever
// of the two halves cfg does not give, and both must be without a store. The key is that of the store that was backed up.
//
// If the report has obstacles, the error is [catalog.ErrInvalid], in a dry run too. A restore that fails removes what
// it has made. If it cannot, as when it is killed, nothing opens that warehouse until a restore has finished there.
// While one is running, another into the same folder, catalog database or warehouse is [catalog.ErrConflict].
func Restore(
	ctx context.Context, cfg Config, backup *io.SectionReader, opts RestoreOptions,
) (_ catalog.RestoreReport, err error) {
	if cfg.InMemory || cfg.Folder == "" {
		return catalog.RestoreReport{}, fault.Invalid("folder", "a restore needs a folder")
	}
	file, err := backupfile.Open(backup, backup.Size(), cfg.Catalog.Key)
	if err != nil {
		return catalog.RestoreReport{}, err
	}
	r := &restore{cfg: cfg, opts: opts, file: file}
	if r.migrations, err = store.CollectMigrations(ctx, openScratch); err != nil {
		return catalog.RestoreReport{}, err
	}
	ctx, r.lost = context.WithCancelCause(ctx)
	defer r.lost(nil)
	if cfg.Catalog.DB != nil {
		if r.database, err = store.New(cfg.Catalog.DB); err != nil {
			return catalog.RestoreReport{}, err
		}
		if r.reserved, err = r.database.Reserve(ctx, r.lost); err != nil {
			return catalog.RestoreReport{}, err
		}
		defer r.reserved.Release()
	}
	folder := datafolder.Folder{Path: cfg.Folder, MemoryLimit: cfg.MemoryLimit}
	if r.staging, err = folder.Stage(ctx, cfg.Catalog, opts.DryRun); err != nil {
		return catalog.RestoreReport{}, err
	}
	defer func() { err = errors.Join(err, r.staging.Close(r.arrived)) }()
	if opts.DryRun {
		if err := pairing.CheckVacant(ctx, r.staging.Warehouse); err != nil {
			return catalog.RestoreReport{}, err
		}
		err = r.prepare(ctx)
	} else {
		err = r.run(ctx)
	}
	return r.report, err
}

func openScratch(ctx context.Context) error {
	s, err := Open(ctx, Config{InMemory: true})
	if err != nil {
		return err
	}
	return s.Close()
}

// restore is the same for all engines. It unpacks the catalog into a SQLite file of its own, makes that ready while it
// fills the warehouse, and last moves or copies it into place in one step.
type restore struct {
	cfg        Config
	opts       RestoreOptions
	file       *backupfile.File
	migrations *store.Migrations
	staging    *datafolder.Staging
	// database is the new catalog database, or nil if that is the folder's.
	database *store.DB
	reserved *store.Reservation
	// lost ends the restore, once it can no longer keep others out.
	lost context.CancelCauseFunc
	// claim is nil in a dry run.
	claim *pairing.Restore
	// arrived is set once the new catalog database has the store, or may have.
	arrived bool
	report  catalog.RestoreReport
}

func (r *restore) run(ctx context.Context) (err error) {
	if err := meta.CheckEncryption(r.cfg.Catalog.Key, r.staging.Warehouse); err != nil {
		return err
	}
	lock, err := r.staging.Lock()
	if err != nil {
		return err
	}
	if r.reserved != nil {
		lock = cmp.Or(r.reserved.Name, lock)
	}
	if r.claim, err = pairing.BeginRestore(ctx, r.staging.Warehouse, lock, r.lost); err != nil {
		return err
	}
	defer r.claim.Stop()
	err = r.prepare(ctx)
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		err = r.arrive(ctx)
	}
	if err != nil && !r.arrived {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), meta.CleanupTime)
		defer cancel()
		_ = r.claim.Abandon(ctx) // What is left stays marked, and the next restore removes it.
	}
	if err != nil {
		return err
	}
	r.claim.Stop()
	// The first opening ties the catalog to its place.
	cfg := r.cfg.Catalog
	if cfg.Warehouse = r.staging.Warehouse; cfg.DB == nil {
		if cfg.DB, err = (datafolder.Folder{Path: r.cfg.Folder}).OpenDatabase(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cfg.DB.Close()) }()
	}
	_, err = catalog.Open(ctx, cfg)
	return err
}

// arrive is the one step that makes the store.
func (r *restore) arrive(ctx context.Context) error {
	if r.database == nil {
		err := r.staging.MoveDatabase()
		r.arrived = err == nil
		return err
	}
	// The store may next be opened on another machine, where nothing could remove this copy.
	if err := r.staging.RemoveDatabase(); err != nil {
		return err
	}
	err := r.reserved.Commit(ctx)
	// A commit that reported an error may have succeeded, and its lock is gone. So the warehouse stays as it is.
	r.arrived = true
	return err
}

// prepare does all the work that needs the temporary catalog to be open.
func (r *restore) prepare(ctx context.Context) (err error) {
	db, err := r.unpack(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	staged, err := r.open(ctx, db)
	if err != nil {
		return err
	}
	staged.Report = r.report
	defer func() { r.report = staged.Report }()
	if err := staged.Check(ctx); err != nil {
		return err
	}
	if r.opts.DryRun {
		err = staged.CheckDefinitions(ctx)
	} else if len(staged.Report.Obstacles) == 0 {
		err = staged.Load(ctx, Admin(), r.claim, r.opts.SendAlerts)
	}
	if err == nil && r.database != nil && (r.opts.DryRun || len(staged.Report.Obstacles) == 0) {
		err = r.copyDatabase(ctx, db, &staged.Report)
	}
	if obstacles := staged.Report.Obstacles; err == nil && len(obstacles) > 0 {
		return fault.Invalid("", "the backup cannot be restored there without changing it: %s%s", obstacles[0], andMore(len(obstacles)-1))
	}
	return err
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", and %d more", n)
}

// unpack returns the backup's catalog as a temporary SQLite database.
func (r *restore) unpack(ctx context.Context) (*bun.DB, error) {
	dump := r.file.Dump()
	if dump == nil {
		return r.staging.OpenDatabase(r.file.CopyDatabase)
	}
	db, err := r.staging.OpenDatabase(func(io.Writer) error { return nil })
	if err != nil {
		return nil, err
	}
	empty, err := store.New(db)
	var left []string
	if err == nil {
		left, err = empty.Fill(ctx, r.migrations, dump, false)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	leaveBehind(&r.report, left)
	return db, nil
}

// open opens every package on the temporary catalog. The host's callbacks and its secrets have no part in that.
func (r *restore) open(ctx context.Context, db *bun.DB) (_ *core.Restore, err error) {
	given, s := r.cfg.Catalog, &Store{}
	if s.Accounts, err = access.OpenAccounts(ctx, db); err != nil {
		return nil, err
	}
	cfg := meta.Config{
		DB: db, Warehouse: r.staging.Warehouse, Key: given.Key, Directory: given.Directory, Logger: given.Logger, Now: given.Now,
	}
	if cfg.Directory == nil {
		cfg.Directory = s.Accounts
	}
	staged, err := core.StageRestore(ctx, cfg, r.file)
	if err != nil {
		return nil, err
	}
	s.Catalog = (*catalog.Catalog)(staged.Catalog())
	if err := s.openPackages(ctx, Config{}); err != nil {
		return nil, err
	}
	return staged, s.Connections.Close()
}

// copyDatabase fills the host's database from the temporary one, and does not commit.
func (r *restore) copyDatabase(ctx context.Context, db *bun.DB, report *catalog.RestoreReport) error {
	from, err := store.New(db)
	if err != nil {
		return err
	}
	left, err := r.reserved.Fill(ctx, r.migrations, from)
	switch {
	case err == nil:
		leaveBehind(report, left)
	case errors.Is(err, fault.ErrInvalid):
		report.Obstacles = append(report.Obstacles, catalog.RestoreFinding{Subject: "the catalog database", Problem: err.Error()})
		return nil
	}
	return err
}

func leaveBehind(report *catalog.RestoreReport, tables []string) {
	if len(tables) > 0 {
		report.Warnings = append(report.Warnings, catalog.RestoreFinding{
			Subject: strings.Join(tables, ", "), Problem: "tables that Vintage did not make move only from SQLite to a data folder",
		})
	}
}
