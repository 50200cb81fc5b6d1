package connector

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Vintage compares text byte by byte, and a source may not. Only the source knows its own rules, so it
// is asked about each row wherever a difference would show a row, miss one, or break a join.

// Comparison says how a source compares a column that arrives as a string.
type Comparison string

// The comparisons. The zero value means byte by byte.
const (
	// Collated is for text, whose collation may ignore case, accents or spaces, and has its own order.
	Collated Comparison = "collated"
	// Typed is for what is not text at the source, such as an enum, an interval or a long number.
	Typed Comparison = "typed"
)

// Test is a question about one column, which the source answers for each row with the integer 1 or 0.
type Test struct {
	Column SourceColumn
	// Op, unless it is empty, asks whether the column compares so with Value, by the source's own rules.
	// In a [Survey] it can also be LIKE, with a pattern whose escape character is !.
	Op, Value string
	// Narrows allows the rows for which the answer is 0 to be left out.
	Narrows bool
	// Key, if there is no Op, has the column among its own. It asks whether the row refers to a key in
	// which that column's value has other bytes.
	Key ForeignKey
}

// comparedAtSource tells whether the source must be asked how the field's values compare.
func (f field) comparedAtSource() bool {
	return f.source.Comparison != "" && f.Type.Kind == warehouse.String && !f.typeChosen
}

// asksSource tells whether the condition is a [Test]. A reader's filter never is: it is in the reader's
// own language, and must give the same rows whether or not it reaches the source.
func (c condition) asksSource() bool { return c.role != readerFilter && c.field.comparedAtSource() }

// labelledType matches MySQL's enums and sets.
var labelledType = regexp.MustCompile(`^(enum|set)\('`)

// checkRange refuses a range that has two meanings at the source, so that it cannot show what was meant to be hidden.
func (c condition) checkRange() error {
	if c.op == "=" || c.op == "<>" || !c.asksSource() || !labelledType.MatchString(c.field.source.Native) {
		return nil
	}
	return fault.Invalid("op", "the source sorts the column %s in its declared order, but compares it with %s as text: choose its values "+
		"with = or with a <> for each one to hide, or give it the type string under types to compare it byte by byte", c.field.Name, c.op)
}

// passes tells whether a row is kept, given its value and the source's answer.
func (c condition) passes(v warehouse.Value, answer bool) bool {
	if !c.asksSource() {
		return c.holds(v)
	}
	return answer
}

// confirm refuses a value that has passed only by the source's rules, where keeping it could be wrong.
func (c condition) confirm(v warehouse.Value) error {
	if !c.asksSource() || c.role == sourceFilter || c.holds(v) {
		return nil
	}
	c.value = warehouse.StringValue(strings.TrimRight(c.value.String(), " ")) // It may be padded as the column is.
	if source := c.field.source; source.Comparison == Typed || source.Untyped && source.Collation == "" || c.holds(v) {
		return nil
	}
	// The row may be another tenant's, or one of this tenant's that was typed differently.
	return fault.Conflict("a row passes the table's filter on %s by the source's collation, but not byte by byte: an administrator can "+
		"correct the row at the source, or give the column the type string under types to leave such rows out", c.field.Name)
}

// reference is a field that refers to a key, and whose spelling may differ from the key's.
type reference struct {
	field field
	key   ForeignKey
}

func (r reference) misspelled(v warehouse.Value) error {
	return fault.Conflict("column %s: %s refers to a key that is spelled differently, and equals it only under the source's collation %s, "+
		"so a join would miss the row: correct it at the source, or join in a capture that selects the key's own column; "+
		"to read it as it is, give the column the type string under types", r.field.Name, fault.Quote(v.String()), r.key.Collation)
}

// references finds the fields that hold a foreign key of one of the tables. A view or a capture has no
// keys of its own, so its columns are matched with the tables' by name.
func (all fields) references(columns []SourceColumn, tables []SourceTable) (found []reference) {
	for _, table := range tables {
		like := func(c SourceColumn) bool {
			return slices.ContainsFunc(table.Columns, func(own SourceColumn) bool {
				return own.Name == c.Name && own.Comparison == c.Comparison && own.Type.Kind == c.Type.Kind
			})
		}
		lacks := func(name string) bool {
			return !slices.ContainsFunc(columns, func(c SourceColumn) bool { return c.Name == name && like(c) })
		}
		for _, key := range table.ForeignKeys {
			if key.Collation == "" || slices.ContainsFunc(key.Columns, lacks) {
				continue
			}
			for _, f := range all {
				if f.comparedAtSource() && slices.Contains(key.Columns, f.source.Name) && like(f.source) {
					found = append(found, reference{f, key})
				}
			}
		}
	}
	return found
}

// tablesBehind returns the named tables as they were last discovered, and all that they read.
func (c *Connections) tablesBehind(ctx context.Context, connectionID string, names []TableName) (tables []SourceTable, err error) {
	seen := map[string]bool{}
	for {
		var next []string
		for _, name := range names {
			if id := name.identity(); !seen[id] {
				seen[id], next = true, append(next, id)
			}
		}
		if next == nil {
			return tables, nil
		}
		rows, err := store.Select[sourceRow](ctx, c.db, "connection_id = ? AND source IN (?) ORDER BY source", connectionID, store.In(next))
		if err != nil {
			return nil, err
		}
		names = nil
		for _, row := range rows {
			tables, names = append(tables, row.Described), append(names, row.Described.Reads...)
		}
	}
}

// openReferences leaves out those to a table of which the space does not see everything. A capture can
// compute any value, so its failure would tell its author which keys such a table has.
func (c *Connections) openReferences(ctx context.Context, connectionID, space string, all []reference) ([]reference, error) {
	if len(all) == 0 {
		return nil, nil
	}
	tables, err := c.exposedTables(ctx, connectionID, space)
	return slices.DeleteFunc(all, func(r reference) bool {
		return !slices.ContainsFunc(namesOf(tables, r.key.Table.identity()), exposedTable.open)
	}), err
}
