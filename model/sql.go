package model

import (
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/model/expr"
)

// selectSQL writes the plan over tables bound by their names. The result's columns are named by
// position, since ClickHouse would let a column's name shadow a source's.
func (p *plan) selectSQL(t expr.Target) string {
	var columns, grouping []string
	for i, c := range p.columns {
		columns = append(columns, c.expr.SQL(t)+" AS "+t.Dialect.Quote("#"+strconv.Itoa(i+1)))
		if p.grouped && !c.aggregates() {
			grouping = append(grouping, strconv.Itoa(i+1))
		}
	}
	sql := "SELECT " + strings.Join(columns, ",\n  ") + "\n" + p.fromSQL(t)
	if len(grouping) > 0 {
		sql += "\nGROUP BY " + strings.Join(grouping, ", ")
	}
	return sql
}

func (p *plan) fromSQL(t expr.Target) string {
	var sql strings.Builder
	for _, s := range p.sources {
		table := t.Dialect.Quote(s.table) + " AS " + t.Dialect.Quote(s.Alias)
		if s.parent == "" {
			sql.WriteString("FROM " + table)
		} else {
			sql.WriteString("\n" + strings.ToUpper(string(s.join)) + " JOIN " + table + " ON " + s.condition.SQL(t))
		}
	}
	keyword := "\nWHERE "
	for _, filter := range p.filters {
		sql.WriteString(keyword + filter.SQL(t))
		keyword = "\n  AND "
	}
	return sql.String()
}
