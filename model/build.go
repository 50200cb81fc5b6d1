package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// builder builds the tables whose definition is a T.
type builder[T compilable] struct{ core *core.Parts }

// Build writes a table's rows, from the changes to its inputs where it can, and proves its totals, its key and its checks.
func (b builder[T]) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	inputs, err := holdWithFacts(ctx, b.core.Meta.Warehouse, job.Sources, job.Started)
	if err != nil {
		return origin.Output{}, err
	}
	e, err := evaluate[T](inputs, job.Definition, job.Table.Columns)
	if err != nil {
		return origin.Output{}, err
	}
	e.disclose = discloseTo(ctx, b.core, job.Who, job.Space)
	if err := failOrWarn(job, e.proveStacks(ctx)); err != nil {
		return origin.Output{}, err
	}
	out, err := e.buildFromChanges(ctx, job)
	if reason, whole := errors.AsType[wholeBecause](err); whole {
		out, err = e.buildWhole(ctx, job)
		out.WholeBecause = string(reason)
		return out, err
	}
	if err != nil {
		return out, err
	}
	added := out.Whole()
	added.Relation = out.Facts.Widen(added.Relation)
	return out, runChecks(ctx, e.wh, job, out.Result(e.wh, job.Previous), e.checksLeft(ctx, job, added))
}

func (e evaluation) buildWhole(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	if err := failOrWarn(job, e.proveTotals(ctx)); err != nil {
		return out, err
	}
	tracked := e
	if tracked.compiledQuery, out.Facts, err = e.trackRows(ctx); err != nil {
		return out, err
	}
	query := warehouse.Query{SQL: tracked.selectSQL(e.target), With: e.with, Schema: tracked.schema(false)}
	if job.Limit > 0 && !e.keyGiven && len(e.checks) == 0 {
		query.SQL += fmt.Sprintf("\nLIMIT %d", job.Limit)
	}
	stored, err := job.Build(ctx, query)
	if err != nil {
		return out, err
	}
	if err := failOrWarn(job, e.proveKey(ctx, stored)); err != nil {
		return out, err
	}
	if err := failOrWarn(job, runChecks(ctx, e.wh, job, stored, e.checks)); err != nil {
		return out, err
	}
	stored.Schema = e.schema(true)
	out.Segments, out.Key, out.Facts = []warehouse.Stored{stored}, e.visibleKey(), storedFacts(tracked.compiledQuery, out.Facts)
	if out.Recipe, err = tracked.recipe(ctx); err != nil {
		return out, err
	}
	return out, failOrWarn(job, e.proveMeasures(ctx, stored.Relation, out.Facts, nil))
}

// storedFacts are the facts of a query that has its hidden columns, as a version keeps them. They list all of those
// columns, since the next build may need any.
func storedFacts(q *compiledQuery, facts meta.Facts) meta.Facts {
	facts.Hidden = nil
	for _, c := range q.columns {
		if !c.visible {
			facts.Hidden = append(facts.Hidden, c.Column)
		}
	}
	for i := range facts.Measures {
		facts.Measures[i].Description = "" // A description makes no new version.
	}
	return facts
}

// recipe is a digest of all that decides the rows, besides those of the inputs.
func (e evaluation) recipe(ctx context.Context) (string, error) {
	version, err := e.wh.Version(ctx)
	parts := []string{version, e.selectSQL(e.target), describeTypes(e.schema(false))}
	for _, s := range e.sources {
		parts = append(parts, describeTypes(e.used(s)))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00")))), err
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
