package load

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/warehouse"
)

// PreviewRows is how many rows the preview of an import shows.
const PreviewRows = 10

// Preview is package file's Preview.
func (q *Queue) Preview(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions,
) ([]catalogtype.ImportPreview, error) {
	f, err := q.receive(ctx, who, table, content, opts, splitSheets)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	whole := fileLoad{file: f.File, FileOptions: opts, queue: q, skipped: f.Skipped}
	parts := []*part{{table, whole}}
	if len(f.Sheets) > 0 {
		if parts, err = q.checkParts(ctx, origin.Attempt{Who: who, Space: f.space, Tables: f.tables}, f.Sheets, whole); err != nil {
			return nil, err
		}
	}
	previews := make([]catalogtype.ImportPreview, len(parts))
	for i, p := range parts {
		var first []warehouse.Row
		// The file can be read only while the job that checked it lasts.
		fill := func(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
			if out, err = p.fill(ctx, job); err == nil {
				first, err = firstRows(ctx, p.table.Rows())
			}
			return out, err
		}
		before, _, err := q.meta.TableDeclared(ctx, f.space, p.ref.Name)
		if err != nil {
			return nil, err
		}
		if previews[i], err = q.runs.PreviewLoad(ctx, who, Origin, p.ref, opts.LoadOptions, fill); err != nil {
			return nil, err
		}
		previews[i].FirstRows, previews[i].Base = first, run.VersionOf(before)
	}
	return previews, nil
}

// firstRows closes the reader.
func firstRows(ctx context.Context, rows warehouse.Reader) ([]warehouse.Row, error) {
	first := []warehouse.Row{}
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil || len(first) == PreviewRows {
			return first, err
		}
		first = append(first, row)
	}
	return first, nil
}
