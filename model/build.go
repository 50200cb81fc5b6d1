package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// evaluation is a compiled definition over the inputs that one run or read holds.
type evaluation struct {
	*compiledQuery
	wh     *warehouse.Warehouse
	target expr.Target
	with   []warehouse.Binding
}

func (q *compiledQuery) over(wh *warehouse.Warehouse, inputs []*origin.Source, now time.Time) evaluation {
	return evaluation{q, wh, expr.Target{Dialect: wh.Dialect(), Now: now}, origin.Bindings(inputs)}
}

// builder builds the tables whose definition is a T.
type builder[T compilable] struct{ wh *warehouse.Warehouse }

// Build writes a table's rows, and proves its totals, its key and its checks.
func (b builder[T]) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	q, err := compileSaved[T](job.Definition, lookupHeld(job.Sources), job.Table.Columns)
	if err != nil {
		return origin.Output{}, err
	}
	e := q.over(b.wh, job.Sources, job.Started)
	if err := failOrWarn(job, e.proveTotals(ctx)); err != nil {
		return origin.Output{}, err
	}
	query := warehouse.Query{SQL: q.selectSQL(e.target), With: e.with, Schema: q.schema(false)}
	if job.Limit > 0 && !q.keyGiven && len(q.checks) == 0 {
		query.SQL += fmt.Sprintf("\nLIMIT %d", job.Limit)
	}
	stored, err := job.Build(ctx, query)
	if err != nil {
		return origin.Output{}, err
	}
	if err := failOrWarn(job, e.proveKey(ctx, stored)); err != nil {
		return origin.Output{}, err
	}
	if err := failOrWarn(job, runChecks(ctx, b.wh, job, stored, q.checks)); err != nil {
		return origin.Output{}, err
	}
	stored.Schema = q.schema(true)
	return origin.Output{Segments: []warehouse.Stored{stored}, Key: q.visibleKey()}, nil
}

// failOrWarn returns the error of a failed proof. In a preview it adds warnings instead, so that the
// author can see the rows at fault.
func failOrWarn(job *origin.Job, err error) error {
	failed, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok || job.Limit == 0 {
		return err
	}
	for _, f := range failed.Faults {
		job.Warn("a build would fail: %s", f)
	}
	return nil
}
