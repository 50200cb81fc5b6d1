package sqltext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	// Each case is its tokens, with | between them.
	for _, c := range []struct {
		syntax Syntax
		tokens string
	}{
		{Syntax{}, `select| |a|.|größe|,|$1|;`},
		{Syntax{}, `'it''s ; --'|"a""b"|'\'|?`},
		{Syntax{}, `E'\';'|;`},
		{Syntax{}, `$$ ' $$|$tag$ $$ $tag$|;`},
		{Syntax{}, "1|-- ' ;|\n|/* /* ' */ ; */|2|-- end"},
		{Syntax{}, "`|#| |/|/"},
		{ClickHouse(), "'\\';'|`a\\`;`|# ;|\n|// '|\n|#|x"},
	} {
		want := strings.Split(c.tokens, "|")
		tokens, err := c.syntax.Split(strings.Join(want, ""))
		require.NoError(t, err, c.tokens)
		var got []string
		for _, token := range tokens {
			got = append(got, token.Text)
		}
		require.Equal(t, want, got)
	}
}

func TestKinds(t *testing.T) {
	tokens, err := Syntax{}.Split("a/**/'b'+")
	require.NoError(t, err)
	require.Equal(t, []Token{{Word, "a"}, {Space, "/**/"}, {Quoted, "'b'"}, {Symbol, "+"}}, tokens)
}

func TestUnclosedTextNamesItsLine(t *testing.T) {
	for _, open := range []string{`'a''`, `"a`, `E'a\'`, `$a$ $b$`, `/* /* */`, `/*/`} {
		_, err := Syntax{}.Split("select\n" + open)
		require.ErrorContains(t, err, "line 2 is never closed", open)
	}
}
