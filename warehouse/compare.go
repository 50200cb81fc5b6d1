package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Same tells whether a and b have equal schemas and the same rows, each as many times, in any
// order. The comparison is exact, and runs in the engine.
func (w *Warehouse) Same(ctx context.Context, a, b Relation) (bool, error) {
	if !a.Schema.Equal(b.Schema) {
		return false, nil
	}
	d := w.Dialect()
	values, aliases := make([]string, len(a.Schema)), make([]string, len(a.Schema))
	for i, c := range a.Schema {
		aliases[i] = fmt.Sprintf("c%d", i)
		values[i] = d.Identity("t."+d.Quote(c.Name), c.Type) + " AS " + aliases[i]
	}
	rows, err := w.QueryAll(ctx, Query{
		SQL: fmt.Sprintf(`SELECT true FROM (SELECT %[1]s, 1 AS side FROM a AS t UNION ALL SELECT %[1]s, -1 AS side FROM b AS t)
GROUP BY %[2]s HAVING sum(side) <> 0 LIMIT 1`, strings.Join(values, ", "), strings.Join(aliases, ", ")),
		With:   []Binding{{"a", a}, {"b", b}},
		Schema: Schema{{Name: "differs", Type: Type{Kind: Boolean}}},
	})
	return err == nil && len(rows) == 0, err
}

// BadKey is a key that several rows share, or that holds a NULL.
type BadKey struct {
	Key  Row
	Rows int64
}

func (k BadKey) String() string {
	parts := make([]string, len(k.Key))
	for i, v := range k.Key {
		parts[i] = v.String()
		if v.kind == String {
			parts[i] = fmt.Sprintf("%.80q", v.text)
		}
	}
	text := strings.Join(parts, ", ")
	if len(parts) > 1 {
		text = "(" + text + ")"
	}
	if k.Rows == 1 {
		return text + " on 1 row"
	}
	return fmt.Sprintf("%s on %d rows", text, k.Rows)
}

// BadKeys returns, in order, the first few values of the key columns that break the promise of a
// key: to be unique and never NULL.
func (w *Warehouse) BadKeys(ctx context.Context, r Relation, key []string) ([]BadKey, error) {
	const samples = 5
	schema, err := r.Schema.Select(key...)
	if err != nil {
		return nil, err
	}
	columns := make([]string, len(key))
	for i, name := range key {
		columns[i] = "t." + w.Dialect().Quote(name)
	}
	list := strings.Join(columns, ", ")
	rows, err := w.QueryAll(ctx, Query{
		SQL: fmt.Sprintf("SELECT %[1]s, count(*) FROM t GROUP BY %[1]s HAVING count(*) > 1 OR %[2]s IS NULL ORDER BY %[1]s LIMIT %[3]d",
			list, strings.Join(columns, " IS NULL OR "), samples),
		With:   []Binding{{"t", r}},
		Schema: slices.Concat(schema, Schema{{Name: "row count", Type: Type{Kind: Integer}}}),
	})
	bad := make([]BadKey, len(rows))
	for i, row := range rows {
		bad[i] = BadKey{Key: row[:len(key)], Rows: row[len(key)].Int()}
	}
	return bad, err
}

// DescribeBadKeys says what is wrong with a key, for whoever must mend it.
func DescribeBadKeys(key []string, bad []BadKey) string {
	samples := make([]string, len(bad))
	for i, k := range bad {
		samples[i] = k.String()
	}
	return fmt.Sprintf("the key (%s) must be unique and never NULL, but has %s", strings.Join(key, ", "), strings.Join(samples, "; "))
}
