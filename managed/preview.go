package managed

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/warehouse"
)

// PreviewImport says what [Tables.Import] would do, or gives its refusal, and stores nothing. The preview has
// only the columns that the file has.
func (m *Tables) PreviewImport(
	ctx context.Context, who access.Principal, ref catalog.Ref, file io.Reader, opts ImportOptions,
) (catalog.ImportPreview, error) {
	s, spooled, err := m.receive(ctx, who, ref, file, opts)
	if err != nil {
		return catalog.ImportPreview{}, err
	}
	defer spooled.Close()
	u, err := s.readFile(ctx, spooled, opts)
	if err != nil {
		return catalog.ImportPreview{}, err
	}
	d, err := s.draftUpload(ctx, u, opts)
	if err == nil {
		err = d.check(ctx)
	}
	if err != nil {
		return catalog.ImportPreview{}, err
	}
	preview := catalog.ImportPreview{
		Table: s.table.Name, Key: s.table.Key, Rows: int64(len(u.lines)), FirstRows: []warehouse.Row{}, Warnings: u.outcome.Warnings,
		RowChanges: &catalog.RowChanges{Added: int64(d.outcome.Added), Changed: int64(d.outcome.Updated)},
	}
	for _, at := range u.places {
		preview.Columns = append(preview.Columns, s.columns[at].Column)
	}
	for _, line := range u.lines[:min(len(u.lines), catalogtype.PreviewRows)] {
		row := make(warehouse.Row, len(u.places))
		for i, at := range u.places {
			row[i] = line.row[at]
		}
		preview.FirstRows = append(preview.FirstRows, row)
	}
	return preview, nil
}
