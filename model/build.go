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

// evaluation is a plan over the inputs that one run or read holds.
type evaluation struct {
	*plan
	wh     *warehouse.Warehouse
	target expr.Target
	with   []warehouse.Binding
}

func (p *plan) over(wh *warehouse.Warehouse, inputs []*origin.Source, now time.Time) evaluation {
	return evaluation{p, wh, expr.Target{Dialect: wh.Dialect(), Now: now}, origin.Bindings(inputs)}
}

// build writes the plan's rows, and proves them.
func (p *plan) build(ctx context.Context, wh *warehouse.Warehouse, job *origin.Job) (origin.Output, error) {
	e := p.over(wh, job.Sources, job.Started)
	if err := blocking(job, e.proveTotals(ctx)); err != nil {
		return origin.Output{}, err
	}
	q := warehouse.Query{SQL: p.selectSQL(e.target), With: e.with, Schema: p.schema(false)}
	if job.Limit > 0 && !p.keyGiven && len(p.checks) == 0 {
		q.SQL += fmt.Sprintf("\nLIMIT %d", job.Limit)
	}
	stored, err := job.Build(ctx, q)
	if err != nil {
		return origin.Output{}, err
	}
	if err := blocking(job, e.proveKey(ctx, stored)); err != nil {
		return origin.Output{}, err
	}
	if err := blocking(job, runChecks(ctx, wh, job, stored, p.checks)); err != nil {
		return origin.Output{}, err
	}
	stored.Schema = p.schema(true)
	return origin.Output{Segments: []warehouse.Stored{stored}, Key: p.visibleKey()}, nil
}

// blocking returns the error of a proof. A preview is only warned, so that its author can see the
// rows at fault.
func blocking(job *origin.Job, err error) error {
	failed, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok || job.Limit == 0 {
		return err
	}
	for _, f := range failed.Faults {
		job.Warn("a build would fail: %s", f)
	}
	return nil
}
