package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

const checkSamples = 5

// runChecks runs every check, and those that tables upstream have deferred to this one. Those that fail are reported
// together, or as warnings if they are marked so.
func runChecks(ctx context.Context, wh *warehouse.Warehouse, job *origin.Job, built warehouse.Stored, checks []typedCheck) error {
	r := &checkRun{held: hold(wh, job.Sources, job.Started), job: job, built: built}
	for _, c := range checks {
		if slices.ContainsFunc(job.Refers, func(deferred meta.Reference) bool { return deferred.Field == c.field }) {
			continue
		}
		problem, err := r.run(ctx, c)
		if err := r.report(c.field, c.Warn, problem, err); err != nil {
			return err
		}
	}
	// A preview may have only some of the rows.
	for i := 0; job.Limit == 0 && i < len(job.Sources); i++ {
		if err := r.runDeferred(ctx, job.Sources[i]); err != nil {
			return err
		}
	}
	return r.faults.Err()
}

// checkRun checks the rows that a job has built.
type checkRun struct {
	held
	job    *origin.Job
	built  warehouse.Stored
	faults fault.List
}

// report keeps the outcome of a check, and returns an error that is not the check's own.
func (r *checkRun) report(field string, warn bool, problem string, err error) error {
	if errors.Is(err, catalog.ErrInvalid) {
		problem = "the check cannot be computed: " + err.Error()
	} else if err != nil {
		return err
	}
	switch {
	case problem == "":
	case warn:
		r.job.Warn("%s: %s", field, problem)
	default:
		r.faults.Add(field, "%s", problem)
	}
	return nil
}

// run describes how the rows fail a check, if they do.
func (r *checkRun) run(ctx context.Context, c typedCheck) (string, error) {
	switch {
	case c.Kind == RowCount:
		return c.countProblem(r.built.Rows), nil
	case c.Kind == SQL:
		return r.runSelect(ctx, c)
	case !c.refersToAnother():
		return r.failures(ctx, c, r.built, r.built.Relation)
	}
	other, rows, err := r.input(c.Table)
	if err != nil {
		return "", err
	}
	var q compiler
	q.typeMatch(&c, other.Columns)
	if err := q.faults.Err(); err != nil {
		return "", err
	}
	return r.failures(ctx, c, r.built, rows)
}

// runDeferred checks that the built rows have all that an input's deferred checks refer to.
func (r *checkRun) runDeferred(ctx context.Context, s *origin.Source) error {
	for _, ref := range s.Row.Shape.DeferredTo(r.job.Table.Name) {
		var problem string
		c, err := typeDeferred(ref, s.Relation.Schema, r.built.Schema)
		if err == nil {
			problem, err = r.failures(ctx, c, warehouse.Stored{Relation: s.Relation, Rows: s.Version.Rows}, r.built.Relation)
		}
		if err := r.report(ref.Field+" of "+s.Table.Name, ref.Warn, problem, err); err != nil {
			return err
		}
	}
	return nil
}

// input returns one of the job's inputs, and its rows.
func (r *checkRun) input(name string) (table, warehouse.Relation, error) {
	found, err := r.lookup(name)
	if err != nil {
		return table{}, warehouse.Relation{}, err
	}
	at := slices.IndexFunc(r.sources, func(s *origin.Source) bool { return s.Table.ID == found.ID })
	return found, r.sources[at].Relation, nil
}

// failures describes the checked rows that break a rule, if any do.
func (r *checkRun) failures(ctx context.Context, c typedCheck, checked warehouse.Stored, other warehouse.Relation) (string, error) {
	rows, err := r.wh.QueryAll(ctx, warehouse.Query{
		SQL:    c.failuresSQL(r.wh, expr.Target{Dialect: r.wh.Dialect(), Now: r.now}),
		With:   []warehouse.Binding{{Name: "#built", Relation: checked.Relation}, {Name: "#other", Relation: other}},
		Schema: slices.Concat(c.shown, warehouse.Schema{{Name: "#rows", Type: integerType}, {Name: "#all", Type: integerType}}),
	})
	if err != nil || len(rows) == 0 {
		return "", err
	}
	samples := mapped(rows, func(row warehouse.Row) string {
		return compare.BadKey{Key: row[:len(c.shown)], Rows: row[len(c.shown)].Int()}.String()
	})
	return fmt.Sprintf("%s, and fails on %d of %d rows: %s has %s", c.rule(), rows[0][len(c.shown)+1].Int(), checked.Rows,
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
