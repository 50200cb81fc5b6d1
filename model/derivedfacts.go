package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

// copies follows facts through the columns of a derived table that each copy or scale one other. SQL cannot carry
// hidden columns, so it tells whether rows repeat by comparing the result with the tables that it copies.
type copies struct {
	name    string
	dialect warehouse.Dialect
	columns warehouse.Schema
	traces  []warehouse.Trace
	// tables are by the names that the SQL uses.
	tables map[string]table
	// finds tells whether a query finds a row. The result is bound as "#built", and the tables with their
	// hidden columns. It is nil before a build.
	finds func(sql string) bool
	// repeatsMark runs the SQL again with a different mark in each row of a source's column. It tells whether that
	// gives as many rows, and one mark twice in column i.
	repeatsMark func(i int, source warehouse.Copy) bool
}

// pair is a column of the result, with the one that it copies.
type pair struct {
	warehouse.Column
	from string
}

func (c copies) facts() meta.Facts {
	facts := meta.Facts{Columns: map[string]meta.ColumnFacts{}}
	for i, trace := range c.traces {
		column := meta.ColumnFacts{Total: len(trace.Copies) > 0}
		for _, source := range trace.Copies {
			upstream := c.tables[source.Table].facts.Columns[source.Column]
			column.Total = column.Total && upstream.Total
			for _, p := range upstream.Parts {
				if p.Repeats {
					column.Parts = append(column.Parts, c.stillRepeating(i, source, p)...)
				}
			}
			column.Own = column.Own || upstream.Own || len(upstream.Parts) == 0
		}
		if len(column.Parts) == 0 {
			column.Parts, column.Own = c.multiplied(i), false
		}
		if column.Total = column.Total || trace.Total; trace.Summary != "" {
			column.Parts = append(column.Parts, meta.Part{Repeats: true, Summary: trace.Summary, In: c.name, Cause: "computed by the SQL"})
		}
		if column.Total || len(column.Parts) > 0 {
			facts.Columns[c.columns[i].Name] = column
		}
	}
	return facts
}

// stillRepeating returns p as column i has it, or nothing if the SQL has left each of its rows only once, as
// DISTINCT can.
func (c copies) stillRepeating(i int, source warehouse.Copy, p meta.Part) []meta.Part {
	ids, t, beside := p.IDs, c.tables[source.Table], c.beside(source)
	p.IDs, p.Keyed, p.Expected = nil, "", false
	if c.finds == nil || p.Summary != "" || len(ids) == 0 || len(c.traces[i].Copies) > 1 || len(beside) == 0 {
		return []meta.Part{p}
	}
	if p.IDs = copiedAs(beside, ids); p.IDs != nil {
		return c.ifTwice(i, p)
	}
	// No row is in the result twice if the result's rows all differ, and no two of them can have been copied from it.
	idColumns, _ := slices.Concat(t.Columns, t.facts.Hidden).Select(ids...)
	values, upstream, built := numberedAs("v", len(beside)), "", ""
	names := numberedAs("id", len(ids))
	for n, id := range idColumns {
		upstream += ", t." + quote(id.Name) + " AS " + names[n]
		built += ", " + c.dialect.Null(id.Type) + " AS " + names[n]
	}
	both := fmt.Sprintf(`SELECT DISTINCT %s%s, 0 AS copied FROM %s AS t UNION ALL SELECT %s%s, 1 AS copied FROM "#built" AS t WHERE %s`,
		selectAs(mapped(beside, pair.source), values), upstream, c.dialect.Quote(source.Table),
		selectAs(mapped(beside, pair.name), values), built, c.counts(i))
	if c.finds(twiceSQL(`"#built"`, mapped(mapped(beside, pair.name), quote), c.counts(i))) || c.finds(twiceSQL(
		fmt.Sprintf("(SELECT *, max(copied) OVER (PARTITION BY %s) AS kept FROM (%s))", strings.Join(values, ", "), both),
		names, "kept = 1 AND "+anyGiven(names))) {
		return []meta.Part{p}
	}
	return nil
}

// multiplied returns the part of column i that the SQL's own joins repeat, if there is one.
func (c copies) multiplied(i int) []meta.Part {
	sources := c.traces[i].Copies
	if c.finds == nil || !slices.ContainsFunc(sources, func(source warehouse.Copy) bool { return source.Multiplied }) {
		return nil
	}
	t, beside := c.tables[sources[0].Table], c.beside(sources[0])
	p := meta.Part{Repeats: true, Of: t.Name, In: c.name, Cause: "a join or a union in the SQL"}
	if len(sources) == 1 && len(t.Key) > 0 && t.Origin != OriginRollup {
		if p.IDs = copiedAs(beside, t.Key); p.IDs != nil {
			p.Keyed = t.ID
			return c.ifTwice(i, p)
		}
	}
	// Without the key, a surplus of some values shows that rows were repeated. A filter can hide it, where rows are equal.
	surplus, fewer := c.compareCounts(i, beside)
	if surplus || fewer && len(sources) == 1 && isNumber(c.columns[i].Type) &&
		c.finds(twiceSQL(`"#built"`, []string{quote(c.columns[i].Name)}, "true")) && c.repeatsMark(i, sources[0]) {
		return []meta.Part{p}
	}
	return nil
}

// compareCounts tells whether the result has some values more often than their tables do, and whether it may have
// some less often.
func (c copies) compareCounts(i int, beside []pair) (surplus, fewer bool) {
	sources := c.traces[i].Copies
	if len(sources) > 1 {
		beside = []pair{{c.columns[i], ""}}
	}
	var sides []string
	values := numberedAs("v", len(beside))
	for _, source := range sources {
		from := mapped(beside, pair.source)
		if len(sources) > 1 {
			from = []string{source.Column}
		}
		side := sideSQL(from, values, 0, c.dialect.Quote(source.Table))
		if !slices.Contains(sides, side) && (len(sources) == 1 || c.unchanged(i, source)) {
			sides = append(sides, side)
		}
	}
	if len(beside) == 0 || len(sides) == 0 {
		return false, true
	}
	// An outer join gives NULL, and coalesce often zero, for a row that is not there at all.
	present := mapped(values, func(value string) string { return value + " IS NOT NULL" })
	for n, column := range beside {
		if isNumber(column.Type) {
			present[n] = values[n] + " <> 0"
		}
	}
	sides = append(sides, sideSQL(mapped(beside, pair.name), values, 1, `"#built"`))
	having := fmt.Sprintf("SELECT true FROM (%s) WHERE %s GROUP BY %s HAVING ",
		strings.Join(sides, " UNION ALL "), strings.Join(present, " OR "), strings.Join(values, ", "))
	surplus = c.finds(having + "sum(copied) < count(*) AND 2 * sum(copied) > count(*)")
	return surplus, !surplus && c.finds(having+"2 * sum(copied) < count(*)")
}

// counts is true of the result's rows in which column i has something to add up.
func (c copies) counts(i int) string {
	if !c.traces[i].Copies[0].Changed || !isNumber(c.columns[i].Type) {
		return "true"
	}
	return quote(c.columns[i].Name) + " <> 0"
}

// ifTwice returns p if two rows of the result that count for column i have the same ids.
func (c copies) ifTwice(i int, p meta.Part) []meta.Part {
	if ids := mapped(p.IDs, quote); !c.finds(twiceSQL(`"#built"`, ids, anyGiven(ids)+" AND "+c.counts(i))) {
		return nil
	}
	return []meta.Part{p}
}

// beside lists the result's columns that copy, with their types, the same row as source does.
func (c copies) beside(source warehouse.Copy) (pairs []pair) {
	for i, trace := range c.traces {
		if len(trace.Copies) == 1 && trace.Copies[0].Instance == source.Instance && c.unchanged(i, trace.Copies[0]) {
			pairs = append(pairs, pair{c.columns[i], trace.Copies[0].Column})
		}
	}
	return pairs
}

func (c copies) unchanged(i int, source warehouse.Copy) bool {
	columns := c.tables[source.Table].Columns
	return !source.Changed && columns[columns.Index(source.Column)].Type == c.columns[i].Type
}

func (p pair) name() string   { return p.Name }
func (p pair) source() string { return p.from }

// copiedAs returns the result's names for some columns, or nil unless it has them all.
func copiedAs(pairs []pair, columns []string) (names []string) {
	for _, column := range columns {
		at := slices.IndexFunc(pairs, func(p pair) bool { return p.from == column })
		if at < 0 {
			return nil
		}
		names = append(names, pairs[at].Name)
	}
	return names
}

// quote is for the name of a column, which holds nothing that needs escaping.
func quote(name string) string { return `"` + name + `"` }

func numberedAs(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(`"#%s%d"`, prefix, i))
	}
	return names
}

func selectAs(columns, names []string) string {
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = "t." + quote(column) + " AS " + names[i]
	}
	return strings.Join(selected, ", ")
}

func sideSQL(columns, names []string, copied int, table string) string {
	return fmt.Sprintf("SELECT %s, %d AS copied FROM %s AS t", selectAs(columns, names), copied, table)
}

func anyGiven(columns []string) string {
	return "(" + strings.Join(columns, " IS NOT NULL OR ") + " IS NOT NULL)"
}

func twiceSQL(from string, by []string, where string) string {
	return "SELECT true FROM " + from + " WHERE " + where + " GROUP BY " + strings.Join(by, ", ") + " HAVING count(*) > 1"
}
