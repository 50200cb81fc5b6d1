package release

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// inOrder returns a query for a lease's one table in the order of its key, or else of all its columns.
// It reports whether the query has to sort.
func (r *Releases) inOrder(lease *origin.Lease, v catalog.Version) (q warehouse.Query, sorts bool, err error) {
	relation, terms := lease.Sources[0].Relation, totalOrder(r.wh.Dialect(), v)
	sorted, err := r.storedInOrder(lease.Context(), relation, v.Key, terms)
	q = r.wh.Scan(relation)
	if !sorted {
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
		terms = append(terms, column)
		if t.Kind == warehouse.Float {
			terms = append(terms, dialect.Identity(column, t)) // Otherwise 0 and -0 would tie.
		}
	}
	return terms
}

// storedInOrder reports whether a scan needs no sort. Only DuckDB promises to scan a table
// in the order in which it was written.
func (r *Releases) storedInOrder(ctx context.Context, relation warehouse.Relation, key, terms []string) (bool, error) {
	const mostTerms = 16 // Each nests the condition deeper.
	oneTable := relation.Query == nil && len(relation.Tables) == 1 && len(relation.Masks) == 0
	if r.wh.Dialect() != warehouse.DuckDB || len(key) == 0 || len(terms) > mostTerms || !oneTable {
		return false, nil
	}
	// The query finds rows that do not sort after the row before. The first row is always one, so two mean disorder.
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
