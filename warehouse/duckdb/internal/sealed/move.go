package sealed

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/vintage-data/vintage/internal/crypt"
)

// Opens tells whether path is an encrypted warehouse with that key.
func Opens(path string, key *crypt.Key) bool {
	file, err := (&Folder{path: path, key: key}).open(manifestName)
	return err == nil && file.Close() == nil
}

// Path is where the folder is now.
func (f *Folder) Path() string { return f.path }

// Rename moves a folder that is not open, in one durable step.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return diskFailure(err)
	}
	return syncFolder(filepath.Dir(to))
}

// Move is [Rename] for an open folder, none of whose tables may be in use. It lets go of the lock meanwhile,
// since Windows cannot rename a folder that has an open file.
func (f *Folder) Move(to string) error {
	if err := f.lock.Close(); err != nil {
		return err
	}
	err := Rename(f.path, to)
	if !At(f.path) {
		f.path = to
	}
	f.lock = flock.New(filepath.Join(f.path, lockName))
	return errors.Join(err, f.lock.Lock())
}
