package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// Computes implements [connector.Computer].
func (s *source) Computes(r connector.Read) bool {
	_, ok := computeSQL(r)
	return ok
}

// computeSQL writes an exact read, and tells whether it can be.
func computeSQL(r connector.Read) (string, bool) {
	c := &computation{exact: true}
	for _, f := range r.Filters {
		c.filter(f)
	}
	for _, m := range r.Matches {
		c.match(m)
	}
	var values, groups, order []string
	for _, total := range r.Totals {
		values = append(values, c.total(total))
		if total.Function == "" {
			groups = append(groups, strconv.Itoa(len(values)))
		}
	}
	if r.Totals == nil {
		for _, column := range r.Columns {
			// Under its own name, a converted value would hide its column from ORDER BY.
			values = append(values, selected(column)+" AS vintage_"+strconv.Itoa(len(values)+1))
		}
	}
	for _, by := range r.Order {
		order = append(order, c.sort(by))
	}
	sql := "SELECT " + strings.Join(values, ", ") + " FROM " + sqlsource.Qualify(r.Table.TableName, quote) + " AS " + sqlsource.Result +
		sqlsource.Clause(" WHERE ", c.conditions, " AND ") + sqlsource.Clause(" GROUP BY ", groups, ", ") +
		sqlsource.Clause(" ORDER BY ", order, ", ")
	if r.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(r.Limit)
	}
	return sql, c.exact
}

// computation collects the conditions of an exact read.
type computation struct {
	conditions []string
	// exact is cleared by anything that PostgreSQL might do otherwise than Vintage.
	exact bool
}

// typeCheck is an expression that compiles only while a column has a type that compares and adds as the
// discovered one does. It is empty for a type that PostgreSQL treats otherwise than Vintage.
func typeCheck(c connector.SourceColumn) string {
	switch name, kind := quote(c.Name), c.Type.Kind; {
	case c.Native == "oid" || c.Native == "money":
	case kind == warehouse.Integer || kind == warehouse.Decimal:
		return name + " % 1" // Floats have no remainder.
	case kind == warehouse.Boolean:
		return "NOT " + name
	case kind == warehouse.Date || kind == warehouse.Timestamp:
		return name + " = NULL::pg_catalog.date"
	case c.Native == "uuid":
		return name + " = NULL::pg_catalog.uuid"
	case textType.MatchString(c.Native):
		return name + ` COLLATE "C"`
	}
	return ""
}

// value is a column as an expression that is equal for two rows only if they arrive as the same value.
func (c *computation) value(column connector.SourceColumn) string {
	check := typeCheck(column)
	c.exact = c.exact && check != ""
	// The planner drops this condition, once it has compiled.
	if condition := "(true OR (" + check + ") IS NULL)"; !slices.Contains(c.conditions, condition) {
		c.conditions = append(c.conditions, condition)
	}
	if textType.MatchString(column.Native) {
		return comparer.Bytes(quote(column.Name), column)
	}
	return quote(column.Name)
}

func (c *computation) filter(f connector.Filter) {
	if f.Op == "=" {
		c.match(connector.Match{Column: f.Column, Op: warehouse.In, Values: []warehouse.Value{f.Value}})
		return
	}
	op := f.Op
	if op == "<>" {
		f.Op = "=" // Whatever can be tested for equality can be tested for its opposite.
	}
	c.exact = c.exact && literal(f) != ""
	c.conditions = append(c.conditions, c.value(f.Column)+" "+op+" "+literal(f))
}

func (c *computation) match(m connector.Match) {
	value, test := c.value(m.Column), matchTest(m)
	c.exact = c.exact && test != ""
	if name := quote(m.Column.Name); name != value {
		c.conditions = append(c.conditions, name+test) // This one can use an index.
	}
	c.conditions = append(c.conditions, value+test)
}

func (c *computation) total(t connector.Total) string {
	switch {
	case t.Function == "":
		return c.value(t.Column)
	case t.Column.Name == "":
		return "pg_catalog.count(*)"
	case t.Function != "count" && (t.Column.Type.Kind == warehouse.String || t.Column.Type.Kind == warehouse.Boolean):
		c.exact = false
	}
	return "pg_catalog." + t.Function + "(" + c.value(t.Column) + ")"
}

func (c *computation) sort(by connector.Sort) string {
	value := c.value(by.Column)
	c.exact = c.exact && !strings.HasPrefix(by.Column.Name, "vintage_") // ORDER BY would take it for an alias.
	if textType.MatchString(by.Column.Native) {
		value = "pg_catalog.convert_to(" + value + ", 'UTF8')" // The database's own encoding may have another order.
	}
	if by.Descending {
		return value + " DESC NULLS LAST"
	}
	return value
}

// matchTest is what follows the column in a match's condition, or nothing if PostgreSQL could leave out a row that passes.
func matchTest(m connector.Match) string {
	if m.Op != warehouse.In {
		if typeCheck(m.Column) == "" { // A composite value is NULL, for one, if its fields are.
			return ""
		}
		return " " + string(m.Op)
	}
	literals := make([]string, len(m.Values))
	for i, v := range m.Values {
		if literals[i] = literal(connector.Filter{Column: m.Column, Op: "=", Value: v}); literals[i] == "" {
			return ""
		}
	}
	return " IN (" + strings.Join(literals, ", ") + ")"
}
