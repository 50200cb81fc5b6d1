package connector

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// judge takes a survey's rows in turn, and returns a disagreement that one of them shows.
type judge func(text string, answers warehouse.Row) *disagreement

func (q question) judge(survey *Survey) judge {
	switch {
	case q.op == compared.AnyPattern:
		return func(text string, _ warehouse.Row) *disagreement { return &disagreement{q, text, ""} }
	case q.op == compared.Regexp:
		return q.judgeRegexps()
	case q.op != "":
		return q.judgeAnswers(survey.Tests)
	}
	numbers, splits := map[string]warehouse.Value{}, !q.sorts && q.untyped()
	var last string
	var lastAnswers warehouse.Row
	return func(text string, answers warehouse.Row) (found *disagreement) {
		if (q.sorts && text < last || !q.sorts && text != last) && slices.Equal(answers, lastAnswers) {
			found = &disagreement{q, last, text}
		}
		if splits {
			if number, met := numbers[text]; met && number != answers[0] {
				found = &disagreement{q, text, text}
			}
			numbers[text] = answers[0]
		}
		last, lastAnswers = text, slices.Clone(answers)
		return found
	}
}

func (q question) judgeAnswers(tests []Test) judge {
	holds := make([]func(string) bool, len(tests))
	for i, t := range tests {
		holds[i] = func(text string) bool {
			return condition{op: t.Op, value: warehouse.StringValue(t.Value)}.holds(warehouse.StringValue(text))
		}
		switch t.Op {
		case "=": // A list may have both spellings.
			holds[i] = func(text string) bool { return slices.Contains(q.values, text) }
		case "LIKE":
			if compiled, err := regexp.Compile(likeAsRegexp(t.Value)); err == nil {
				holds[i] = compiled.MatchString
			}
		}
	}
	return func(text string, answers warehouse.Row) *disagreement {
		for i, t := range tests {
			if passes := answers[i] == warehouse.IntValue(1); (passes || !t.Narrows) && passes != holds[i](text) {
				return &disagreement{q, text, t.Value}
			}
		}
		return nil
	}
}

// likeParts matches an escaped character of a LIKE pattern, or any one other.
var likeParts = regexp.MustCompile(`(?s)!?.`)

func likeAsRegexp(pattern string) string {
	return "(?s)^" + likeParts.ReplaceAllStringFunc(strings.ToValidUTF8(pattern, "_"), func(part string) string {
		switch part {
		case "%":
			return ".*"
		case "_":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, "!"))
	}) + "$"
}

// judgeRegexps does not send the expressions, since each source has a syntax of its own. All that a collation can
// do to one is to make it ignore case.
func (q question) judgeRegexps() judge {
	var exact, folded []*regexp.Regexp
	for _, pattern := range q.values {
		exact, folded = append(exact, regexp.MustCompile(pattern)), append(folded, regexp.MustCompile("(?i)"+pattern))
	}
	return func(text string, _ warehouse.Row) *disagreement {
		for i, pattern := range q.values {
			if exact[i].MatchString(text) != folded[i].MatchString(text) {
				return &disagreement{q, text, pattern}
			}
		}
		return nil
	}
}
