// Package sqltext splits SQL into tokens, just far enough to tell code from strings and comments.
// It approves nothing: each engine's own parser does that, on the text that will run.
package sqltext

import (
	"fmt"
	"strings"
)

// Syntax is what engines disagree on.
type Syntax struct {
	// Backslashes escape in every kind of quote, and not only in E'...'.
	Backslashes bool
	// Backticks quote names.
	Backticks bool
	// LineComments lists what starts a comment besides --.
	LineComments []string
}

// ClickHouse is the syntax of that engine.
func ClickHouse() Syntax {
	return Syntax{Backslashes: true, Backticks: true, LineComments: []string{"# ", "#!", "//"}}
}

// Of returns the syntax of a warehouse's dialect.
func Of(dialect string) Syntax {
	if dialect == "clickhouse" {
		return ClickHouse()
	}
	return Syntax{}
}

// Kind classifies a token.
type Kind uint8

// The kinds of token.
const (
	Space  Kind = iota // white space or a comment
	Word               // a keyword, bare name, number or $1
	Quoted             // a string or quoted name
	Symbol             // any other byte
)

// Token is a piece of SQL. Joining the Text of all tokens gives the SQL again.
type Token struct {
	Kind Kind
	Text string
}

// Split fails on a quote or comment that is never closed.
func (s Syntax) Split(sql string) ([]Token, error) {
	var tokens []Token
	for at := 0; at < len(sql); {
		kind, length := s.next(sql[at:])
		if length < 0 {
			return nil, fmt.Errorf("the quote or comment that opens on line %d is never closed", 1+strings.Count(sql[:at], "\n"))
		}
		tokens = append(tokens, Token{kind, sql[at : at+length]})
		at += length
	}
	return tokens, nil
}

// next measures the token that starts text. The length is negative if the token never ends.
func (s Syntax) next(text string) (Kind, int) {
	c := text[0]
	switch {
	case strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		return Space, 1
	case s.startsLineComment(text):
		if end := strings.IndexByte(text, '\n'); end >= 0 {
			return Space, end
		}
		return Space, len(text)
	case strings.HasPrefix(text, "/*"):
		return Space, blockComment(text)
	case c == '\'' || c == '"' || c == '`' && s.Backticks:
		return Quoted, quoted(text, 0, s.Backslashes)
	case (c == 'e' || c == 'E') && strings.HasPrefix(text[1:], "'"):
		return Quoted, quoted(text, 1, true)
	}
	if tag := dollarTag(text); tag != "" {
		end := strings.Index(text[len(tag):], tag)
		if end < 0 {
			return Quoted, -1
		}
		return Quoted, end + 2*len(tag)
	}
	length := 0
	for length < len(text) && (inWord(text[length]) || text[length] == '$') {
		length++
	}
	if length == 0 {
		return Symbol, 1
	}
	return Word, length
}

func (s Syntax) startsLineComment(text string) bool {
	for _, start := range s.LineComments {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return strings.HasPrefix(text, "--")
}

func blockComment(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func quoted(text string, open int, backslashes bool) int {
	quote := text[open]
	for i := open + 1; i < len(text); i++ {
		switch {
		case backslashes && text[i] == '\\', text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return -1
}

// dollarTag returns the $tag$ that starts text, if one does.
func dollarTag(text string) string {
	if text[0] != '$' || len(text) < 2 || '0' <= text[1] && text[1] <= '9' {
		return ""
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '$' {
			return text[:i+1]
		}
		if !inWord(text[i]) {
			break
		}
	}
	return ""
}

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
