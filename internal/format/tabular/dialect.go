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
		var err error
		if d.delimiter, err = r.findDelimiter(first, extension); err != nil {
			return nil, err
		}
	}
	d.spaced = r.isSpaced(first, d)
	g := &grid{reading: r, strict: true, delimiter: d.delimiter, asWritten: guarded}
	g.open = func() (scanner, error) {
		w := text.open()
		if err := w.grow(); err != nil {
			return nil, err
		}
		w.rest, w.line = strings.TrimPrefix(w.rest, hint), first.line
		in := newCSVScanner(w, d)
		in.file, in.end = text, int64(len(hint))
		if guarded {
			return unguarded{in}, nil
		}
		return in, nil
	}
	return g.table()
}

// trial is how well a delimiter splits the start of a file.
type trial struct {
	delimiter byte
	// share is that of the rows which are as wide as the header.
	share       float64
	line, width int
	spaced      bool
}

// try returns a trial of width zero if the delimiter does not split the header.
func (r *reading) try(sample window, delimiter byte) trial {
	d := dialect{delimiter: delimiter}
	d.spaced = r.isSpaced(sample, d)
	all, err := firstRecords(newCSVScanner(&sample, d))
	rows := from(all, r.findHeader(all))
	if len(rows) == 0 || len(rows[0].cells) < 2 {
		return trial{delimiter: delimiter}
	}
	t, even, count := trial{delimiter: delimiter, line: rows[0].line, width: len(rows[0].cells)}, 0, len(all)
	for _, row := range rows {
		if len(row.cells) == t.width {
			even++
		}
	}
	if err != nil && count < sampleRows/2 {
		count++
	}
	t.share = float64(even) / float64(count)
	t.spaced = d.spaced || !slices.ContainsFunc(rows[0].cells[1:], func(c cell) bool { return !strings.HasPrefix(c.text, " ") })
	return t
}

// beats decides between two delimiters that split the rows equally well. Text often has commas, and a
// space after its punctuation, but hardly ever a tab.
func (t trial) beats(other trial) bool {
	switch {
	case t.delimiter == '\t' || other.delimiter == '\t':
		return t.delimiter == '\t'
	case t.spaced != other.spaced && max(t.width, other.width) <= min(t.width, other.width)+1:
		return other.spaced
	}
	return t.width > other.width+1 || t.width > other.width && other.delimiter == ','
}

// findDelimiter returns the one under which most rows are as wide as their header.
func (r *reading) findDelimiter(sample window, extension string) (byte, error) {
	candidates := []byte(usualDelimiters)
	if extension == ".tsv" || extension == ".tab" {
		candidates = []byte("\t,;|")
	}
	best, rival := r.try(sample, candidates[0]), trial{}
	if best.delimiter == '\t' && best.width > 0 {
		return '\t', nil
	}
	for _, delimiter := range candidates[1:] {
		t := r.try(sample, delimiter)
		switch order := cmp.Or(cmp.Compare(t.share, best.share), best.line-t.line); {
		case t.width == 0:
		case order > 0 || order == 0 && t.beats(best):
			best, rival = t, trial{}
		case order == 0 && !best.beats(t):
			rival = t
		}
	}
	if rival.width > 0 {
		return 0, lineFault(best.line, "both %q and %q split the rows evenly: set %s to one of them",
			best.delimiter, rival.delimiter, option("delimiter"))
	}
	if best.delimiter != candidates[0] {
		r.guesses.add("read %q as the delimiter", best.delimiter)
	}
	return best.delimiter, nil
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

// A sample of a table's start has so many rows, or fewer if they are long.
const (
	sampleRows  = 100
	sampleBytes = 16 << 20
)

// firstRecords returns some records that are not blank, and the fault that cut them short if one did.
func firstRecords(s scanner) ([]record, error) {
	var rows []record
	for size := 0; len(rows) < sampleRows && size < sampleBytes; {
		row, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		if filled(row) > 0 {
			rows, size = append(rows, row.clone()), size+row.size()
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
