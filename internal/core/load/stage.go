package load

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
)

// Stage reads a file as [Queue.ImportFile] does, after all earlier imports into its table, and leaves the
// commit to the caller.
func (q *Queue) Stage(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions,
) (*run.Staged, error) {
	_, nameErr := naming.Declared("name", table.Name)
	space, err := q.access.Enter(ctx, who, table.Space)
	if err := cmp.Or(err, nameErr, tabular.CheckOptions(opts.Read)); err != nil {
		return nil, err
	}
	_, name, err := q.meta.TableDeclared(ctx, space, table.Name)
	if err != nil {
		return nil, err
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return nil, InFile(opts.Name, err)
	}
	defer f.Close()
	last := &meta.Import{Space: space, Position: math.MaxInt64, Targets: []meta.ImportTarget{{Name: name}}}
	if err := q.awaitEarlier(ctx, last); err != nil {
		return nil, err
	}
	whole := fileLoad{file: f, FileOptions: opts, queue: q, skipped: f.Skipped}
	return q.runs.Stage(ctx, who, Origin, table, opts.LoadOptions, whole.fill)
}
