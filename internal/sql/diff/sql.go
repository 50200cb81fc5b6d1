package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// A diff's SQL stacks the rows of both sides and groups them, where a join would miss a key that holds
// NULL. A group has n0 rows from the first side and n1 from the second, and cell i of side s is in
// the column vs_i.

// pairedColumn is a column with its type on each side, which is zero on a side that lacks it.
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
	exact := func(t warehouse.Type) bool { return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal }
	return exact(p.types[0]) && exact(p.types[1])
}

// differ compares two of the column's values in Go, as [Diff.identity] does in SQL.
func (p pairedColumn) differ(a, b warehouse.Value) bool {
	if p.exact() && !a.IsNull() && !b.IsNull() {
		return !a.Decimal().Equal(b.Decimal())
	}
	return a != b
}

// identity is an expression of one type on both sides, which is equal where the values are. Across
// a change of type only integers and decimals can be equal.
func (d *Diff) identity(sql string, p pairedColumn, side int) string {
	t, dialect := p.types[side], d.wh.Dialect()
	if p.types[0] == p.types[1] || !p.shared() {
		return dialect.Identity(sql, p.typeOn(side))
	}
	text := "CAST(" + dialect.Identity(sql, t) + " AS " + dialect.TypeName(warehouse.Type{Kind: warehouse.String}) + ")"
	switch {
	case !p.exact():
		return fmt.Sprintf("('%d' || %s)", side, text)
	case t.Scale > 0 && dialect == warehouse.DuckDB:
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
func (d *Diff) stacked(side int) string {
	items := []string{fmt.Sprintf(`%d AS "the side"`, side)}
	for i, p := range d.columns {
		cells := [2]string{d.wh.Dialect().Null(p.typeOn(0)), d.wh.Dialect().Null(p.typeOn(1))}
		if p.on(side) {
			cells[side] = "t." + d.wh.Dialect().Quote(p.name)
		}
		items = append(items, fmt.Sprintf(`%s AS "cell 0 %d", %s AS "cell 1 %[2]d"`, cells[0], i, cells[1]))
		if p.groups {
			items = append(items, fmt.Sprintf(`%s AS "identity %d"`, d.identity(cells[side], p, side), i))
		}
	}
	return fmt.Sprintf("SELECT %s FROM side%d AS t", strings.Join(items, ", "), side)
}

// differing returns a query whose SQL is FROM and WHERE, for the groups g that differ, and the
// terms that put them in order.
func (d *Diff) differing() (q warehouse.Query, order []string) {
	var stack, groups []string
	for side := range d.sides {
		if relation := d.sides[side]; relation.Schema != nil {
			stack = append(stack, d.stacked(side))
			q.With = append(q.With, warehouse.Binding{Name: fmt.Sprintf("side%d", side), Relation: relation})
		}
	}
	items := []string{d.total(`1 - u."the side"`) + " AS n0", d.total(`u."the side"`) + " AS n1"}
	conditions := []string{"g.n0 <> g.n1"}
	for i, p := range d.columns {
		items = append(items, fmt.Sprintf(`any_value(u."cell 0 %d") AS v0_%[1]d, any_value(u."cell 1 %[1]d") AS v1_%[1]d`, i))
		if p.groups {
			groups, order = append(groups, fmt.Sprintf(`u."identity %d"`, i)), append(order, fmt.Sprintf("g.k%d", i))
			items = append(items, fmt.Sprintf(`u."identity %d" AS k%[1]d`, i))
		} else if p.shared() {
			conditions = append(conditions, fmt.Sprintf("coalesce(%s <> %s, (g.v0_%d IS NULL) <> (g.v1_%[3]d IS NULL))",
				d.identity(fmt.Sprintf("g.v0_%d", i), p, 0), d.identity(fmt.Sprintf("g.v1_%d", i), p, 1), i))
		}
	}
	if !slices.ContainsFunc(d.columns, pairedColumn.shared) {
		// Rows with no column in common are never the same, even if they hold only NULLs.
		groups, order = append(groups, `u."the side"`), append(order, "g.n1")
	}
	q.SQL = fmt.Sprintf("FROM (SELECT %s FROM (%s) AS u GROUP BY %s) AS g WHERE %s",
		strings.Join(items, ", "), strings.Join(stack, " UNION ALL "), strings.Join(groups, ", "), strings.Join(conditions, " OR "))
	return q, order
}

func (d *Diff) total(sql string) string {
	return "CAST(coalesce(sum(" + sql + "), 0) AS " + d.wh.Dialect().TypeName(warehouse.Type{Kind: warehouse.Integer}) + ")"
}

func integers(names ...string) (schema warehouse.Schema) {
	for _, name := range names {
		schema = append(schema, warehouse.Column{Name: name, Type: warehouse.Type{Kind: warehouse.Integer}})
	}
	return schema
}

// countQuery yields one row: the numbers of added, removed and changed rows.
func (d *Diff) countQuery() warehouse.Query {
	q, _ := d.differing()
	q.Schema = integers("added", "removed", "changed")
	added, removed := d.total("greatest(g.n1 - g.n0, 0)"), d.total("greatest(g.n0 - g.n1, 0)")
	changed := d.total("CASE WHEN g.n0 = g.n1 THEN 1 ELSE 0 END")
	q.SQL = fmt.Sprintf("SELECT %s AS added, %s AS removed, %s AS changed %s", added, removed, changed, q.SQL)
	return q
}

// pageQuery yields n0, n1, and then both cells of each column.
func (d *Diff) pageQuery(offset int64, limit int) warehouse.Query {
	q, order := d.differing()
	q.Schema = integers("n0", "n1")
	for i, p := range d.columns {
		for side := range d.sides {
			q.Schema = append(q.Schema, warehouse.Column{Name: fmt.Sprintf("v%d_%d", side, i), Type: p.typeOn(side)})
		}
	}
	q.SQL = fmt.Sprintf("SELECT g.%s %s ORDER BY %s LIMIT %d OFFSET %d",
		strings.Join(q.Schema.Names(), ", g."), q.SQL, strings.Join(order, ", "), limit, offset)
	return q
}
