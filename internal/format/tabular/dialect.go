package tabular

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

const usualDelimiters = ",;\t|"

var (
	// sepLine is how a file tells Excel its delimiter.
	sepLine     = regexp.MustCompile(`^(?i)"?sep=([^\r\n"[:^ascii:]])"?[,;\t]*(\r\n|\r|\n|$)`)
	markupStart = regexp.MustCompile(`^\s*(?i:<\?xml|<!doctype|<html|<table|%PDF-)`)
)

func (r *reading) csv(text textFile, sample, extension string) (*Table, error) {
	switch {
	case r.Format == "" && markupStart.MatchString(sample):
		return nil, fault.Invalid("", "this is a web page or a document, not a table: save it as CSV or xlsx")
	case strings.HasPrefix(sample, "```"):
		return nil, lineFault(1, "the file begins with a Markdown code fence: remove it, and the one at the end")
	}
	d, hint := dialect{delimiter: givenDelimiter(r.Options)}, ""
	if m := sepLine.FindStringSubmatch(sample); m != nil {
		hint, d.delimiter = m[0], m[1][0]
	}
	guarded := hasGuards(r.ctx, text, sample)
	if guarded {
		d.delimiter = ','
	}
	first := window{rest: sample[len(hint):], line: 1 + lineEnds(hint), ended: true}
	if d.delimiter == 0 {
		d.delimiter = r.guessDelimiter(first, extension)
	}
	d.spaced = r.isSpaced(first, d)
	rows, _ := firstRecords(newCSVScanner(new(first), d)) // A fault recurs when the file is read.
	var last *csvScanner
	g := &grid{reading: r, strict: true, delimiter: d.delimiter, headerLine: r.findHeader(rows)}
	g.open = func() (scanner, error) {
		w := text.open()
		if err := w.grow(); err != nil {
			return nil, err
		}
		w.rest, w.line = strings.TrimPrefix(w.rest, hint), first.line
		last = newCSVScanner(w, d)
		if guarded {
			return unguarded{last}, nil
		}
		return last, nil
	}
	t, err := g.table()
	if err == nil && t.verbatim && text.utf8 != nil && hint == "" && !guarded && last.regular() {
		t.plain, t.delimiter = text.utf8, d.delimiter
	}
	return t, err
}

// regular tells whether every parser would split what was scanned in the same way.
func (s *csvScanner) regular() bool {
	oneLineEnd := s.ends[2] == 0 && (s.ends[0] == 0 || s.ends[1] == 0)
	return strings.IndexByte(usualDelimiters, s.delimiter) >= 0 && !s.loose && !s.spaced && oneLineEnd
}

// guessDelimiter prefers the one under which most rows are as wide as their header.
func (r *reading) guessDelimiter(sample window, extension string) byte {
	type trial struct {
		delimiter   byte
		share       float64
		line, width int
	}
	candidates := []byte(usualDelimiters)
	if extension == ".tsv" || extension == ".tab" {
		candidates = []byte("\t,;|")
	}
	best := trial{delimiter: candidates[0], share: -1}
	for _, delimiter := range candidates {
		d := dialect{delimiter: delimiter}
		d.spaced = r.isSpaced(sample, d)
		rows, err := firstRecords(newCSVScanner(new(sample), d))
		rows = from(rows, r.findHeader(rows))
		if len(rows) == 0 || len(rows[0].cells) < 2 {
			continue
		}
		t, even, all := trial{delimiter: delimiter, line: rows[0].line, width: len(rows[0].cells)}, 0, len(rows)
		for _, row := range rows {
			if len(row.cells) == t.width {
				even++
			}
		}
		if err != nil && all < sampleRows/2 {
			all++
		}
		t.share = float64(even) / float64(all)
		if delimiter == '\t' && candidates[0] == '\t' {
			return delimiter
		}
		if cmp.Or(cmp.Compare(t.share, best.share), best.line-t.line, t.width-best.width) > 0 {
			best = t
		}
	}
	if best.delimiter != candidates[0] {
		r.guesses.add("read %q as the delimiter; if that is wrong, set %s", best.delimiter, option("delimiter"))
	}
	return best.delimiter
}

// isSpaced tells whether a space follows every delimiter of the header, and some in the next row.
func (r *reading) isSpaced(sample window, d dialect) bool {
	rows, _ := firstRecords(newCSVScanner(&sample, d)) // A fault recurs when the file is read.
	rows = from(rows, r.findHeader(rows))
	if len(rows) == 0 || len(rows[0].cells) < 2 {
		return false
	}
	tight := func(c cell) bool { return c.form == bare && c.text != "" && c.text[0] != ' ' }
	spaced := func(c cell) bool { return c.form == bare && strings.HasPrefix(c.text, " ") }
	if len(rows) > 1 && !slices.ContainsFunc(rows[1].cells[1:], spaced) {
		return false
	}
	return slices.ContainsFunc(rows[0].cells[1:], spaced) && !slices.ContainsFunc(rows[0].cells[1:], tight)
}

const sampleRows = 100

// firstRecords returns some records that are not blank, and the fault that cut them short if one did.
func firstRecords(s scanner) ([]record, error) {
	var rows []record
	for len(rows) < sampleRows {
		row, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		if filled(row) > 0 {
			rows = append(rows, record{row.line, slices.Clone(row.cells)})
		}
	}
	return rows, nil
}

// from drops the records above a line.
func from(rows []record, line int) []record {
	for len(rows) > 0 && rows[0].line < line {
		rows = rows[1:]
	}
	return rows
}
