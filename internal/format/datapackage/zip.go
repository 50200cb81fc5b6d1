package datapackage

import (
	"archive/zip"
	"io"
	"io/fs"
	"path"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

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
