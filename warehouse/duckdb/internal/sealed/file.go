package sealed

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
)

// file is the content of an age file.
type file struct {
	*io.SectionReader
	io.Closer
}

func (f *Folder) open(name string) (*file, error) {
	stored, err := os.Open(filepath.Join(f.path, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(name, fs.ErrNotExist)
	} else if err != nil {
		return nil, diskFailure(err)
	}
	info, err := stored.Stat()
	if err != nil {
		return nil, errors.Join(diskFailure(err), stored.Close())
	}
	content, err := f.key.Decrypt(stored, info.Size())
	if err != nil {
		return nil, errors.Join(damaged(name, err), stored.Close())
	}
	return &file{content, stored}, nil
}

// write makes or replaces a file in one durable step. One goroutine at a time writes a name.
func (f *Folder) write(name string, fill func(io.Writer) error) error {
	path := filepath.Join(f.path, name)
	stored, err := os.OpenFile(path+partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return diskFailure(err)
	}
	if err = errors.Join(encrypt(f.key, disk{stored}, fill), diskFailure(stored.Close())); err == nil {
		err = diskFailure(os.Rename(stored.Name(), path))
	}
	if err != nil {
		_ = os.Remove(stored.Name()) // Or else the next opening does.
		return err
	}
	return syncFolder(f.path)
}

func encrypt(key *crypt.Key, to disk, fill func(io.Writer) error) error {
	w, err := key.Encrypt(to)
	if err != nil {
		return err
	}
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return diskFailure(to.file.Sync())
}

// disk is a file whose write errors have a kind, which tells them from errors of the rows' source.
type disk struct{ file *os.File }

func (d disk) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, diskFailure(err)
}

func diskFailure(err error) error {
	err = fault.Disk(err)
	if err == nil || errors.Is(err, fault.ErrUnavailable) {
		return err
	}
	return fault.Unavailable("the warehouse's disk failed: %w", err)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call.
	}
	folder, err := os.Open(path)
	if err != nil {
		return diskFailure(err)
	}
	defer folder.Close()
	return diskFailure(folder.Sync())
}
