package unittest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// project is what the files tell of their tables.
type project struct {
	tables []*table
	tests  []apply.Entry[Test]
	faults fault.List
}

// table is one that the project defines, or only reads.
type table struct {
	naming.Named
	// at gives the place of a field of its definition.
	at func(field string) string
	// definition is nil unless the table can be tested. It lacks all that has no bearing on its rows.
	definition model.Definition
	// reads are its inputs as they are written. SQL is parsed for them instead.
	reads []string

	known
	// file is set until a data file has been read for the columns.
	file *dataFile
}

// known is what is known of a table's columns without a test's rows.
type known struct {
	// columns have no type where only their name is known.
	columns warehouse.Schema
	// complete says that there are no others.
	complete bool
	// declared says that the types were written down, and not found from rows. They are then never widened.
	declared bool
	key      []string
}

func (k known) typed() bool {
	return k.complete && !slices.ContainsFunc(k.columns, func(c warehouse.Column) bool { return c.Type.Kind == 0 })
}

func readProject(files apply.Project, tests []apply.Entry[Test]) (*project, error) {
	p := &project{tests: tests}
	for _, e := range entries(p, apply.Entries[model.Model], files, "models") {
		m := e.Value
		m.Checks, m.Active, m.Object = nil, nil, ""
		p.define(m.Name, m.Label, e.At, m, sourceTables(m.Sources), m.Columns)
	}
	for _, e := range entries(p, apply.Entries[model.View], files, "views") {
		p.define(e.Value.Name, e.Value.Label, e.At, e.Value, sourceTables(e.Value.Sources), e.Value.Columns)
	}
	for _, e := range entries(p, apply.Entries[model.Rollup], files, "rollups") {
		r := e.Value
		r.Checks = nil
		p.define(r.Name, r.Label, e.At, r, []string{cmp.Or(r.Model, r.Table)}, slices.Concat(r.Dimensions, r.Measures))
	}
	for _, e := range entries(p, apply.Entries[model.Derived], files, "derived") {
		d := e.Value
		d.Checks = nil
		p.define(d.Name, d.Label, e.At, d, nil, nil)
	}
	p.readSources(files)
	return p, p.faults.Err()
}

// entries reads a section, and keeps its faults in p.
func entries[T any](
	p *project, read func(apply.Project, string) ([]apply.Entry[T], error), files apply.Project, section string,
) []apply.Entry[T] {
	found, err := read(files, section)
	p.faults.Merge("", err)
	return found
}

func sourceTables(sources []model.Source) (names []string) {
	for _, s := range sources {
		names = slices.Concat(names, []string{s.Table}, s.Stack)
	}
	return names
}

func (p *project) define(name, label string, at func(string) string, d model.Definition, reads []string, columns []model.Column) {
	t := p.add(name, label, at)
	t.definition, t.reads, t.complete = d, reads, columns != nil
	for _, c := range columns {
		t.columns = append(t.columns, newColumn(c.Name, c.Label, warehouse.Type{}))
	}
}

func (p *project) add(written, label string, at func(string) string) *table {
	name := naming.Name(written)
	if slices.ContainsFunc(p.tables, func(t *table) bool { return t.Name == name }) {
		p.faults.Add(at("name"), "%s is defined twice", name)
	}
	t := &table{Named: naming.Named{Name: name, Label: cmp.Or(label, naming.Label(written, name))}, at: at}
	p.tables = append(p.tables, t)
	return t
}

func newColumn(written, label string, t warehouse.Type) warehouse.Column {
	name := naming.Name(written)
	return warehouse.Column{Name: name, Label: cmp.Or(label, naming.Label(written, name)), Type: t}
}

// table returns the one that a name means. One that the files do not define was made in another way.
func (p *project) table(written string) *table {
	if found := naming.Find(p.tables, func(t *table) naming.Named { return t.Named }, written); len(found) > 0 {
		return p.tables[found[0]]
	}
	return p.add(written, "", func(field string) string { return field })
}

// inputs lists the tables that a definition reads.
func (r *tester) inputs(ctx context.Context, t *table) (inputs []*table, _ error) {
	if d, ok := t.definition.(model.Derived); ok && t.reads == nil {
		_, found, err := r.core.Meta.Warehouse.Approve(ctx, d.SQL, nil)
		if err != nil {
			return nil, locate(err, t.at)
		}
		t.reads = found.Tables
	}
	for _, name := range t.reads {
		if strings.TrimSpace(name) != "" { // Saving says that one is required.
			inputs = append(inputs, r.table(name))
		}
	}
	return inputs, nil
}

// upstream returns the definitions that make t, itself first, and the tables that they start from. It goes no
// further than a table where stop holds.
func (r *tester) upstream(ctx context.Context, t *table, stop func(*table) bool) (defined, leaves []*table, _ error) {
	defined = []*table{t}
	for i := 0; i < len(defined); i++ {
		inputs, err := r.inputs(ctx, defined[i])
		if err != nil {
			return nil, nil, err
		}
		for _, input := range inputs {
			switch {
			case slices.Contains(defined, input), slices.Contains(leaves, input):
			case input.definition == nil || stop(input):
				leaves = append(leaves, input)
			default:
				defined = append(defined, input)
			}
		}
	}
	return defined, leaves, nil
}
