package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

var (
	markedUTF16   = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	unmarkedUTF16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
)

func TestAMarkDecidesTheEncodingThenTheOptionThenUTF8(t *testing.T) {
	const polish = "city\nŁódź\n"
	for name, c := range map[string]struct{ content, encoding, want string }{
		"UTF-8":                    {polish, "", "Łódź\n"},
		"a real U+FFFD":            {"city\n\uFFFD\n", "", "\uFFFD\n"},
		"a mark and U+FFFD":        {"\uFEFFcity\n\uFFFD\n", "windows-1250", "\uFFFD\n"},
		"a mark over the option":   {"\uFEFF" + polish, "windows-1250", "Łódź\n"},
		"UTF-16 over the option":   {encoded(t, markedUTF16, polish), "windows-1250", "Łódź\n"},
		"UTF-16 with no mark":      {encoded(t, unmarkedUTF16, polish), "utf-16le", "Łódź\n"},
		"Polish":                   {encoded(t, charmap.Windows1250, polish), "windows-1250", "Łódź\n"},
		"Polish that is in part":   {encoded(t, charmap.Windows1250, "city\nSPÓŁKA\nŁódź\n"), "CP-1250", "SPÓŁKA\nŁódź\n"},
		"Polish JSON":              {encoded(t, charmap.Windows1250, `{"city":"Łódź"}`), "windows-1250", "Łódź\n"},
		"ASCII under any option":   {"city\nBern\n", "windows-1250", "Bern\n"},
		"Japanese":                 {encoded(t, japanese.ShiftJIS, "city\n東京\n"), "shift_jis", "東京\n"},
		"Japanese in seven bits":   {encoded(t, japanese.ISO2022JP, "city\n東京\n"), "iso-2022-jp", "東京\n"},
		"characters across blocks": {"city\n" + strings.Repeat("東京\n", 50_000), "", strings.Repeat("東京\n", 50_000)},
	} {
		t.Run(name, func(t *testing.T) {
			mustRead(t, "", c.content, options{Encoding: c.encoding}).is(t, result{"city string", c.want, ""})
		})
	}
}

func TestTextThatIsNotValidIsRefusedWithItsLineAndTheOption(t *testing.T) {
	for _, c := range []struct{ content, encoding, want string }{
		{encoded(t, charmap.Windows1250, "city\nŁódź\n"), "", "line 2: the text is not UTF-8"},
		{"a,b\n\uFFFD,\"x\n\xe9\"\n", "utf-8", "line 3: the text is not UTF-8"},
		{"\uFEFFa\n\xe9\n", "windows-1252", "line 2: the text is not UTF-8"},
		{"{\"a\":1}\n{\"a\":\"\xe9\"}\n", "", "line 2: the text is not UTF-8"},
		{"a\n" + strings.Repeat("x\n", 200_000) + "\xe9\n", "", "line 200002: the text is not UTF-8"},
		{"a\nx\n\x82\n", "shift_jis", "line 3: the text is not in the encoding"},
		{"a\n\x83\n", "windows-1250", "line 2: the text is not in the encoding"},
		{"\xff\xfea\x00\n\x00\x00\xd8", "", "line 2: the text is not in the encoding"},
		{encoded(t, unmarkedUTF16, "a\n1\n"), "", "line 1: this is not text"},
		{encoded(t, unmarkedUTF16, `{"a":1}`), "windows-1252", "line 1: this is not text"},
		{encoded(t, unmarkedUTF16, "a\n1\n"), "utf-16be", "line 1: this is not text"},
		{"a\n1\n", "utf-16le", "line 1: this is not text"},
		{"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00", "", "line 1: this is not text"},
	} {
		_, err := read(t, "", c.content, options{Encoding: c.encoding}, nil)
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, "(--encoding ")
		require.ErrorIs(t, err, fault.ErrInvalid)
		require.ErrorIs(t, err, tabular.ErrEncoding)
	}
}

func TestAUTF8FileIsNotSilentlyReadInAnotherEncoding(t *testing.T) {
	western := options{Encoding: "windows-1252"}
	for _, content := range []string{"a\né\n", "a\nМосква\n"} {
		_, err := read(t, "", content, western, nil)
		require.ErrorContains(t, err, "this file is UTF-8, and would be garbled if read as windows-1252")
	}
	byChance := encoded(t, charmap.Windows1250, "a\nSPÓŁKA\n")
	mustRead(t, "", byChance, options{Encoding: "windows-1250"}).is(t, result{"a string", "SPÓŁKA\n", ""})
	for _, content := range []string{"a\né\n", "a\n\xe9\né\n"} {
		f := open(t, "", content)
		f.StrictEncoding = true
		_, err := f.Table(t.Context(), western, nil)
		require.ErrorContains(t, err, "this file looks like UTF-8: set encoding to utf-8")
	}
}
