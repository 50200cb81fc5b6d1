package datafolder

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/tempdir"
	"github.com/vintage-data/vintage/warehouse"
)

// Staging has the files of a restore.
type Staging struct {
	// Warehouse is the new store's. In a dry run, one in memory replaces a missing file.
	Warehouse *warehouse.Warehouse

	folder Folder
	// temp has the catalog database until it is ready.
	temp           Folder
	closeTemp      func() error
	closeWarehouse func() error
	// made lists what was not there before, and is removed if the restore fails.
	made []string
	// madeFolder says the same of the folder.
	madeFolder bool
}

// Stage prepares the folder for a restore of whichever halves cfg does not have, and keeps other restores out of it.
// A dry run creates nothing in it.
func (f Folder) Stage(ctx context.Context, cfg catalog.Config, dryRun bool) (_ *Staging, err error) {
	if err := f.checkVacant(cfg); err != nil {
		return nil, err
	}
	nothing := func() error { return nil }
	s := &Staging{Warehouse: cfg.Warehouse, folder: f, closeTemp: nothing, closeWarehouse: nothing, madeFolder: !dryRun && f.lacks("")}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close(false))
		}
	}()
	if err := s.makeTemp(dryRun); err != nil {
		return nil, err
	}
	if err := f.checkVacant(cfg); err != nil { // Another restore may have ended meanwhile.
		return nil, err
	}
	if s.Warehouse == nil {
		in, missing := f, f.lacks(WarehouseFile)
		if missing && dryRun {
			in.Path = ""
		}
		if s.Warehouse, err = in.OpenWarehouse(ctx, cfg.Key); err != nil {
			return nil, err
		}
		if s.closeWarehouse = s.Warehouse.Close; missing && !dryRun {
			s.made = []string{WarehouseFile, WarehouseFile + ".wal"}
		}
	}
	return s, nil
}

// makeTemp also removes the catalog of a restore that was killed.
func (s *Staging) makeTemp(dryRun bool) error {
	parent := ""
	if !dryRun {
		if err := s.folder.Make(); err != nil {
			return err
		}
		parent = s.folder.Path
	}
	dir, err := tempdir.New(parent)
	if err != nil {
		return err
	}
	s.temp.Path, s.closeTemp = dir.Path, dir.Close
	inUse, err := tempdir.Sweep(parent)
	if inUse > 1 && !dryRun {
		return fault.Conflict("another restore into %s is running: wait for it to end", parent)
	}
	return err
}

// Lock names what keeps other restores out of the folder.
func (s *Staging) Lock() (string, error) {
	host, hostErr := os.Hostname()
	path, err := filepath.Abs(s.folder.Path)
	return host + ":" + path, errors.Join(hostErr, err)
}

func (f Folder) checkVacant(cfg catalog.Config) error {
	// A write-ahead log left by another store would be replayed into this one.
	var files []string
	if cfg.DB == nil {
		files = append(files, CatalogFile, CatalogFile+"-wal")
	}
	if cfg.Warehouse == nil && f.lacks(WarehouseFile) {
		files = append(files, WarehouseFile+".wal")
	}
	for _, name := range files {
		if !f.lacks(name) {
			return fault.Conflict("%s already has a store (%s): restore into a new folder", f.Path, name)
		}
	}
	return nil
}

// OpenDatabase makes the temporary catalog database from what write gives, which may be nothing.
func (s *Staging) OpenDatabase(write func(io.Writer) error) (*bun.DB, error) {
	file, err := os.OpenFile(filepath.Join(s.temp.Path, CatalogFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return nil, fault.Disk(err)
	}
	return s.temp.OpenDatabase()
}

// MoveDatabase makes the temporary catalog database, which has been closed, the folder's.
func (s *Staging) MoveDatabase() error {
	if !s.temp.lacks(CatalogFile + "-wal") {
		return errors.New("the restored catalog database did not close cleanly")
	}
	if err := s.folder.checkVacant(catalog.Config{Warehouse: s.Warehouse}); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(s.temp.Path, CatalogFile), filepath.Join(s.folder.Path, CatalogFile)); err != nil {
		return err
	}
	SyncFolder(s.folder.Path)
	return nil
}

// RemoveDatabase removes the temporary catalog database, which has been closed.
func (s *Staging) RemoveDatabase() error { return os.RemoveAll(s.temp.Path) }

// Close removes the temporary files. Unless the store has arrived, it also removes all else that [Folder.Stage] made.
func (s *Staging) Close(arrived bool) error {
	err := s.closeWarehouse()
	if !arrived {
		for _, name := range s.made {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.folder.Path, name)))
		}
	}
	err = errors.Join(err, s.closeTemp())
	if s.madeFolder && !arrived {
		_ = os.Remove(s.folder.Path) // It goes only if it is empty.
	}
	return err
}

// SyncFolder flushes a folder's entries to disk, on the systems that support it.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}
