package compare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Builder stores a query's rows in a new table, which lasts as long as the work that needs it.
type Builder interface {
	Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error)
}

// Sets combines relations inside the warehouse. Equal rows count separately.
type Sets struct {
	wh     *warehouse.Warehouse
	tables Builder
}

// NewSets returns one that keeps what it stores in the builder's tables.
func NewSets(wh *warehouse.Warehouse, tables Builder) Sets { return Sets{wh, tables} }

// Store copies r's rows to a table. A limit above zero stops after that many.
func (s Sets) Store(ctx context.Context, r warehouse.Relation, limit int64) (warehouse.Stored, error) {
	q := *over(r.Schema, "SELECT * FROM %s", r).Query
	if limit > 0 {
		q.SQL += " LIMIT " + strconv.FormatInt(limit, 10)
	}
	return s.Build(ctx, q)
}

// Build stores the rows of a query that has a Schema. The result has that schema, even with names that no table can have.
func (s Sets) Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error) {
	stored, err := s.tables.Build(ctx, q)
	if err != nil || stored.Schema.Equal(q.Schema) {
		stored.Schema = q.Schema
		return stored, err
	}
	d, columns := s.wh.Dialect(), make([]string, len(q.Schema))
	for i, c := range q.Schema {
		columns[i] = "t." + d.Quote(stored.Schema[i].Name) + " AS " + d.Quote(c.Name)
	}
	stored.Relation = over(q.Schema, "SELECT "+literally(strings.Join(columns, ", "))+" FROM %s AS t", stored.Relation)
	return stored, nil
}

// Union has the rows of all the relations, in the columns of the first.
func Union(relations ...warehouse.Relation) warehouse.Relation {
	schema := relations[0].Schema
	relations = slices.DeleteFunc(slices.Clone(relations), func(r warehouse.Relation) bool { return r.Query == nil && len(r.Tables) == 0 })
	if len(relations) == 0 {
		return warehouse.Relation{Schema: schema}
	}
	for i := range relations {
		relations[i].Schema = schema
	}
	if len(relations) == 1 {
		return relations[0]
	}
	return over(schema, strings.Join(slices.Repeat([]string{"SELECT * FROM %s"}, len(relations)), " UNION ALL "), relations...)
}

// Matching has the rows that equal one of the others in the named columns, as [Equal] has it.
func (s Sets) Matching(rows, others warehouse.Relation, by []string) warehouse.Relation {
	return s.filter(rows, "SEMI JOIN", others, by)
}

// NotMatching has the rows that [Sets.Matching] leaves out.
func (s Sets) NotMatching(rows, others warehouse.Relation, by []string) warehouse.Relation {
	return s.filter(rows, "ANTI JOIN", others, by)
}

func (s Sets) filter(rows warehouse.Relation, join string, others warehouse.Relation, by []string) warehouse.Relation {
	d := s.wh.Dialect()
	if d == warehouse.ClickHouse {
		join = "LEFT " + join
	}
	values, matches := make([]string, len(by)), make([]string, len(by))
	for i, name := range by {
		values[i] = "o." + d.Quote(name) + " AS " + numbered(i)
		matches[i] = Equal(d, "t."+d.Quote(name), "o."+numbered(i), rows.Schema[rows.Schema.Index(name)].Type)
	}
	sql := "SELECT t.* FROM %s AS t " + join + " (SELECT " + literally(strings.Join(values, ", ")) + " FROM %s AS o) AS o ON " +
		literally(strings.Join(matches, " AND "))
	return over(rows.Schema, d.Fence(sql), rows, others)
}

// Equal writes the condition that two values of type t fall in one group: NULL equals NULL, NaN equals NaN, and 0 equals -0.
func Equal(d warehouse.Dialect, a, b string, t warehouse.Type) string {
	if t.Kind == warehouse.Float {
		a, b = d.Identity("("+a+" + 0e0)", t), d.Identity("("+b+" + 0e0)", t)
	}
	return d.NotDistinct(a, b)
}

// Minus stores the rows of a that are left once each row of b has taken away one that is identical.
func (s Sets) Minus(ctx context.Context, a, b warehouse.Relation) (warehouse.Stored, error) {
	d := s.wh.Dialect()
	var signed, kept, identity, result []string
	for i, c := range a.Schema {
		value := "t." + numbered(i)
		signed, result = append(signed, "t."+d.Quote(c.Name)+" AS "+numbered(i)), append(result, `t."#value`+strconv.Itoa(i)+`"`)
		identity = append(identity, d.Identity(value, c.Type))
		if c.Type.Kind == warehouse.Float {
			value = "any_value(" + value + ")"
		}
		kept = append(kept, value+` AS "#value`+strconv.Itoa(i)+`"`)
	}
	repeat := `, unnest(system.main.range(CAST(t."#times" AS BIGINT)))` // A bare range has a limit.
	if d == warehouse.ClickHouse {
		repeat = ` ARRAY JOIN range(toUInt64(assumeNotNull(t."#times"))) AS "#copy"`
	}
	columns := literally(strings.Join(signed, ", "))
	both := "SELECT " + columns + `, 1 AS "#sign" FROM %s AS t UNION ALL SELECT ` + columns + `, -1 AS "#sign" FROM %s AS t`
	surplus := "SELECT " + strings.Join(kept, ", ") + `, sum(t."#sign") AS "#times" FROM (` + both + ") AS t GROUP BY " +
		strings.Join(identity, ", ") + ` HAVING sum(t."#sign") > 0`
	b.Schema = a.Schema
	return s.Build(ctx, *over(a.Schema, "SELECT "+strings.Join(result, ", ")+" FROM ("+surplus+") AS t"+repeat, a, b).Query)
}

// Net takes from each of two sets of rows what they have in common. Their counts must be exact. It stores what it changes.
func (s Sets) Net(ctx context.Context, a, b warehouse.Stored) (restOfA, restOfB warehouse.Stored, err error) {
	if a.Rows == 0 || b.Rows == 0 {
		return a, b, nil
	}
	if restOfB, err = s.Minus(ctx, b.Relation, a.Relation); err != nil {
		return a, b, err
	}
	switch common := b.Rows - restOfB.Rows; common {
	case 0:
		return a, restOfB, nil
	case a.Rows:
		return warehouse.Stored{Relation: warehouse.Relation{Schema: a.Schema}}, restOfB, nil
	}
	restOfA, err = s.Minus(ctx, a.Relation, b.Relation)
	return restOfA, restOfB, err
}

func numbered(i int) string { return `"#` + strconv.Itoa(i) + `"` }

// literally keeps a text, which may hold a user's names, from being read as a format.
func literally(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// over is a query whose format has a %s for each relation. No query inside those has the names that it gives them,
// since ClickHouse can confuse two that are nested.
func over(schema warehouse.Schema, format string, relations ...warehouse.Relation) warehouse.Relation {
	q, level := &warehouse.Query{Schema: schema}, 0
	for _, r := range relations {
		level = max(level, depth(r))
	}
	names := make([]any, len(relations))
	for i, r := range relations {
		name := fmt.Sprintf("#set %d %d", level, i)
		q.With, names[i] = append(q.With, warehouse.Binding{Name: name, Relation: r}), `"`+name+`"`
	}
	q.SQL = fmt.Sprintf(format, names...)
	return warehouse.Relation{Schema: schema, Query: q}
}

func depth(r warehouse.Relation) (levels int) {
	if r.Query == nil {
		return 0
	}
	for _, b := range r.Query.With {
		levels = max(levels, depth(b.Relation))
	}
	return levels + 1
}
