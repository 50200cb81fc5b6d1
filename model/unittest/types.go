package unittest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// A given column has the first type that one of these tells: the test's types, the project, the test's values, and
// the other tests. Failing all of those it is NULL in every row, so any type will do that the definitions accept.

// typeInput reads the rows that a test gives for a table, and gives each column a type.
func (f *fixture) typeInput(in *input, rows []Row) (err error) {
	var faults fault.List
	for name, types := range f.test.Value.Types {
		if f.table(name) != in.table {
			continue
		}
		for _, column := range slices.Sorted(maps.Keys(types)) {
			at, err := in.find(column)
			if faults.Merge("types."+name+"."+column, err); err == nil {
				in.columns[at].Type, in.stated = types[column], append(in.stated, in.columns[at].Name)
			}
		}
	}
	in.cells, err = in.readRows(in.field, rows)
	if faults.Merge("", err); len(faults) > 0 {
		return faults.Err()
	}
	in.inferred = !in.typed()
	for i, c := range in.columns {
		switch values := valuesAt(in.cells, i); {
		case len(values) == 0:
		case c.Type.Kind == 0:
			in.columns[i].Type = typeOf(values)
		case !in.declared && !slices.Contains(in.stated, c.Name):
			in.columns[i].Type = widened(c.Type, values)
		}
	}
	f.borrowTypes(in)
	if len(in.columns) == 0 {
		in.columns = warehouse.Schema{{Name: "_none"}} // A table must have one.
	}
	for i, c := range in.columns {
		if c.Type.Kind == 0 {
			in.columns[i].Type, in.guessed = warehouse.Type{Kind: warehouse.String}, append(in.guessed, i)
		}
	}
	return nil
}

// borrowTypes gives the columns that have no type yet the one that another test's values have.
func (f *fixture) borrowTypes(in *input) {
	for _, test := range f.tests {
		for name, rows := range test.Value.Given {
			if f.table(name) != in.table {
				continue
			}
			var theirs known
			read, _ := theirs.readRows("", rows) // That test reports its own faults.
			for i, c := range theirs.columns {
				values := valuesAt(read, i)
				if len(values) == 0 || !f.mentions(c.Name) {
					continue
				}
				if at, err := in.find(c.Name); err == nil && in.columns[at].Type.Kind == 0 {
					in.columns[at].Type = typeOf(values)
				}
			}
		}
	}
}

// word matches a bare word of a definition's JSON, and quotedName a name that its SQL or an expression quotes.
var word, quotedName = regexp.MustCompile(`\\[nrt]|[\pL\pM\pN_]+`), regexp.MustCompile(`\\"[^"\\]+\\"|:"[^"\\]+"`)

// mentions tells whether a column's name occurs in the definitions under test, or among the expected columns. It
// can be true of a column that is not read.
func (f *fixture) mentions(column string) bool {
	if f.words != nil {
		return f.words[column]
	}
	var texts []string
	for _, t := range f.defined {
		definition, _ := t.definition.Definition() // Saving reports the error.
		body := string(definition.Body)
		texts = slices.Concat(texts, word.FindAllString(body, -1), quotedName.FindAllString(body, -1))
	}
	for _, row := range f.test.Value.Expect {
		texts = slices.AppendSeq(texts, maps.Keys(row))
	}
	f.words = map[string]bool{}
	for _, text := range texts {
		f.words[naming.Name(strings.Trim(text, `\":`))] = true
	}
	return f.words[column]
}

// checkSpelling refuses a row that gives a column which nothing reads, and leaves out one that may be read. Where
// the table's columns are not known, that is all that shows a misspelt name.
func (f *fixture) checkSpelling() error {
	var faults fault.List
	for _, in := range f.inputs {
		for _, row := range in.cells {
			var unread, lacking []int
			for at, c := range in.columns {
				switch _, given := row[at]; {
				case !given && f.mentions(c.Name):
					lacking = append(lacking, at)
				case given && !f.mentions(c.Name) && !slices.Contains(in.stated, c.Name):
					unread = append(unread, at)
				}
			}
			if !in.complete && len(unread) > 0 && len(lacking) > 0 {
				faults.Add(row[unread[0]].field, "nothing reads this column, and the row leaves out %s: "+
					"correct the name, or give %[1]s as null", in.columns[lacking[0]].Name)
			}
		}
	}
	return faults.Err()
}
