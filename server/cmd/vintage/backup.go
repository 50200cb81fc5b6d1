package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/server/internal/datafolder"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	catalogFile   = datafolder.CatalogFile
	warehouseFile = datafolder.WarehouseFile
)

type backupCommand struct {
	File string `arg:"" help:"The file to write. It must not exist."`
}

func (cmd *backupCommand) Run(ctx context.Context, c *client) error {
	if err := datapackage.CheckFree(cmd.File); err != nil {
		return err
	}
	// A mistyped folder must not give a valid backup of an empty store.
	if _, err := os.Stat(filepath.Join(c.Data, catalogFile)); err != nil && c.Server == "" && c.Catalog == "" && c.Warehouse == "" {
		return fmt.Errorf("there is no store to back up: %w", err)
	}
	key, err := c.key()
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(cmd.File), filepath.Base(cmd.File)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	reply, err := c.download(ctx, http.MethodPost, apiPath("backup"))
	if err != nil {
		return err
	}
	defer reply.Close()
	if err := c.receiveBackup(partial, reply, key); err != nil {
		return fmt.Errorf("nothing was kept of the backup: %w", err)
	}
	// Another backup may have taken the name meanwhile.
	if err := datapackage.CheckFree(cmd.File); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), cmd.File); err != nil {
		return err
	}
	syncFolder(filepath.Dir(cmd.File))
	c.printf("backed up to %s", cmd.File)
	c.notef("Keys are left out. Keep a copy of the secrets key (secrets.key in the data folder) apart from this file.")
	if crypt.Encrypted(partial) {
		c.notef("It is encrypted, and only the store's key (--key-file) restores it.")
	}
	return nil
}

func (c *client) receiveBackup(file *os.File, reply io.Reader, key *warehouse.Key) error {
	size, err := io.Copy(file, reply)
	if err := errors.Join(err, file.Sync()); err != nil {
		return err
	}
	// Whoever takes a server's backups need not be able to read them.
	if key == nil && crypt.Encrypted(file) {
		c.notef("The backup arrived to its end. Give --key-file to have its checksums checked too.")
		return nil
	}
	_, err = backupfile.Open(file, size, key)
	return err
}

type restoreCommand struct {
	File string `arg:"" help:"A file that vintage backup wrote."`
}

func (cmd *restoreCommand) Run(ctx context.Context, c *client) error {
	if c.Server != "" || c.Catalog != "" || c.Warehouse != "" {
		return errors.New("restore fills a data folder, so it takes no --server, --catalog or --warehouse: " +
			"restore PostgreSQL and ClickHouse with their own tools")
	}
	// A write-ahead log left by another store would be replayed into this one.
	for _, name := range []string{catalogFile, catalogFile + "-wal", warehouseFile, warehouseFile + ".wal"} {
		if _, err := os.Lstat(filepath.Join(c.Data, name)); err == nil {
			return fmt.Errorf("%s already has a store (%s): restore into a new folder with --data", c.Data, name)
		}
	}
	file, err := os.Open(cmd.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}

	_, missing := os.Stat(c.Data)
	if err := restoreInto(ctx, c.settings, io.NewSectionReader(file, 0, info.Size())); err != nil {
		if missing != nil {
			_ = os.Remove(c.Data) // It goes only if it is empty.
		}
		return err
	}
	c.printf("restored %s to %s", cmd.File, c.Data)
	c.notef("A backup has no keys. Put the secrets key back (secrets.key in the data folder) before you use a connection.")
	return nil
}

// restoreInto moves the stores into the folder only once they have opened.
func restoreInto(ctx context.Context, s settings, archive *io.SectionReader) error {
	if err := s.folder().Make(); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(s.Data, "restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	staged := settings{Data: staging, KeyFile: s.KeyFile, MemoryMiB: s.MemoryMiB}
	if err := unpack(ctx, staged, archive); err != nil {
		return err
	}
	in, err := openInstance(ctx, staged, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	if err := in.close(); err != nil {
		return err
	}
	for _, name := range []string{warehouseFile + ".wal", warehouseFile, catalogFile + "-wal", catalogFile} {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(s.Data, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	syncFolder(s.Data)
	return nil
}

// syncFolder flushes a folder's entries to disk, on the systems that support it.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

func unpack(ctx context.Context, s settings, archive *io.SectionReader) error {
	key, err := s.key()
	if err != nil {
		return err
	}
	wh, err := s.folder().OpenWarehouse(ctx, key)
	if err != nil {
		return err
	}
	database, err := os.OpenFile(filepath.Join(s.Data, catalogFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return errors.Join(err, wh.Close())
	}
	return errors.Join(catalog.RestoreBackup(ctx, archive, key, database, wh), database.Sync(), database.Close(), wh.Close())
}
