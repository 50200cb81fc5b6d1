package tabular

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
)

// ErrEncoding is the cause when a file is not in the encoding that it was read as.
var ErrEncoding = errors.New("wrong encoding")

// textFile is a file of text, and the encoding to read it in unless it has a byte-order mark.
type textFile struct {
	data     *io.SectionReader
	encoding encoding.Encoding
	// utf8 is the content after any byte-order mark. It is nil if the content has to be converted.
	utf8 *io.SectionReader
}

// decoded returns the text as UTF-8, without a byte-order mark.
func (t textFile) decoded() io.Reader {
	if t.utf8 != nil {
		return fromStart(t.utf8)
	}
	return charset.NewReader(bufio.NewReaderSize(fromStart(t.data), blockBytes), t.encoding)
}

func (t textFile) open() *window {
	return &window{in: t.decoded(), line: 1, converted: t.utf8 == nil}
}

// openText returns the file as text, and a sample from its start.
func (r *reading) openText(data *io.SectionReader) (textFile, string, error) {
	const mark = "\uFEFF"
	text := textFile{data: data}
	text.encoding, _ = charset.Lookup(r.Encoding) // CheckOptions has passed it.
	sample, err := text.open().sample()
	switch {
	case err != nil:
	case startsWith(data, mark):
		text.utf8 = io.NewSectionReader(data, int64(len(mark)), data.Size()-int64(len(mark)))
	case text.encoding != charset.UTF8:
		err = r.checkNotUTF8(data)
	case sample != "" && startsWith(data, sample):
		text.utf8 = data
	}
	if err == nil && isGarbled(sample, text.utf8 == nil) {
		err = errNotText(1)
	}
	return text, sample, err
}

// isGarbled catches mistakes about UTF-16, which decoding lets through. UTF-16 that is read as
// anything else has NULs, and anything else that is read as UTF-16 has no delimiter or line end.
func isGarbled(sample string, converted bool) bool {
	firstLine, _, _ := strings.Cut(sample, "\n")
	hasASCII := strings.ContainsFunc(sample, func(c rune) bool { return c < utf8.RuneSelf })
	return strings.ContainsRune(firstLine, 0) || converted && sample != "" && !hasASCII
}

// checkNotUTF8 catches a UTF-8 file that is about to be read in another encoding. Decoding would not
// fail, since most encodings accept any bytes. It only objects, and never picks the encoding.
func (r *reading) checkNotUTF8(data *io.SectionReader) error {
	var valid, invalid int
	// Bytes of another encoding can pass for a few characters, but not for many, or for accented Latin letters.
	seen, latin := map[rune]bool{}, false
	in := bufio.NewReaderSize(fromStart(data), blockBytes)
	for read := 0; valid+invalid < 1000; read++ {
		c, size, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			return err
		case read%blockBytes == 0 && r.ctx.Err() != nil:
			return context.Cause(r.ctx)
		case c == 0 || c == '\x1b': // UTF-16 and ISO-2022 use these, and can pass for UTF-8.
			return nil
		case size > 1:
			valid++
			seen[c], latin = true, latin || c <= 'ž'
		case c == utf8.RuneError:
			invalid++
		}
	}
	switch {
	case valid == 0 || invalid > valid:
	case r.strictEncoding:
		const message = "the table's encoding is %s, but this file looks like UTF-8: set encoding to utf-8 (--encoding utf-8)"
		return fault.Because(fault.Invalid("", message, r.Encoding), ErrEncoding)
	case invalid == 0 && (latin || len(seen) >= 5):
		const message = "this file is UTF-8, and would be garbled if read as %s: set encoding to utf-8 (--encoding utf-8)"
		return fault.Because(fault.Invalid("", message, r.Encoding), ErrEncoding)
	}
	return nil
}

// checkEncoding refuses a record that could not be decoded.
func (w *window) checkEncoding(record string) error {
	if w.valid {
		return nil
	}
	at := charset.FirstInvalid(record, w.converted)
	if at < 0 {
		return nil
	}
	problem := "the text is not UTF-8"
	if w.converted {
		problem = "the text is not in the encoding that it was read as"
	}
	const advice = "save the file as UTF-8, or set encoding to the one that it has, " +
		"such as windows-1252 for Western European languages (--encoding windows-1252)"
	return fault.Because(lineFault(w.line+lineEnds(record[:at]), "%s: %s", problem, advice), ErrEncoding)
}

func errNotText(line int) error {
	const message = "this is not text, or not in the encoding that it was read as: " +
		"save it as UTF-8 CSV, or set encoding to the one that it has, such as utf-16le (--encoding utf-16le)"
	return fault.Because(lineFault(line, message), ErrEncoding)
}
