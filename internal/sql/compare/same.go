package compare

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Same tells whether a and b have equal schemas and the same rows, each as many times, in any
// order. The comparison is exact, and runs in the engine.
func Same(ctx context.Context, w *warehouse.Warehouse, a, b warehouse.Relation) (bool, error) {
	if !a.Schema.Equal(b.Schema) {
		return false, nil
	}
	if differ, err := fingerprintsDiffer(ctx, w, a, b); err != nil || differ {
		return false, err
	}
	d := w.Dialect()
	values, aliases := make([]string, len(a.Schema)), make([]string, len(a.Schema))
	for i, c := range a.Schema {
		aliases[i] = fmt.Sprintf("c%d", i)
		values[i] = d.Identity("t."+d.Quote(c.Name), c.Type) + " AS " + aliases[i]
	}
	rows, err := w.QueryAll(ctx, warehouse.Query{
		SQL: fmt.Sprintf(`SELECT true FROM (SELECT %[1]s, 1 AS side FROM a AS t UNION ALL SELECT %[1]s, -1 AS side FROM b AS t)
GROUP BY %[2]s HAVING sum(side) <> 0 LIMIT 1`, strings.Join(values, ", "), strings.Join(aliases, ", ")),
		With:   []warehouse.Binding{{Name: "a", Relation: a}, {Name: "b", Relation: b}},
		Schema: warehouse.Schema{{Name: "differs", Type: warehouse.Type{Kind: warehouse.Boolean}}},
	})
	return err == nil && len(rows) == 0, err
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
	rows, err := w.QueryAll(ctx, warehouse.Query{
		SQL:    fmt.Sprintf("SELECT (SELECT %[1]s FROM a AS t) <> (SELECT %[1]s FROM b AS t)", sum),
		With:   []warehouse.Binding{{Name: "a", Relation: a}, {Name: "b", Relation: b}},
		Schema: warehouse.Schema{{Name: "differs", Type: warehouse.Type{Kind: warehouse.Boolean}}},
	})
	return err == nil && rows[0][0].Bool(), err
}
