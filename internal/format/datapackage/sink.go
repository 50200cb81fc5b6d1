package datapackage

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// Sink takes the files of a package, one after another.
type Sink interface {
	// Create starts a file, and ends the one before.
	Create(name string) (io.Writer, error)
}

// ToZip writes a zip of the files that fill makes, all dated at. If that fails, the zip is left
// without its directory, so no reader can mistake it for complete.
func ToZip(w io.Writer, at time.Time, fill func(Sink) error) error {
	archive := zip.NewWriter(w)
	if err := fill(zipSink{archive, at}); err != nil {
		return err
	}
	return archive.Close()
}

type zipSink struct {
	archive *zip.Writer
	at      time.Time
}

func (s zipSink) Create(name string) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: s.at}
	header.SetMode(0o644)
	if strings.HasSuffix(name, "."+Parquet) {
		header.Method = zip.Store // It is compressed already.
	}
	return s.archive.CreateHeader(header)
}

// ToFolder writes the files that fill makes into dir, which it makes if need be. It replaces no
// file. Each is on disk before the next is begun, so a folder that has the descriptor is complete.
// If it fails, it removes what it made.
func ToFolder(dir string, fill func(Sink) error) error {
	if err := CheckFree(filepath.Join(dir, DescriptorName)); err != nil {
		return err
	}
	s := &folderSink{dir: dir}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		s.made = append(s.made, dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	err := errors.Join(fill(s), s.end())
	if err != nil {
		for _, path := range slices.Backward(s.made) {
			_ = os.Remove(path) // The first error is the one to report.
		}
	}
	return err
}

// CheckFree refuses a path where there is something already.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fault.Conflict("%s already exists: choose another place, or remove it", path)
	}
	return nil
}

type folderSink struct {
	dir  string
	made []string
	file *os.File
}

func (s *folderSink) Create(name string) (io.Writer, error) {
	path := filepath.Join(s.dir, name)
	if err := errors.Join(s.end(), CheckFree(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	s.file, s.made = file, append(s.made, path)
	return file, nil
}

func (s *folderSink) end() error {
	file := s.file
	s.file = nil
	if file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
