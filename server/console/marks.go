package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// mark is one thing that a reader should know before they trust a table.
type mark struct {
	// State is a word for the template "state", and Why is a sentence.
	State, Why string
}

// marksOf lists a table's marks, the gravest first. Every page shows a table's state by these.
func marksOf(t catalog.Table) (marks []mark) {
	add := func(applies bool, state, why string) {
		if applies {
			marks = append(marks, mark{state, sentence(why)})
		}
	}
	add(t.Health.State != "", string(t.Health.State), t.Health.Cause)
	add(t.Health.State == "" && t.Broken != "", string(catalog.HealthBroken), t.Broken)
	add(t.Outdated, "outdated", "its rows are older than its definition")
	add(t.Restricted, "restricted", "only those who are named on it can read its rows")
	add(t.RestrictedInput, "restricted", "it is built from a restricted table, and only those who are named on that can read its rows")
	add(t.State == catalog.Active && !t.Enabled, "disabled", "it is not built or written to, and nothing new can read it")
	add(t.State == catalog.Trashed, "trashed", "it is in the trash")
	return marks
}

// TableNamed is for the template "health", on a page that has only a table's name. A table that the viewer
// cannot see has no marks.
func (v *visit) TableNamed(name string) (catalog.Table, error) {
	table, err := v.c.Catalog.Table(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: name})
	if gate.Classify(err) != nil {
		return catalog.Table{}, nil //nolint:nilerr // The page goes on without the marks.
	}
	return table, err
}
