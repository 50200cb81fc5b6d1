package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// sets works on rows inside the warehouse. Equal rows count separately, and NULL equals NULL. After the first
// error, which err keeps, each result is empty. A condition reads its relation as t.
type sets struct {
	wh    *warehouse.Warehouse
	d     warehouse.Dialect
	lease *origin.Lease
	names int
	err   error
}

// bind gives a relation a name that no enclosing or enclosed query has.
func (s *sets) bind(r warehouse.Relation) warehouse.Binding {
	s.names++
	return warehouse.Binding{Name: fmt.Sprintf("vintage_rows_%d", s.names), Relation: r}
}

func (s *sets) ref(column string) string { return "t." + s.d.Quote(column) }

func (s *sets) query(schema warehouse.Schema, sql string, with ...warehouse.Binding) warehouse.Relation {
	return warehouse.Relation{Schema: schema, Query: &warehouse.Query{SQL: sql, With: with, Schema: schema}}
}

// where returns the rows for which a condition holds. The condition may read the bindings.
func (s *sets) where(r warehouse.Relation, condition string, with ...warehouse.Binding) warehouse.Relation {
	b := s.bind(r)
	return s.query(r.Schema, fmt.Sprintf("SELECT * FROM %s AS t WHERE %s", b.Name, condition), append(slices.Clip(with), b)...)
}

// reshape gives r's rows other columns. Each has its expression in values, or else r's column of that name, or NULL.
func (s *sets) reshape(r warehouse.Relation, schema warehouse.Schema, values map[string]string) warehouse.Relation {
	b, columns := s.bind(r), make([]string, len(schema))
	for i, c := range schema {
		value, given := values[c.Name]
		if !given {
			value = s.valueIn(r.Schema, c)
		}
		columns[i] = value + " AS " + s.d.Quote(c.Name)
	}
	return s.query(schema, fmt.Sprintf("SELECT %s FROM %s AS t", strings.Join(columns, ", "), b.Name), b)
}

func (s *sets) valueIn(schema warehouse.Schema, c warehouse.Column) string {
	if schema.Index(c.Name) < 0 {
		return s.d.Null(c.Type)
	}
	return s.ref(c.Name)
}

// union returns the rows of two relations that have the same columns.
func (s *sets) union(a, b warehouse.Relation) warehouse.Relation {
	first, second := s.bind(a), s.bind(b)
	return s.query(a.Schema, fmt.Sprintf("SELECT * FROM %s UNION ALL SELECT * FROM %s", first.Name, second.Name), first, second)
}

// both is the union of rows that have been counted. The second may be the zero value.
func (s *sets) both(a, b warehouse.Stored) warehouse.Stored {
	if b.Rows == 0 {
		return a
	}
	return warehouse.Stored{Relation: s.union(a.Relation, b.Relation), Rows: a.Rows + b.Rows}
}

// minus stores the rows of a that remain once each row of b has taken away one that equals it in some columns.
func (s *sets) minus(ctx context.Context, a warehouse.Stored, b warehouse.Relation, on []string) warehouse.Stored {
	if a.Rows == 0 {
		return a
	}
	var ofA, ofB, identity, result []string
	for i, c := range a.Schema {
		alias := fmt.Sprintf("vintage_%d", i)
		ofA, result = append(ofA, s.ref(c.Name)+" AS "+alias), append(result, "t."+alias+" AS "+s.d.Quote(c.Name))
		if slices.Contains(on, c.Name) {
			ofB, identity = append(ofB, s.ref(c.Name)+" AS "+alias), append(identity, s.d.Identity("t."+alias, c.Type))
		} else {
			ofB = append(ofB, s.d.Null(c.Type)+" AS "+alias)
		}
	}
	first, second := s.bind(a.Relation), s.bind(b)
	// Among equal rows, b's n come first, and the next n are those that they take away.
	sql := fmt.Sprintf(`SELECT %[1]s FROM (
	SELECT t.*, row_number() OVER (PARTITION BY %[2]s ORDER BY t.vintage_takes DESC) AS vintage_place,
		sum(t.vintage_takes) OVER (PARTITION BY %[2]s) AS vintage_taken
	FROM (SELECT %[3]s, 0 AS vintage_takes FROM %[4]s AS t UNION ALL SELECT %[5]s, 1 AS vintage_takes FROM %[6]s AS t) AS t
) AS t WHERE t.vintage_place > 2 * t.vintage_taken`,
		strings.Join(result, ", "), strings.Join(identity, ", "), strings.Join(ofA, ", "), first.Name, strings.Join(ofB, ", "), second.Name)
	return s.store(ctx, s.query(a.Schema, sql, first, second))
}

// match pairs off the rows of a and b that are equal in some columns, and returns what remains of each.
func (s *sets) match(ctx context.Context, a, b warehouse.Stored, on []string) (restOfA, restOfB warehouse.Stored) {
	if a.Rows == 0 || b.Rows == 0 {
		return a, b
	}
	return s.minus(ctx, a, b.Relation, on), s.minus(ctx, b, a.Relation, on)
}

// inRanges is the condition that a column's value is in one of the ranges. It is never NULL.
func (s *sets) inRanges(column string, ranges []Range) string {
	ref, conditions := s.ref(column), []string{"false"}
	for _, r := range ranges {
		condition := ref + " IS NOT NULL"
		if r.Null {
			condition = ref + " IS NULL"
		}
		if !r.After.IsNull() {
			condition += " AND " + ref + " > " + s.d.Literal(r.After)
		}
		if !r.UpTo.IsNull() {
			condition += " AND " + ref + " <= " + s.d.Literal(r.UpTo)
		}
		conditions = append(conditions, condition)
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

func (s *sets) store(ctx context.Context, r warehouse.Relation) (stored warehouse.Stored) {
	if s.err == nil {
		stored, s.err = s.lease.Build(ctx, s.wh.Scan(r))
	}
	if s.err != nil {
		return warehouse.Stored{Relation: warehouse.Relation{Schema: r.Schema}}
	}
	return stored
}

// counted returns r with its number of rows, and stores nothing.
func (s *sets) counted(ctx context.Context, r warehouse.Relation) warehouse.Stored {
	return warehouse.Stored{Relation: r, Rows: s.count(ctx, r)}
}

// aggregate returns the values of some aggregates, all of one type, over r.
func (s *sets) aggregate(ctx context.Context, r warehouse.Relation, t warehouse.Type, values ...string) warehouse.Row {
	b, schema := s.bind(r), make(warehouse.Schema, len(values))
	for i := range values {
		schema[i] = warehouse.Column{Name: fmt.Sprintf("vintage_%d", i), Type: t}
		values[i] += " AS " + schema[i].Name
	}
	var rows []warehouse.Row
	if s.err == nil {
		sql := fmt.Sprintf("SELECT %s FROM %s AS t", strings.Join(values, ", "), b.Name)
		rows, s.err = s.wh.QueryAll(ctx, *s.query(schema, sql, b).Query)
	}
	if s.err != nil {
		return make(warehouse.Row, len(values))
	}
	return rows[0]
}

func (s *sets) count(ctx context.Context, r warehouse.Relation) int64 {
	return s.aggregate(ctx, r, warehouse.Type{Kind: warehouse.Integer}, "CAST(count(*) AS BIGINT)")[0].Int()
}

// extent returns the least and the greatest value of a column, which are NULL if it has none.
func (s *sets) extent(ctx context.Context, r warehouse.Relation, c warehouse.Column) (least, greatest warehouse.Value) {
	row := s.aggregate(ctx, r, c.Type, "min("+s.ref(c.Name)+")", "max("+s.ref(c.Name)+")")
	return row[0], row[1]
}
