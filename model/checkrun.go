package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

const checkSamples = 5

// runChecks runs every check. Those that fail are reported together, or as warnings if they are marked so.
func runChecks(ctx context.Context, wh *warehouse.Warehouse, job *origin.Job, built warehouse.Stored, checks []typedCheck) error {
	var faults fault.List
	for _, c := range checks {
		problem, err := c.run(ctx, wh, job, built)
		if errors.Is(err, catalog.ErrInvalid) {
			problem = "the check cannot be computed: " + err.Error()
		} else if err != nil {
			return err
		}
		switch {
		case problem == "":
		case c.Warn:
			job.Warn("%s: %s", c.field, problem)
		default:
			faults.Add(c.field, "%s", problem)
		}
	}
	return faults.Err()
}

// run describes how the rows fail the check, if they do.
func (c typedCheck) run(ctx context.Context, wh *warehouse.Warehouse, job *origin.Job, built warehouse.Stored) (string, error) {
	if c.Kind == RowCount {
		return c.countProblem(built.Rows), nil
	}
	other := built.Relation
	if at := slices.IndexFunc(job.Sources, func(s *origin.Source) bool { return s.Table.Name == c.other.Name }); at >= 0 {
		other = job.Sources[at].Relation
	}
	rows, err := wh.QueryAll(ctx, warehouse.Query{
		SQL:    c.failuresSQL(wh, expr.Target{Dialect: wh.Dialect(), Now: job.Started}),
		With:   []warehouse.Binding{{Name: "#built", Relation: built.Relation}, {Name: "#other", Relation: other}},
		Schema: slices.Concat(c.shown, warehouse.Schema{{Name: "#rows", Type: integerType}, {Name: "#all", Type: integerType}}),
	})
	if err != nil || len(rows) == 0 {
		return "", err
	}
	samples := mapped(rows, func(row warehouse.Row) string {
		return compare.BadKey{Key: row[:len(c.shown)], Rows: row[len(c.shown)].Int()}.String()
	})
	return fmt.Sprintf("%s, and fails on %d of %d rows: %s has %s", c.rule(), rows[0][len(c.shown)+1].Int(), built.Rows,
		list(c.shown.Names()), strings.Join(samples, "; ")), nil
}

func (c typedCheck) countProblem(rows int64) string {
	switch {
	case c.Min != nil && rows < *c.Min:
		return fmt.Sprintf("the row count must be at least %d, and is %d", *c.Min, rows)
	case c.Max != nil && rows > *c.Max:
		return fmt.Sprintf("the row count must be at most %d, and is %d", *c.Max, rows)
	}
	return ""
}

func (c typedCheck) rule() string {
	switch c.Kind {
	case NotNull:
		return list(c.Columns) + " must not be NULL"
	case Unique:
		return list(c.Columns) + " must be unique"
	case AcceptedValues:
		return list(c.Columns) + " must be an accepted value"
	case Reference:
		return list(c.Columns) + " must match " + list(c.References) + " of " + c.Table
	}
	return c.condition.text + " must hold"
}

func list(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// failuresSQL selects the first values that fail, each with its count of rows and that of them all.
func (c typedCheck) failuresSQL(wh *warehouse.Warehouse, t expr.Target) string {
	alias := checkedAlias
	if c.Kind == Condition {
		alias = c.condition.Columns()[0].Alias
	}
	alias = t.Dialect.Quote(alias)
	columns := mapped(c.shown, func(column warehouse.Column) string { return alias + "." + t.Dialect.Quote(column.Name) })
	present := strings.Join(columns, " IS NOT NULL AND ") + " IS NOT NULL"
	var join, where, having string
	switch c.Kind {
	case NotNull:
		where = "NOT (" + present + ")"
	case Unique:
		where, having = present, " HAVING count(*) > 1"
	case AcceptedValues:
		where = present + c.unacceptedSQL(wh, columns[0])
	case Reference:
		other, referenced := t.Dialect.Quote(otherAlias), t.Dialect.QuoteAll(c.References)
		join = fmt.Sprintf(` LEFT JOIN (SELECT DISTINCT %s FROM "#other") AS %s ON %s`, referenced, other, c.condition.SQL(t))
		where = present + " AND " + other + "." + t.Dialect.Quote(c.References[0]) + " IS NULL"
	default:
		where = "NOT (" + c.condition.SQL(t) + ")"
	}
	const failures = `SELECT %[1]s, count(*), CAST(sum(count(*)) OVER () AS %[2]s) FROM "#built" AS %[3]s%[4]s ` +
		`WHERE %[5]s GROUP BY %[1]s%[6]s ORDER BY %[1]s LIMIT %[7]d`
	return fmt.Sprintf(failures, strings.Join(columns, ", "), t.Dialect.TypeName(integerType), alias, join, where, having, checkSamples)
}

// unacceptedSQL is a further condition: that the column has none of the accepted values. It leaves
// out a value that the warehouse cannot hold, which no row can have.
func (c typedCheck) unacceptedSQL(wh *warehouse.Warehouse, column string) string {
	var literals []string
	for _, v := range c.values {
		if wh.Check(v) == nil {
			literals = append(literals, wh.Dialect().Literal(v))
		}
	}
	if len(literals) == 0 {
		return ""
	}
	return " AND " + column + " NOT IN (" + strings.Join(literals, ", ") + ")"
}
