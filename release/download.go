package release

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
)

// PublicFile is a file of a published release, which anyone can download.
type PublicFile struct {
	// Name is TABLE.csv, TABLE.parquet, package.csv.zip or package.parquet.zip.
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	// Table is empty for a whole Data Package.
	Table  string `json:"table,omitempty"`
	Format Format `json:"format"`
}

// Files lists what can be downloaded.
func (p Publication) Files() []PublicFile {
	var packages, tables []PublicFile
	for _, t := range p.Tables {
		for _, format := range []Format{CSV, Parquet} {
			if !t.Erased {
				name := naming.FileName(t.Name, "."+string(format))
				tables = append(tables, PublicFile{name, datapackage.MediaType(string(format)), t.Name, format})
			}
		}
	}
	if len(tables) > 0 {
		packages = []PublicFile{{"package.csv.zip", "application/zip", "", CSV}, {"package.parquet.zip", "application/zip", "", Parquet}}
	}
	return append(packages, tables...)
}

// Download is a public file that is ready to be written. It holds nothing open.
type Download struct {
	PublicFile
	// ETag is strong, and has its quotes: two downloads with the same one have the same bytes.
	ETag string

	export *Export
}

// Download prepares, for anyone, one of a publication's [Publication.Files]. While the publication
// is withdrawn or suspended it is [catalog.ErrForbidden].
func (r *Releases) Download(ctx context.Context, id, name string) (*Download, error) {
	p, pinned, err := r.requirePublished(ctx, id)
	if err != nil {
		return nil, err
	}
	files := p.Files()
	at := slices.IndexFunc(files, func(f PublicFile) bool { return f.Name == name })
	if at < 0 {
		return nil, fault.NotFound("this release has no file %s", fault.Quote(name))
	}
	file := files[at]
	if file.Table != "" {
		pinned = []version.Status{*statusOf(pinned, file.Table)}
	}
	e := &Export{r: r, descriptor: p.descriptor(), members: pinned, format: file.Format, public: true}
	e.hold = func(ctx context.Context, table catalog.Table) (*origin.Lease, error) {
		if _, _, err := r.requirePublished(ctx, id); err != nil {
			return nil, err
		}
		return r.core.Versions.HoldUnchecked(ctx, table.Space, r.pinned(p.ID, table.Name))
	}
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	return &Download{file, p.etag(file), e}, nil
}

// requirePublished returns a publication and its members, unless it is withdrawn or suspended.
func (r *Releases) requirePublished(ctx context.Context, id string) (Publication, []version.Status, error) {
	p, pinned, err := r.discloseID(ctx, id)
	if err == nil && p.State != Published {
		err = fault.Forbidden("this release is %s. %s", p.State, p.Notice)
	}
	return p, pinned, err
}

// etag covers all that a file's bytes depend on. A CSV's are fixed by its rows and key. The others'
// also depend on the libraries that this program was built with.
func (p Publication) etag(file PublicFile) string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.ID, file.Name)
	for _, t := range p.Tables {
		if file.Table == "" || file.Table == t.Name {
			fmt.Fprintln(sum, t.Digest, t.Erased)
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok && (file.Table == "" || file.Format != CSV) {
		fmt.Fprint(sum, build)
	}
	return fmt.Sprintf(`"%x"`, sum.Sum(nil))
}

// Stream writes the file. After an error what it wrote is not the file, though a CSV may look
// whole: a server must cut the connection.
func (d *Download) Stream(ctx context.Context, w io.Writer) error {
	if d.Table == "" {
		return d.export.WriteZip(ctx, w)
	}
	rows, err := d.export.rows(ctx, d.export.members[0])
	if err != nil {
		return err
	}
	return datapackage.WriteRows(ctx, d.export.guard(ctx, w, d.export.members[0]), string(d.Format), rows)
}
