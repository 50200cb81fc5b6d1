package grammar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
)

type kind uint8

const (
	end kind = iota
	space
	word
	quotedName
	text
	number
	symbol
)

type token struct {
	kind kind
	// text is without quotes.
	text string
	// key is a symbol, or a word in upper case. It is empty for all else.
	key string
	// start and end are offsets in the SQL.
	start, end, line int
}

var (
	numberStart = regexp.MustCompile(`^(0x[0-9a-fA-F]+|0b[01]+|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)`)
	wordStart   = regexp.MustCompile(`^[A-Za-z_]\w*`)
	symbolStart = regexp.MustCompile(`^(<=>|->>|->|<<|>>|<=|>=|<>|!=|&&|\|\||[-+*/%=<>!~^&|(),.;:?@])`)
)

func (l Language) split(sql string) ([]token, error) {
	var tokens []token
	for at, line := 0, 1; at < len(sql); {
		t, length, err := l.next(sql[at:])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		t.start, t.end, t.line = at, at+length, line
		if t.kind != space {
			tokens = append(tokens, t)
		}
		line += strings.Count(sql[at:t.end], "\n")
		at = t.end
	}
	return tokens, nil
}

// next returns the token that starts sql, and its length.
func (l Language) next(sql string) (token, int, error) {
	switch c := sql[0]; {
	case strings.IndexByte(" \t\r\n", c) >= 0:
		return token{kind: space}, 1, nil
	case strings.HasPrefix(sql, "/*"):
		return blockComment(sql)
	// To MySQL, 1--1 is a subtraction.
	case strings.HasPrefix(sql, "--") && (l.Transact || len(sql) == 2 || sql[2] <= ' ' || sql[2] == 0x7f), c == '#' && !l.Transact:
		return lineComment(sql)
	case c == '\'', c == '"' && !l.Transact:
		return l.quoted(sql, text, c)
	case c == '`' && !l.Transact, c == '"':
		return l.quoted(sql, quotedName, c)
	case c == '[' && l.Transact:
		return l.quoted(sql, quotedName, ']')
	}
	if found := numberStart.FindString(sql); found != "" {
		// Servers differ on where a number such as 1e or 1.x ends.
		if rest := sql[len(found):]; wordStart.MatchString(rest) || numberStart.MatchString(rest) || strings.HasPrefix(rest, ".") {
			return token{}, 0, fmt.Errorf("put a space after the number %s, or a name in %s", found, l.nameQuotes())
		}
		return token{kind: number, text: found}, len(found), nil
	}
	if found := wordStart.FindString(sql); found != "" {
		return token{kind: word, text: found, key: strings.ToUpper(found)}, len(found), nil
	}
	if found := symbolStart.FindString(sql); found != "" {
		return token{kind: symbol, text: found, key: found}, len(found), nil
	}
	first := fault.Quote(string([]rune(sql)[0]))
	return token{}, 0, fmt.Errorf("%s was not understood; if it is part of a name, put the name in %s", first, l.nameQuotes())
}

func blockComment(sql string) (token, int, error) {
	inside, _, closed := strings.Cut(sql[2:], "*/")
	switch {
	case !closed:
		return token{}, 0, errors.New("a comment is never closed")
	case strings.HasPrefix(inside, "!"), strings.HasPrefix(strings.ToUpper(inside), "M!"), strings.HasPrefix(inside, "+"):
		return token{}, 0, errors.New("an executable comment or hint is not allowed")
	case strings.Contains(inside+"*", "/*"):
		return token{}, 0, errors.New("a comment inside a comment is not allowed")
	}
	return token{kind: space}, len(inside) + 4, nil
}

func lineComment(sql string) (token, int, error) {
	line, _, _ := strings.Cut(sql, "\n")
	mightEndIt := func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	if strings.ContainsFunc(strings.TrimSuffix(line, "\r"), mightEndIt) {
		return token{}, 0, errors.New("a control character in a comment is not allowed")
	}
	return token{kind: space}, len(line), nil
}

func (l Language) quoted(sql string, k kind, closing byte) (token, int, error) {
	var content strings.Builder
	for i := 1; i < len(sql); i++ {
		c, following := sql[i], byte(0)
		if i+1 < len(sql) {
			following = sql[i+1]
		}
		switch {
		case c == '\\' && !l.Transact && k == text && following == closing:
			// Where the string ends would depend on the server's sql_mode.
			return token{}, 0, fmt.Errorf(`write a quote inside a string as %c%[1]c, and not as \%[1]c`, closing)
		case c == '\\' && !l.Transact && k == text && following == '\\', c == closing && following == closing:
			i++
		case c == closing:
			return token{kind: k, text: content.String()}, i + 1, nil
		}
		content.WriteByte(c)
	}
	return token{}, 0, errors.New("a quote is never closed")
}
