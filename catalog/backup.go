package catalog

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/warehouse"
)

// Backup is leave to copy the embedded stores.
type Backup struct {
	c *Catalog
}

// Backup is for the instance's administrators, on SQLite with DuckDB. The copy holds every row,
// restricted ones too, so it goes in the audit log.
func (c *Catalog) Backup(ctx context.Context, who access.Principal) (*Backup, error) {
	if who.ID == "" || !who.Admin {
		return nil, fault.Forbidden("only an administrator of the instance makes a backup")
	}
	if c.cfg.DB.Dialect().Name() != dialect.SQLite || c.wh.Dialect() != warehouse.DuckDB {
		return nil, fault.Invalid("", "a backup covers SQLite with DuckDB: back up PostgreSQL and ClickHouse with their own tools")
	}
	err := c.db.Update(ctx, "backup", func(ctx context.Context) error { return c.audit(ctx, who, "", "instance.backup", "", "") })
	if err != nil {
		return nil, err
	}
	return &Backup{c}, nil
}

// Stream writes the whole SQLite database as it is at one instant, and the catalog's tables in the
// warehouse, under the catalog's key if it has one. Other work goes on, but this [Catalog] drops no
// table meanwhile. After an error, what was written cannot be restored.
func (b *Backup) Stream(ctx context.Context, w io.Writer) error {
	c := b.c
	c.countBackups(1)
	defer func() {
		c.countBackups(-1)
		if _, err := c.repairWarehouse(ctx); err != nil && ctx.Err() == nil {
			c.cfg.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
		}
	}()

	// Whatever else is wrong with a store is no reason to refuse it a backup.
	if survey, err := c.pair.Survey(ctx); err == nil && survey.LacksSegments() {
		c.cfg.Logger.WarnContext(ctx, "the warehouse lacks the rows of some versions, and so will this backup: run vintage doctor")
	}
	file, err := backupfile.NewWriter(w, c.cfg.Key)
	if err != nil {
		return err
	}
	if err := c.copyDatabase(ctx, file); err != nil {
		return err
	}
	// All that the copy refers to is listed here. What came after it, recovery drops on restoring.
	objects, err := c.wh.List(ctx, warehouse.Name{Schema: contract.StorageSchema})
	if err != nil {
		return err
	}
	for _, o := range objects {
		if owner, _ := pairing.Owner(o.Name.Table); o.View || owner != c.id {
			continue
		}
		rows, err := c.wh.Query(ctx, warehouse.Query{SQL: "SELECT * FROM " + c.wh.Qualify(o.Name)})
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
func (c *Catalog) copyDatabase(ctx context.Context, file *backupfile.Writer) error {
	dir, err := os.MkdirTemp("", "vintage-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "catalog.sqlite")
	if _, err := c.db.Exec(ctx, "VACUUM INTO ?", path); err != nil {
		return err
	}
	snapshot, err := os.Open(path)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return file.AddDatabase(snapshot)
}

// countBackups waits for the drops that have begun.
func (c *Catalog) countBackups(change int) {
	c.dropping.Lock()
	defer c.dropping.Unlock()
	c.backups += change
}

// dropUnlessCopying leaves the table alone while a backup may need it.
func (c *Catalog) dropUnlessCopying(ctx context.Context, name string) (dropped bool, err error) {
	c.dropping.RLock()
	defer c.dropping.RUnlock()
	if c.backups > 0 {
		return false, nil
	}
	return true, c.wh.Drop(ctx, storageName(name))
}

// RestoreBackup writes a backup's SQLite file to database, and loads its tables into an empty
// warehouse. The key is that of the catalog that made it, or nil. [Open] on the two completes the
// work. After an error, discard both.
func RestoreBackup(ctx context.Context, backup *io.SectionReader, key *warehouse.Key, database io.Writer, wh *warehouse.Warehouse) error {
	if err := checkEncryption(key, wh); err != nil {
		return err
	}
	file, err := backupfile.Open(backup, backup.Size(), key)
	if err != nil {
		return err
	}
	switch objects, err := wh.List(ctx, warehouse.Name{Schema: contract.StorageSchema}); {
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
		_, err = wh.Load(ctx, storageName(name), rows)
		if err := errors.Join(err, rows.Close()); err != nil {
			return err
		}
	}
	return pairing.MarkRestored(ctx, wh)
}
