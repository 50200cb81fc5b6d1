package naming

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
)

// MaxLength bounds a name. ClickHouse keeps names in file names, which have a limit.
const MaxLength = 128

// Name lower-cases text, turns each character outside a-z0-9_ into _, and puts _ before a
// leading digit.
func Name(text string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(text))
	if name != "" && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// Declared is Name for text that someone chose, which is refused if it cannot make a name.
func Declared(field, text string) (string, error) {
	name := Name(text)
	switch {
	case strings.TrimSpace(text) == "":
		return "", fault.Invalid(field, "a name is required")
	case len(name) > MaxLength:
		return "", fault.Invalid(field, "a name has at most %d characters, and this has %d", MaxLength, len(name))
	}
	return name, CheckText(field, text, 4*MaxLength)
}

// Columns names imported columns. Those that collide get _2, _3 and so on, and one with no
// heading is named for its position.
func Columns(headings []string) []string {
	names := make([]string, len(headings))
	for i, heading := range headings {
		name := Name(heading)
		if name == "" {
			name = "column_" + strconv.Itoa(i+1)
		}
		names[i] = name[:min(len(name), MaxLength-len("_9999"))]
	}
	return Distinct(names)
}

// Distinct adds _2, _3 and so on to repeats, whatever their case. A name that was not a repeat
// is never taken from its column.
func Distinct(names []string) []string {
	written := make(map[string]bool, len(names))
	for _, name := range names {
		written[strings.ToLower(name)] = true
	}
	distinct := make([]string, len(names))
	given := make(map[string]bool, len(names))
	for i, name := range names {
		candidate := name
		if given[strings.ToLower(name)] {
			for n := 2; written[strings.ToLower(candidate)] || given[strings.ToLower(candidate)]; n++ {
				candidate = name + "_" + strconv.Itoa(n)
			}
		}
		given[strings.ToLower(candidate)] = true
		distinct[i] = candidate
	}
	return distinct
}

// Label returns the text as it was written, or "" if that equals the name.
func Label(text, name string) string {
	if text == name {
		return ""
	}
	return text
}

// CheckText refuses text that a catalog database would change or reject.
func CheckText(field, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return fault.Invalid(field, "is %d bytes long, and the limit is %d", len(text), maxBytes)
	case !utf8.ValidString(text):
		return fault.Invalid(field, "is not valid UTF-8")
	case strings.ContainsRune(text, 0):
		return fault.Invalid(field, "holds a NUL character")
	}
	return nil
}

// Storable replaces the invalid bytes and NULs in text from outside, such as an engine's error, so
// that [CheckText] accepts it.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", `\0`)
}

// NewID returns a unique id of 32 hexadecimal digits. Later ids sort after earlier ones.
func NewID() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // It cannot fail.
	return fmt.Sprintf("%016x", time.Now().UnixNano()) + hex.EncodeToString(random[:])
}

// MaxLabelBytes bounds a label, and other short text that people type.
const MaxLabelBytes = 512

// SplitRelease splits DATASET@LABEL at its last @, since a dataset's name, as written, may have one too.
func SplitRelease(text string) (dataset, which string) {
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return text, ""
	}
	return text[:at], text[at+1:]
}
