package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// bindModel leaves Active to the workspace, which shows and sets the table's own state.
func bindModel(b binder, m *model.Model) {
	bindHeading(b, &m.Name, &m.Label, &m.Description, &m.Keywords, &m.Private)
	bindSchedule(b, &m.Schedule, &m.Retention)
	bindLine(b, "grain", &m.Grain)
	bindLine(b, "object", &m.Object)
	bindFlag(b, "published", &m.Published)
	bindRows(b, "sources", &m.Sources, bindSource)
	bindRows(b, "columns", &m.Columns, bindColumn)
	bindRows(b, "filters", &m.Filters, bindFilter)
	bindRows(b, "checks", &m.Checks, bindCheck)
}

func bindRollup(b binder, r *model.Rollup) {
	bindHeading(b, &r.Name, &r.Label, &r.Description, &r.Keywords, &r.Private)
	bindSchedule(b, &r.Schedule, &r.Retention)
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
	bindSchedule(b, &d.Schedule, &d.Retention)
	bindText(b, "sql", &d.SQL)
	bindLine(b, "dialect", &d.Dialect)
	bindList(b, "key", &d.Key)
	bindRows(b, "checks", &d.Checks, bindCheck)
}

func bindCapture(b binder, c *connector.Capture) {
	bindHeading(b, &c.Name, &c.Label, &c.Description, &c.Keywords, &c.Private)
	bindSchedule(b, &c.Schedule, &c.Retention)
	bindLine(b, "connection", &c.Connection)
	bindText(b, "query", &c.Query)
	bindList(b, "key", &c.Key)
	bindLine(b, "mode", &c.Mode)
	bindLine(b, "cursor", &c.Cursor)
	bindDuration(b, "keep_rows", &c.KeepRows)
	bindCount(b, "max_rows", &c.MaxRows)
	bindDuration(b, "timeout", &c.Timeout)
	bindTypes(b, &c.Types)
}

func bindHeading(b binder, name, label, description *string, keywords *[]string, private *bool) {
	bindLine(b, "name", name)
	bindLine(b, "label", label)
	bindText(b, "description", description)
	bindList(b, "keywords", keywords)
	bindFlag(b, "private", private)
}

func bindSchedule(b binder, schedule *string, retention *catalog.Duration) {
	bindLine(b, "schedule", schedule)
	bindDuration(b, "retention", retention)
}

func bindSource(b binder, s *model.Source) {
	bindLine(b, "table", &s.Table)
	bindLine(b, "alias", &s.Alias)
	bindLine(b, "join", &s.Join)
	bindLine(b, "parent", &s.Parent)
	bindText(b, "condition", &s.Condition)
	bindList(b, "stack", &s.Stack)
}

func bindRollupColumn(b binder, c *model.Column) {
	bindLine(b, "name", &c.Name)
	bindLine(b, "label", &c.Label)
	bindText(b, "expr", &c.Expr)
	bindLine(b, "aggregate", &c.Aggregate)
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
	bindInput(b, "types", asLines.Replace(typeLines(*field)), field, func(string) (map[string]warehouse.Type, error) {
		return b.v.columnTypes("types", b.faults), nil
	})
}
