package demand

import (
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/warehouse"
)

// total reads a term as one of the table's columns, or as an aggregate of one that is the same wherever it is computed.
func (m mention) total(t Term) (Total, bool) {
	if t.Function == "count" && t.Column == nil {
		return Total{Function: t.Function}, true
	}
	column, ok := m.column(t.Column)
	switch kind := column.Type.Kind; t.Function {
	case "", "count", "min", "max":
	case "sum":
		ok = ok && (kind == warehouse.Integer || kind == warehouse.Decimal) // A sum of floats depends on their order.
	default:
		ok = false
	}
	return Total{Function: t.Function, Column: column.Name}, ok
}

// summary is nil unless the whole query only groups and totals the table's columns.
func (m mention) summary() *Summary {
	limit, offset, ok := m.window()
	if !ok || m.Select != m.outline.Top || len(m.outline.Selects) > 1 {
		return nil
	}
	s := &Summary{Limit: limit, Offset: offset}
	// place finds or adds a total. A bare column must be one that the rows are grouped by.
	place := func(t Term, groups bool) int {
		total, understood := m.total(t)
		at := slices.Index(s.Totals, total)
		if !understood || at < 0 && total.Function == "" && !groups {
			ok = false
		}
		if at >= 0 || !ok {
			return at
		}
		column := warehouse.Column{Name: "total_" + strconv.Itoa(len(s.Totals)+1), Type: warehouse.Type{Kind: warehouse.Integer}}
		if total.Function != "count" {
			column.Type = m.schema()[m.schema().Index(total.Column)].Type
		}
		s.Totals, s.Columns = append(s.Totals, total), append(s.Columns, column)
		return len(s.Totals) - 1
	}
	for _, key := range m.Groups {
		place(m.meaning(key, false), true)
	}
	for _, item := range m.Items {
		s.Shown = append(s.Shown, place(item, m.GroupByAll))
	}
	for _, key := range m.Order {
		if at := place(m.meaning(key.Term, !m.outline.ColumnsFirst), false); ok {
			s.Order = append(s.Order, warehouse.Sort{Column: s.Columns[at].Name, Descending: key.Descending})
		}
	}
	if !ok {
		return nil
	}
	return s
}
