package release

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/datapackage"
)

// ImportZip is [Releases.ImportPackage] for a zipped export, which it keeps in a temporary file.
func (r *Releases) ImportZip(ctx context.Context, who access.Principal, space string, zipped io.Reader, opts ImportOptions) ([]catalog.Run, error) {
	// Only a member of the space gets to use the disk.
	if _, err := r.ext.Enter(ctx, who, space); err != nil {
		return nil, err
	}
	file, err := datapackage.Spool(zipped, "the package")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	files, err := datapackage.Unzip(file, file.Size())
	if err != nil {
		return nil, err
	}
	return r.ImportPackage(ctx, who, space, files, opts)
}
