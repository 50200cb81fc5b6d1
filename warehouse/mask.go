package warehouse

import (
	"fmt"
	"slices"
	"strings"
)

// Mask hides rows of a relation's tables, which cannot be changed.
type Mask struct {
	// Table has the values to hide.
	Table Name
	// By are the columns that it is matched in. NULL matches NULL.
	By Schema
	// Covers is how many of the relation's first tables it applies to.
	Covers int
}

// renderTables writes the rows of r's tables that no mask hides. Neighbours that have the same masks share a join.
func (w *Warehouse) renderTables(r Relation, reads *[]Name) string {
	var parts []string
	for from := 0; from < len(r.Tables); {
		masks := slices.DeleteFunc(slices.Clone(r.Masks), func(m Mask) bool { return m.Covers <= from })
		to := len(r.Tables)
		for _, m := range masks {
			to = min(to, m.Covers)
		}
		parts = append(parts, w.renderMasked(r.Schema, r.Tables[from:to], masks, reads))
		from = to
	}
	return strings.Join(parts, " UNION ALL ")
}

func (w *Warehouse) renderMasked(schema Schema, tables []Name, masks []Mask, reads *[]Name) string {
	d := w.Dialect()
	if len(masks) == 0 {
		return w.stack(d.selectList(schema), tables, reads)
	}
	needed := schema.Names()
	for _, m := range masks {
		for _, name := range m.By.Names() {
			if !slices.Contains(needed, name) {
				needed = append(needed, name)
			}
		}
	}
	sql := w.stack(d.QuoteAll(needed), tables, reads)
	for len(masks) > 0 {
		by := masks[0].By
		var alike []Name
		masks = slices.DeleteFunc(masks, func(m Mask) bool {
			if m.By.Equal(by) {
				alike = append(alike, m.Table)
			}
			return m.By.Equal(by)
		})
		sql = w.antiJoin(sql, by, alike, reads)
	}
	return "SELECT " + d.selectList(schema) + " FROM (" + d.Fence(sql) + ")"
}

// antiJoin leaves out the rows of sql that match a row of the masks.
func (w *Warehouse) antiJoin(sql string, by Schema, masks []Name, reads *[]Name) string {
	d, join := w.Dialect(), "ANTI JOIN"
	if d == ClickHouse {
		join = "LEFT ANTI JOIN"
	}
	values, matches := make([]string, len(by)), make([]string, len(by))
	for i, c := range by {
		alias := fmt.Sprintf(`"#%d"`, i)
		values[i] = d.Identity(d.Quote(c.Name), c.Type) + " AS " + alias
		matches[i] = d.NotDistinct(d.Identity(`"#kept".`+d.Quote(c.Name), c.Type), `"#mask".`+alias)
	}
	return fmt.Sprintf(`SELECT "#kept".* FROM (%s) AS "#kept" %s (%s) AS "#mask" ON %s`,
		sql, join, w.stack(strings.Join(values, ", "), masks, reads), strings.Join(matches, " AND "))
}

// stack selects the same list from each table.
func (w *Warehouse) stack(list string, tables []Name, reads *[]Name) string {
	parts := make([]string, len(tables))
	for i, name := range tables {
		parts[i] = "SELECT " + list + " FROM " + w.driver.Qualify(name)
		if !slices.Contains(*reads, name) {
			*reads = append(*reads, name)
		}
	}
	return strings.Join(parts, " UNION ALL ")
}
