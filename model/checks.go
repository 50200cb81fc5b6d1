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

// typedCheck is a check that has been typed against its own table. Its Columns are normalized. Other tables
// are looked up when it is saved, and when it runs.
type typedCheck struct {
	Check
	field string
	// table is the name of the one that is checked, and schema has its hidden columns too.
	table  string
	schema warehouse.Schema
	// shown are the columns whose values a failure samples.
	shown warehouse.Schema
	// condition is a Condition's own, or for a Reference what makes two rows match.
	condition written
	values    []warehouse.Value

	// The rest is known only when saving.

	// other is the input that a Reference reads, and downstream names the table if it is no input.
	other      input
	downstream string
	// volatileSQL says that a SELECT reads the clock, or is random.
	volatileSQL bool
}

func (c typedCheck) volatile() bool {
	return c.volatileSQL || c.condition.Expr != nil && c.condition.Volatile()
}

func (c typedCheck) refersToAnother() bool {
	return c.Kind == Reference && naming.Name(c.Table) != c.table
}

// addChecks compiles the checks on a table. A column with no type already has a fault, and is skipped.
func (q *compiler) addChecks(table string, schema warehouse.Schema, checks []Check) {
	if len(checks) > maxChecks {
		q.faults.Add("checks", "there are at most %d checks", maxChecks)
		return
	}
	for i, check := range checks {
		c := typedCheck{Check: check, field: fault.Index("checks", i), table: naming.Name(table), schema: schema}
		if !slices.Contains([]CheckKind{NotNull, Unique, AcceptedValues, Reference, Condition, RowCount, SQL}, c.Kind) {
			q.faults.Add(c.field+".kind", "must be not_null, unique, accepted_values, reference, condition, row_count or sql")
			continue
		}
		q.checkFields(c)
		switch c.Kind {
		case NotNull, Unique:
			q.typeColumns(&c, schema)
		case AcceptedValues:
			q.typeValues(&c, schema)
		case Reference:
			q.typeReference(&c)
		case Condition:
			q.typeCondition(&c, c.table, schema)
		case RowCount:
			q.checkBounds(c)
		}
		q.checks = append(q.checks, c)
	}
}

// checkFields refuses a field that the check's kind would ignore.
func (q *compiler) checkFields(c typedCheck) {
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
		{"sql", c.SQL != "", []CheckKind{SQL}},
	} {
		if f.given && !slices.Contains(f.kinds, c.Kind) {
			q.faults.Add(c.field+"."+f.name, "a %s check has no use for it", c.Kind)
		}
	}
}

func isTyped(c warehouse.Column) bool { return c.Type.Kind != 0 }

// selectTyped returns the columns that the texts mean, and whether they all exist and have types.
func (q *compiler) selectTyped(field string, schema warehouse.Schema, texts []string) (warehouse.Schema, bool) {
	names, err := schema.FindNames(texts...)
	selected, _ := schema.Select(names...)
	q.faults.Merge(field, err)
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		q.faults.Add(field, "a column is named twice")
	}
	return selected, err == nil && all(selected, isTyped)
}

func (q *compiler) typeColumns(c *typedCheck, schema warehouse.Schema) (ok bool) {
	if len(c.Columns) == 0 {
		q.faults.Add(c.field+".columns", "at least one column is required")
		return false
	}
	c.shown, ok = q.selectTyped(c.field+".columns", schema, c.Columns)
	if ok {
		c.Columns = c.shown.Names()
	}
	return ok
}

func (q *compiler) typeValues(c *typedCheck, schema warehouse.Schema) {
	if len(c.Values) == 0 {
		q.faults.Add(c.field+".values", "at least one value is required")
	}
	if len(c.Columns) > 1 {
		q.faults.Add(c.field+".columns", "accepted values are those of one column")
	}
	if !q.typeColumns(c, schema) {
		return
	}
	for i, text := range c.Values {
		v, err := warehouse.Parse(c.shown[0].Type, text)
		q.faults.Merge(fault.Index(c.field+".values", i), err)
		c.values = append(c.values, v)
	}
}

func (q *compiler) typeReference(c *typedCheck) {
	if len(c.References) == 0 {
		c.References = c.Columns
	}
	if !q.typeColumns(c, c.schema) {
		c.shown = nil
	}
	if len(c.References) != len(c.Columns) {
		q.faults.Add(c.field+".references", "there must be one for each of the columns")
		c.shown = nil
	}
	if !c.refersToAnother() {
		q.typeMatch(c, c.schema)
	}
}

// typeMatch types a reference against the columns of the table that it refers to, and normalizes its References.
func (q *compiler) typeMatch(c *typedCheck, theirs warehouse.Schema) {
	if c.shown == nil {
		return // Its own columns are at fault.
	}
	referenced, ok := q.selectTyped(c.field+".references", theirs, c.References)
	if !ok {
		return
	}
	c.References = referenced.Names()
	pairs := make([]string, len(c.Columns))
	for i := range pairs {
		pairs[i] = checkedAlias + `."` + c.Columns[i] + `" = ` + otherAlias + `."` + c.References[i] + `"`
	}
	scope := []expr.Source{{Alias: checkedAlias, Columns: c.shown}, {Alias: otherAlias, Columns: referenced}}
	matches, err := expr.Compile(strings.Join(pairs, " AND "), scope)
	c.condition.Expr = matches
	if err != nil {
		q.faults.Add(c.field+".references", "(%s) cannot be compared with (%s)", describeTypes(c.shown), describeTypes(referenced))
	}
}

func describeTypes(schema warehouse.Schema) string {
	return strings.Join(mapped(schema, func(c warehouse.Column) string { return c.Name + " " + c.Type.String() }), ", ")
}

func (q *compiler) typeCondition(c *typedCheck, table string, schema warehouse.Schema) {
	field := c.field + ".condition"
	if !all(schema, isTyped) {
		q.faults.Merge(field, expr.CheckSyntax(c.Condition))
		return
	}
	c.condition = q.condition(field, q.typeExprIn([]expr.Source{{Alias: table, Columns: schema}}, nil, field, c.Condition))
	if c.condition.Expr == nil {
		return
	}
	for _, ref := range c.condition.Columns() {
		c.shown = append(c.shown, schema[schema.Index(ref.Column)])
	}
	if len(c.shown) == 0 {
		q.faults.Add(field, "must read a column")
	}
}

func (q *compiler) checkBounds(c typedCheck) {
	switch {
	case c.Min == nil && c.Max == nil:
		q.faults.Add(c.field+".min", "min, max or both are required")
	case c.Min != nil && *c.Min < 0:
		q.faults.Add(c.field+".min", "cannot be negative")
	case c.Max != nil && *c.Max < 0:
		q.faults.Add(c.field+".max", "cannot be negative")
	case c.Min != nil && c.Max != nil && *c.Max < *c.Min:
		q.faults.Add(c.field+".max", "cannot be below min")
	}
}
