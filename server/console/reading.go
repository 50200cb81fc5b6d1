package console

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// encodings are those that spreadsheets and Windows programs save in, by language.
var encodings = options(
	"=As the table has it, or else UTF-8",
	"utf-8=Any language (UTF-8)",
	"windows-1252=Western European: English, French, German, Spanish (windows-1252)",
	"windows-1250=Central European: Polish, Czech, Hungarian (windows-1250)",
	"windows-1251=Cyrillic: Russian, Ukrainian, Bulgarian (windows-1251)",
	"windows-1257=Baltic: Estonian, Latvian, Lithuanian (windows-1257)",
	"windows-1256=Arabic (windows-1256)",
	"gb18030=Chinese, simplified (gb18030)",
	"big5=Chinese, traditional (big5)",
	"windows-1253=Greek (windows-1253)",
	"windows-1255=Hebrew (windows-1255)",
	"shift_jis=Japanese (shift_jis)",
	"euc-kr=Korean (euc-kr)",
	"windows-874=Thai (windows-874)",
	"windows-1254=Turkish (windows-1254)",
	"windows-1258=Vietnamese (windows-1258)",
	"macintosh=Western European, from an old Mac program (macintosh)",
	"utf-16le=UTF-16 with no byte-order mark (utf-16le)",
)

// Encoding is the choice of a file's encoding.
func (f form) Encoding(value string) field { return f.Select("encoding", "Encoding", value, encodings) }

// atEncodingInput shows an error about a file's encoding beside that input.
func atEncodingInput(err error) error {
	if !errors.Is(err, tabular.ErrEncoding) {
		return err
	}
	return fault.Invalid("encoding", "%s", err.Error())
}

// readingForm is for the template "reading": the options for reading a file, apart from its types.
type readingForm struct {
	form
	Saved warehouse.FileOptions
	// Sheets are the file's, once they are known. HasTypes is set where a declaration gives every type.
	Sheets   []option
	HasTypes bool
}

// readOptions reads a [readingForm].
func (v *visit) readOptions(saved warehouse.FileOptions, faults *fault.List) warehouse.FileOptions {
	return warehouse.FileOptions{
		Format: v.value("format"), Sheet: v.value("sheet"), Encoding: v.value("encoding"), Delimiter: v.value("delimiter"),
		HeaderRow: v.wholeNumber("header_row", faults), HeaderRows: v.wholeNumber("header_rows", faults),
		FooterRows: v.wholeNumber("footer_rows", faults), CenturyStart: v.wholeNumber("century_start", faults),
		BlankRows: v.value("blank_rows"), DateOrder: v.value("date_order"), DecimalMark: v.value("decimal_mark"),
		Nulls: v.listOver("nulls", saved.Nulls), Types: saved.Types, AllText: v.checked("all_text"), Trim: v.checked("trim"),
	}
}

// wholeNumber reads an empty input as zero.
func (v *visit) wholeNumber(name string, faults *fault.List) int {
	n, err := strconv.Atoi(cmp.Or(strings.TrimSpace(v.value(name)), "0"))
	if err != nil {
		faults.Add(name, "%s is not a whole number", fault.Quote(v.value(name)))
	}
	return n
}

// columnTypes reads an input that has COLUMN = TYPE on each line.
func (v *visit) columnTypes(name string, faults *fault.List) map[string]warehouse.Type {
	types, texts := map[string]warehouse.Type{}, v.columnTexts(name, "TYPE", faults)
	for _, column := range slices.Sorted(maps.Keys(texts)) {
		t, err := warehouse.ParseType(texts[column])
		faults.Merge(name, err)
		types[column] = t
	}
	return types
}

// columnTexts reads an input that has COLUMN = TEXT on each line. What names the text in a fault.
func (v *visit) columnTexts(name, what string, faults *fault.List) map[string]string {
	texts := map[string]string{}
	for line := range strings.Lines(v.value(name)) {
		line = strings.TrimSpace(line)
		if at := strings.LastIndexByte(line, '='); at > 0 {
			texts[strings.TrimSpace(line[:at])] = strings.TrimSpace(line[at+1:])
		} else if line != "" {
			faults.Add(name, "%s is not COLUMN = %s", fault.Quote(line), what)
		}
	}
	return texts
}

// columnLines writes what [visit.columnTexts] and [visit.columnTypes] read.
func columnLines[T string | warehouse.Type](values map[string]T) string {
	var lines []string
	for _, column := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s = %v", column, values[column]))
	}
	return strings.Join(lines, "\n")
}
