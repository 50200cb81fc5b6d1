package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vintage-data/vintage/warehouse"
)

type keygenCommand struct {
	File string `arg:"" help:"The file to write, outside the data folder. It must not exist."`
}

func (cmd *keygenCommand) Run(c *client) error {
	key, err := warehouse.NewKey()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(cmd.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a key is never replaced", cmd.File)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(key.Secret() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(cmd.File))
	}
	syncFolder(filepath.Dir(cmd.File))
	c.printf("wrote a key to %s", cmd.File)
	c.notef("Set VINTAGE_KEY_FILE to it for a new store, or give it to one that exists with vintage rotate key. " +
		"Keep a copy apart from the data: without it, no row or backup can be read.")
	return nil
}

// key reads the key in --key-file. It returns nil if there is no such flag.
func (s settings) key() (*warehouse.Key, error) {
	if s.KeyFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(s.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("--key-file: %w", err)
	}
	key, err := warehouse.ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("--key-file %s: %w; vintage keygen FILE makes one", s.KeyFile, err)
	}
	return key, nil
}
