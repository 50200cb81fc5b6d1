package console

import (
	"io"
	"mime"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// attachment writes a download. It sends its headers with the first byte, so that an earlier error
// can still be shown as a page.
type attachment struct {
	v               *visit
	name, mediaType string
}

func (v *visit) attach(name, mediaType string) io.Writer { return attachment{v, name, mediaType} }

func (a attachment) Write(data []byte) (int, error) {
	if !a.v.answered {
		a.v.answered = true
		a.v.w.Header().Set("Content-Type", a.mediaType)
		a.v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
	return a.v.w.Write(data)
}

// download sends rows for a spreadsheet, in which no text can run as a formula: as "xlsx", or else as CSV.
func (v *visit) download(name, format string, rows warehouse.Reader) error {
	if format == string(tabular.XLSX) {
		const workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
		return tabular.Write(v.ctx, v.attach(naming.FileName(name, ".xlsx"), workbookType), tabular.XLSX, rows)
	}
	return tabular.Write(v.ctx, v.attach(naming.FileName(name, ".csv"), "text/csv; charset=utf-8"), tabular.ExcelCSV, rows)
}
