package warehouse

import (
	"fmt"
	"slices"
	"strings"
)

// roomyDigits is how many digits before the point a decimal is read with, where a query needs room for more after it.
const roomyDigits = 20

// narrowDecimals reads q's decimals with fewer digits. DuckDB's driver refuses to mix decimals of 38 digits that have
// different scales, since the engine would round them. Narrower ones mix exactly, and a value too large for them fails.
func narrowDecimals(q Query) Query {
	q.With = slices.Clone(q.With)
	for i, b := range q.With {
		columns := make([]string, len(b.Relation.Schema))
		for at, c := range b.Relation.Schema {
			columns[at] = DuckDB.Quote(c.Name)
			if digits := roomyDigits + c.Type.Scale; c.Type.Kind == Decimal && digits < MaxDigits {
				columns[at] = fmt.Sprintf("CAST(%s AS DECIMAL(%d,%d)) AS %[1]s", columns[at], digits, c.Type.Scale)
			}
		}
		narrowed := Query{SQL: "SELECT " + strings.Join(columns, ", ") + " FROM t", With: []Binding{{"t", b.Relation}}}
		q.With[i].Relation = Relation{Schema: b.Relation.Schema, Query: &narrowed}
	}
	return q
}
