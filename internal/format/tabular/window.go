package tabular

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
)

const blockBytes = 256 << 10

// window is the unread part of a text, a block at a time. Cells are slices of the block, so that
// none needs an allocation.
type window struct {
	in   io.Reader
	rest string
	// line is the one on which rest begins.
	line  int
	ended bool
	// converted says that the file is not in UTF-8.
	converted bool
	// valid says that all of the block is known to have been decoded, so that no record needs a check.
	valid   bool
	scratch bytes.Buffer
}

// grow adds to rest, and at least doubles it, so that a long record is scanned only a few times.
func (w *window) grow() error {
	if len(w.rest) > maxRecordBytes {
		return fault.TooLarge("line %d begins a row of more than %d MiB: is a quote left open?", w.line, maxRecordBytes>>20)
	}
	w.scratch.Reset()
	w.scratch.WriteString(w.rest)
	more := max(blockBytes, min(len(w.rest), maxRecordBytes+1-len(w.rest)))
	_, err := io.CopyN(&w.scratch, w.in, int64(more))
	w.rest, w.ended = w.scratch.String(), errors.Is(err, io.EOF)
	w.valid = charset.FirstInvalid(w.rest, w.converted) < 0
	if w.ended {
		return nil
	}
	return err
}

// sample returns the start of the text, in whole lines where it has any.
func (w *window) sample() (string, error) {
	err := w.grow()
	if end := strings.LastIndexAny(w.rest, "\r\n"); !w.ended && end > 0 {
		return w.rest[:end], err
	}
	return w.rest, err
}

func lineEnds(text string) int {
	ends := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		ends += returns - strings.Count(text, "\r\n")
	}
	return ends
}

func lineFault(line int, format string, args ...any) error {
	return fault.Invalid("line "+strconv.Itoa(line), format, args...)
}

func errLongCell(line int) error {
	return fault.TooLarge("line %d has a cell of more than %d MiB", line, maxCellBytes>>20)
}
