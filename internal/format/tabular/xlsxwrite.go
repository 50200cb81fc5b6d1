package tabular

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// A spreadsheet's own limits.
const (
	sheetRows       = 1<<20 - 1
	sheetCharacters = 1<<15 - 1
	sheetDigits     = 15
)

const (
	sheetSpace = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linksStart = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	linkKinds  = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	partKinds  = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

// writerName marks a workbook in which every row below the first is data. A spreadsheet replaces it on saving.
const writerName = "vintage"

// workbookParts end with the start of the one sheet. Style 1 is a date, 2 a timestamp, and 3 text that
// stays text when it is edited or imported.
var workbookParts = [][2]string{
	{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + partKinds + `.sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + partKinds + `.styles+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partKinds + `.worksheet+xml"/></Types>`},
	{"_rels/.rels", linksStart +
		`<Relationship Id="rId1" Type="` + linkKinds + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + sheetSpace + ` xmlns:r="` + linkKinds + `">` +
		`<fileVersion appName="` + writerName + `"/><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", linksStart +
		`<Relationship Id="rId1" Type="` + linkKinds + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkKinds + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + sheetSpace + `><numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>` +
		`<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="4"><xf/>` +
		`<xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/><xf quotePrefix="1"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
	{"xl/worksheets/sheet1.xml", `<worksheet ` + sheetSpace + `><sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>`},
}

// writeXLSX streams the rows as a workbook of one sheet, and closes the reader. No cell is a
// formula, and a value that a spreadsheet would round, such as an integer of 16 digits, is text.
// After an error, the workbook is left unfinished.
//
// It does without excelize, which replaces control characters and cuts long text.
func writeXLSX(ctx context.Context, w io.Writer, rows warehouse.Reader) error {
	archive := zip.NewWriter(w)
	sheet, err := startSheet(archive, rows.Schema())
	if err != nil {
		_ = rows.Close() // The other error says more.
		return err
	}
	for row, err := range warehouse.All(ctx, rows) {
		if err == nil {
			err = sheet.row(row)
		}
		if err != nil {
			return err
		}
	}
	sheet.out.WriteString("</sheetData></worksheet>")
	if err := sheet.out.Flush(); err != nil {
		return err
	}
	return archive.Close()
}

type sheetWriter struct {
	out    *bufio.Writer
	schema warehouse.Schema
	line   int
}

func startSheet(archive *zip.Writer, schema warehouse.Schema) (*sheetWriter, error) {
	s := &sheetWriter{schema: schema}
	for _, part := range workbookParts {
		entry, err := archive.Create(part[0])
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(entry, xml.Header+part[1]); err != nil {
			return nil, err
		}
		s.out = bufio.NewWriter(entry)
	}
	header := make(warehouse.Row, len(schema))
	for i, c := range schema {
		header[i] = warehouse.StringValue(c.Name)
	}
	return s, s.row(header)
}

func (s *sheetWriter) row(row warehouse.Row) error {
	if s.line > sheetRows {
		return fault.TooLarge("a sheet holds at most %d rows: use CSV or Parquet", sheetRows)
	}
	s.line++
	fmt.Fprintf(s.out, `<row r="%d">`, s.line)
	for i, v := range row {
		if v.IsNull() {
			continue
		}
		at := columnLetters(i) + strconv.Itoa(s.line)
		if attributes, number, ok := sheetNumber(v); ok {
			fmt.Fprintf(s.out, `<c r="%s"%s><v>%s</v></c>`, at, attributes, number)
			continue
		}
		text := v.String()
		if len(text) > sheetCharacters && len(utf16.Encode([]rune(text))) > sheetCharacters {
			return fault.TooLarge("row %d, column %s: a sheet's cell holds at most %d characters: use CSV or Parquet",
				s.line-1, s.schema[i].Name, sheetCharacters)
		}
		style := ""
		if kind := v.Type().Kind; s.line > 1 && (kind == warehouse.String || kind == warehouse.Bytes) {
			style = ` s="3"`
		}
		fmt.Fprintf(s.out, `<c r="%s"%s t="inlineStr"><is><t xml:space="preserve">`, at, style)
		_ = xml.EscapeText(s.out, []byte(escape(text))) // The buffer keeps the error.
		s.out.WriteString("</t></is></c>")
	}
	_, err := s.out.WriteString("</row>")
	return err
}

func columnLetters(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return columnLetters(i/26-1) + columnLetters(i%26)
}

// sheetNumber is a value as a sheet stores it, if that loses nothing.
func sheetNumber(v warehouse.Value) (attributes, number string, ok bool) {
	switch kind := v.Type().Kind; kind {
	case warehouse.Boolean:
		if v.Bool() {
			return ` t="b"`, "1", true
		}
		return ` t="b"`, "0", true
	case warehouse.Integer, warehouse.Decimal:
		return "", v.String(), len(significant(v.String())) <= sheetDigits
	case warehouse.Float:
		return "", v.String(), !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case warehouse.Date, warehouse.Timestamp:
		attributes = ` s="2"`
		if kind == warehouse.Date {
			attributes = ` s="1"`
		}
		days := float64(v.Time().UnixMilli())/86400e3 + serialOf1970
		back, ok := fromSerial(days, false)
		return attributes, strconv.FormatFloat(days, 'f', -1, 64), ok && back.Equal(v.Time())
	}
	return "", "", false
}

// unwritable is what XML cannot hold, and what [unescape] would take for an escape.
var unwritable = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}`)

func escape(text string) string {
	return unwritable.ReplaceAllStringFunc(text, func(match string) string {
		first, size := utf8.DecodeRuneInString(match)
		return fmt.Sprintf("_x%04X_", first) + match[size:]
	})
}
