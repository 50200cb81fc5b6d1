package tabular

import (
	"slices"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/warehouse"
)

// everyColumn stands for the column in an entry of [Options.Nulls] whose text has an equals sign: *=a=b.
const everyColumn = "*"

// cutNull splits an entry of [Options.Nulls]. The column is empty if the entry cannot name one.
func cutNull(entry string) (column, text string) {
	column, text, found := strings.Cut(entry, "=")
	switch column = strings.TrimSpace(column); {
	case !found || column == "":
		return "", entry
	case column == everyColumn:
		return "", text
	}
	return column, strings.TrimSpace(text)
}

// nullsOf lists the texts that stand for NULL in each column. An entry that names none of the columns,
// such as <=5, is a text for all of them.
func nullsOf(entries []string, columns warehouse.Schema) [][]string {
	nulls := make([][]string, len(columns))
	for _, entry := range entries {
		column, text := cutNull(entry)
		if c, err := columns.Find(column); column != "" && err == nil {
			at := columns.Index(c.Name)
			nulls[at] = append(nulls[at], text)
			continue
		}
		if column != "" {
			text = entry
		}
		for i := range nulls {
			nulls[i] = append(nulls[i], text)
		}
	}
	return nulls
}

// nullTexts lists every text that may stand for NULL in some column.
func nullTexts(entries []string) []string {
	texts := slices.Clone(entries)
	for _, entry := range entries {
		_, text := cutNull(entry)
		texts = append(texts, text)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func nullsByName(entries []string, columns warehouse.Schema) []string {
	named := slices.Clone(entries)
	for i, entry := range entries {
		column, text := cutNull(entry)
		if c, err := columns.Find(column); column != "" && err == nil {
			named[i] = c.Name + "=" + text
		}
	}
	return named
}

// overlayNulls keeps the earlier entries for each column that is given none, and likewise those for all columns.
// An empty list that is not nil keeps nothing.
func overlayNulls(given, earlier []string) []string {
	if given != nil && len(given) == 0 {
		return given
	}
	kept := slices.DeleteFunc(slices.Clone(earlier), func(old string) bool {
		return slices.ContainsFunc(given, func(entry string) bool { return nullColumn(entry) == nullColumn(old) })
	})
	return append(kept, given...)
}

// nullColumn is the column that an entry must find. It is empty for a text such as <=5, whose start is no name.
func nullColumn(entry string) string {
	column, _ := cutNull(entry)
	if strings.ContainsFunc(column, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return column
	}
	return ""
}

// usualMarkers are what people write for no value, in lower case and without spaces or punctuation.
var usualMarkers = strings.Fields(`na n nan nat nd ns nr nc nv np nm nk ka kw ne sd so x xx null nil none missing unknown unk blank empty
	nodata notavailable notapplicable notreported undefined tbd tba suppressed withheld нд нет нетданных なし 不明 无`)

// isUsualMarker accepts those words, a spreadsheet's errors such as #REF!, and punctuation alone.
func isUsualMarker(text string) bool {
	letters := strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), "")
	return letters == "" || text[0] == '#' && text == strings.ToUpper(text) || slices.Contains(usualMarkers, letters)
}

// markers are a column's first few distinct texts that have no digit, and so may stand for no value.
type markers []string

// add reports whether the text is now among them.
func (m *markers) add(text string) bool {
	const most, longest = 12, 40
	switch {
	case isDigit(text[0]):
		return false
	case slices.Contains(*m, text):
		return true
	case len(*m) == most || len(text) > longest || text != "#DIV/0!" && strings.ContainsFunc(text, unicode.IsDigit):
		return false
	}
	if _, isNumber := scanNumber(text, '.'); isNumber {
		return false
	}
	*m = append(*m, strings.Clone(text))
	return true
}

// heldCells are cells that are NULL only in some columns. They wait until the columns have names.
type heldCells []heldCell

type heldCell struct {
	cell
	text        string
	line, count int
}

func (h *heldCells) add(line int, c cell, text string) {
	for i := range *h {
		if held := &(*h)[i]; held.text == text && held.form == c.form && (held.cell.text == text) == (c.text == text) {
			held.count++
			return
		}
	}
	*h = append(*h, heldCell{cell{strings.Clone(c.text), c.form}, strings.Clone(text), line, 1})
}

// setNulls takes the column's own texts for NULL, and examines the held cells that are not among them.
func (e *evidence) setNulls(texts []string) {
	e.nullTexts = texts
	for _, held := range e.held {
		if slices.Contains(texts, held.text) {
			e.nulls += held.count
			continue
		}
		for range held.count {
			e.add(held.line, held.cell, held.text)
		}
	}
}
