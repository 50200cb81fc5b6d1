package model

import (
	"context"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// builder builds the tables whose definition is a T.
type builder[T compilable] struct{ core *core.Parts }

// Build writes a table's rows, and proves its totals, its key and its checks.
func (b builder[T]) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	wh := b.core.Meta.Warehouse
	inputs, err := holdWithFacts(ctx, wh, job.Sources, job.Started)
	if err != nil {
		return origin.Output{}, err
	}
	e, err := evaluate[T](inputs, job.Definition, job.Table.Columns)
	if err != nil {
		return origin.Output{}, err
	}
	e.disclose = discloseTo(ctx, b.core, job.Who, job.Space)
	if err := failOrWarn(job, e.proveTotals(ctx)); err != nil {
		return origin.Output{}, err
	}
	q, facts, err := e.trackRows(ctx)
	if err != nil {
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
	if err := failOrWarn(job, runChecks(ctx, wh, job, stored, q.checks)); err != nil {
		return origin.Output{}, err
	}
	stored.Schema = q.schema(true)
	for i := range facts.Measures {
		facts.Measures[i].Description = "" // A description makes no new version.
	}
	out := origin.Output{Segments: []warehouse.Stored{stored}, Key: q.visibleKey(), Facts: facts}
	return out, failOrWarn(job, e.proveMeasures(ctx, stored.Relation, facts))
}

// discloseTo returns a function that conceals the cause of a part, unless who can see the definition that has it.
func discloseTo(ctx context.Context, parts *core.Parts, who access.Principal, space string) func(meta.Part) meta.Part {
	return func(p meta.Part) meta.Part {
		if revision, err := parts.Definitions.Revision(ctx, who, catalog.Ref{Space: space, Name: p.In}, 0); err != nil || revision.Body == nil {
			return concealed(p)
		}
		return p
	}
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
