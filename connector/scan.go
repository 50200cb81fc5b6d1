package connector

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/connector/internal/exact"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// scan is the columns, rows and limits of one read of a source. It is applied whatever the driver did.
type scan struct {
	fields fields
	// conditions has an exposure's before a reader's.
	conditions []condition
	matches    []match
	references []reference
	strays     []stray
	// limit, if above zero, ends the read early. Passing maxRows fails it.
	limit, maxRows int
	// withholds says that the rows which do not pass are not the reader's to see.
	withholds bool
}

var faultyColumn = regexp.MustCompile(`^(?:row \d+, )?(column [^:"]+): `)

// hideValue takes the value out of a driver's refusal, since its row may be one that does not pass.
func (s scan) hideValue(err error) error {
	if !s.withholds || !errors.Is(err, fault.ErrInvalid) {
		return err
	}
	subject := "the source"
	if m := faultyColumn.FindStringSubmatch(err.Error()); m != nil {
		subject = m[1]
	}
	return fault.Invalid("", "%s has a value that cannot be read, and the table's filters withhold it: "+
		"an administrator can expose the table without them to see it", subject)
}

// asked lists the columns that are yielded, and then those that only conditions need.
func (s scan) asked() []SourceColumn {
	var columns []SourceColumn
	add := func(f field) {
		if !slices.Contains(columns, f.asked()) {
			columns = append(columns, f.asked())
		}
	}
	for _, f := range s.fields {
		add(f)
	}
	for _, c := range s.conditions {
		add(c.field)
	}
	return columns
}

// pushed returns the filters and the limit that are safe to send to the source. A scan with a condition
// sends no limit.
func (s scan) pushed() (filters []Filter, limit int) {
	for _, c := range s.conditions {
		if c.pushable() {
			filters = append(filters, Filter{c.field.source, c.op, c.value})
		}
	}
	if len(s.conditions)+len(s.matches) > 0 {
		return filters, 0
	}
	if s.maxRows > 0 && (s.limit == 0 || s.limit > s.maxRows) {
		return nil, s.maxRows + 1
	}
	return nil, s.limit
}

// tests lists what the source must answer: for conditions, and then for references.
func (s scan) tests() (tests []Test) {
	for _, c := range s.conditions {
		if c.asksSource() {
			tests = append(tests, Test{Column: c.field.source, Op: c.op, Value: c.value.String(), Narrows: true})
		}
	}
	for _, r := range s.references {
		tests = append(tests, Test{Column: r.field.source, Key: r.key})
	}
	return tests
}

func (s scan) request(table SourceTable, warn Warn) Read {
	r := Read{Table: table, Columns: s.asked(), Matches: s.pushedMatches(), Tests: s.tests(), Warn: warn}
	r.Filters, r.Limit = s.pushed()
	return r
}

// apply applies the scan to rows, which have the given columns and then the answers to its tests. Closing
// one reader closes the other.
func (s scan) apply(rows warehouse.Reader, columns []SourceColumn) (warehouse.Reader, error) {
	width := len(columns) + len(s.tests())
	if len(rows.Schema()) != width {
		return nil, fault.Conflict("the source gave %d columns instead of %d: try again", len(rows.Schema()), width)
	}
	r := &scanReader{Reader: rows, scan: s, schema: s.fields.schema(), width: width, answers: len(columns)}
	for _, f := range s.fields {
		r.from = append(r.from, slices.Index(columns, f.asked()))
	}
	for _, c := range s.conditions {
		r.tested = append(r.tested, slices.Index(columns, c.field.asked()))
	}
	r.inOrder = slices.IsSorted(r.from) && len(r.from) == width
	untouched := len(s.conditions)+len(s.matches)+len(s.strays)+s.limit+s.maxRows == 0
	if r.inOrder && untouched && slices.Equal(rows.Schema().Normalize(), r.schema) {
		return rows, nil // A reader may know a faster way into the warehouse.
	}
	return r, nil
}

type scanReader struct {
	warehouse.Reader
	scan
	schema warehouse.Schema
	// from and tested are the positions of the fields and the conditions in a row of the source.
	from, tested []int
	// answers is the position of the first answer to a test.
	answers      int
	width, count int
	inOrder      bool
}

func (r *scanReader) Schema() warehouse.Schema { return r.schema }

func (r *scanReader) Next(ctx context.Context) (out warehouse.Batch, err error) {
	full := func() bool { return r.limit > 0 && r.count >= r.limit }
	for len(out) == 0 {
		if full() {
			return nil, io.EOF
		}
		batch, err := r.Reader.Next(ctx)
		if err != nil {
			return nil, r.hideValue(err)
		}
		out = make(warehouse.Batch, 0, len(batch))
		for i := 0; i < len(batch) && !full(); i++ {
			row, err := r.shape(batch[i])
			if err != nil {
				return nil, err
			}
			if row != nil {
				out, r.count = append(out, row), r.count+1
			}
		}
	}
	if r.maxRows > 0 && r.count > r.maxRows {
		return nil, fault.TooLarge("the source has more than the %d rows that max_rows allows, and a part of them is never kept: "+
			"raise max_rows, or read fewer rows", r.maxRows)
	}
	return out, nil
}

// shape returns nil for a row that does not pass.
func (r *scanReader) shape(in warehouse.Row) (_ warehouse.Row, err error) {
	if len(in) != r.width {
		return nil, fault.Invalid("", "the source gave a row of %d values for %d columns", len(in), r.width)
	}
	if kept, err := r.keeps(in); !kept || err != nil {
		return nil, err
	}
	out := in
	if !r.inOrder {
		out = make(warehouse.Row, len(r.from))
	}
	for i, at := range r.from {
		if out[i], err = exact.Convert(in[at], r.schema[i].Type); err != nil {
			return nil, fault.Invalid("", "column %s: %v; to read it, give the column another type under types", r.schema[i].Name, err)
		}
	}
	return out, nil
}

// keeps tells whether a row passes the conditions. It fails on a row that the reader may see, if the
// source and Vintage would compare it differently.
func (r *scanReader) keeps(in warehouse.Row) (bool, error) {
	yes, answers, kept := warehouse.IntValue(1), in[r.answers:], true
	var doubt error
	for i, c := range r.conditions {
		v, err := exact.Convert(in[r.tested[i]], c.field.Type)
		if err != nil {
			// The value may be another tenant's, so it is not shown.
			return false, fault.Invalid("", "column %s has a value that does not fit the type %s", c.field.Name, c.field.Type)
		}
		answer := false
		if c.asksSource() {
			answer, answers = answers[0] == yes, answers[1:]
		}
		if kept = c.passes(v, answer); !kept && c.role != readerFilter {
			return false, nil
		}
		if !kept {
			break
		}
		doubt = cmp.Or(doubt, c.confirm(v))
	}
	if doubt != nil {
		return false, doubt
	}
	for i, reference := range r.references {
		if answers[i] == yes {
			return false, reference.misspelled(in[r.from[slices.Index(r.fields, reference.field)]])
		}
	}
	for _, stray := range r.strays {
		if v := in[r.from[slices.Index(r.fields, stray.field)]]; !v.IsNull() && stray.values[v.String()] {
			return false, stray.misspelled(v)
		}
	}
	excluded := slices.ContainsFunc(r.matches, func(m match) bool { return m.excludes(in[r.from[m.at]], r.schema[m.at].Type) })
	return kept && !excluded, nil
}
