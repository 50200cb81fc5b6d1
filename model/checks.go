package model

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// The aliases of the rows that are checked, and of those that they refer to.
const (
	checkedAlias = "checked"
	otherAlias   = "other"
)

// plannedCheck is a check that has been typed. Its Columns and References are normalized.
type plannedCheck struct {
	Check
	field string
	// shown are the columns whose values a failure samples.
	shown warehouse.Schema
	// condition is a Condition's own, or for a Reference what makes two rows match.
	condition written
	values    []warehouse.Value
	// other is the table that a Reference reads, unless that is the one being checked.
	other input
}

func (c plannedCheck) volatile() bool { return c.condition.Expr != nil && c.condition.Volatile() }

// addChecks plans the checks on a table. A column with no type is at fault, and is passed over.
func (p *planner) addChecks(table string, schema warehouse.Schema, checks []Check) {
	if len(checks) > maxChecks {
		p.faults.Add("checks", "there are at most %d checks", maxChecks)
		return
	}
	for i, check := range checks {
		c := plannedCheck{Check: check, field: fault.Index("checks", i)}
		p.checkFields(c)
		switch c.Kind {
		case NotNull, Unique:
			p.planColumns(&c, schema)
		case AcceptedValues:
			p.planValues(&c, schema)
		case Reference:
			p.planReference(&c, naming.Name(table), schema)
		case Condition:
			p.planCondition(&c, naming.Name(table), schema)
		case RowCount:
			p.planBounds(c)
		default:
			p.faults.Add(c.field+".kind", "must be not_null, unique, accepted_values, reference, condition or row_count")
		}
		p.checks = append(p.checks, c)
	}
}

// checkFields refuses a field that the check's kind would ignore.
func (p *planner) checkFields(c plannedCheck) {
	for _, f := range []struct {
		name  string
		given bool
		kinds []CheckKind
	}{
		{"columns", len(c.Columns) > 0, []CheckKind{NotNull, Unique, AcceptedValues, Reference}},
		{"values", len(c.Values) > 0, []CheckKind{AcceptedValues}},
		{"table", c.Table != "", []CheckKind{Reference}},
		{"references", len(c.References) > 0, []CheckKind{Reference}},
		{"condition", c.Condition != "", []CheckKind{Condition}},
		{"min", c.Min != nil, []CheckKind{RowCount}},
		{"max", c.Max != nil, []CheckKind{RowCount}},
	} {
		known := slices.Contains([]CheckKind{NotNull, Unique, AcceptedValues, Reference, Condition, RowCount}, c.Kind)
		if known && f.given && !slices.Contains(f.kinds, c.Kind) {
			p.faults.Add(c.field+"."+f.name, "a %s check has no use for it", c.Kind)
		}
	}
}

func normalized(names []string) []string {
	normal := make([]string, len(names))
	for i, name := range names {
		normal[i] = naming.Name(name)
	}
	return normal
}

// selectTyped returns the named columns, and whether they all exist and are sound.
func (p *planner) selectTyped(field string, schema warehouse.Schema, names []string) (warehouse.Schema, bool) {
	selected, err := schema.Select(names...)
	p.faults.Merge(field, err)
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		p.faults.Add(field, "a column is named twice")
	}
	return selected, err == nil && all(selected, func(c warehouse.Column) bool { return c.Type.Kind != 0 })
}

func (p *planner) planColumns(c *plannedCheck, schema warehouse.Schema) (ok bool) {
	if c.Columns = normalized(c.Columns); len(c.Columns) == 0 {
		p.faults.Add(c.field+".columns", "at least one column is required")
		return false
	}
	c.shown, ok = p.selectTyped(c.field+".columns", schema, c.Columns)
	return ok
}

func (p *planner) planValues(c *plannedCheck, schema warehouse.Schema) {
	if len(c.Values) == 0 {
		p.faults.Add(c.field+".values", "at least one value is required")
	}
	if len(c.Columns) > 1 {
		p.faults.Add(c.field+".columns", "accepted values are those of one column")
	}
	if !p.planColumns(c, schema) {
		return
	}
	for i, text := range c.Values {
		v, err := warehouse.Parse(c.shown[0].Type, text)
		p.faults.Merge(fault.Index(c.field+".values", i), err)
		c.values = append(c.values, v)
	}
}

func (p *planner) planReference(c *plannedCheck, table string, schema warehouse.Schema) {
	sound, found, theirs := p.planColumns(c, schema), true, schema
	if naming.Name(c.Table) != table {
		c.other, found = p.input(c.field+".table", c.Table)
		theirs = c.other.Columns
	}
	if c.References = normalized(c.References); len(c.References) == 0 {
		c.References = c.Columns
	}
	if len(c.References) != len(c.Columns) {
		p.faults.Add(c.field+".references", "there must be one for each of the columns")
		return
	}
	if !found || !sound {
		return
	}
	referenced, ok := p.selectTyped(c.field+".references", theirs, c.References)
	if !ok {
		return
	}
	pairs := make([]string, len(c.Columns))
	for i := range pairs {
		pairs[i] = checkedAlias + `."` + c.Columns[i] + `" = ` + otherAlias + `."` + c.References[i] + `"`
	}
	matches, err := expr.Compile(strings.Join(pairs, " AND "), []expr.Source{{Alias: checkedAlias, Columns: schema}, {Alias: otherAlias, Columns: referenced}})
	if c.condition.Expr = matches; err != nil {
		p.faults.Add(c.field+".references", "(%s) cannot be compared with (%s)", describeTypes(c.shown), describeTypes(referenced))
	}
}

func describeTypes(schema warehouse.Schema) string {
	described := make([]string, len(schema))
	for i, c := range schema {
		described[i] = c.Name + " " + c.Type.String()
	}
	return strings.Join(described, ", ")
}

func (p *planner) planCondition(c *plannedCheck, table string, schema warehouse.Schema) {
	field := c.field + ".condition"
	if !all(schema, func(c warehouse.Column) bool { return c.Type.Kind != 0 }) {
		p.faults.Merge(field, expr.CheckSyntax(c.Condition))
		return
	}
	c.condition = p.condition(field, p.compileIn([]expr.Source{{Alias: table, Columns: schema}}, nil, field, c.Condition))
	if c.condition.Expr == nil {
		return
	}
	for _, ref := range c.condition.Columns() {
		c.shown = append(c.shown, schema[schema.Index(ref.Column)])
	}
	if len(c.shown) == 0 {
		p.faults.Add(field, "must read a column")
	}
}

func (p *planner) planBounds(c plannedCheck) {
	switch {
	case c.Min == nil && c.Max == nil:
		p.faults.Add(c.field+".min", "min, max or both are required")
	case c.Min != nil && *c.Min < 0:
		p.faults.Add(c.field+".min", "cannot be negative")
	case c.Max != nil && *c.Max < 0:
		p.faults.Add(c.field+".max", "cannot be negative")
	case c.Min != nil && c.Max != nil && *c.Max < *c.Min:
		p.faults.Add(c.field+".max", "cannot be below min")
	}
}
