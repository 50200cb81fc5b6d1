package console

import (
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/catalog"
)

// fieldChange is a difference between two definitions, as text, for the template "field-changes".
type fieldChange struct{ Field, From, To string }

func fieldChanges(differences []catalog.Difference) (changes []fieldChange) {
	for _, d := range differences {
		changes = append(changes, fieldChange{d.Field, readableJSON(d.From), readableJSON(d.To)})
	}
	return changes
}

// readableJSON gives a string as its text, and anything else as a definition file would have it.
func readableJSON(value json.RawMessage) (text string) {
	if len(value) == 0 || json.Unmarshal(value, &text) == nil {
		return text
	}
	var tree yaml.Node
	if yaml.Unmarshal(value, &tree) != nil {
		return indent(value)
	}
	unstyle(&tree)
	written, err := yaml.Marshal(&tree)
	if err != nil {
		return indent(value)
	}
	return strings.TrimSuffix(string(written), "\n")
}

// unstyle drops JSON's brackets and quotes.
func unstyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		unstyle(child)
	}
}

// textPart is some of one side's text. Differs is set on whole lines that the other side lacks.
type textPart struct {
	Text    string
	Differs bool
}

// sideBySide is the two sides of a change.
type sideBySide struct{ From, To []textPart }

// Sides marks the lines that differ, if both sides have text and either has several lines.
func (c fieldChange) Sides() (s sideBySide) {
	if c.From == "" || c.To == "" || !strings.Contains(c.From+c.To, "\n") {
		return sideBySide{[]textPart{{Text: c.From}}, []textPart{{Text: c.To}}}
	}
	from, done := strings.TrimSuffix(c.From, "\n")+"\n", 0
	for _, edit := range udiff.Lines(from, strings.TrimSuffix(c.To, "\n")+"\n") {
		same := textPart{Text: from[done:edit.Start]}
		s.From, s.To = append(s.From, same, textPart{from[edit.Start:edit.End], true}), append(s.To, same, textPart{edit.New, true})
		done = edit.End
	}
	rest := textPart{Text: from[done:]}
	return sideBySide{append(s.From, rest), append(s.To, rest)}
}
