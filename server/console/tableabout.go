package console

import (
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
)

// tableAbout is what a table's own page edits, whatever its origin.
type tableAbout struct {
	Label       string           `json:"label,omitempty"`
	Description string           `json:"description,omitempty"`
	Keywords    []string         `json:"keywords,omitempty"`
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`
	Revision    int              `json:"revision"`
	ID          string           `json:"table_id"`
}

func aboutOf(t catalog.Table) tableAbout {
	return tableAbout{t.Label, t.Description, t.Keywords, t.FreshWithin, t.Revision, t.ID}
}

func (v *visit) typedAbout(a tableAbout, faults *fault.List) tableAbout {
	a.Label, a.Description, a.Keywords = v.value("label"), v.value("description"), v.listOver("keywords", a.Keywords)
	a.FreshWithin, a.Revision, a.ID = v.duration("fresh_within", faults), number(v.value("revision")), v.value("table_id")
	return a
}

func (c *console) describeTable(v *visit) error {
	table, err := c.Catalog.Table(v.ctx, v.Who, v.ref("table"))
	if err != nil {
		return err
	}
	var faults fault.List
	a := v.typedAbout(aboutOf(table), &faults)
	if err := faults.Err(); err != nil {
		return err
	}
	changes := catalog.Amendment{Label: &a.Label, Description: &a.Description, Keywords: &a.Keywords, Revision: a.Revision, ID: a.ID}
	if a.FreshWithin != table.FreshWithin {
		changes.FreshWithin = &a.FreshWithin
	}
	_, err = c.Catalog.Amend(v.ctx, v.Who, v.ref("table"), changes)
	return v.done(err, v.Here(), "Saved.")
}

// Dependents lists what would stop working without a table that the viewer manages.
func (v *visit) Dependents(table string) ([]string, error) {
	found, err := v.c.Catalog.Dependents(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: table})
	if fault.Refused(err) { // It has just gone.
		return nil, nil
	}
	return found, err
}

// WithDependents adds those to the question that comes before a table is trashed, hidden or deleted.
func (v *visit) WithDependents(table, question string) (string, error) {
	found, err := v.Dependents(table)
	if len(found) > 0 {
		question += " These depend on it: " + strings.Join(found, ", ") + "."
	}
	return question, err
}
