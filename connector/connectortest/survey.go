package connectortest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/connector"
)

func (s *suite) surveys(t *testing.T) {
	name := s.authors.Columns[1]
	survey := func(survey connector.Survey) []string {
		r := Whole(s.authors)
		r.Columns, r.Survey = []connector.SourceColumn{name}, &survey
		return Read(t, s.reader(), r)
	}
	assert.ElementsMatch(t, []string{"ann", "Ann", "ann ", "O'Néil", "", "Zed"}, survey(connector.Survey{Sorted: true}))

	// Whichever texts the source takes for ann, both kinds of survey must name the same.
	var answered, grouped []string
	for _, row := range survey(connector.Survey{Tests: []connector.Test{{Column: name, Op: "=", Value: "ann"}}}) {
		if text, equal := strings.CutSuffix(row, "|1"); equal {
			answered = append(answered, text)
		}
	}
	for _, row := range survey(connector.Survey{}) {
		text, _, _ := strings.Cut(row, "|")
		grouped = append(grouped, text)
	}
	assert.Contains(t, answered, "ann")
	if len(answered) == 1 {
		answered = nil
	}
	assert.ElementsMatch(t, answered, grouped)
	numbers := map[string]bool{}
	for _, row := range survey(connector.Survey{Sorted: true, Within: s.authors.Columns[:1]}) {
		_, number, _ := strings.Cut(row, "|")
		assert.False(t, numbers[number], "each id makes a group of its own")
		numbers[number] = true
	}
	assert.NotEmpty(t, numbers)
	assert.Empty(t, survey(connector.Survey{Within: s.authors.Columns[:1]}), "no two rows have the same id")
}
