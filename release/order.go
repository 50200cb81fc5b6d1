package release

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// inOrder reads a lease's one table in the order of its key, or else of all its columns, and tells
// whether that takes a sort.
func (r *Releases) inOrder(lease *origin.Lease, v catalog.Version) (q warehouse.Query, sorts bool, err error) {
	relation, terms := lease.Sources[0].Relation, totalOrder(r.wh.Dialect(), v)
	sorted, err := r.storedInOrder(lease.Context(), relation, v.Key, terms)
	if q = r.wh.Scan(relation); !sorted {
		q.SQL += " ORDER BY " + strings.Join(terms, ", ")
	}
	return q, !sorted, err
}

func totalOrder(dialect warehouse.Dialect, v catalog.Version) (terms []string) {
	names := v.Key
	if len(names) == 0 {
		names = v.Columns.Names()
	}
	for _, name := range names {
		column, t := "t."+dialect.Quote(name), v.Columns[v.Columns.Index(name)].Type
		if terms = append(terms, column); t.Kind == warehouse.Float {
			terms = append(terms, compare.Identity(dialect, column, t)) // Otherwise 0 and -0 would tie.
		}
	}
	return terms
}

// storedInOrder tells whether a scan needs no sort. Only DuckDB
// promises to scan a table in the order in which it was written.
func (r *Releases) storedInOrder(ctx context.Context, relation warehouse.Relation, key, terms []string) (bool, error) {
	const mostTerms = 16 // Each nests the condition deeper.
	if r.wh.Dialect() != warehouse.DuckDB || len(key) == 0 || len(terms) > mostTerms || relation.Query != nil || len(relation.Tables) != 1 {
		return false, nil
	}
	// The first row has none before it, and so is not after one. Any other such row ends the scan.
	after := "false"
	for i := len(terms) - 1; i >= 0; i-- {
		after = fmt.Sprintf("(%[1]s > lag(%[1]s) OVER () OR %[1]s = lag(%[1]s) OVER () AND %[2]s)", terms[i], after)
	}
	q := r.wh.Scan(relation)
	q.SQL, q.Schema = "SELECT 1 FROM t QUALIFY "+after+" IS NOT TRUE LIMIT 2", foundColumn
	found, err := r.wh.QueryAll(ctx, q)
	return len(found) < 2, err
}

// foundColumn is the schema of a query that only tells whether it has a row.
var foundColumn = warehouse.Schema{{Name: "found", Type: warehouse.Type{Kind: warehouse.Integer}}}
