package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// bindModel leaves Active to the workspace, which shows and sets the table's own state.
func bindModel(b binder, m *model.Model) {
	bindHeading(b, &m.Name, &m.Label, &m.Description, &m.Keywords, &m.Private)
	bindSchedule(b, &m.Schedule, &m.Retention, &m.FreshWithin)
	bindLine(b, "grain", &m.Grain)
	bindLine(b, "object", &m.Object)
	bindFlag(b, "published", &m.Published)
	bindRows(b, "sources", &m.Sources, bindSource)
	bindRows(b, "columns", &m.Columns, bindColumn)
	bindRows(b, "filters", &m.Filters, bindFilter)
	bindRows(b, "measures", &m.Measures, bindMeasure)
	bindRows(b, "checks", &m.Checks, bindCheck)
}

func bindRollup(b binder, r *model.Rollup) {
	bindHeading(b, &r.Name, &r.Label, &r.Description, &r.Keywords, &r.Private)
	bindSchedule(b, &r.Schedule, &r.Retention, &r.FreshWithin)
	bindLine(b, "model", &r.Model)
	bindLine(b, "table", &r.Table)
	bindRows(b, "dimensions", &r.Dimensions, bindRollupColumn)
	bindRows(b, "measures", &r.Measures, bindRollupColumn)
	bindRows(b, "filters", &r.Filters, bindFilter)
	bindRows(b, "checks", &r.Checks, bindCheck)
}

func bindView(b binder, v *model.View) {
	bindHeading(b, &v.Name, &v.Label, &v.Description, &v.Keywords, &v.Private)
	bindLine(b, "grain", &v.Grain)
	bindRows(b, "sources", &v.Sources, bindSource)
	bindRows(b, "columns", &v.Columns, bindColumn)
	bindRows(b, "filters", &v.Filters, bindFilter)
	bindRows(b, "order", &v.Order, func(b binder, sort *warehouse.Sort) {
		bindLine(b, "column", &sort.Column)
		bindFlag(b, "descending", &sort.Descending)
	})
}

func bindDerived(b binder, d *model.Derived) {
	bindHeading(b, &d.Name, &d.Label, &d.Description, &d.Keywords, &d.Private)
	bindSchedule(b, &d.Schedule, &d.Retention, &d.FreshWithin)
	bindText(b, "sql", &d.SQL)
	bindLine(b, "dialect", &d.Dialect)
	bindList(b, "key", &d.Key)
	bindList(b, "repeats", &d.Repeats)
	bindFlag(b, "own_keys", &d.OwnKeys)
	bindRows(b, "columns", &d.Columns, bindDescription)
	bindRows(b, "checks", &d.Checks, bindCheck)
}

func bindCapture(b binder, c *connector.Capture) {
	bindHeading(b, &c.Name, &c.Label, &c.Description, &c.Keywords, &c.Private)
	bindSchedule(b, &c.Schedule, &c.Retention, &c.FreshWithin)
	bindLine(b, "connection", &c.Connection)
	bindText(b, "query", &c.Query)
	bindList(b, "key", &c.Key)
	bindLine(b, "mode", &c.Mode)
	bindLine(b, "cursor", &c.Cursor)
	bindFlag(b, "append_changes", &c.AppendChanges)
	bindDuration(b, "keep_rows", &c.KeepRows)
	bindCount(b, "max_rows", &c.MaxRows)
	bindDuration(b, "timeout", &c.Timeout)
	bindTypes(b, &c.Types)
	bindRows(b, "columns", &c.Columns, bindDescription)
}

func bindHeading(b binder, name, label, description *string, keywords *[]string, private *bool) {
	bindLine(b, "name", name)
	bindLine(b, "label", label)
	bindText(b, "description", description)
	bindList(b, "keywords", keywords)
	if b.drawing() || number(b.v.value("base")) <= 0 {
		bindFlag(b, "private", private)
	} else {
		*private = b.v.private(*private)
	}
}

func bindSchedule(b binder, schedule *string, retention, freshWithin *catalog.Duration) {
	bindLine(b, "schedule", schedule)
	bindDuration(b, "retention", retention)
	bindDuration(b, "fresh_within", freshWithin)
}

func bindSource(b binder, s *model.Source) {
	bindLine(b, "table", &s.Table)
	bindLine(b, "alias", &s.Alias)
	bindLine(b, "join", &s.Join)
	bindLine(b, "parent", &s.Parent)
	bindText(b, "condition", &s.Condition)
	bindList(b, "stack", &s.Stack)
	bindFlag(b, "own_keys", &s.OwnKeys)
}

// bindNaming ties the name and label of a row. A new name ends the old label, which would otherwise go on being shown
// in its place. The row then starts from that, so that the label can be typed again.
func bindNaming[T any](b binder, row *T, name, label *string) {
	oldName, oldLabel := *name, *label
	bindLine(b, "name", name)
	bindLine(b, "label", label)
	if oldName != "" && oldLabel != "" && *label == oldLabel && naming.Name(*name) != naming.Name(oldName) {
		*label = ""
		b.v.typed.Set(b.input("label"), "")
		b.v.typed.Set(b.input("was"), asJSON(row))
	}
}

func bindRollupColumn(b binder, c *model.Column) {
	bindNaming(b, c, &c.Name, &c.Label)
	bindText(b, "description", &c.Description)
	bindText(b, "expr", &c.Expr)
	bindLine(b, "aggregate", &c.Aggregate)
}

func bindMeasure(b binder, m *model.Measure) {
	bindNaming(b, m, &m.Name, &m.Label)
	bindText(b, "description", &m.Description)
	bindText(b, "expr", &m.Expr)
	bindLine(b, "aggregate", &m.Aggregate)
	bindText(b, "filter", &m.Filter)
	bindFlag(b, "repeats", &m.Repeats)
}

// Aggregates are the choices for a column or a measure.
func (form) Aggregates() []option {
	return options("=None", "sum=Sum", "count=Count", "count_distinct=Count distinct", "avg=Average", "min=Minimum", "max=Maximum",
		"median=Median", "stddev=Std. deviation")
}

func bindDescription(b binder, c *catalog.ColumnDescription) {
	bindLine(b, "name", &c.Name)
	bindText(b, "description", &c.Description)
}

func bindColumn(b binder, c *model.Column) {
	bindRollupColumn(b, c)
	bindFlag(b, "key", &c.Key)
	bindFlag(b, "repeats", &c.Repeats)
	hidden := hiddenColumn(*c)
	bindFlag(b, "hidden", &hidden)
	if hidden != hiddenColumn(*c) {
		c.Visible = new(!hidden)
	}
}

func hiddenColumn(c model.Column) bool { return c.Visible != nil && !*c.Visible }

func bindFilter(b binder, condition *string) { bindText(b, "", condition) }

func bindCheck(b binder, c *model.Check) {
	bindLine(b, "kind", &c.Kind)
	bindList(b, "columns", &c.Columns)
	bindList(b, "values", &c.Values)
	bindLine(b, "table", &c.Table)
	bindList(b, "references", &c.References)
	bindText(b, "condition", &c.Condition)
	bindText(b, "sql", &c.SQL)
	bindCount(b, "min", &c.Min)
	bindCount(b, "max", &c.Max)
	bindFlag(b, "warn", &c.Warn)
}

func bindTypes(b binder, field *map[string]warehouse.Type) {
	bindInput(b, "types", asLines.Replace(columnLines(*field)), field, func(string) (map[string]warehouse.Type, error) {
		return b.v.columnTypes("types", b.faults), nil
	})
}
