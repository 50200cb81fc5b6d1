package unittest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// fixture is one test with all that it needs.
type fixture struct {
	*tester
	test apply.Entry[Test]
	// defined has the table under test, and then those between it and the inputs.
	defined []*table
	inputs  []*input
	// words are those of the definitions, once they are needed.
	words map[string]bool
}

// locate puts a file and line before the field of each fault.
func locate(err error, at func(field string) string) error {
	invalid, ok := errors.AsType[*fault.InvalidError](err)
	if !ok {
		return err
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add(at(f.Field), "%s", f.Message)
	}
	return faults.Err()
}

func (r *tester) prepare(ctx context.Context, test apply.Entry[Test]) (f *fixture, err error) {
	f = &fixture{tester: r, test: test}
	var faults fault.List
	target := r.table(test.Value.Table)
	if strings.TrimSpace(test.Value.Name) == "" {
		faults.Add("name", "a test needs a name")
	}
	if test.Value.Expect == nil {
		faults.Add("expect", "is needed: list the rows that must result, or write [] for none")
	}
	for i, row := range test.Value.Expect {
		if len(row) == 0 {
			faults.Add("expect["+strconv.Itoa(i)+"]", "an empty row would match any row: name at least one column")
		}
	}
	if target.definition == nil {
		faults.Add("table", "the project has no model, rollup, view or derived table %s", fault.Quote(test.Value.Table))
		return nil, locate(faults.Err(), test.At)
	}
	given := map[*table]string{}
	for _, name := range slices.Sorted(maps.Keys(test.Value.Given)) {
		if earlier, twice := given[r.table(name)]; twice {
			faults.Add("given."+name, "is the same table as %s", earlier)
		}
		given[r.table(name)] = name
	}
	var leaves []*table
	f.defined, leaves, err = r.upstream(ctx, target, func(t *table) bool { _, isGiven := given[t]; return isGiven })
	if err != nil {
		return nil, err
	}
	faults.Merge("", f.checkGiven(leaves))
	if len(faults) > 0 {
		return nil, locate(faults.Err(), test.At)
	}
	for _, t := range leaves {
		if err := f.addInput(ctx, t, given[t]); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// checkGiven requires rows for each table that the test starts from, and for no other.
func (f *fixture) checkGiven(leaves []*table) error {
	var faults fault.List
	target, lacking := f.defined[0], slices.Clone(leaves)
	for _, name := range slices.Sorted(maps.Keys(f.test.Value.Given)) {
		t := f.table(name)
		if !slices.Contains(leaves, t) {
			faults.Add("given."+name, "%s does not read this table, or reads it only through another that is given", target.Name)
		}
		lacking = slices.DeleteFunc(lacking, func(other *table) bool { return other == t })
	}
	for _, t := range lacking {
		faults.Add("given", "%s comes from %s: give rows for that or for a table between them, or [] for none", target.Name, t.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(f.test.Value.Types)) {
		if !slices.Contains(leaves, f.table(name)) {
			faults.Add("types."+name, "the test gives no such table")
		}
	}
	return faults.Err()
}

func (f *fixture) addInput(ctx context.Context, t *table, written string) error {
	if err := t.readColumns(ctx); err != nil {
		return err
	}
	in := &input{table: t, known: t.known, field: "given." + written}
	if t.definition != nil {
		if err := f.describeDefined(ctx, in); err != nil {
			return err
		}
	}
	in.columns = slices.Clone(in.columns)
	if err := f.typeInput(in, f.test.Value.Given[written]); err != nil {
		return locate(err, f.test.At)
	}
	in.keepFacts()
	f.inputs = append(f.inputs, in)
	return nil
}

// definitions returns all that the test saves, starting with those of f.defined.
func (f *fixture) definitions() (definitions []model.Definition) {
	for _, t := range f.defined {
		definitions = append(definitions, t.definition)
	}
	for _, in := range f.inputs {
		definitions = append(definitions, in.standIns()...)
	}
	return definitions
}

func (f *fixture) save(ctx context.Context, space string) error {
	if err := f.guess(ctx, space); err != nil {
		return err
	}
	if err := f.checkSpelling(); err != nil {
		return locate(err, f.test.At)
	}
	_, err := f.models.SaveAll(ctx, f.who, space, f.definitions(), catalog.SaveOptions{})
	invalid, ok := errors.AsType[*fault.InvalidError](err)
	if !ok {
		return err
	}
	var faults fault.List
	for _, found := range invalid.Faults {
		position, field, _ := strings.Cut(strings.TrimPrefix(found.Field, "["), "]")
		place := f.test.At("given")
		if i, err := strconv.Atoi(position); err == nil && i < len(f.defined) {
			place = f.defined[i].at(strings.TrimPrefix(field, "."))
		}
		faults.Add(place, "%s", found.Message)
	}
	for _, in := range f.inputs {
		if in.inferred {
			faults.Add(f.test.At(in.field), "the project does not tell all of this table's types: if one above is wrong, state it in types")
		}
	}
	return faults.Err()
}

// build makes the table under test, and opens its rows.
func (f *fixture) build(ctx context.Context, space string) (warehouse.Reader, error) {
	clear(f.rows)
	for _, in := range f.inputs {
		var err error
		if f.rows[in.storedName()], err = in.rows(f.test.At); err != nil {
			return nil, err
		}
	}
	target := catalog.Ref{Space: space, Name: f.defined[0].Name}
	if _, err := f.builds.Build(ctx, f.who, runner.Request{Space: space, Tables: []string{target.Name}}); err != nil {
		return nil, err
	}
	return f.cat.Read(ctx, f.who, target, 0)
}
