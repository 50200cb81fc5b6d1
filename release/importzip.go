package release

import (
	"context"
	"encoding/json"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/format/datapackage"
)

// ImportZip is [Releases.ImportPackage] for a zipped export, which it keeps in a temporary file.
func (r *Releases) ImportZip(ctx context.Context, who access.Principal, space string, zipped io.Reader, opts ImportOptions) ([]catalog.Run, error) {
	// Only a member of the space gets to use the disk.
	if _, err := r.core.Access.Enter(ctx, who, space); err != nil {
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
	return r.importPackage(ctx, who, space, files, file.Reader(), opts)
}

// resumeImport makes what is left of an import, from the zip and options that it saved.
func (r *Releases) resumeImport(ctx context.Context, attempt origin.Attempt) error {
	var opts ImportOptions
	if err := json.Unmarshal(attempt.Options, &opts); err != nil {
		return err
	}
	file, err := crypt.NewTemp()
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, attempt.File); err != nil {
		return err
	}
	files, err := datapackage.Unzip(file, file.Size())
	if err != nil {
		return err
	}
	p, err := datapackage.Open(files)
	if err != nil {
		return err
	}
	_, err = r.loadPackage(ctx, attempt, p, opts)
	return err
}
