package release

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// comparison writes the SQL of a diff. It stacks the rows of both sides and groups them, where a
// join would miss a key that holds NULL. A group has n0 rows from the first side and n1 from the
// second, and cell i of side s is in the column vs_i.
type comparison struct {
	dialect warehouse.Dialect
	// sides has a zero Source where the table is missing.
	sides   [2]extension.Source
	key     []string
	columns []pairedColumn
}

// pairedColumn has a zero Type for a side that lacks it.
type pairedColumn struct {
	name  string
	types [2]warehouse.Type
	// groups is set on the columns that say which rows are the same row.
	groups bool
}

func (p pairedColumn) on(side int) bool { return p.types[side].Kind != 0 }
func (p pairedColumn) shared() bool     { return p.on(0) && p.on(1) }

// exact tells whether both types are integers or decimals, whose values can be compared.
func (p pairedColumn) exact() bool {
	return !slices.ContainsFunc(p.types[:], func(t warehouse.Type) bool { return t.Kind != warehouse.Integer && t.Kind != warehouse.Decimal })
}

// differ agrees with comparison.identity.
func (p pairedColumn) differ(a, b warehouse.Value) bool {
	if p.exact() && !a.IsNull() && !b.IsNull() {
		return !a.Decimal().Equal(b.Decimal())
	}
	return a != b
}

func newComparison(dialect warehouse.Dialect, sides [2]extension.Source) *comparison {
	c := &comparison{dialect: dialect, sides: sides}
	at := map[string]int{}
	for side := range sides {
		for _, column := range sides[side].Relation.Schema {
			if _, known := at[column.Name]; !known {
				at[column.Name], c.columns = len(c.columns), append(c.columns, pairedColumn{name: column.Name})
			}
			c.columns[at[column.Name]].types[side] = column.Type
		}
	}
	from, to := sides[0].Version, sides[1].Version
	if to.Number == 0 {
		c.key = from.Key
	} else if from.Number == 0 || slices.Equal(slices.Sorted(slices.Values(from.Key)), slices.Sorted(slices.Values(to.Key))) {
		c.key = to.Key
	}
	if len(c.key) == 0 && slices.ContainsFunc(c.columns, pairedColumn.shared) {
		// A group may stand for several rows, which need not agree on the other columns.
		c.columns = slices.DeleteFunc(c.columns, func(p pairedColumn) bool { return !p.shared() })
	}
	for i := range c.columns {
		c.columns[i].groups = len(c.key) == 0 || slices.Contains(c.key, c.columns[i].name)
	}
	return c
}

// identity is an expression of one type on both sides, which is equal where the values are. Across
// a change of type only integers and decimals can be equal.
func (c *comparison) identity(sql string, p pairedColumn, side int) string {
	t := p.types[side]
	if p.types[0] == p.types[1] || !p.shared() {
		return compare.Identity(c.dialect, sql, p.typeOn(side))
	}
	text := "CAST(" + compare.Identity(c.dialect, sql, t) + " AS " + c.dialect.TypeName(warehouse.Type{Kind: warehouse.String}) + ")"
	switch {
	case !p.exact():
		return fmt.Sprintf("('%d' || %s)", side, text)
	case t.Scale > 0 && c.dialect == warehouse.DuckDB:
		// ClickHouse leaves out a fraction's last zeros itself.
		return "rtrim(rtrim(" + text + ", '0'), '.')"
	}
	return text
}

// typeOn is the column's type on a side, or on the other if that side lacks it.
func (p pairedColumn) typeOn(side int) warehouse.Type {
	if p.on(side) {
		return p.types[side]
	}
	return p.types[1-side]
}

// stacked selects one side's rows, with NULL for the other side's cells. Its aliases hold a space,
// so that none can hide a column.
func (c *comparison) stacked(side int) string {
	items := []string{fmt.Sprintf(`%d AS "the side"`, side)}
	for i, p := range c.columns {
		cells := [2]string{c.dialect.Null(p.typeOn(0)), c.dialect.Null(p.typeOn(1))}
		if p.on(side) {
			cells[side] = "t." + c.dialect.Quote(p.name)
		}
		items = append(items, fmt.Sprintf(`%s AS "cell 0 %d", %s AS "cell 1 %[2]d"`, cells[0], i, cells[1]))
		if p.groups {
			items = append(items, fmt.Sprintf(`%s AS "identity %d"`, c.identity(cells[side], p, side), i))
		}
	}
	return fmt.Sprintf("SELECT %s FROM side%d AS t", strings.Join(items, ", "), side)
}

// differing returns a query whose SQL is FROM and WHERE, for the groups g that differ, and the
// terms that put them in order.
func (c *comparison) differing() (q warehouse.Query, order []string) {
	var stack, groups []string
	for side := range c.sides {
		if relation := c.sides[side].Relation; relation.Schema != nil {
			stack = append(stack, c.stacked(side))
			q.With = append(q.With, warehouse.Binding{Name: fmt.Sprintf("side%d", side), Relation: relation})
		}
	}
	items := []string{c.total(`1 - u."the side"`) + " AS n0", c.total(`u."the side"`) + " AS n1"}
	conditions := []string{"g.n0 <> g.n1"}
	for i, p := range c.columns {
		items = append(items, fmt.Sprintf(`any_value(u."cell 0 %d") AS v0_%[1]d, any_value(u."cell 1 %[1]d") AS v1_%[1]d`, i))
		if p.groups {
			groups, order = append(groups, fmt.Sprintf(`u."identity %d"`, i)), append(order, fmt.Sprintf("g.k%d", i))
			items = append(items, fmt.Sprintf(`u."identity %d" AS k%[1]d`, i))
		} else if p.shared() {
			conditions = append(conditions, fmt.Sprintf("coalesce(%s <> %s, (g.v0_%d IS NULL) <> (g.v1_%[3]d IS NULL))",
				c.identity(fmt.Sprintf("g.v0_%d", i), p, 0), c.identity(fmt.Sprintf("g.v1_%d", i), p, 1), i))
		}
	}
	if !slices.ContainsFunc(c.columns, pairedColumn.shared) {
		// Rows with no column in common are never the same, even if they hold only NULLs.
		groups, order = append(groups, `u."the side"`), append(order, "g.n1")
	}
	q.SQL = fmt.Sprintf("FROM (SELECT %s FROM (%s) AS u GROUP BY %s) AS g WHERE %s",
		strings.Join(items, ", "), strings.Join(stack, " UNION ALL "), strings.Join(groups, ", "), strings.Join(conditions, " OR "))
	return q, order
}

func (c *comparison) total(sql string) string {
	return "CAST(coalesce(sum(" + sql + "), 0) AS " + c.dialect.TypeName(warehouse.Type{Kind: warehouse.Integer}) + ")"
}

func integers(names ...string) (schema warehouse.Schema) {
	for _, name := range names {
		schema = append(schema, warehouse.Column{Name: name, Type: warehouse.Type{Kind: warehouse.Integer}})
	}
	return schema
}

// counts yields one row.
func (c *comparison) counts() warehouse.Query {
	q, _ := c.differing()
	q.Schema = integers("added", "removed", "changed")
	q.SQL = fmt.Sprintf("SELECT %s AS added, %s AS removed, %s AS changed %s",
		c.total("greatest(g.n1 - g.n0, 0)"), c.total("greatest(g.n0 - g.n1, 0)"), c.total("CASE WHEN g.n0 = g.n1 THEN 1 ELSE 0 END"), q.SQL)
	return q
}

// page yields n0, n1, and then both cells of each column.
func (c *comparison) page(offset int64, limit int) warehouse.Query {
	q, order := c.differing()
	q.Schema = integers("n0", "n1")
	for i, p := range c.columns {
		for side := range c.sides {
			q.Schema = append(q.Schema, warehouse.Column{Name: fmt.Sprintf("v%d_%d", side, i), Type: p.typeOn(side)})
		}
	}
	q.SQL = fmt.Sprintf("SELECT g.%s %s ORDER BY %s LIMIT %d OFFSET %d",
		strings.Join(q.Schema.Names(), ", g."), q.SQL, strings.Join(order, ", "), limit, offset)
	return q
}

// row reads one row of a page.
func (c *comparison) row(row *warehouse.Row) RowDiff {
	diff, shown := RowDiff{Change: Changed, Count: 1}, 1
	if more := (*row)[1].Int() - (*row)[0].Int(); more > 0 {
		diff = RowDiff{Change: Added, Count: more}
	} else if more < 0 {
		diff, shown = RowDiff{Change: Removed, Count: -more}, 0
	}
	set := func(cells *map[string]warehouse.Value, column string, v warehouse.Value) {
		if *cells == nil {
			*cells = map[string]warehouse.Value{}
		}
		(*cells)[column] = v
	}
	for i, p := range c.columns {
		cells := (*row)[2+2*i:]
		if len(c.key) > 0 && p.groups {
			set(&diff.Key, p.name, cells[shown])
		}
		changed := diff.Change == Changed && p.shared() && p.differ(cells[0], cells[1])
		if changed || diff.Change == Removed && p.on(0) {
			set(&diff.From, p.name, cells[0])
		}
		if changed || diff.Change == Added && p.on(1) {
			set(&diff.To, p.name, cells[1])
		}
	}
	return diff
}
