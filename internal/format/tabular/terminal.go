package tabular

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/warehouse"
)

// textWriter sizes its columns by the first rows, and then streams.
type textWriter struct {
	out     *bufio.Writer
	schema  warehouse.Schema
	pending [][]string
	widths  []int
	count   int
}

func (w *textWriter) row(row warehouse.Row) {
	cells := make([]string, len(row))
	for i, v := range row {
		cells[i] = Printable(v.String())
	}
	w.pending = append(w.pending, cells)
	w.count++
	if w.count >= 1000 {
		w.flush()
	}
}

func (w *textWriter) flush() {
	if w.widths == nil {
		header, rule := w.schema.Names(), make([]string, len(w.schema))
		w.widths = make([]int, len(header))
		for i := range header {
			header[i] = Printable(header[i])
			w.widths[i] = runewidth.StringWidth(header[i])
			for _, cells := range w.pending {
				w.widths[i] = max(w.widths[i], min(runewidth.StringWidth(cells[i]), 80))
			}
			rule[i] = strings.Repeat("-", w.widths[i])
		}
		w.pending = append([][]string{header, rule}, w.pending...)
	}
	for _, cells := range w.pending {
		var line strings.Builder
		for i, text := range cells {
			padding := strings.Repeat(" ", max(0, w.widths[i]-runewidth.StringWidth(text)))
			if kind := w.schema[i].Type.Kind; warehouse.Integer <= kind && kind <= warehouse.Float {
				text, padding = padding, text
			}
			line.WriteString(text + padding + "  ")
		}
		w.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	w.pending = w.pending[:0]
}

func (w *textWriter) end() {
	w.flush()
	if w.count == 1 {
		w.out.WriteString("(1 row)\n")
	} else {
		fmt.Fprintf(w.out, "(%d rows)\n", w.count)
	}
}

// Printable escapes the characters with which text could move a terminal's cursor.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
