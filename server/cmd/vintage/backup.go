package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/tempdir"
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
	if err := c.requireStore(ctx); err != nil {
		return err
	}
	key, err := c.key()
	if err != nil {
		return err
	}
	// What a killed backup had written goes with the next one to the same folder.
	if _, err := tempdir.Sweep(filepath.Dir(cmd.File)); err != nil {
		return err
	}
	temp, err := tempdir.New(filepath.Dir(cmd.File))
	if err != nil {
		return err
	}
	defer temp.Close()
	partial, err := os.CreateTemp(temp.Path, "*.partial")
	if err != nil {
		return err
	}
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
	if crypt.Encrypted(partial) {
		c.notef("It is encrypted, and only the store's key (--key-file) restores it.")
	}
	c.noteSecretsKey()
	return nil
}

// noteSecretsKey says how to keep what a backup lacks.
func (c *client) noteSecretsKey() {
	const warning = "Keys are left out, so if this store's disk is lost, so are the credentials of every connection and alert."
	path := c.secretsKeyPath()
	if c.Server != "" {
		path = "DATA-FOLDER/" + datafolder.SecretsKeyFile
	} else if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && c.Catalog == "" {
		return // No credential has been saved.
	}
	c.notef("%s\nCopy the secrets key once, to another disk and apart from the backups%s:\n  cp -p '%s' SAFE-FOLDER/",
		warning, mark(c.Server != "", ". On the server"), strings.ReplaceAll(path, "'", `'\''`))
}

func (s settings) secretsKeyPath() string {
	return cmp.Or(s.SecretsKeyFile, filepath.Join(s.Data, datafolder.SecretsKeyFile))
}

// requireStore keeps a mistyped folder or URL from giving a valid backup of an empty store.
func (c *client) requireStore(ctx context.Context) error {
	if c.Server != "" {
		return nil
	}
	if c.Catalog == "" {
		if _, err := os.Stat(filepath.Join(c.Data, catalogFile)); err != nil {
			return fmt.Errorf("there is no store to back up: %w", err)
		}
		return nil
	}
	opened, err := openPostgres(c.Catalog)
	if err != nil {
		return err
	}
	defer opened.Close()
	db, err := store.New(opened)
	if err != nil {
		return err
	}
	if steps, err := db.Applied(ctx, "catalog"); err != nil || steps > 0 {
		return err
	}
	return errors.New("there is no store to back up: the database that --catalog names has no catalog")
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

// syncFolder flushes a folder's entries to disk.
func syncFolder(path string) { datafolder.SyncFolder(path) }
