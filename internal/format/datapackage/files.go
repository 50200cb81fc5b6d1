package datapackage

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
)

func unreadable(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fault.Invalid("", "%s: %v", naming.Storable(name), err)
}

// openFile opens a regular file, and returns its size too.
func openFile(files fs.FS, name string) (fs.File, int64, error) {
	info, err := fs.Stat(files, name)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a file")
	}
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	return file, info.Size(), nil
}

// readDocument returns a file of valid JSON, in UTF-8.
func readDocument(files fs.FS, name string, limit int) ([]byte, error) {
	file, _, err := openFile(files, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fault.TooLarge("%s has at most %d MiB, with its schemas and dialects", DescriptorName, maxDescriptorBytes>>20)
	}
	if err == nil {
		data, err = charset.Decode(data)
	}
	if err == nil {
		err = json.Unmarshal(data, new(json.RawMessage))
	}
	if err != nil {
		return nil, unreadable(name, err)
	}
	return data, nil
}

// copyFiles adds files to a sink, and the descriptor last.
func copyFiles(sink Sink, files fs.FS, paths []string) error {
	for _, name := range append(paths, DescriptorName) {
		from, _, err := openFile(files, name)
		if err != nil {
			return err
		}
		to, err := sink.Create(name)
		if err == nil {
			_, err = io.Copy(to, from)
		}
		if err := errors.Join(err, from.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Spool copies content to a temporary file, for a format that must be read out of order.
func Spool(content io.Reader, name string) (*crypt.Temp, error) {
	file, err := crypt.NewTemp()
	if err != nil {
		return nil, fmt.Errorf("make room for %s: %w", name, fault.Disk(err))
	}
	size, err := io.Copy(file, io.LimitReader(content, MaxBytes+1))
	if _, disk := errors.AsType[*fs.PathError](err); err != nil && !disk {
		err = unreadable(name, err)
	} else if size > MaxBytes {
		err = fault.TooLarge("%s has more than %d GiB", name, MaxBytes>>30)
	}
	if err != nil {
		return nil, errors.Join(fault.Disk(err), file.Close())
	}
	return file, nil
}

// Unzip returns the files of a zipped package. Where the package is in a folder of the zip, as
// it is when people zip a folder, they are that folder's.
func Unzip(content io.ReaderAt, size int64) (fs.FS, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, fault.Invalid("", "this is not a whole zip: %v", err)
	}
	if !tabular.ZipFits(archive, MaxBytes) {
		return nil, fault.TooLarge("a zipped package unpacks to at most %d GiB", MaxBytes>>30)
	}
	if _, err := fs.Stat(archive, DescriptorName); err != nil {
		if found, _ := fs.Glob(archive, "*/"+DescriptorName); len(found) == 1 {
			return fs.Sub(archive, path.Dir(found[0]))
		}
	}
	return archive, nil
}
