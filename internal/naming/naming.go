package naming

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/vintage-data/vintage/internal/fault"
)

// MaxLength bounds a name, in characters.
const MaxLength = 128

// Name normalises text (NFKC) and lower-cases it. Letters, marks and digits of any script stay, each
// other character becomes _, and a leading digit gets _ before it.
func Name(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, lower(text))
	if first, _ := utf8.DecodeRuneInString(name); unicode.IsDigit(first) {
		return "_" + name
	}
	return name
}

// lower gives text in normal form and lower case. A Greek word ends in ς, and the Turkish İ is a plain i.
func lower(text string) string {
	if IsASCII(text) {
		return strings.ToLower(text)
	}
	text = strings.ReplaceAll(norm.NFKC.String(text), "İ", "i")
	return norm.NFKC.String(cases.Lower(language.Und).String(text))
}

// IsASCII tells whether text has no other characters. Every storage format gives such text the same name.
func IsASCII(text string) bool {
	var bits uint64
	for ; len(text) >= 8; text = text[8:] {
		bits |= binary.LittleEndian.Uint64([]byte(text[:8]))
	}
	for i := range len(text) {
		bits |= uint64(text[i])
	}
	return bits&0x8080808080808080 == 0
}

// Format1Name is the name that storage format 1 gave to text: it kept only a-z and 0-9. Stored names
// never change, so some are still of this kind.
func Format1Name(text string) string {
	return Name(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '_'
		}
		return r
	}, strings.ToLower(text)))
}

// Declared is Name for text that someone chose, which is refused if it cannot make a name.
func Declared(field, text string) (string, error) {
	name := Name(text)
	switch length := utf8.RuneCountInString(name); {
	case strings.TrimSpace(text) == "":
		return "", fault.Invalid(field, "a name is required")
	case length > MaxLength:
		return "", fault.Invalid(field, "a name has at most %d characters, and this has %d", MaxLength, length)
	}
	return name, CheckText(field, text, MaxLabelBytes)
}

// Stem cuts a name, so that there is room for a number such as _2 after it.
func Stem(name string) string {
	const most = MaxLength - len("_9999")
	if len(name) <= most {
		return name
	}
	characters := []rune(name)
	return string(characters[:min(len(characters), most)])
}

// Fit returns name if it takes at most limit bytes, where a byte outside ASCII counts as weight of them.
// Otherwise it cuts the name and ends it with a hash, so that different names stay different.
func Fit(name string, limit, weight int) string {
	const hashLength = len("_12345678")
	size, cut := 0, 0
	for i, r := range name {
		if size+hashLength <= limit {
			cut = i
		}
		if size++; r > unicode.MaxASCII {
			size += weight*utf8.RuneLen(r) - 1
		}
	}
	if size <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return name[:cut] + "_" + hex.EncodeToString(sum[:4])
}

// FileName is a name with an ending such as .csv, within the 255 bytes that file systems allow.
func FileName(name, ending string) string { return Fit(name, 255-len(ending), 1) + ending }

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
