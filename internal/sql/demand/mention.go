package demand

import (
	"math"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// mention is one place where a FROM names a table.
type mention struct {
	*Select
	Table
	outline *Outline
	tables  map[string]warehouse.Schema
}

func (m mention) schema() warehouse.Schema { return m.tables[m.Name] }

// Needs returns what the query needs of the tables, which it takes by name. One that is left out is needed whole.
func (o *Outline) Needs(tables map[string]warehouse.Schema) map[string]Need {
	mentions := map[string][]mention{}
	for _, s := range o.Selects {
		for _, t := range s.From {
			if o.isTable(t, tables) {
				mentions[t.Name] = append(mentions[t.Name], mention{s, t, o, tables})
			}
		}
	}
	needs := map[string]Need{}
	for name, all := range mentions {
		need := Need{Columns: []string{}}
		for _, c := range tables[name] {
			if slices.ContainsFunc(all, func(m mention) bool { return m.mayRead(c.Name) }) {
				need.Columns = append(need.Columns, c.Name)
			}
		}
		// Every mention reads the same rows, so one cannot narrow them for another.
		if m := all[0]; len(all) == 1 && !m.Irregular && m.addFilters(&need) && m.Plain && len(m.From) == 1 {
			m.addLimit(&need)
			need.Summary = m.summary()
		}
		needs[name] = need
	}
	o.addComparisons(needs, tables)
	return needs
}

// isTable tells whether t is surely one of the tables, and its columns are known.
func (o *Outline) isTable(t Table, tables map[string]warehouse.Schema) bool {
	return len(tables[t.Name]) > 0 && !slices.Contains(o.Whole, t.Name)
}

// mayRead goes by names alone, anywhere in the query, so that it need not know the engine's rules of scope.
func (m mention) mayRead(column string) bool {
	return m.AllColumns || slices.ContainsFunc(m.outline.Names, func(name []string) bool {
		own := name[0] == m.Qualifier || name[0] == m.Name
		switch len(name) {
		case 1:
			return name[0] == column || own // A table's name alone is its whole row.
		case 2:
			return name[0] == column || own && name[1] == column
		}
		return slices.Contains(name, column)
	})
}

// column finds the table's column that a name in its own SELECT is sure to mean.
func (m mention) column(name []string) (warehouse.Column, bool) {
	if len(name) == 0 || len(name) > 2 || len(name) == 2 && name[0] != m.Qualifier {
		return warehouse.Column{}, false
	}
	last := name[len(name)-1]
	rivals := 0
	for _, t := range m.From {
		mayHave := !m.outline.isTable(t, m.tables) || m.tables[t.Name].Index(last) >= 0
		if len(name) == 1 && mayHave || len(name) == 2 && (t.Qualifier == name[0] || t.Name == name[0]) {
			rivals++
		}
	}
	at := m.schema().Index(last)
	if at < 0 || rivals != 1 || slices.Contains(m.Using, last) {
		return warehouse.Column{}, false
	}
	return m.schema()[at], true
}

// addFilters adds the conditions that are about the table, and tells whether those are all.
func (m mention) addFilters(need *Need) (all bool) {
	all = true
	for _, p := range m.Where {
		if !m.addFilter(need, p) {
			all = false
		}
	}
	return all
}

// addFilter may narrow either side of an outer join: a condition that NULL fails also rejects the rows
// that the join pads in place of those left out.
func (m mention) addFilter(need *Need, p Predicate) bool {
	column, ok := m.column(p.Column)
	op := warehouse.MatchOp(p.Op)
	if !ok || op == warehouse.IsNull && m.Outer {
		return false
	}
	var values []string
	for _, v := range p.Values {
		converted := As(v, column.Type)
		// ClickHouse converts the items of a list by other rules than it compares by.
		if converted.IsNull() || op == warehouse.In && v.Type().Kind == warehouse.Date && column.Type != v.Type() {
			return false
		}
		values = append(values, converted.String())
	}
	switch op {
	case warehouse.In, warehouse.IsNull, warehouse.IsNotNull:
		need.Matches = append(need.Matches, warehouse.Match{Column: column.Name, Op: op, Values: values})
	case Between:
		need.Filters = append(need.Filters,
			warehouse.Filter{Column: column.Name, Op: ">=", Value: values[0]},
			warehouse.Filter{Column: column.Name, Op: "<=", Value: values[1]})
	default:
		need.Filters = append(need.Filters, warehouse.Filter{Column: column.Name, Op: p.Op, Value: values[0]})
	}
	return true
}

// window returns the limit, which is zero if there is none, and the offset. It refuses a limit of zero, and an offset alone.
func (m mention) window() (limit, offset int, ok bool) {
	count := func(v warehouse.Value) int {
		if v.Type().Kind != warehouse.Integer || v.Int() < 0 || v.Int() > math.MaxInt32/2 {
			return -1
		}
		return int(v.Int())
	}
	switch {
	case m.Limit.IsNull():
		return 0, 0, m.Offset.IsNull()
	case !m.Offset.IsNull():
		offset = count(m.Offset)
	}
	limit = count(m.Limit)
	return limit, offset, limit > 0 && offset >= 0
}

// addLimit is for a SELECT of bare columns, which makes one row of each that passes.
func (m mention) addLimit(need *Need) {
	limit, offset, ok := m.window()
	computed := func(item Term) bool {
		total, ok := m.total(item)
		return !item.Star && (!ok || total.Function != "")
	}
	if !ok || limit == 0 || len(m.Groups) > 0 || m.GroupByAll || slices.ContainsFunc(m.Items, computed) {
		return
	}
	var order []warehouse.Sort
	for _, key := range m.Order {
		total, ok := m.total(m.meaning(key.Term, !m.outline.ColumnsFirst))
		if !ok || total.Function != "" {
			return
		}
		order = append(order, warehouse.Sort{Column: total.Column, Descending: key.Descending})
	}
	need.Order, need.Limit = order, limit+offset
}

// meaning returns the item that a term of GROUP BY or ORDER BY stands for, or else the term itself.
func (m mention) meaning(t Term, aliasesFirst bool) Term {
	starred := slices.ContainsFunc(m.Items, func(item Term) bool { return item.Star })
	if 0 < t.Position && t.Position <= len(m.Items) && !starred {
		return m.Items[t.Position-1]
	}
	if _, isColumn := m.column(t.Column); len(t.Column) != 1 || t.Function != "" || isColumn && !aliasesFirst {
		return t
	}
	named := slices.DeleteFunc(slices.Clone(m.Items), func(item Term) bool { return item.Alias != t.Column[0] })
	bare := func(item Term) bool {
		return item.Star || item.Alias == "" && item.Function == "" && slices.Contains(item.Column, t.Column[0])
	}
	switch {
	case len(named) == 0:
		return t
	case len(named) > 1 || slices.ContainsFunc(m.Items, bare):
		return Term{} // Several columns of the answer may have the name.
	}
	return named[0]
}
