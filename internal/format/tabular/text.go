package tabular

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/vintage-data/vintage/internal/fault"
)

const blockBytes = 256 << 10

// textFile is a file's content past any byte-order mark.
type textFile struct {
	data *io.SectionReader
	// encoding is nil for UTF-8.
	encoding encoding.Encoding
}

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xef\xbb\xbf", nil},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func encodingNamed(name string) (encoding.Encoding, bool) {
	e, err := htmlindex.Get(name)
	if err != nil {
		e, err = htmlindex.Get(strings.NewReplacer("-", "", "_", "").Replace(name))
	}
	if e == unicode.UTF8 {
		return nil, true
	}
	return e, err == nil && e != encoding.Replacement
}

// decode finds the encoding. A byte-order mark outranks the option, which may be an old file's.
func (r *reading) decode(data *io.SectionReader) (textFile, error) {
	for _, m := range byteOrderMarks {
		if size := int64(len(m.mark)); startsWith(data, m.mark) {
			return textFile{io.NewSectionReader(data, size, data.Size()-size), m.encoding}, nil
		}
	}
	name := r.Encoding
	if name == "" {
		var err error
		if name, err = guessEncoding(r.ctx, data); err != nil {
			return textFile{}, err
		}
		if name != "utf-8" {
			r.guesses.add("read the text as %s; if it looks wrong, set %s", name, option("encoding"))
		}
	}
	e, _ := encodingNamed(name)
	if _, narrow := e.(*charmap.Charmap); narrow && r.Encoding != "" {
		count, err := countBytes(r.ctx, data)
		if err != nil {
			return textFile{}, err
		}
		if count.invalid == 0 && count.valid > 0 {
			r.guesses.add("read the text as %s, as told, though it looks like utf-8; if it looks wrong, set %s", name, option("encoding"))
		}
	}
	return textFile{data, e}, nil
}

// guessEncoding says utf-8 of text that it cannot place, so that reading fails at the line.
func guessEncoding(ctx context.Context, data *io.SectionReader) (string, error) {
	head := make([]byte, 64)
	n, _ := data.ReadAt(head, 0) // A failure recurs below.
	var zeros [2]int
	for i, b := range head[:n] {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > n/4 && zeros[0] <= n/16:
		return "utf-16le", nil
	case zeros[0] > n/4 && zeros[1] <= n/16:
		return "utf-16be", nil
	}
	count, err := countBytes(ctx, data)
	// Western text has its accents one or two at a time, and they seldom form UTF-8 by chance.
	if count.invalid > 20*count.valid && count.longest < 4 {
		return "windows-1252", err
	}
	return "utf-8", err
}

// byteCount is of the characters beyond ASCII, read as UTF-8.
type byteCount struct {
	valid, invalid int
	// longest is the most invalid bytes in a row.
	longest int
}

func countBytes(ctx context.Context, data *io.SectionReader) (count byteCount, _ error) {
	in := bufio.NewReaderSize(fromStart(data), blockBytes)
	for run := 0; ctx.Err() == nil; {
		block, err := in.Peek(blockBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return count, err
		}
		for cut := 1; err == nil && cut <= utf8.UTFMax; cut++ {
			if end := len(block) - cut; utf8.RuneStart(block[end]) {
				block = block[:end]
				break
			}
		}
		if utf8.Valid(block) {
			count.valid += continuations(block)
		} else {
			run = count.add(block, run)
		}
		if err != nil {
			return count, nil //nolint:nilerr // It is the end of the file.
		}
		_, _ = in.Discard(len(block)) // They are buffered.
	}
	return count, context.Cause(ctx)
}

// continuations counts the bytes of UTF-8 that begin no character, eight at a time.
func continuations(text []byte) (count int) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		count += bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for _, b := range text {
		if !utf8.RuneStart(b) {
			count++
		}
	}
	return count
}

func (c *byteCount) add(block []byte, run int) int {
	for len(block) > 0 {
		r, size := utf8.DecodeRune(block)
		block = block[size:]
		switch {
		case r == utf8.RuneError && size == 1:
			c.invalid, run = c.invalid+1, run+1
			c.longest = max(c.longest, run)
		case size > 1:
			c.valid++
		default:
			run = 0
		}
	}
	return run
}

func (t textFile) open() *window {
	w := &window{in: fromStart(t.data), line: 1, decoded: t.encoding != nil}
	if w.decoded {
		w.in = t.encoding.NewDecoder().Reader(w.in)
	}
	return w
}

// sample is the start of the text, in whole lines where it has any.
func (t textFile) sample() (string, error) {
	w := t.open()
	err := w.grow()
	if end := strings.LastIndexAny(w.rest, "\r\n"); !w.ended && end > 0 {
		return w.rest[:end], err
	}
	return w.rest, err
}

// window is the unread part of a text, a block at a time. Cells are slices of the block, so that
// none needs an allocation.
type window struct {
	in   io.Reader
	rest string
	// line is the one on which rest begins.
	line    int
	ended   bool
	decoded bool
	scratch bytes.Buffer
}

// grow adds to rest, and at least doubles it, so that a long record is scanned only a few times.
func (w *window) grow() error {
	if len(w.rest) > maxRecordBytes {
		return fault.TooLarge("line %d begins a row of more than %d MiB: is a quote left open?", w.line, maxRecordBytes>>20)
	}
	w.scratch.Reset()
	w.scratch.WriteString(w.rest)
	_, err := io.CopyN(&w.scratch, w.in, int64(max(blockBytes, min(len(w.rest), maxRecordBytes+1-len(w.rest)))))
	w.rest = w.scratch.String()
	if w.ended = errors.Is(err, io.EOF); w.ended {
		return nil
	}
	return err
}

// check refuses a record that was not in the encoding. A decoder marks such bytes with U+FFFD.
func (w *window) check(record string) error {
	if utf8.ValidString(record) && (!w.decoded || !strings.Contains(record, "\uFFFD")) {
		return nil
	}
	what := "UTF-8"
	if w.decoded {
		what = "in the encoding that it was read as"
	}
	line := w.line + lineEnds(record[:strings.IndexRune(record, utf8.RuneError)])
	return lineFault(line, "the text is not %s: save the file as UTF-8, or set %s", what, option("encoding"))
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
