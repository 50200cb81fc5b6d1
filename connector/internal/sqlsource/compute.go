package sqlsource

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Exact is what a source needs to filter, order and total rows exactly as Vintage would. The source must put NULL
// last in a descending order.
type Exact struct {
	// Value is an expression that compares as the column's values do once they have arrived, or is empty if there is
	// none. Unfit, unless it is empty, is true of a row for which that does not hold.
	Value func(ref string, c connector.SourceColumn) (value, unfit string)
	// Literal writes a filter's constant for comparing with a Value. It is empty if it cannot.
	Literal func(f connector.Filter) string
	// Fail is an expression that the source refuses to compute where a condition is true.
	Fail func(condition string) string
	// Total, if set, writes a sum, min or max that is NULL over no rows and never wraps.
	Total func(value string, t connector.Total) string
	// Types, if set, is a query for the name and the type that each of a table's columns has now.
	Types func(connector.TableName) string
}

// Computes implements [connector.Computer].
func (s *Source) Computes(r connector.Read) bool {
	if s.Dialect.Exact.Value == nil {
		return false
	}
	_, exact := s.Dialect.computeSQL(r)
	return exact
}

// computation collects the parts of an exact read.
type computation struct {
	Dialect
	conditions, unfit []string
	// exact is cleared by anything that the source might do otherwise than Vintage.
	exact bool
}

// computeSQL writes an exact read, and tells whether it can be.
func (d Dialect) computeSQL(r connector.Read) (string, bool) {
	c := &computation{Dialect: d, exact: true}
	for _, f := range r.Filters {
		c.conditions = append(c.conditions, c.value(f.Column)+" "+f.Op+" "+c.literal(f))
	}
	for _, m := range r.Matches {
		c.match(m)
	}
	if r.Totals != nil {
		return c.totals(r), c.exact
	}
	var columns, order []string
	for i, column := range r.Columns {
		columns = append(columns, d.Select("t."+d.Quote(column.Name), column)+" AS "+alias(i))
	}
	for _, by := range r.Order {
		switch value := c.value(by.Column); {
		case by.Descending:
			order = append(order, value+" DESC")
		case slices.Contains(r.Table.Key, by.Column.Name): // It is never NULL, and this form can use its index.
			order = append(order, value)
		default:
			order = append(order, "("+value+") IS NULL", value)
		}
	}
	sql := "SELECT " + strings.Join(columns, ", ") + c.from(r) + Clause(" ORDER BY ", order, ", ")
	return sql + " LIMIT " + strconv.Itoa(r.Limit), c.exact && r.Limit > 0
}

func alias(index int) string { return "vintage_" + strconv.Itoa(index+1) }

// Clause joins some items after a keyword. It is empty if there are none.
func Clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}

func (c *computation) value(column connector.SourceColumn) string {
	value, unfit := c.Exact.Value("t."+c.Quote(column.Name), column)
	c.exact = c.exact && value != ""
	if unfit != "" && !slices.Contains(c.unfit, unfit) {
		c.unfit = append(c.unfit, unfit)
	}
	return value
}

func (c *computation) literal(f connector.Filter) string {
	literal := c.Exact.Literal(f)
	c.exact = c.exact && literal != ""
	return literal
}

func (c *computation) match(m connector.Match) {
	var literals []string
	for _, v := range m.Values {
		literals = append(literals, c.literal(connector.Filter{Column: m.Column, Op: "=", Value: v}))
	}
	value := "(" + c.value(m.Column) + ")"
	if m.Op != warehouse.In {
		c.conditions = append(c.conditions, value+" "+string(m.Op))
		return
	}
	// ClickHouse converts the items of IN by other rules than it compares by.
	c.exact = c.exact && len(literals) <= maxListed
	c.conditions = append(c.conditions, "("+value+" = "+strings.Join(literals, " OR "+value+" = ")+")")
}

// from follows every call of value. The conditions of a plain read come first, since they can use an index. Among
// the rows that pass those, one that is unfit fails the read, and then the rows themselves decide.
func (c *computation) from(r connector.Read) string {
	where := c.Dialect.conditions(Statement{Filters: r.Filters, Matches: r.Matches})
	if len(c.unfit) == 0 {
		where = append(where, c.conditions...)
	} else {
		unfit, passes := strings.Join(c.unfit, " OR "), strings.Join(append(c.conditions, "1 = 1"), " AND ")
		where = append(where, "CASE WHEN "+unfit+" THEN "+c.Exact.Fail("("+unfit+")")+" ELSE "+passes+" END")
	}
	return " FROM " + Qualify(r.Table.TableName, c.Quote) + " AS t" + Clause(" WHERE ", where, " AND ")
}

func (c *computation) totals(r connector.Read) string {
	var columns, values, groups []string
	for i, t := range r.Totals {
		value, yielded := "*", r.Columns[i]
		if t.Column.Name != "" {
			value = c.value(t.Column)
		}
		switch {
		case t.Function == "":
			groups = append(groups, value)
		case t.Function == "count":
			value = "coalesce(count(" + value + "), 0)"
		case c.Exact.Total != nil:
			value = c.Exact.Total(value, t)
		default:
			value = t.Function + "(" + value + ")"
		}
		if t.Function == "sum" {
			yielded.Native = "" // It is wider than its column.
		}
		values = append(values, value+" AS vintage_total_"+strconv.Itoa(i+1))
		columns = append(columns, c.Select("t.vintage_total_"+strconv.Itoa(i+1), yielded)+" AS "+alias(i))
	}
	inner := "SELECT " + strings.Join(values, ", ") + c.from(r) + Clause(" GROUP BY ", groups, ", ")
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + inner + ") AS t"
}

// checkTypes refuses an exact read of a table in which a column has changed its type since discovery.
func (s *Session) checkTypes(ctx context.Context, r connector.Read) error {
	types := s.Source.Dialect.Exact.Types
	if !r.Exact || types == nil {
		return nil
	}
	var name, native string
	now := map[string]string{}
	if err := s.Each(ctx, types(r.Table.TableName), func() { now[name] = native }, &name, &native); err != nil {
		return err
	}
	if slices.ContainsFunc(r.Table.Columns, func(c connector.SourceColumn) bool { return now[c.Name] != c.Native }) {
		return fault.Invalid("", "a column has changed since it was discovered")
	}
	return nil
}
