package demand

import (
	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// addComparisons gives each of the query's comparisons to the table of its first operand.
func (o *Outline) addComparisons(needs map[string]Need, tables map[string]warehouse.Schema) {
	for _, c := range compared.Find(o.Tree, tables).Comparisons {
		name := c.Operands[0].Table
		need, narrowed := needs[name]
		if !narrowed {
			need.Columns = tables[name].Names()
		}
		need.Comparisons = append(need.Comparisons, c)
		needs[name] = need
	}
}
