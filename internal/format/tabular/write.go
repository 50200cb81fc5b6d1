package tabular

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Output is a way to write rows.
type Output string

// The outputs.
const (
	// CSV is exact: NULL is an empty field, and the empty string is "".
	CSV Output = "csv"
	// ExcelCSV is for spreadsheets: no text can run as a formula.
	ExcelCSV Output = "excel-csv"
	// JSON is an array of objects, with decimals as strings.
	JSON Output = "json"
	// TypedJSON is an object whose "columns" have their names and types, and whose "rows" are as in JSON.
	TypedJSON Output = "typed-json"
	// Text is aligned for a terminal, with control characters escaped.
	Text Output = "table"
	// XLSX is a workbook of one sheet, in which no cell is a formula.
	XLSX Output = "xlsx"
)

// rowWriter writes to a buffer, which keeps the first error until it is flushed.
type rowWriter interface {
	row(warehouse.Row)
	end()
}

// Write streams the rows, and closes the reader. After an error, the text is left unfinished.
func Write(ctx context.Context, w io.Writer, output Output, rows warehouse.Reader) error {
	if output == XLSX {
		return writeXLSX(ctx, w, rows)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	var writer rowWriter
	switch output {
	case JSON:
		writer = &jsonWriter{out: out, schema: rows.Schema()}
	case TypedJSON:
		columns, _ := json.Marshal(rows.Schema()) // It cannot fail.
		fmt.Fprintf(out, "{\"columns\":%s,\n\"rows\":", columns)
		writer = &jsonWriter{out: out, schema: rows.Schema(), closing: "}"}
	case Text:
		writer = &textWriter{out: out, schema: rows.Schema()}
	default:
		writer = newCSVWriter(out, rows.Schema(), output == ExcelCSV)
	}
	for row, err := range warehouse.All(ctx, rows) {
		if err == nil {
			writer.row(row)
			_, err = out.Write(nil)
		}
		if err != nil {
			return err
		}
	}
	writer.end()
	return out.Flush()
}

type csvWriter struct {
	out   *bufio.Writer
	excel bool
	lines lineWatch
}

func newCSVWriter(out *bufio.Writer, schema warehouse.Schema, excel bool) *csvWriter {
	if excel {
		out.WriteString("\uFEFF") // Without it, Excel assumes the system's code page.
	}
	header := make(warehouse.Row, len(schema))
	for i, c := range schema {
		header[i] = warehouse.StringValue(c.Name)
	}
	w := &csvWriter{out: out, excel: excel}
	w.row(header)
	return w
}

func (w *csvWriter) row(row warehouse.Row) {
	unusual := false
	if w.excel {
		first := ""
		if !row[0].IsNull() {
			first = row[0].String()
		}
		unusual = w.lines.unusual(first)
	}
	for i, v := range row {
		if i > 0 {
			w.out.WriteByte(',')
		}
		if !v.IsNull() {
			w.out.WriteString(w.field(v, unusual))
		}
	}
	if w.excel {
		w.out.WriteByte('\r')
	}
	w.out.WriteByte('\n')
}

func (w *csvWriter) field(v warehouse.Value, unusual bool) string {
	text, kind := v.String(), v.Type().Kind
	quote := needsQuotes(text)
	if w.excel && (kind == warehouse.String || kind == warehouse.Bytes || text == "-Infinity") {
		text, quote = excelField(text)
	}
	quote = quote || w.excel && bearsMark(text, unusual)
	if quote {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func needsQuotes(text string) bool {
	return text == "" || strings.ContainsAny(text, ",\"\r\n") || strings.HasPrefix(text, "\uFEFF")
}

// excelField guards text against running as a formula. Guarded text is always quoted, which marks the guard as ours.
func excelField(text string) (guarded string, quote bool) {
	guarded = escapeFormulas(text)
	return guarded, guarded != text || needsQuotes(text) || strings.ContainsAny(text, partEnds)
}

func (csvWriter) end() {}

type jsonWriter struct {
	out     *bufio.Writer
	schema  warehouse.Schema
	started bool
	// closing follows the array.
	closing string
}

func (w *jsonWriter) row(row warehouse.Row) {
	if w.started {
		w.out.WriteString(",\n")
	} else {
		w.out.WriteString("[")
	}
	w.started = true
	w.out.Write(Object(w.schema, row))
}

func (w *jsonWriter) end() {
	if !w.started {
		w.out.WriteString("[")
	}
	w.out.WriteString("]" + w.closing + "\n")
}

// Object is a row as a JSON object, with its columns in order.
func Object(schema warehouse.Schema, row warehouse.Row) json.RawMessage {
	object := []byte{'{'}
	for i, v := range row {
		if i > 0 {
			object = append(object, ',')
		}
		// Neither a string nor a Value can fail to encode.
		name, _ := json.Marshal(schema[i].Name)
		value, _ := v.MarshalJSON()
		object = append(append(append(object, name...), ':'), value...)
	}
	return append(object, '}')
}
