// Package sealed keeps tables in a folder of age files.
//
// warehouse.age has the format's number, and proves the key. A table is SCHEMA.TABLE.N.age for N
// from 0. Each of those holds a line of JSON with its own name and the columns, and then Zstandard
// frames of rows. A file is written under another name, synced, and renamed, so it is whole or absent.
package sealed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
)

const (
	format       = 1
	manifestName = "warehouse.age"
	lockName     = "lock"
	partial      = ".partial"
)

type manifest struct {
	Format int `json:"format"`
}

// ErrLocked means that the folder is open elsewhere.
var ErrLocked = errors.New("the folder is locked")

// Folder is an open folder of tables. One process at a time can hold it.
type Folder struct {
	path string
	key  *crypt.Key
	lock *flock.Flock
}

// At tells whether path is an encrypted warehouse.
func At(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestName))
	return err == nil
}

// Open makes the folder if it is missing, and returns its tables. A refusal changes nothing there.
func Open(path string, key *crypt.Key) (*Folder, []*Table, error) {
	f := &Folder{path: path, key: key, lock: flock.New(filepath.Join(path, lockName))}
	if err := f.prepare(); err != nil {
		return nil, nil, err
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, nil, err
	} else if !locked {
		return nil, nil, ErrLocked
	}
	tables, err := f.recover()
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, tables, nil
}

// Close lets another process open the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// prepare makes sure that the folder is this package's or empty.
func (f *Folder) prepare() error {
	if info, err := os.Stat(f.path); err == nil && !info.IsDir() {
		return fault.Conflict("it was made without a key: open it without one, " +
			"or give it this one with vintage rotate key (in Go, Catalog.RotateKey)")
	}
	if err := os.Mkdir(f.path, 0o700); err == nil {
		return syncFolder(filepath.Dir(f.path))
	} else if !errors.Is(err, fs.ErrExist) || At(f.path) {
		return ignore(err, fs.ErrExist)
	}
	entries, err := os.ReadDir(f.path)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != lockName && e.Name() != manifestName+partial }) {
		return fault.Conflict("the folder has other files, and no %s", manifestName)
	}
	return err
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

func (f *Folder) recover() ([]*Table, error) {
	if err := f.checkManifest(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".age"+partial) {
			names = append(names, entry.Name())
		} else if err := os.Remove(filepath.Join(f.path, entry.Name())); err != nil {
			return nil, err
		}
	}
	return f.tablesOf(names), nil
}

func (f *Folder) checkManifest() error {
	if !At(f.path) {
		return f.write(manifestName, func(w io.Writer) error { return json.NewEncoder(w).Encode(manifest{format}) })
	}
	file, err := f.open(manifestName)
	if errors.Is(err, crypt.ErrWrongKey) {
		return fault.Conflict("%v: give that one", crypt.ErrWrongKey)
	} else if err != nil {
		return err
	}
	defer file.Close()
	var m manifest
	if err := json.NewDecoder(file).Decode(&m); err != nil {
		return damaged(manifestName, err)
	}
	if m.Format > format {
		return fault.Conflict("it was written by a newer Vintage (its format is %d, and this one knows %d): upgrade Vintage", m.Format, format)
	}
	return nil
}

func damaged(name string, cause error) error {
	return fmt.Errorf("the warehouse's file %s is damaged, and must come back from a backup: %w", name, cause)
}
