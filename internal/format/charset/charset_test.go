package charset_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/charset"
)

func TestDecodeFollowsAByteOrderMark(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "é\uFFFD": "é\uFFFD", "\uFEFFé\uFFFD": "é\uFFFD", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é",
	} {
		text, err := charset.Decode([]byte(data))
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
}

func TestDecodeGivesTheFirstInvalidLine(t *testing.T) {
	for _, data := range []string{"\uFFFD\n\xe9\n\xe9", "\uFEFFa\n\xe9", "\xff\xfea\x00\n\x00\x00\xd8"} {
		_, err := charset.Decode([]byte(data))
		require.EqualError(t, err, "line 2 is not UTF-8")
	}
}
