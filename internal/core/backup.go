package core

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/warehouse"
)

// AllowBackup checks that who may make a backup of this store, and records that they do.
func (p *Parts) AllowBackup(ctx context.Context, who access.Principal) error {
	if !who.AdminOfInstance() {
		return cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance makes a backup"))
	}
	if p.Meta.Config.DB.Dialect().Name() != dialect.SQLite || p.Meta.Warehouse.Dialect() != warehouse.DuckDB {
		return fault.Invalid("", "a backup covers SQLite with DuckDB: back up PostgreSQL and ClickHouse with their own tools")
	}
	return p.Meta.DB.Update(ctx, "backup", func(ctx context.Context) error { return p.Meta.Audit(ctx, who, "", "instance.backup", "", "") })
}

// WriteBackup writes a snapshot of the store. No table is dropped meanwhile.
func (p *Parts) WriteBackup(ctx context.Context, w io.Writer) error {
	p.Meta.CountBackups(1)
	defer func() {
		p.Meta.CountBackups(-1)
		if _, err := p.Versions.RepairWarehouse(ctx); err != nil && ctx.Err() == nil {
			p.Meta.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
		}
	}()

	// Whatever else is wrong with a store is no reason to refuse it a backup.
	if survey, err := p.Meta.Pair.Survey(ctx); err == nil && survey.LacksSegments() {
		p.Meta.Logger.WarnContext(ctx, "the warehouse lacks the rows of some versions, and so will this backup: run vintage doctor")
	}
	file, err := backupfile.NewWriter(w, p.Meta.Config.Key)
	if err != nil {
		return err
	}
	if err := p.copyDatabase(ctx, file); err != nil {
		return err
	}
	// All that the copy refers to is listed here. What came after it, recovery drops on restoring.
	objects, err := p.Meta.Warehouse.List(ctx, warehouse.Name{Schema: pairing.StorageSchema})
	if err != nil {
		return err
	}
	for _, o := range objects {
		if owner, _ := pairing.Owner(o.Name.Table); o.View || owner != p.Meta.ID {
			continue
		}
		rows, err := p.Meta.Warehouse.Query(ctx, warehouse.Query{SQL: "SELECT * FROM " + p.Meta.Warehouse.Qualify(o.Name)})
		if err != nil {
			return err
		}
		if err := file.AddTable(ctx, o.Name.Table, rows); err != nil {
			return err
		}
	}
	return file.Finish()
}

// copyDatabase goes through a temporary file, in which sealed values stay sealed.
func (p *Parts) copyDatabase(ctx context.Context, file *backupfile.Writer) error {
	dir, err := os.MkdirTemp("", "vintage-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "catalog.sqlite")
	if _, err := p.Meta.DB.Exec(ctx, "VACUUM INTO ?", path); err != nil {
		return err
	}
	snapshot, err := os.Open(path)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return file.AddDatabase(snapshot)
}

// RestoreBackup writes a backup's SQLite file to database, and loads its tables into an empty warehouse.
func RestoreBackup(ctx context.Context, backup *io.SectionReader, key *warehouse.Key, database io.Writer, wh *warehouse.Warehouse) error {
	if err := meta.CheckEncryption(key, wh); err != nil {
		return err
	}
	file, err := backupfile.Open(backup, backup.Size(), key)
	if err != nil {
		return err
	}
	switch objects, err := wh.List(ctx, warehouse.Name{Schema: pairing.StorageSchema}); {
	case err != nil:
		return err
	case len(objects) > 0:
		return fault.Conflict("the warehouse already has a catalog's tables: restore into an empty one")
	}
	if err := file.CopyDatabase(database); err != nil {
		return err
	}
	for _, name := range file.Tables() {
		rows, err := file.Rows(name)
		if err != nil {
			return err
		}
		_, err = wh.Load(ctx, pairing.StorageName(name), rows)
		if err := errors.Join(err, rows.Close()); err != nil {
			return err
		}
	}
	return pairing.MarkRestored(ctx, wh)
}
