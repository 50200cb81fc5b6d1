package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// stackKey returns the columns by which the same row is known in all tables of a stack: the first key that one of them
// declares and all have the columns of. It is nil if there is none, or if the rows are known to differ.
func (q *compiledQuery) stackKey(s typedSource) warehouse.Schema {
	// The key of a query that does not group is proved of its joined rows, so it says what the same row is.
	if len(s.tables) == 1 || s.ownKeys || q.keyGiven && !q.grouped {
		return nil
	}
	for _, t := range s.tables {
		key := slices.DeleteFunc(slices.Clone(s.Columns), func(c warehouse.Column) bool {
			own, _ := t.counterpart(c)
			return !slices.Contains(t.declaredKey, own.Name) || !all(s.tables, func(other input) bool {
				_, err := s.stacked(other, c)
				return err == nil
			})
		})
		if len(key) > 0 && len(key) == len(t.declaredKey) {
			return key
		}
	}
	return nil
}

// proveStacks fails if two tables of a stack both give a row of the same key. Other values may differ, as they do between
// an archived row and its later state.
func (e evaluation) proveStacks(ctx context.Context) error {
	for _, s := range e.sources {
		key := e.stackKey(s)
		if key == nil {
			continue
		}
		// Most stacks do not overlap at all, which needs no joins to see.
		alone := s
		alone.parent, alone.condition = "", written{}
		row, err := e.firstOverlap(ctx, compiledQuery{sources: []typedSource{alone}}, s, key)
		if row != nil && len(e.sources)+len(e.filters) > 1 {
			row, err = e.firstOverlap(ctx, *e.compiledQuery, s, key)
		}
		if err != nil {
			return err
		}
		if row != nil {
			return fault.Invalid("", "%s and %s both have a row whose key (%s) is %s, so their stack would count it twice: leave it out "+
				"of one, or if each table numbers its own rows give the source own_keys: true", s.tables[row[0].Int()].Name,
				s.tables[row[1].Int()].Name, strings.Join(key.Names(), ", "), strings.Join(mapped(row[2:], quoteValue), ", "))
		}
	}
	return nil
}

// firstOverlap finds, among q's joined rows, a key that two tables of a stack have. It gives their positions, and then the key.
func (e evaluation) firstOverlap(ctx context.Context, q compiledQuery, s typedSource, key warehouse.Schema) (warehouse.Row, error) {
	q.columns = slices.Clone(q.columns)
	var names, selected []string
	for i, c := range key {
		value := expr.ColumnOf(expr.Ref{Alias: s.Alias, Column: c.Name}, c.Type)
		q.columns = append(q.columns, typedColumn{expr: written{Expr: value}})
		names, selected = append(names, numbered(i)), append(selected, value.SQL(e.target)+" AS "+numbered(i))
	}
	position := expr.ColumnOf(expr.Ref{Alias: s.Alias, Column: stackPosition}, integerType).SQL(e.target)
	sql := fmt.Sprintf(`SELECT CAST(min("#table") AS %[1]s), CAST(max("#table") AS %[1]s), %[2]s
FROM (SELECT %[3]s AS "#table", %[4]s %[5]s)
WHERE %[6]s IS NOT NULL GROUP BY %[2]s HAVING min("#table") < max("#table") ORDER BY %[2]s LIMIT 1`,
		e.target.Dialect.TypeName(integerType), strings.Join(names, ", "), position, strings.Join(selected, ", "),
		q.fromSQL(e.target, nil, anyOrder), strings.Join(names, " IS NOT NULL OR "))
	schema := slices.Concat(warehouse.Schema{{Name: "#first", Type: integerType}, {Name: "#last", Type: integerType}}, key)
	rows, err := e.wh.QueryAll(ctx, warehouse.Query{SQL: sql, With: e.with, Schema: schema})
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}
