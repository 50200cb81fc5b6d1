package unittest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// floatTolerance is the relative difference at which floats differ. The order of a sum can change the last digits.
const floatTolerance = 1e-12

// Result is how one test ended.
type Result struct {
	Name   string `json:"name"`
	Table  string `json:"table"`
	Passed bool   `json:"passed"`
	// Error says why the rows could not be compared: a fault in the test or a definition, or a build that failed.
	Error string `json:"error,omitempty"`
	// Missing are the expected rows that did not result, and Unexpected the others that did. Each is written as in a test.
	Missing    []string `json:"missing,omitempty"`
	Unexpected []string `json:"unexpected,omitempty"`
}

// Details says in a few lines why the test failed. It is empty for one that passed.
func (r Result) Details() string {
	const shown = 20
	var lines []string
	if r.Error != "" {
		lines = []string{r.Error}
	}
	list := func(what string, rows []string) {
		for _, row := range rows[:min(len(rows), shown)] {
			lines = append(lines, fmt.Sprintf("%-11s %s", what+":", row))
		}
		if len(rows) > shown {
			lines = append(lines, fmt.Sprintf("%-11s and %d more rows", what+":", len(rows)-shown))
		}
	}
	list("missing", r.Missing)
	list("unexpected", r.Unexpected)
	return strings.Join(lines, "\n")
}

// expected is a row of a test's expect, in the columns that it writes.
type expected struct {
	columns []int
	values  warehouse.Row
	// impossible says that a value cannot be of its column's type. It is then kept as text.
	impossible bool
}

// compare sets the rows that differ, and closes the reader.
func (r *Result) compare(ctx context.Context, test apply.Entry[Test], reader warehouse.Reader) error {
	schema := reader.Schema()
	var actual []warehouse.Row
	for row, err := range warehouse.All(ctx, reader) {
		if err != nil {
			return err
		}
		if actual = append(actual, row); len(actual) > 2*maxRows {
			return fault.TooLarge("%s has more than %d rows, and %d are expected", r.Table, 2*maxRows, len(test.Value.Expect))
		}
	}
	rows, err := (&known{columns: schema, complete: true}).readRows("expect", test.Value.Expect)
	if err != nil {
		return locate(err, test.At)
	}
	wanted := make([]expected, len(rows))
	var compared []int
	for i, row := range rows {
		wanted[i] = parseExpected(schema, row)
		compared = meta.Union(compared, wanted[i].columns)
	}
	if len(compared) == 0 {
		for at := range schema {
			compared = append(compared, at)
		}
	}
	missing, unexpected := unmatched(wanted, actual)
	for _, e := range missing {
		r.Missing = append(r.Missing, formatRow(schema, e.columns, e.values))
	}
	for _, row := range unexpected {
		r.Unexpected = append(r.Unexpected, formatRow(schema, compared, row))
	}
	slices.Sort(r.Unexpected)
	return nil
}

func parseExpected(schema warehouse.Schema, row cells) expected {
	e := expected{columns: slices.Sorted(maps.Keys(row)), values: make(warehouse.Row, len(schema))}
	for at, c := range row {
		var err error
		if e.values[at], err = c.parse(schema[at].Type); err != nil {
			e.values[at], e.impossible = warehouse.StringValue(c.Text), true
		}
	}
	return e
}

func (e expected) matches(row warehouse.Row) bool {
	return !e.impossible && !slices.ContainsFunc(e.columns, func(at int) bool { return !equal(e.values[at], row[at]) })
}

func equal(a, b warehouse.Value) bool {
	if a == b || a.Type().Kind != warehouse.Float || b.IsNull() {
		return a == b
	}
	return math.Abs(a.Float()-b.Float()) <= floatTolerance*min(math.Abs(a.Float()), math.Abs(b.Float()))
}

// unmatched pairs as many rows as can be paired, and returns the rest of each side. Expected rows may compare different
// columns, so one gives up its partner if it can have another.
func unmatched(wanted []expected, actual []warehouse.Row) (missing []expected, unexpected []warehouse.Row) {
	partner, visited := make([]*expected, len(actual)), make([]bool, len(actual))
	var pair func(e *expected) bool
	pair = func(e *expected) bool {
		for i, row := range actual {
			if partner[i] == nil && e.matches(row) {
				partner[i] = e
				return true
			}
		}
		for i, row := range actual {
			if visited[i] || !e.matches(row) {
				continue
			}
			if visited[i] = true; pair(partner[i]) {
				partner[i] = e
				return true
			}
		}
		return false
	}
	for i := range wanted {
		if pair(&wanted[i]) {
			clear(visited) // After a failure nothing has moved, so those rows would fail again.
		} else {
			missing = append(missing, wanted[i])
		}
	}
	for i, row := range actual {
		if partner[i] == nil {
			unexpected = append(unexpected, row)
		}
	}
	return missing, unexpected
}

// plainText is what needs no quotes in a row.
var plainText = regexp.MustCompile(`^[\pL\pN_.-]+(?: [\pL\pN_.-]+)*$`)

func formatRow(schema warehouse.Schema, columns []int, row warehouse.Row) string {
	fields := make([]string, len(columns))
	for i, at := range columns {
		text := row[at].String()
		if row[at].IsNull() {
			text = "null"
		} else if row[at].Type().Kind == warehouse.String && (!plainText.MatchString(text) || strings.EqualFold(text, "null")) {
			text = strconv.Quote(text)
		}
		fields[i] = schema[at].Name + ": " + text
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
