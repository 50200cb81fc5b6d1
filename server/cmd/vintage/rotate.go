package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/server/internal/datafolder"
)

type rotateCommand struct {
	Key        rotateKeyCommand        `cmd:"" help:"Put the stored rows under a new key, or under their first."`
	SecretsKey rotateSecretsKeyCommand `cmd:"" help:"Put connections' and alerts' credentials under a new secrets key."`
}

type rotateKeyCommand struct {
	File string `arg:"" help:"The new key, from vintage keygen. Give the present one with --key-file."`
}

func (cmd *rotateKeyCommand) Run(ctx context.Context, c *client) error {
	after := c.settings
	after.KeyFile = cmd.File
	key, err := after.key()
	if err != nil {
		return err
	}
	if err := checkRotatable(ctx, c); err != nil {
		return err
	}
	rotate := func(cat *catalog.Catalog) error { return cat.RotateKey(ctx, operator, key) }
	// The new key opens the store only once the rotation has happened, perhaps in a run that was killed.
	opened := false
	finish := func(cat *catalog.Catalog) error {
		opened = true
		return rotate(cat)
	}
	if err = withCatalog(ctx, c, after, finish); !opened {
		if err := withCatalog(ctx, c, c.settings, rotate); err != nil {
			return err
		}
		err = withCatalog(ctx, c, after, finish)
	}
	if err != nil {
		return fmt.Errorf("the store has the new key, but what it held before is still on disk, so run this again: %w", err)
	}
	c.printf("the store is encrypted with the key in %s", cmd.File)
	c.notef("Set VINTAGE_KEY_FILE to it. Earlier backups stay as they were, so keep a former key for as long as you keep them.")
	return nil
}

type rotateSecretsKeyCommand struct {
	File string `arg:"" help:"The new secrets key. It is made if it is missing."`
}

func (cmd *rotateSecretsKeyCommand) Run(ctx context.Context, c *client) error {
	if err := checkRotatable(ctx, c); err != nil {
		return err
	}
	key := connector.KeyFile(cmd.File)
	if _, err := key(); err != nil {
		return fmt.Errorf("the new secrets key: %w", err)
	}
	syncFolder(filepath.Dir(cmd.File))
	var unreadable []string
	err := withCatalog(ctx, c, c.settings, func(cat *catalog.Catalog) (err error) {
		unreadable, err = cat.RotateSecretsKey(ctx, operator, key)
		return err
	})
	if err != nil {
		return err
	}
	c.printf("the credentials are encrypted with the key in %s", cmd.File)
	for _, name := range unreadable {
		c.notef("Neither key opens the %s: save it again, with its URL and secret.", name)
	}
	c.notef("Set VINTAGE_SECRETS_KEY_FILE to it, or move it over the former key, and restart every server.")
	// Opening removes the former ciphertext from the database's files.
	return withCatalog(ctx, c, c.settings, func(*catalog.Catalog) error { return nil })
}

func withCatalog(ctx context.Context, c *client, s settings, work func(*catalog.Catalog) error) error {
	in, err := openInstance(ctx, s, c.logger())
	if err != nil {
		return err
	}
	return errors.Join(work(in.Catalog), in.close())
}

// checkRotatable refuses to make a store. One that was made by mistake would seem to have been rotated.
func checkRotatable(ctx context.Context, c *client) error {
	if c.Server != "" {
		return usageError{errors.New("rotate opens the stores itself, so it takes no --server: stop every server first")}
	}
	if c.Catalog == "" {
		if _, err := os.Stat(filepath.Join(c.Data, datafolder.CatalogFile)); err != nil {
			return fmt.Errorf("there is no store in %s: name one with --data or --catalog", c.Data)
		}
		return nil
	}
	database, err := openPostgres(c.Catalog)
	if err != nil {
		return err
	}
	defer database.Close()
	db, err := store.New(database)
	if err != nil {
		return err
	}
	steps, err := db.Applied(ctx, "catalog")
	if err == nil && steps == 0 {
		return errors.New("the database of --catalog has no store")
	}
	return err
}
