// Package lineage says what each part of a SELECT does to the lineage of columns, whatever the engine.
// A driver walks its engine's syntax tree, and combines traces with these functions. None changes its
// arguments.
package lineage

import (
	"cmp"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// maxCopies bounds a column's copies, which would double with each union of a subquery with itself.
const maxCopies = 1000

// Instances numbers the mentions of tables in one statement.
type Instances struct{ last int }

// Table traces the columns of a new mention of a bound table.
func (n *Instances) Table(b warehouse.Binding) []warehouse.Trace {
	n.last++
	traces := make([]warehouse.Trace, len(b.Relation.Schema))
	for i, c := range b.Relation.Schema {
		ref := warehouse.ColumnRef{Table: b.Name, Column: c.Name}
		traces[i] = warehouse.Trace{From: []warehouse.ColumnRef{ref}, Copies: []warehouse.Copy{{ColumnRef: ref, Instance: n.last}}}
	}
	return traces
}

// Again traces the columns of a new mention of a subquery that has been traced.
func (n *Instances) Again(columns []warehouse.Trace) []warehouse.Trace {
	renumbered := map[int]int{}
	return changeCopies(columns, func(c *warehouse.Copy) {
		if renumbered[c.Instance] == 0 {
			n.last++
			renumbered[c.Instance] = n.last
		}
		c.Instance = renumbered[c.Instance]
	})
}

// Computed traces a value that is made from others.
func Computed(parts ...warehouse.Trace) warehouse.Trace {
	var from []warehouse.ColumnRef
	for _, part := range parts {
		from = append(from, part.From...)
	}
	slices.SortFunc(from, compareRefs)
	return warehouse.Trace{From: slices.Compact(from)}
}

func compareRefs(a, b warehouse.ColumnRef) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
}

// Coalesced traces the first of some values that is not NULL. It is plain if only the first reads a table.
func Coalesced(parts ...warehouse.Trace) warehouse.Trace {
	if len(parts) > 0 && len(Computed(parts[1:]...).From) == 0 {
		return parts[0]
	}
	return Computed(parts...)
}

// The kinds of [warehouse.Trace.Summary].
const (
	Average       = "an average"
	Median        = "a median"
	Deviation     = "a standard deviation"
	DistinctCount = "a distinct count"
	Ratio         = "a ratio"
)

// summaries has aggregates by their names on either engine, in lower case.
var summaries = map[string]string{
	"avg": Average, "mean": Average, "median": Median, "quantile": Median, "quantile_cont": Median, "uniqexact": DistinctCount,
	"stddev": Deviation, "stddev_samp": Deviation, "stddev_pop": Deviation, "stddevsamp": Deviation, "stddevpop": Deviation,
	"countdistinct": DistinctCount,
}

// Call traces a call that is not over a window, given its arguments and what [Computed] makes of it.
func Call(name string, arguments []warehouse.Trace, computed warehouse.Trace) warehouse.Trace {
	switch name {
	case "sum", "count", "count_star":
		computed.Total = true
	case "/", "divide":
		if len(arguments) == 2 && arguments[0].Total && arguments[1].Total {
			computed.Summary = Ratio
			return computed
		}
		return Picked(arguments, computed)
	case "+", "-", "*", "plus", "minus", "multiply", "negate", "abs", "round", "floor", "ceil", "nullif", "min", "max", "any_value", "any":
		return Picked(arguments, computed)
	default:
		computed.Summary = summaries[name]
		computed.Total = computed.Summary == DistinctCount
	}
	return computed
}

// Picked traces a value that is made from some others, such as the results of a CASE. If all but one of
// them are constants, it is a changed copy of that one.
func Picked(values []warehouse.Trace, computed warehouse.Trace) warehouse.Trace {
	values = slices.DeleteFunc(slices.Clone(values), func(v warehouse.Trace) bool { return len(v.From) == 0 && !v.Total })
	if len(values) != 1 {
		return computed
	}
	picked := changeCopies(values, func(c *warehouse.Copy) { c.Changed = true })[0]
	picked.From = computed.From
	return picked
}

// Multiplied traces columns whose rows may have been repeated.
func Multiplied(columns ...warehouse.Trace) []warehouse.Trace {
	return changeCopies(columns, func(c *warehouse.Copy) { c.Multiplied = true })
}

// Grouped traces the columns of a result that has one row for each value of the keys. If all keys are
// copied from the same row of a table, that row is in one group, however often it was repeated.
func Grouped(columns, keys []warehouse.Trace) []warehouse.Trace {
	instance := 0
	for _, key := range keys {
		if len(key.Copies) != 1 || key.Copies[0].Changed || instance != 0 && key.Copies[0].Instance != instance {
			return columns
		}
		instance = key.Copies[0].Instance
	}
	return changeCopies(columns, func(c *warehouse.Copy) { c.Multiplied = c.Multiplied && c.Instance != instance })
}

// Union traces the columns of branches that are stacked by position. A table that two of them read is multiplied.
func Union(branches ...[]warehouse.Trace) []warehouse.Trace {
	readers, width := map[string]int{}, 0
	for _, branch := range branches {
		sameTable := func(a, b warehouse.ColumnRef) bool { return a.Table == b.Table }
		for _, ref := range slices.CompactFunc(Computed(branch...).From, sameTable) {
			readers[ref.Table]++
		}
		width = max(width, len(branch))
	}
	columns := make([]warehouse.Trace, width)
	for _, branch := range branches {
		for i, part := range changeCopies(branch, func(c *warehouse.Copy) { c.Multiplied = c.Multiplied || readers[c.Table] > 1 }) {
			copies := append(columns[i].Copies, part.Copies...)
			if len(copies) > maxCopies {
				slices.SortStableFunc(copies, func(a, b warehouse.Copy) int { return compareRefs(a.ColumnRef, b.ColumnRef) })
				copies = slices.CompactFunc(copies, func(a, b warehouse.Copy) bool { return a.ColumnRef == b.ColumnRef })
			}
			columns[i] = warehouse.Trace{From: Computed(columns[i], part).From, Copies: copies, Summary: cmp.Or(columns[i].Summary, part.Summary)}
		}
	}
	return columns
}

// Recursive traces the columns of a recursive union, in which a value can move from any column to any other.
func Recursive(branches ...[]warehouse.Trace) []warehouse.Trace {
	columns := Union(branches...)
	return slices.Repeat([]warehouse.Trace{Computed(columns...)}, len(columns))
}

// Scalar traces the value of a subquery in an expression, which any number of rows may take.
func Scalar(columns []warehouse.Trace) warehouse.Trace {
	if len(columns) == 1 {
		return Multiplied(columns...)[0]
	}
	return Computed(columns...)
}

func changeCopies(columns []warehouse.Trace, change func(*warehouse.Copy)) []warehouse.Trace {
	changed := slices.Clone(columns)
	for i := range changed {
		changed[i].Copies = slices.Clone(changed[i].Copies)
		for j := range changed[i].Copies {
			change(&changed[i].Copies[j])
		}
	}
	return changed
}
