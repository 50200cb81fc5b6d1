package connector

import (
	"slices"

	"github.com/vintage-data/vintage/connector/internal/exact"
	"github.com/vintage-data/vintage/warehouse"
)

// Computer is a [TableReader] whose source can order and total rows exactly as Vintage would.
type Computer interface {
	// Computes tells whether Read would do all that r asks, whose Exact is set. It does not reach the source.
	Computes(r Read) bool
}

// Match tests a column in a way that a [Filter] cannot.
type Match struct {
	// Column has its discovered type.
	Column SourceColumn
	Op     warehouse.MatchOp
	// Values are for [warehouse.In]. There is at least one, each has the column's type, and none is NULL.
	Values []warehouse.Value
}

// Sort orders rows by one column: text byte by byte, and NULL last either way.
type Sort struct {
	Column     SourceColumn
	Descending bool
}

// Total is one column of a table's rows once they are grouped.
type Total struct {
	// Function is count, sum, min or max. It is empty for a column that the rows are grouped by.
	Function string
	// Column is zero for a count of rows.
	Column SourceColumn
}

// match is a reader's [warehouse.Match], resolved. Its column is the scan's field at a position.
type match struct {
	at     int
	op     warehouse.MatchOp
	values []warehouse.Value
}

func (all fields) match(m warehouse.Match) (match, bool) {
	resolved := match{at: all.schema().Index(m.Column), op: m.Op}
	if resolved.at < 0 {
		return resolved, false
	}
	for _, text := range m.Values {
		value, err := warehouse.Parse(all[resolved.at].Type, text)
		if err != nil || value.Type().Kind == warehouse.Float {
			return resolved, false
		}
		resolved.values = append(resolved.values, value)
	}
	slices.SortFunc(resolved.values, compare)
	return resolved, true
}

// excludes tells whether a source's value surely fails the test. One that does not fit is left for the read to refuse.
func (m match) excludes(v warehouse.Value, t warehouse.Type) bool {
	v, err := exact.Convert(v, t)
	switch {
	case err != nil:
		return false
	case v.IsNull():
		return m.op != warehouse.IsNull
	case m.op == warehouse.In:
		_, found := slices.BinarySearchFunc(m.values, v, compare)
		return !found
	}
	return m.op == warehouse.IsNull
}

// pushedMatches leaves out those on an overridden column, which the source would compare as another type.
func (s scan) pushedMatches() (matches []Match) {
	for _, m := range s.matches {
		if f := s.fields[m.at]; !f.overridden() {
			matches = append(matches, Match{f.source, m.op, m.values})
		}
	}
	return matches
}

// computed returns the read in which the source finds the reader's first rows, or its totals, and the scan
// for what comes back. It declines where Vintage has to see every row.
func (r liveRead) computed(warn Warn) (request Read, sc scan, ok bool) {
	request = r.request(r.table, warn)
	request.Exact = true
	ok = r.complete && len(request.Tests) == 0 && len(request.Filters) == len(r.conditions) && len(request.Matches) == len(r.matches)
	column := func(name string) SourceColumn {
		at := r.fields.schema().Index(name)
		if at < 0 || r.fields[at].overridden() {
			ok = false
			return SourceColumn{}
		}
		return r.fields[at].source
	}
	if r.Summary == nil {
		for _, by := range r.SortBy {
			request.Order = append(request.Order, Sort{column(by.Column), by.Descending})
		}
		sc = r.scan
		sc.limit, request.Limit = r.Limit, r.Limit
		helps := r.Limit > 0 && len(request.Order)+len(request.Filters)+len(request.Matches) > 0
		return request, sc, ok && helps && (r.maxRows == 0 || r.Limit <= r.maxRows)
	}
	request.Columns, request.Limit = nil, 0
	for i, total := range r.Summary.Totals {
		asked, result := Total{Function: total.Function}, r.Summary.Columns[i]
		if total.Column != "" {
			asked.Column = column(total.Column)
		}
		yielded := SourceColumn{Name: result.Name, Native: asked.Column.Native, Type: result.Type}
		if total.Function == "count" {
			yielded.Native = ""
		}
		request.Totals, request.Columns = append(request.Totals, asked), append(request.Columns, yielded)
		sc.fields = append(sc.fields, field{Column: result, source: yielded})
	}
	// An exposure's filters are tested on each row here, and max_rows counts them.
	return request, sc, ok && !r.withholds && r.maxRows == 0
}
