package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
)

// Error is a mistake at one place in an expression.
type Error struct {
	// Position counts characters from 1.
	Position int
	Message  string
}

func (e *Error) Error() string { return fmt.Sprintf("at position %d: %s", e.Position, e.Message) }

// Unwrap gives the kind.
func (e *Error) Unwrap() error { return fault.ErrInvalid }

func errorAt(position int, format string, args ...any) error {
	return &Error{position, fmt.Sprintf(format, args...)}
}

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or bare name, in lower case
	quotedToken           // a "name"
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string
	// written is a word or a quoted name in its own letter case.
	written string
	at      int
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return fault.Quote(t.text)
}

var (
	spacePattern  = regexp.MustCompile(`^([\s\p{Zs}]+|--[^\n]*|/\*(?s:.*?)\*/)`)
	wordPattern   = regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*`)
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	quotedPattern = regexp.MustCompile(`^('([^']|'')*'|"([^"]|"")*")`)
	symbolPattern = regexp.MustCompile(`^(<=|>=|<>|!=|\|\||::|[-+*/%=<>(),.])`)
)

func lex(source string) ([]token, error) {
	var tokens []token
	at := 1
	for source != "" {
		t, length, err := next(source, at)
		if err != nil {
			return nil, err
		}
		if t.kind != endToken {
			tokens = append(tokens, t)
		}
		at += utf8.RuneCountInString(source[:length])
		source = source[length:]
	}
	return append(tokens, token{at: at}), nil
}

// next reads one token, or some space, for which it returns the zero token.
func next(source string, at int) (token, int, error) {
	if text := spacePattern.FindString(source); text != "" {
		return token{}, len(text), nil
	}
	if text := wordPattern.FindString(source); text != "" {
		return token{wordToken, strings.ToLower(text), text, at}, len(text), nil
	}
	if text := numberPattern.FindString(source); text != "" {
		if r, _ := utf8.DecodeRuneInString(source[len(text):]); unicode.IsLetter(r) || r == '_' {
			return token{}, 0, errorAt(at, "a name cannot start with a digit: put _ before it")
		}
		return token{kind: numberToken, text: text, at: at}, len(text), nil
	}
	if text := quotedPattern.FindString(source); text != "" {
		quote, kind := text[:1], stringToken
		if quote == `"` {
			kind = quotedToken
		}
		content := strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
		return token{kind, content, content, at}, len(text), nil
	}
	if source[0] == '\'' || source[0] == '"' || strings.HasPrefix(source, "/*") {
		return token{}, 0, errorAt(at, "this quote or comment is never closed")
	}
	if text := symbolPattern.FindString(source); text != "" {
		return token{kind: symbolToken, text: text, at: at}, len(text), nil
	}
	r, _ := utf8.DecodeRuneInString(source)
	return token{}, 0, errorAt(at, "unexpected %q", r)
}
