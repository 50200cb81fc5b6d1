package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// BadKey is a key that several rows share, or that holds a NULL.
type BadKey struct {
	Key  warehouse.Row
	Rows int64
}

func (k BadKey) String() string {
	parts := make([]string, len(k.Key))
	for i, v := range k.Key {
		parts[i] = v.String()
		if v.Type().Kind == warehouse.String {
			parts[i] = fmt.Sprintf("%.80q", v.String())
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

// DescribeBadKeys is the message for a key that [BadKeys] has found fault with.
func DescribeBadKeys(key []string, bad []BadKey) string {
	samples := make([]string, len(bad))
	for i, k := range bad {
		samples[i] = k.String()
	}
	return fmt.Sprintf("the key (%s) must be unique and never NULL, but has %s", strings.Join(key, ", "), strings.Join(samples, "; "))
}

// BadKeys returns, in order, the first few values of the key columns that repeat or hold a
// NULL. The table's count of rows only chooses the method.
func BadKeys(ctx context.Context, w *warehouse.Warehouse, table warehouse.Stored, key []string) ([]BadKey, error) {
	const samples = 5
	schema, err := table.Schema.Select(key...)
	if err != nil {
		return nil, err
	}
	keys := table.Relation
	keys.Schema = schema
	allIntegers := !slices.ContainsFunc(schema, func(c warehouse.Column) bool { return c.Type.Kind != warehouse.Integer })
	if allIntegers && table.Rows > largeTable {
		if proved, err := bitmapProvesKey(ctx, w, keys); err != nil || proved {
			return nil, err
		}
	}
	columns := make([]string, len(key))
	for i, name := range key {
		columns[i] = "t." + w.Dialect().Quote(name)
	}
	list := strings.Join(columns, ", ")
	rows, err := w.QueryAll(ctx, warehouse.Query{
		SQL: fmt.Sprintf("SELECT %[1]s, count(*) FROM t GROUP BY %[1]s HAVING count(*) > 1 OR %[2]s IS NULL ORDER BY %[1]s LIMIT %[3]d",
			list, strings.Join(columns, " IS NULL OR "), samples),
		With:   []warehouse.Binding{{Name: "t", Relation: keys}},
		Schema: slices.Concat(schema, warehouse.Schema{{Name: "row count", Type: warehouse.Type{Kind: warehouse.Integer}}}),
	})
	bad := make([]BadKey, len(rows))
	for i, row := range rows {
		bad[i] = BadKey{Key: row[:len(key)], Rows: row[len(key)].Int()}
	}
	return bad, err
}

const (
	// Below largeTable rows, grouping takes no longer than the bitmap's two statements.
	largeTable = 50_000
	// A bitmap of keys has at most this many bits in all, and for each row.
	maxBitmap     = 1 << 28
	maxBitsPerRow = 256
)

// bitmapProvesKey tries to prove that r's integer columns are a key, which at millions of rows takes
// about an eighth of the time of grouping. If the integers lie close together, each possible row has a
// bit of its own, and the rows are a key if they set as many bits as there are rows. False means
// only that there was no proof.
func bitmapProvesKey(ctx context.Context, w *warehouse.Warehouse, r warehouse.Relation) (bool, error) {
	d, terms := w.Dialect(), []string{"count(*)"}
	for _, c := range r.Schema {
		terms = append(terms, fmt.Sprintf("count(t.%[1]s), min(t.%[1]s), max(t.%[1]s)", d.Quote(c.Name)))
	}
	found, err := integers(ctx, w, r, strings.Join(terms, ", "), 1+3*len(r.Schema))
	if err != nil || found[0].Int() == 0 {
		return err == nil, err
	}
	rows, bits, places := found[0].Int(), uint64(1), make([]string, len(r.Schema))
	for i, c := range r.Schema {
		present, least, most := found[1+3*i], found[2+3*i], found[3+3*i]
		if present.Int() < rows {
			return false, nil
		}
		places[i] = fmt.Sprintf("(t.%s - %s) * %d", d.Quote(c.Name), d.Literal(least), bits)
		span := uint64(most.Int()) - uint64(least.Int())
		bits *= span + 1
		if span >= maxBitmap || bits > min(maxBitmap, maxBitsPerRow*uint64(rows)) {
			return false, nil
		}
	}
	count := fmt.Sprintf("bit_count(bitstring_agg(%s, CAST(0 AS BIGINT), CAST(%d AS BIGINT)))", strings.Join(places, " + "), bits-1)
	if d == warehouse.ClickHouse {
		count = "groupBitmap(toUInt32(assumeNotNull(" + strings.Join(places, " + ") + ")))"
	}
	found, err = integers(ctx, w, r, count, 1)
	return err == nil && found[0].Int() == rows, err
}

// integers computes n aggregates over r, whose alias is t.
func integers(ctx context.Context, w *warehouse.Warehouse, r warehouse.Relation, aggregates string, n int) (warehouse.Row, error) {
	schema := make(warehouse.Schema, n)
	for i := range schema {
		schema[i] = warehouse.Column{Name: fmt.Sprint("n", i), Type: warehouse.Type{Kind: warehouse.Integer}}
	}
	rows, err := w.QueryAll(ctx, warehouse.Query{
		SQL:    "SELECT " + aggregates + " FROM t",
		With:   []warehouse.Binding{{Name: "t", Relation: r}},
		Schema: schema,
	})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}
