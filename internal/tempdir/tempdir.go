// Package tempdir makes temporary folders for copies of the catalog, which must not outlast their process for long.
// Each has a lock file beside it, so another process can tell whether it is in use, and remove it if it is not.
package tempdir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const prefix, lockSuffix = "vintage-copy-", ".lock"

// Dir is a folder that only this user can read.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New makes a folder in parent, or for "" in the system's temporary folder. The caller closes it.
func New(parent string) (*Dir, error) {
	file, err := os.CreateTemp(parent, prefix+"*"+lockSuffix)
	if err != nil {
		return nil, err
	}
	d := &Dir{strings.TrimSuffix(file.Name(), lockSuffix), flock.New(file.Name())}
	if err := errors.Join(file.Close(), d.lock.Lock(), os.Mkdir(d.Path, 0o700)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close removes the folder, and then its lock file.
func (d *Dir) Close() error {
	if err := errors.Join(os.RemoveAll(d.Path), d.lock.Close()); err != nil {
		return err
	}
	return os.RemoveAll(d.lock.Path())
}

// Sweep removes the folders that this user's dead processes have left in parent, and counts those that are in use.
func Sweep(parent string) (inUse int, failures error) {
	parent = cmp.Or(parent, os.TempDir())
	locks, failures := fs.Glob(os.DirFS(parent), prefix+"*"+lockSuffix)
	for _, name := range locks {
		path := filepath.Join(parent, name)
		d := &Dir{strings.TrimSuffix(path, lockSuffix), flock.New(path, flock.SetFlag(os.O_RDWR))}
		switch dead, err := d.lock.TryLock(); {
		case err != nil: // It has just gone, or is another user's.
		case dead:
			failures = errors.Join(failures, d.Close())
		default:
			inUse++
		}
	}
	return inUse, failures
}
