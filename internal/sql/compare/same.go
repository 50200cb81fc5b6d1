package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Same tells whether a and b have equal schemas and the same rows, each as many times, in any
// order. The comparison is exact, and runs in the engine. A key, if one is given, must be unique in both.
func Same(ctx context.Context, w *warehouse.Warehouse, a, b warehouse.Relation, key ...string) (bool, error) {
	if !a.Schema.Equal(b.Schema) {
		return false, nil
	}
	if differ, err := fingerprintsDiffer(ctx, w, a, b); err != nil || differ {
		return false, err
	}
	// A join takes a third of the time and memory of a grouping, but ClickHouse can spill only a grouping to disk.
	if len(key) > 0 && w.Dialect() == warehouse.DuckDB {
		return sameByKey(ctx, w, a, b, key)
	}
	d := w.Dialect()
	values, aliases := make([]string, len(a.Schema)), make([]string, len(a.Schema))
	for i, c := range a.Schema {
		aliases[i] = fmt.Sprintf("c%d", i)
		values[i] = d.Identity("t."+d.Quote(c.Name), c.Type) + " AS " + aliases[i]
	}
	differ, err := holds(ctx, w, a, b, fmt.Sprintf(
		`SELECT true FROM (SELECT %[1]s, 1 AS side FROM a AS t UNION ALL SELECT %[1]s, -1 AS side FROM b AS t)
GROUP BY %[2]s HAVING sum(side) <> 0 LIMIT 1`, strings.Join(values, ", "), strings.Join(aliases, ", ")))
	return err == nil && !differ, err
}

// sameByKey pairs the rows by their key, and counts the pairs that are identical.
func sameByKey(ctx context.Context, w *warehouse.Warehouse, a, b warehouse.Relation, key []string) (bool, error) {
	d := w.Dialect()
	paired, identical := []string{"true"}, []string{"true"}
	for _, c := range a.Schema {
		equal := d.NotDistinct(d.Identity("a."+d.Quote(c.Name), c.Type), d.Identity("b."+d.Quote(c.Name), c.Type))
		if slices.Contains(key, c.Name) {
			paired = append(paired, equal)
		} else {
			identical = append(identical, equal)
		}
	}
	return holds(ctx, w, a, b, fmt.Sprintf(
		"SELECT count(*) FILTER (%s) = greatest((SELECT count(*) FROM a), (SELECT count(*) FROM b)) FROM a JOIN b ON %s",
		strings.Join(identical, " AND "), strings.Join(paired, " AND ")))
}

// fingerprintsDiffer can prove that a and b differ, in a small part of the time that an exact
// comparison takes. A fingerprint is the sum of the rows' hashes.
func fingerprintsDiffer(ctx context.Context, w *warehouse.Warehouse, a, b warehouse.Relation) (bool, error) {
	d := w.Dialect()
	hash, values := "hash", make([]string, len(a.Schema))
	for i, c := range a.Schema {
		values[i] = d.Identity("t."+d.Quote(c.Name), c.Type)
		if d == warehouse.ClickHouse {
			// One NULL would make the row's hash NULL.
			hash, values[i] = "cityHash64", "ifNull(cityHash64("+values[i]+"), 0)"
		}
	}
	sum := fmt.Sprintf("coalesce(sum(%s(%s)), 0)", hash, strings.Join(values, ", "))
	return holds(ctx, w, a, b, fmt.Sprintf("SELECT (SELECT %[1]s FROM a AS t) <> (SELECT %[1]s FROM b AS t)", sum))
}

// holds runs a query over a and b, and tells whether it gives true.
func holds(ctx context.Context, w *warehouse.Warehouse, a, b warehouse.Relation, sql string) (bool, error) {
	rows, err := w.QueryAll(ctx, warehouse.Query{
		SQL:    sql,
		With:   []warehouse.Binding{{Name: "a", Relation: a}, {Name: "b", Relation: b}},
		Schema: warehouse.Schema{{Name: "holds", Type: warehouse.Type{Kind: warehouse.Boolean}}},
	})
	return len(rows) > 0 && rows[0][0].Bool(), err
}
