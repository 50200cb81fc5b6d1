package unittest

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

const originGiven = "given"

// givenTable is the definition of a table whose rows a test gives.
type givenTable struct {
	Name    string           `json:"name"`
	Label   string           `json:"label,omitempty"`
	Columns warehouse.Schema `json:"schema"`
	Key     []string         `json:"key,omitempty"`
	Facts   meta.Facts       `json:"facts,omitzero"`
}

func (g givenTable) Definition() (catalog.Definition, error) { return catalog.Define(originGiven, g) }

// givenOrigin builds each given table from the rows that it has under that table's name.
type givenOrigin map[string][]warehouse.Row

func (givenOrigin) Describe(_ context.Context, p *origin.Proposal) (origin.Shape, error) {
	var g givenTable
	err := origin.Decode(p.Definition, &g)
	return origin.Shape{Columns: g.Columns, Key: g.Key, Facts: g.Facts, Buildable: true}, err
}

func (o givenOrigin) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	var g givenTable
	if err := origin.Decode(job.Definition, &g); err != nil {
		return origin.Output{}, err
	}
	stored, err := job.Load(ctx, warehouse.FromRows(g.Columns, o[job.Table.Name]...))
	return origin.Output{Segments: []warehouse.Stored{stored}, Facts: g.Facts}, err
}

// input is a table as one test gives it.
type input struct {
	*table
	known
	// field is its place in the test.
	field string
	// cells has each row's values by the position of their column.
	cells []cells
	// stated has the names of the columns that the test's types have.
	stated []string
	// inferred says that neither those nor the project tell all of the types.
	inferred bool
	// guessed has the positions of the columns of which nothing tells the type. They are NULL in every row.
	guessed []int
	facts   meta.Facts
}

// storedName is the name of the table that has the rows. A model's are under a model of its own name, so that its
// measures and hidden columns work as they do.
func (in *input) storedName() string {
	if _, isModel := in.definition.(model.Model); isModel {
		return "_rows_given_for_" + in.Name
	}
	return in.Name
}

// standIns returns the definitions that take the table's place.
func (in *input) standIns() []model.Definition {
	rows := givenTable{Name: in.storedName(), Columns: in.columns, Facts: in.facts}
	m, isModel := in.definition.(model.Model)
	if !isModel {
		rows.Label = in.Label
		return []model.Definition{rows}
	}
	standIn := model.Model{Name: m.Name, Label: m.Label, Published: m.Published, Measures: m.Measures}
	standIn.Sources = []model.Source{{Table: rows.Name}}
	for i, c := range m.Columns {
		copied := model.Column{Name: c.Name, Label: c.Label, Visible: c.Visible, Expr: `"` + in.columns[i].Name + `"`}
		standIn.Columns = append(standIn.Columns, copied)
	}
	return []model.Definition{rows, standIn}
}

// rows reads the cells as their columns' types.
func (in *input) rows(at func(string) string) ([]warehouse.Row, error) {
	var faults fault.List
	rows := make([]warehouse.Row, len(in.cells))
	for i, given := range in.cells {
		rows[i] = make(warehouse.Row, len(in.columns))
		for _, position := range slices.Sorted(maps.Keys(given)) {
			var err error
			rows[i][position], err = given[position].parse(in.columns[position].Type)
			faults.Merge(at(given[position].field), err)
		}
	}
	return rows, faults.Err()
}

// describeDefined gives a table that is defined the columns that its definition makes, hidden ones too, if the
// project tells the types of all that it comes from. A fault there is not the test's, so it only leaves them unknown.
func (r *tester) describeDefined(ctx context.Context, in *input) error {
	defined, leaves, err := r.upstream(ctx, in.table, func(*table) bool { return false })
	var definitions []model.Definition
	for _, t := range defined {
		definitions = append(definitions, t.definition)
	}
	for i := 0; err == nil && i < len(leaves); i++ {
		t := leaves[i]
		if err = t.readColumns(ctx); !t.typed() {
			return ignoreRefusal(err)
		}
		definitions = append(definitions, givenTable{Name: t.Name, Label: t.Label, Columns: t.columns, Key: t.key})
	}
	if err != nil {
		return ignoreRefusal(err)
	}
	if m, ok := in.definition.(model.Model); ok {
		m.Columns = slices.Clone(m.Columns)
		for i := range m.Columns {
			m.Columns[i].Visible = nil
		}
		definitions[0] = m
	}
	return ignoreRefusal(r.core.Meta.Attempt(ctx, catalog.DefaultSpace, true, func(ctx context.Context) error {
		saved, err := r.models.SaveAll(ctx, r.who, catalog.DefaultSpace, definitions, catalog.SaveOptions{})
		if err != nil {
			return err
		}
		row, err := r.core.Meta.TableByID(ctx, saved[0].Table.ID)
		if err == nil {
			in.known, in.facts = known{columns: row.Columns, complete: true}, row.Shape.Facts
		}
		return err
	}))
}

func ignoreRefusal(err error) error {
	if fault.Refused(err) {
		return nil
	}
	return err
}

// keepFacts keeps what the definition says of its columns, as far as the given rows bear it out. A value repeats
// only where each row has the key of the row that it belongs to, such as an order's id beside the order's fee.
func (in *input) keepFacts() {
	lacksKey := func(p meta.Part) bool {
		return p.Summary == "" && (len(p.IDs) == 0 || slices.ContainsFunc(p.IDs, func(id string) bool { return !in.alwaysGiven(id) }))
	}
	kept := meta.Facts{Columns: map[string]meta.ColumnFacts{}, Groups: in.facts.Groups}
	for name, facts := range in.facts.Columns {
		if slices.ContainsFunc(facts.Parts, lacksKey) {
			facts.Parts, facts.Own = nil, false
		}
		kept.Columns[name] = facts
	}
	in.facts = kept
}

func (in *input) alwaysGiven(column string) bool {
	at := in.columns.Index(column)
	return at >= 0 && !slices.ContainsFunc(in.cells, func(row cells) bool { return row[at].Scalar == nil })
}
