package managed

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/warehouse"
)

// previewRecords is the length of each list of [catalog.RecordChanges].
const previewRecords = 50

// PreviewImport says what [Tables.Import] would do, or gives its refusal, and stores nothing. The preview has
// only the columns that the file has. Rows that conflict are listed, and are no refusal.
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
	if err == nil && !d.repeated {
		_, err = s.followUnits(u, opts)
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
	for _, line := range u.lines[:min(len(u.lines), load.PreviewRows)] {
		preview.FirstRows = append(preview.FirstRows, u.inFileColumns(line.row))
	}
	preview.Records = d.changes()
	return preview, nil
}

func (d *draft) changes() *catalog.RecordChanges {
	changes := &catalog.RecordChanges{Unchanged: int64(d.outcome.Unchanged), Fingerprint: d.fingerprint()}
	for _, s := range d.steps {
		list := &changes.Updates
		if s.conflict != "" {
			list = &changes.Conflicts
			changes.Conflicting++
		} else if s.before == nil {
			list = &changes.Additions
		}
		if len(*list) < previewRecords {
			*list = append(*list, catalog.LineChange{
				Line: s.number, Record: s.record, Before: d.inFileColumns(s.before), After: d.inFileColumns(s.row), Conflict: s.conflict,
			})
		}
	}
	return changes
}

// inFileColumns takes a row of the table, or nil.
func (u *upload) inFileColumns(row warehouse.Row) (kept warehouse.Row) {
	for _, at := range u.places {
		if row != nil {
			kept = append(kept, row[at])
		}
	}
	return kept
}
