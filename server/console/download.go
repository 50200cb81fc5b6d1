package console

import (
	"io"
	"mime"

	"github.com/vintage-data/vintage/internal/format/arrowstream"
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

// Formats are those in which rows can be downloaded.
func (*visit) Formats() []option { return options("csv=CSV", "xlsx", "parquet=Parquet", "arrow=Arrow") }

// download sends rows in one of the [visit.Formats], or else as CSV. In a spreadsheet, no text can run as a formula.
func (v *visit) download(name, format string, rows warehouse.Reader) error {
	file := func(extension, mediaType string) io.Writer {
		return v.attach(naming.FileName(name, extension), mediaType)
	}
	switch format {
	case "xlsx":
		return tabular.Write(v.ctx, file(".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"), tabular.XLSX, rows)
	case "parquet":
		return tabular.WriteParquet(v.ctx, file(".parquet", "application/vnd.apache.parquet"), rows)
	case "arrow":
		return arrowstream.Write(v.ctx, file(".arrows", "application/vnd.apache.arrow.stream"), rows)
	}
	return tabular.Write(v.ctx, file(".csv", "text/csv; charset=utf-8"), tabular.ExcelCSV, rows)
}
