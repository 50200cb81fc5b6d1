package sqlsource

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// Comparer writes the SQL of a [connector.Test].
type Comparer struct {
	// Compare compares a column with a value by the source's own rules.
	Compare func(ref string, t connector.Test) string
	// Bytes is an expression that is equal for two values only if they arrive as the same text.
	Bytes func(ref string, c connector.SourceColumn) string
	// Text, if set, turns Bytes back into the text. It is for a source whose UNION converts values to one type.
	Text func(bytes string) string
	// Class is needed if a column can be Untyped. It is an expression that differs between a number and a text.
	Class func(ref string) string
	// Equals, if set, gives the operator that compares a column with a key, in place of =.
	Equals func(c connector.SourceColumn) string
	// Spellings is for a source whose foreign keys may refer to several rows. It is the format of an
	// aggregate of their Bytes, which equals one of them only if they all do.
	Spellings string
}

// Escape is what follows a test's value: for LIKE, the clause that names its escape character.
func Escape(t connector.Test) string {
	if t.Op == "LIKE" {
		return " ESCAPE '!'"
	}
	return ""
}

// Tests returns an expression for the answer to each test, and the conditions that may leave rows out.
// The statement's relation has the given alias.
func (c Comparer) Tests(tests []connector.Test, quote func(string) string, alias string) (answers, conditions []string) {
	for _, t := range tests {
		var condition string
		if t.Op != "" {
			condition = c.Compare(alias+"."+quote(t.Column.Name), t)
		} else {
			condition = c.misspelled(t, quote, alias)
		}
		answers = append(answers, "CASE WHEN "+condition+" THEN 1 ELSE 0 END")
		if t.Narrows {
			conditions = append(conditions, condition)
		}
	}
	return answers, conditions
}

// misspelled compares the bytes outside the subquery, since MariaDB reuses a subquery's result for every
// value that the collation takes for equal. The key is on the left, where SQLite takes the collation from.
func (c Comparer) misspelled(t connector.Test, quote func(string) string, alias string) string {
	var spelling string
	var conditions []string
	for i, name := range t.Key.Columns {
		key, equals := "vintage_key."+quote(t.Key.References[i]), "="
		if name == t.Column.Name {
			spelling = c.Bytes(key, t.Column)
			if c.Equals != nil {
				equals = c.Equals(t.Column)
			}
		}
		conditions = append(conditions, key+" "+equals+" "+alias+"."+quote(name))
	}
	return fmt.Sprintf("(SELECT %s FROM %s AS vintage_key WHERE %s) <> %s", fmt.Sprintf(cmp.Or(c.Spellings, "MIN(%s)"), spelling),
		Qualify(t.Key.Table, quote), strings.Join(conditions, " AND "), c.Bytes(alias+"."+quote(t.Column.Name), t.Column))
}

// WithAnswers returns the columns of a reader that answers tests.
func WithAnswers(columns []connector.SourceColumn, tests []connector.Test) []connector.SourceColumn {
	columns = slices.Clip(columns)
	for i := range tests {
		name := "vintage_test_" + strconv.Itoa(i+1)
		columns = append(columns, connector.SourceColumn{Name: name, Native: "integer", Type: warehouse.Type{Kind: warehouse.Integer}})
	}
	return columns
}

// numberTest names a test's columns by their positions among those of a capture.
func numberTest(t connector.Test, columns []connector.SourceColumn) connector.Test {
	own := position(slices.Index(columns, t.Column))
	t.Key.Columns = slices.Clone(t.Key.Columns)
	for i, name := range t.Key.Columns {
		t.Key.Columns[i] = own
		if name != t.Column.Name {
			t.Key.Columns[i] = position(connector.Schema(columns).Index(name))
		}
	}
	t.Column.Name = own
	return t
}

var number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// IsNumber tells whether text can stand in SQL as an exact number.
func IsNumber(text string) bool { return number.MatchString(text) }
