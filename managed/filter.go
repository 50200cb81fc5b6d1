package managed

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a query of records.
const (
	maxSearchWords = 20
	maxFilters     = 20
	maxQueryBytes  = 1000
)

// Operator is how a [Filter] compares.
type Operator string

// The operators.
const (
	Is Operator = "="
	// IsNot keeps all that Is does not, NULL too.
	IsNot   Operator = "!="
	Below   Operator = "<"
	AtMost  Operator = "<="
	Above   Operator = ">"
	AtLeast Operator = ">="
	// Contains looks in a value's text, as a search does.
	Contains Operator = "~"
)

// operators has each before any that it starts with.
func operators() []Operator { return []Operator{IsNot, AtMost, AtLeast, Is, Below, Above, Contains} }

// Filter keeps the records whose value in a column compares with another.
type Filter struct {
	// Column is a name or a label.
	Column   string
	Operator Operator
	// Value is read as the column's type. For Is and IsNot, the empty one stands for NULL and for empty text.
	Value string
}

// ParseFilter reads a column, an operator and a value, as in "fee>=1.50". Spaces around each are dropped.
func ParseFilter(text string) (Filter, error) {
	for at := range text {
		for _, op := range operators() {
			if value, ok := strings.CutPrefix(text[at:], string(op)); ok {
				return Filter{strings.TrimSpace(text[:at]), op, strings.TrimSpace(value)}, nil
			}
		}
	}
	return Filter{}, fault.Invalid("filter", "%s is not a column, one of = != < <= > >= ~ and a value", fault.Quote(text))
}

// String is what [ParseFilter] reads. The space keeps a value's own = from joining the operator.
func (f Filter) String() string {
	if strings.HasPrefix(f.Value, "=") {
		return f.Column + string(f.Operator) + " " + f.Value
	}
	return f.Column + string(f.Operator) + f.Value
}

// rowTest tells whether a row is wanted.
type rowTest func(warehouse.Row) bool

// test returns the test of q's search and filters.
func (q RecordQuery) test(schema warehouse.Schema) (rowTest, error) {
	words := strings.Fields(fold(q.Search))
	switch {
	case len(words) > maxSearchWords || len(q.Search) > maxQueryBytes:
		return nil, fault.Invalid("search", "has at most %d words and %d bytes", maxSearchWords, maxQueryBytes)
	case len(q.Filters) > maxFilters:
		return nil, fault.Invalid("filter", "a list takes at most %d", maxFilters)
	}
	var tests []rowTest
	for _, f := range q.Filters {
		test, err := f.test(schema)
		if err != nil {
			return nil, fault.Invalid("filter", "%v", err)
		}
		tests = append(tests, test)
	}
	if len(words) > 0 {
		tests = append(tests, func(row warehouse.Row) bool { return hasWords(row, words) })
	}
	return func(row warehouse.Row) bool {
		return !slices.ContainsFunc(tests, func(test rowTest) bool { return !test(row) })
	}, nil
}

func hasWords(row warehouse.Row, words []string) bool {
	var text strings.Builder
	for _, v := range row {
		if !v.IsNull() {
			text.WriteString(fold(v.String()))
			text.WriteByte(' ')
		}
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text.String(), word) })
}

func (f Filter) test(schema warehouse.Schema) (rowTest, error) {
	column, err := schema.Find(f.Column)
	if err != nil {
		return nil, err
	}
	at, title := schema.Index(column.Name), cmp.Or(column.Label, column.Name)
	switch {
	case !slices.Contains(operators(), f.Operator):
		return nil, fault.Invalid("", "%s is not one of the operators %s", fault.Quote(string(f.Operator)), operators())
	case len(f.Value) > maxQueryBytes:
		return nil, fault.Invalid("", "a value to compare with has at most %d bytes", maxQueryBytes)
	case f.Value == "" && (f.Operator == Is || f.Operator == IsNot):
		return func(row warehouse.Row) bool {
			return (row[at].IsNull() || row[at].String() == "") == (f.Operator == Is)
		}, nil
	case onlySpaces(f.Value) || f.Value == "":
		return nil, fault.Invalid("", "give a value to compare %s with", title)
	case f.Operator == Contains:
		part := fold(f.Value)
		return func(row warehouse.Row) bool {
			return !row[at].IsNull() && strings.Contains(fold(row[at].String()), part)
		}, nil
	}
	value, err := parseText(column.Type, f.Value)
	if err != nil {
		return nil, fault.Invalid("", "%s cannot be compared with that: %v", title, err)
	}
	wanted := sortKeyOf(value)
	return func(row warehouse.Row) bool {
		if row[at].IsNull() || isNaN(row[at]) != isNaN(value) {
			return f.Operator == IsNot
		}
		return f.Operator.holds(sortKeyOf(row[at]).compare(wanted))
	}, nil
}

// holds takes the result of a comparison.
func (op Operator) holds(order int) bool {
	switch {
	case order < 0:
		return op == Below || op == AtMost || op == IsNot
	case order > 0:
		return op == Above || op == AtLeast || op == IsNot
	}
	return op == Is || op == AtMost || op == AtLeast
}

// sortKey is a value that is ready to be compared with others of its column.
type sortKey struct {
	value  warehouse.Value
	folded string
}

func sortKeyOf(v warehouse.Value) sortKey {
	if isString(v) {
		return sortKey{v, fold(v.String())}
	}
	return sortKey{value: v}
}

// compare orders two values that are not NULL. Only equal ones tie.
func (a sortKey) compare(b sortKey) int {
	switch a.value.Type().Kind {
	case warehouse.String, warehouse.Boolean:
		return cmp.Or(cmp.Compare(a.folded, b.folded), cmp.Compare(a.value.String(), b.value.String()))
	case warehouse.Integer:
		return cmp.Compare(a.value.Int(), b.value.Int())
	}
	return compareValues(a.value, b.value)
}

// fold drops case and accents. It keeps the marks of other scripts, which are often vowels.
func fold(text string) string {
	if naming.IsASCII(text) {
		return strings.ToLower(text)
	}
	const firstAccent, lastAccent = '\u0300', '\u036f'
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= firstAccent && r <= lastAccent {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}
