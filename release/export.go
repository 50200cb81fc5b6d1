package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release/internal/ahead"
	"github.com/vintage-data/vintage/warehouse"
)

// Format is how an export holds each table.
type Format string

// The formats.
const (
	CSV     Format = datapackage.CSV
	Parquet Format = datapackage.Parquet
)

// Export is a release that is ready to be written as a Frictionless Data Package. It holds nothing
// open. Rows come in the order of their key, or else of all columns, so the same release always
// gives the same CSV files.
type Export struct {
	r *Releases
	// descriptor lacks the members, which are added as they are written.
	descriptor datapackage.Descriptor
	members    []version.Status
	format     Format
	public     bool
	// hold holds a member's pinned version. It checks access again each time.
	hold func(context.Context, catalog.Table) (*origin.Lease, error)
}

// Export prepares a release, of which the caller must be able to read every member. The empty
// format is CSV. A member whose rows were erased is named in the descriptor, and has no file.
func (r *Releases) Export(ctx context.Context, who access.Principal, release catalog.Ref, format Format) (*Export, error) {
	who = authz.Reading(who)
	format = cmp.Or(format, CSV)
	if format != CSV && format != Parquet {
		return nil, fault.Invalid("format", "must be csv or parquet")
	}
	row, err := r.readable(ctx, who, release)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(row.members, func(s version.Status) bool { return !erased(s) }) {
		return nil, fault.Conflict("an administrator has erased these rows of %s", row.name())
	}
	p := Publication{ID: row.ID, Dataset: row.Dataset, Version: row.version(), Metadata: row.Metadata, ReleasedAt: row.CreatedAt.Time()}
	e := &Export{r: r, descriptor: p.descriptor(), members: row.members, format: format}
	e.hold = func(ctx context.Context, table catalog.Table) (*origin.Lease, error) {
		return r.core.Versions.Hold(ctx, who, row.Space, r.pinned(row.ID, table.Name))
	}
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

// ready finds, before the first byte, what would otherwise cut a stream short.
func (e *Export) ready(ctx context.Context) error {
	if err := e.r.wh.Ping(ctx); err != nil {
		return err
	}
	for _, s := range e.members {
		if erased(s) {
			continue
		}
		// Holding a version checks that its rows are all there.
		lease, err := e.hold(ctx, s.Table)
		if err != nil {
			return err
		}
		lease.Close()
	}
	return nil
}

// WriteZip streams the package as a zip. After an error the zip is unfinished, and cannot be opened.
func (e *Export) WriteZip(ctx context.Context, w io.Writer) error {
	return datapackage.ToZip(w, e.descriptor.Created, func(sink datapackage.Sink) error { return e.write(ctx, sink) })
}

// WriteFolder writes the package into dir, which it makes if need be. It replaces no file, writes
// datapackage.json last, and after an error removes what it made.
func (e *Export) WriteFolder(ctx context.Context, dir string) error {
	return datapackage.ToFolder(dir, func(sink datapackage.Sink) error { return e.write(ctx, sink) })
}

func (e *Export) write(ctx context.Context, sink datapackage.Sink) error {
	descriptor := e.descriptor
	for _, s := range e.members {
		resource := resourceOf(s)
		if !erased(s) {
			if err := e.writeMember(ctx, sink, &resource, s); err != nil {
				return err
			}
		}
		digest, err := e.r.recorded(ctx, s)
		if err != nil {
			return err
		}
		resource.Digest = digest
		if erased(s) {
			descriptor.Erased = append(descriptor.Erased, resource)
		} else {
			descriptor.Resources = append(descriptor.Resources, resource)
		}
	}
	return descriptor.Write(sink)
}

func (e *Export) writeMember(ctx context.Context, sink datapackage.Sink, resource *datapackage.Resource, s version.Status) error {
	sink = guardedSink{sink, func(w io.Writer) io.Writer { return e.guard(ctx, w, s) }}
	if err := e.writeByEngine(ctx, sink, resource, s); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	rows, err := e.rows(ctx, s)
	if err != nil {
		return err
	}
	return resource.Write(ctx, sink, string(e.format), rows)
}

// rows reads a member in order. At their end it records the digest if there is none, and fails if
// there is another.
func (e *Export) rows(ctx context.Context, s version.Status) (warehouse.Reader, error) {
	lease, err := e.hold(ctx, s.Table)
	if err != nil {
		return nil, err
	}
	q, _, err := e.r.inOrder(lease, s.Version)
	if err != nil {
		lease.Close()
		return nil, err
	}
	rows, err := lease.Query(q)
	if err != nil {
		return nil, err
	}
	return ahead.Read(ctx, warehouse.Digesting(ahead.Read(ctx, rows), func(found string, count int64) error {
		return e.r.confirm(ctx, s, found, count)
	})), nil
}

// descriptor describes a release in a Data Package, without its members.
func (p Publication) descriptor() datapackage.Descriptor {
	m := p.Metadata
	d := datapackage.Descriptor{
		Name: p.Dataset, ID: p.ID, Version: p.Version, Created: p.ReleasedAt,
		Title: m.Label, Description: m.Description, Keywords: m.Keywords, Attribution: m.Attribution,
	}
	if m.License != nil {
		d.Licenses = []datapackage.License{{Name: m.License.ID, Title: m.License.Name, Path: m.License.URL}}
	}
	for _, c := range m.Creators {
		d.Contributors = append(d.Contributors, datapackage.Contributor{Title: c.Name, Path: c.URL, Roles: []string{"creator"}})
	}
	for _, link := range m.Links {
		d.Links = append(d.Links, datapackage.Link(link))
	}
	return d
}

// resourceOf takes the label from the definition that made the version, since the table's own may have
// changed. Where that gives none, the label is the name as it was written.
func resourceOf(s version.Status) datapackage.Resource {
	var then struct{ Name, Label string }
	_ = json.Unmarshal(s.Definition, &then) // The catalog checked both when it was saved.
	title := cmp.Or(then.Label, naming.Label(then.Name, s.Table.Name))
	return datapackage.Resource{
		Name: s.Table.Name, Type: "table", Title: title, Description: s.Description, Measures: s.Measures,
		Rows: s.Version.Rows, Schema: datapackage.NewSchema(s.Version.Columns, s.Version.Key),
	}
}
