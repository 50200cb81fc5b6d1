package connector

import (
	"slices"

	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// Survey turns a [Read] of one column into a question about the column's values. The reader has each of their
// texts once, and never NULL. The read's own Filters, Matches and Tests only allow rows to be left out.
//
// With neither Tests nor Sorted, it has only the texts that the source takes for equal to another. Those that are
// equal come one after another, and share a number in a second column. If an Untyped column is among those that
// hold both numbers and text, it has every value, so a text may come twice, with two numbers.
type Survey struct {
	// Tests each add a column with their answers. If they narrow, a text for which all are 0 may be left out.
	Tests []Test
	// Sorted asks for all of the texts in the source's order, and for equal ones in that of their bytes. With Within, it
	// asks for that in each group of rows, whose texts come together and share a number in a second column.
	Sorted bool
	// Others each have one column of a like type, whose values count as well, and a Survey with just its Within.
	Others []Read
	// Within has more columns of the table. Two texts count as equal only in rows that are equal in these.
	Within []SourceColumn
}

// Limits on one survey.
const (
	maxSurveyTests  = 100
	maxSurveyWithin = 16
)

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
	reads, within := make([]Read, len(q.operands)), q.within()
	for i, o := range q.operands {
		reads[i] = o.read.relevant().request(o.read.table, ignoreNote)
		reads[i].Columns, reads[i].Survey = []SourceColumn{o.source}, &Survey{Within: within[i]}
	}
	request := reads[0]
	if q.op == "" {
		request.Survey.Sorted, request.Survey.Others = q.sorts, reads[1:]
		return []Read{request}
	}
	if q.op == compared.Regexp || q.op == compared.AnyPattern { // These are judged from the texts alone.
		request.Survey.Sorted = true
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
