package sqltext

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Mention is a word or a quoted name, with its neighbours. It serves to point at a name in a message.
type Mention struct {
	// Name has no quotes.
	Name string
	// Before and After are the tokens next to it, in upper case. Qualifier is the name before a dot before it.
	Before, After, Qualifier string
	// Line and Column count from 1, and Length includes any quotes, all in characters.
	Line, Column, Length int
}

// Mentions lists the words and quoted names of some SQL, or none if it cannot be split.
func (s Syntax) Mentions(sql string) (mentions []Mention) {
	tokens, _ := s.Split(sql)
	line, column, before, afterName := 1, 1, "", false
	for _, token := range tokens {
		length := utf8.RuneCountInString(token.Text)
		if token.Kind != Space {
			if afterName {
				mentions[len(mentions)-1].After = strings.ToUpper(token.Text)
			}
			afterName = token.Kind == Word || token.Text[0] == '"' || token.Text[0] == '`'
			if afterName {
				m := Mention{Name: strings.Trim(token.Text, "\"`"), Before: before, Line: line, Column: column, Length: length}
				if before == "." && len(mentions) > 0 {
					m.Qualifier = mentions[len(mentions)-1].Name
				}
				mentions = append(mentions, m)
			}
			before = strings.ToUpper(token.Text)
		}
		column += length
		if end := strings.LastIndexByte(token.Text, '\n'); end >= 0 {
			line, column = line+strings.Count(token.Text, "\n"), utf8.RuneCountInString(token.Text[end:])
		}
	}
	return mentions
}

// Orders tells whether a query, or one within it, has an ORDER BY. That of a window or an aggregate does not count.
func (s Syntax) Orders(sql string) bool {
	tokens, _ := s.Split(sql)
	tokens = slices.DeleteFunc(tokens, func(t Token) bool { return t.Kind == Space })
	inQuery := []bool{true}
	for i := 0; i+1 < len(tokens); i++ {
		switch text, next := strings.ToUpper(tokens[i].Text), strings.ToUpper(tokens[i+1].Text); {
		case text == "(":
			inQuery = append(inQuery, slices.Contains([]string{"SELECT", "WITH", "FROM", "("}, next))
		case text == ")" && len(inQuery) > 1:
			inQuery = inQuery[:len(inQuery)-1]
		case text == "ORDER" && next == "BY" && inQuery[len(inQuery)-1]:
			return true
		}
	}
	return false
}
