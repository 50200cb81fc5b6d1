package connector

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// Survey turns a [Read] of one column into a question about the column's values. The reader has each of their
// texts once, and never NULL. The read's own Filters, Matches and Tests only allow rows to be left out.
//
// With neither Tests nor Sorted, it has only the texts that the source takes for equal to another. Those that are
// equal come one after another, and share a number in a second column.
type Survey struct {
	// Tests each add a column with their answers. If they narrow, a text for which all are 0 may be left out.
	Tests []Test
	// Sorted asks for all of the texts in the source's order, and for equal ones in that of their bytes.
	Sorted bool
	// Others each have one column of a like type, whose values count as well.
	Others []Read
	// Within has more columns of the table. Two texts count as equal only in rows that are equal in these.
	Within []SourceColumn
}

// Limits on one survey.
const (
	maxSurveyTests  = 100
	maxSurveyWithin = 16
)

// question is something that a reader compares, and that the source might compare otherwise.
type question struct {
	operands []operand
	op       string
	values   []string
	sorts    bool
	within   []SourceColumn
}

// operand is a field of one of a group's reads.
type operand struct {
	field
	read  *liveRead
	named origin.Place
}

// questions lists, each once, what the group's source must be asked about its readers' comparisons.
func (g *group) questions() (all []question) {
	seen, asked := map[*origin.Comparison]bool{}, map[string]bool{}
	for _, r := range g.reads {
		for _, c := range r.Comparisons {
			if seen[c] {
				continue
			}
			seen[c] = true
			for _, q := range questionsOf(c, g.operands(c)) {
				if key := q.key(); !asked[key] {
					all, asked[key] = append(all, q), true
				}
			}
		}
	}
	return all
}

// operands resolves those that are the group's, and for which the source has rules of its own.
func (g *group) operands(c *origin.Comparison) (found []operand) {
	for _, o := range c.Operands {
		at := slices.IndexFunc(g.reads, func(r liveRead) bool { return r.Source == o.Source })
		if at < 0 {
			continue
		}
		f, isRead := g.reads[at].field(o.Column)
		if own := (operand{f, &g.reads[at], o.Named}); isRead && f.comparedAtSource() && !slices.Contains(found, own) {
			found = append(found, own)
		}
	}
	return found
}

func (r liveRead) field(name string) (field, bool) {
	if at := slices.IndexFunc(r.fields, func(f field) bool { return f.Name == name }); at >= 0 {
		return r.fields[at], true
	}
	return field{}, false
}

func questionsOf(c *origin.Comparison, operands []operand) (all []question) {
	if c.Op != "" {
		for _, o := range operands {
			if slices.ContainsFunc(c.Values, func(value string) bool { return o.source.mayDisagree(c.Op, value) }) {
				all = append(all, question{operands: []operand{o}, op: c.Op, values: c.Values})
			}
		}
		return all
	}
	for _, pool := range pools(operands) {
		q, first := question{operands: pool, sorts: c.Sorts}, pool[0]
		if !c.Sorts && len(pool) == 1 {
			if first.unique(c.Within) {
				continue
			}
			q.within = first.groupable(c.Within)
		}
		if c.Sorts && first.source.OwnOrder || !c.Sorts && first.source.Collation != "" {
			all = append(all, q)
		}
	}
	return all
}

var (
	plainUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// Sources and engines do not agree on what these mean in a pattern.
	patternEscape = regexp.MustCompile(`[\\[]`)
)

// mayDisagree tells whether some value of the column could compare otherwise with a constant at the source.
func (c SourceColumn) mayDisagree(op, value string) bool {
	switch op {
	case "=":
		return c.Collation != "" || c.Comparison == Typed && !plainUUID.MatchString(value)
	case "LIKE":
		return c.Collation != "" && c.Comparison == Collated && !patternEscape.MatchString(value)
	}
	return c.Comparison == Collated || c.OwnOrder
}

// pools divides operands into those that the source can compare with one another. One that has a collation comes first.
func pools(operands []operand) (all [][]operand) {
	family := func(c SourceColumn) string {
		if c.Comparison == Collated {
			return ""
		}
		return c.Native
	}
	slices.SortStableFunc(operands, func(a, b operand) int { return cmp.Compare(b.source.Collation, a.source.Collation) })
	for _, o := range operands {
		at := slices.IndexFunc(all, func(pool []operand) bool { return family(pool[0].source) == family(o.source) })
		if at < 0 {
			at, all = len(all), append(all, nil)
		}
		all[at] = append(all[at], o)
	}
	return all
}

// unique tells whether the source's key keeps the operand and some other columns apart in every two rows.
func (o operand) unique(within []string) bool {
	key := o.read.fields.named(o.read.table.Key)
	return len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return name != o.Name && !slices.Contains(within, name) })
}

// groupable picks the columns that the source can group by. It picks none if the table withholds rows, since whether
// two texts meet would then depend on those.
func (o operand) groupable(names []string) (columns []SourceColumn) {
	for _, name := range names {
		f, ok := o.read.field(name)
		switch c := f.source; c.Type.Kind {
		case warehouse.Float, warehouse.Bytes:
			ok = false
		case warehouse.String:
			ok = c.Comparison == Collated || c.Comparison == Typed && c.Collation == ""
		}
		if ok && !f.overridden() && !o.read.withholds && o.named.Source == o.read.Source && len(columns) < maxSurveyWithin {
			columns = append(columns, f.source)
		}
	}
	return columns
}

// key is the same for two questions about a group only if they have the same answer for the same reader.
func (q question) key() string {
	var key strings.Builder
	for _, o := range q.operands {
		fmt.Fprintf(&key, "%s %q %s %q ", o.read.Table.ID, o.Name, o.named.Source.Table.ID, o.named.Column)
	}
	fmt.Fprintf(&key, "%s %q %t %#v", q.op, q.values, q.sorts, q.within)
	return key.String()
}

// relevant is the scan for every row that could affect the reader's answer, whether by Vintage's rules or the source's.
func (r liveRead) relevant() scan {
	sc := scan{fields: r.fields, withholds: r.withholds}
	for _, c := range r.conditions {
		if c.role == readerFilter && c.field.comparedAtSource() {
			if c.op != "=" {
				continue
			}
			c.role = sourceFilter
		}
		sc.conditions = append(sc.conditions, c)
	}
	for _, m := range r.matches {
		if f := r.fields[m.at]; m.op != warehouse.In || !f.comparedAtSource() || f.source.Comparison == Collated && f.source.Collation == "" {
			sc.matches = append(sc.matches, m)
		}
	}
	return sc
}

// requests are the surveys that answer the question.
func (q question) requests() (all []Read) {
	reads := make([]Read, len(q.operands))
	for i, o := range q.operands {
		reads[i] = o.read.relevant().request(o.read.table, func(string, string) {})
		reads[i].Columns = []SourceColumn{o.source}
	}
	request := reads[0]
	if q.op == "" {
		request.Survey = &Survey{Sorted: q.sorts, Others: reads[1:], Within: q.within}
		return []Read{request}
	}
	for values := range slices.Chunk(q.values, maxSurveyTests) {
		request.Survey = &Survey{}
		for _, value := range values {
			// A text that passes = or LIKE byte by byte passes at the source too.
			test := Test{Column: request.Columns[0], Op: q.op, Value: value, Narrows: q.op == "=" || q.op == "LIKE"}
			request.Survey.Tests = append(request.Survey.Tests, test)
		}
		all = append(all, request)
	}
	return all
}
