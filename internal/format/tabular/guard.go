package tabular

import (
	"context"
	"errors"
	"io"
	"strings"
	"unicode"
)

// partEnds are the characters on which some locales split a line, so that a cell may begin after each.
const partEnds = ";\t\r\n"

// escapeFormulas puts an apostrophe wherever a spreadsheet could take text for the start of a formula. Text that
// has apostrophes there already gets one more, so that [unescapeFormulas] undoes it.
func escapeFormulas(text string) string {
	return rewriteFormulas(text, func(part string) string { return "'" + part })
}

func unescapeFormulas(text string) string {
	return rewriteFormulas(text, func(part string) string { return strings.TrimPrefix(part, "'") })
}

// rewriteFormulas rewrites each part of the text that, but for leading apostrophes, could start a formula.
func rewriteFormulas(text string, rewrite func(part string) string) string {
	if !strings.ContainsAny(text, "=+-@＝＋－＠\t\r\n") {
		return text
	}
	var out strings.Builder
	for rest := text; rest != ""; {
		part := rest
		if i := strings.IndexAny(rest, partEnds); i >= 0 {
			part = rest[:i+1]
		}
		bare, first := strings.TrimLeft(part, "'"), len(rest) == len(text)
		rest = rest[len(part):]
		lead := strings.TrimLeftFunc(bare, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(lead, "=+-@＝＋－＠") == 0 || first && strings.IndexAny(bare, "\t\r\n") == 0 {
			part = rewrite(part)
		}
		out.WriteString(part)
	}
	return out.String()
}

// hasGuards tells whether the text was written as [ExcelCSV], so that every row is data and its guards can be removed.
// Every field must be just as that writes it, and some must have quotes where no other program would put them.
func hasGuards(ctx context.Context, text textFile, sample string) (found bool) {
	if text.utf8 == nil || text.utf8.Size() == text.data.Size() || !strings.Contains(sample, "\r") {
		return false
	}
	in := newCSVScanner(text.open(), dialect{delimiter: ','})
	var lines lineWatch
	for records := 0; ctx.Err() == nil; records++ {
		row, err := in.next()
		if err != nil { // A fault recurs when the file is read.
			return found && errors.Is(err, io.EOF) && in.regular() && in.ends[1] == records
		}
		unusual := len(row.cells) > 0 && lines.unusual(row.cells[0].text)
		for _, c := range row.cells {
			if c.form == bare && needsNoGuard(c.text) {
				continue
			}
			plain := unescapeFormulas(c.text)
			written, quote := excelField(plain)
			marked := !quote && c.form == quoted && bearsMark(plain, unusual)
			if written != c.text || (quote || marked) != (c.form == quoted) {
				return false
			}
			found = found || plain != c.text || marked
		}
	}
	return false
}

// bearsMark tells whether [ExcelCSV] quotes a text that needs no quotes, to show that every row is data. It does where
// the row could be taken for something else. Other programs quote a text with a space too, and a quoted minus needs a guard.
func bearsMark(text string, unusual bool) bool {
	return unusual && !strings.Contains(text, " ") && !strings.HasPrefix(text, "-") || marksExtra(text)
}

// lineWatch follows the lines of a file, from its header on.
type lineWatch struct{ heading *string }

// unusual tells, from its first field, whether the next line could be a row of units, a total with no label,
// or a repeat of the header.
func (l *lineWatch) unusual(first string) bool {
	if l.heading == nil {
		l.heading = &first
		return false
	}
	return first == "" || strings.EqualFold(first, *l.heading)
}

// needsNoGuard quickly passes most fields that have no quotes: NULL, a word or a number.
func needsNoGuard(text string) bool {
	if text != "" && text[0] == '-' {
		return new(number).scanDigits(text, '.')
	}
	return text == "" || '0' <= text[0] && text[0] <= 'z' && text[0] != '=' && text[0] != '@' && !strings.ContainsAny(text, partEnds)
}

// unguarded reads a file for which [hasGuards] holds.
type unguarded struct{ scanner }

func (u unguarded) next() (record, error) {
	row, err := u.scanner.next()
	for i, c := range row.cells {
		if c.form != quoted {
			continue
		}
		switch plain := unescapeFormulas(c.text); plain {
		case c.text:
		case "-Infinity": // This is the one number that is guarded.
			row.cells[i].text = plain
		default:
			row.cells[i] = literalCell(plain)
		}
	}
	return row, err
}
