// Package charset turns bytes into text, in one way for every input: a byte-order mark decides the
// encoding, then the one that was named, and otherwise it is UTF-8. Nothing is guessed.
package charset

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vintage-data/vintage/internal/fault"
)

// UTF8 passes bytes through unchanged, so that invalid ones can still be told from a real U+FFFD.
var UTF8 = encoding.Nop

// Lookup finds an encoding by its WHATWG name. The empty name is [UTF8].
func Lookup(name string) (encoding.Encoding, bool) {
	e, err := htmlindex.Get(name)
	if err != nil {
		e, err = htmlindex.Get(strings.NewReplacer("-", "", "_", "").Replace(name))
	}
	if name == "" || e == unicode.UTF8 {
		return UTF8, true
	}
	return e, err == nil && e != encoding.Replacement
}

// NewReader decodes r to UTF-8, without its byte-order mark. The caller checks the result with [FirstInvalid].
func NewReader(r io.Reader, e encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(e.NewDecoder()))
}

// FirstInvalid returns the offset of the first character that could not be decoded, or -1. In text that
// was converted from another encoding than UTF-8, the decoder has put U+FFFD there.
func FirstInvalid(text string, converted bool) int {
	if converted {
		return strings.IndexRune(text, utf8.RuneError)
	}
	if utf8.ValidString(text) {
		return -1
	}
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], "\uFFFD") {
			return at
		}
	}
	return -1
}

// Decode converts a whole document whose encoding cannot be named. If part of it is invalid, the text
// comes with an error that gives the line.
func Decode(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data), UTF8))
	if err != nil {
		return nil, err
	}
	converted := !bytes.HasSuffix(data, text)
	if at := FirstInvalid(string(text), converted); at >= 0 {
		return text, fault.Invalid("", "line %d is not UTF-8", 1+bytes.Count(text[:at], []byte("\n")))
	}
	return text, nil
}
