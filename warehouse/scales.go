package warehouse

import (
	"fmt"
	"slices"
	"strings"
)

// roomyDigits is how many digits before the point a decimal is read with, where a query needs room for more after it.
const roomyDigits = 20

// makeRoom reads q's decimals in types that mix exactly, since a driver refuses to mix those of 38 digits that have different
// scales. DuckDB would round them, so they get fewer digits, and too large a value fails. ClickHouse would wrap them, so they get more.
func makeRoom(q Query, d Dialect) Query {
	q.With = slices.Clone(q.With)
	for i, b := range q.With {
		columns := make([]string, len(b.Relation.Schema))
		for at, c := range b.Relation.Schema {
			columns[at] = d.Quote(c.Name)
			switch digits := roomyDigits + c.Type.Scale; {
			case c.Type.Kind != Decimal:
			case d == ClickHouse:
				columns[at] = fmt.Sprintf("toDecimal256(t.%s, %d) AS %[1]s", columns[at], c.Type.Scale)
			case digits < MaxDigits:
				columns[at] = fmt.Sprintf("CAST(%s AS DECIMAL(%d,%d)) AS %[1]s", columns[at], digits, c.Type.Scale)
			}
		}
		roomy := Query{SQL: "SELECT " + strings.Join(columns, ", ") + " FROM t", With: []Binding{{"t", b.Relation}}}
		q.With[i].Relation = Relation{Schema: b.Relation.Schema, Query: &roomy}
	}
	return q
}
