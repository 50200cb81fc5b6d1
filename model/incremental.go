package model

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// An incremental build rests on one fact. With inner and left joins, each joined row comes from one row of the root, so
// only the root rows that changed, or that meet a changed row, can give other rows than before (touched.go). A query
// that does not group is run over those, as they were and as they are, and the difference is the table's. One that
// groups computes again the groups that those rows fall in (regroup.go).

// wholeBecause ends an incremental build. It is the reason, and names no table, since not all who see a run may know of it.
type wholeBecause string

func (w wholeBecause) Error() string { return string(w) }

const (
	tooManyChanges wholeBecause = "too many rows have changed"
	// notComputed is also the reason where the changes fail a proof. The whole build then says why.
	notComputed wholeBecause = "the changes could not be computed alone"
)

// costly tells whether to work on some rows, before and after, would take longer than to build from all of them.
func costly(some, all int64) bool { return some > all/3 }

// increment is an incremental build. Its query has the hidden columns too.
type increment struct {
	evaluation
	job   *origin.Job
	sets  compare.Sets
	facts meta.Facts
	// previous has the rows of the previous version.
	previous warehouse.Stored
	// before binds the tables as that version read them.
	before []warehouse.Binding
}

// buildFromChanges returns the difference from the previous version, with all of its proofs made, or a [wholeBecause].
func (e evaluation) buildFromChanges(ctx context.Context, job *origin.Job) (origin.Output, error) {
	if job.Since == nil {
		return origin.Output{}, wholeBecause(job.WholeBecause)
	}
	out, err := e.tryFromChanges(ctx, job)
	if _, known := errors.AsType[wholeBecause](err); err == nil || known || ctx.Err() != nil || errors.Is(err, fault.ErrUnavailable) {
		return out, err
	}
	// An expression may fail on a row that the whole build never shows to it.
	return out, notComputed
}

func (e evaluation) tryFromChanges(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	n := &increment{evaluation: e, job: job, sets: compare.NewSets(e.wh, job), facts: job.Previous.Stored.Facts}
	n.previous = warehouse.Stored{Relation: n.facts.Widen(job.Previous.Relation), Rows: job.Previous.Stored.RowCount}
	n.before = n.rebind(func(c origin.Change) warehouse.Relation { return c.Before }, e.with)
	if err := n.checkWorthwhile(); err != nil {
		return out, err
	}
	if err := n.trackAsBefore(ctx); err != nil {
		return out, err
	}
	// What was proved of the groups that stay may have rested on facts that no longer hold.
	if slices.ContainsFunc(slices.Collect(maps.Values(job.Since.Changes)), func(c origin.Change) bool { return c.OtherFacts }) {
		if err := n.proveTotals(ctx); err != nil {
			return out, err
		}
	}
	then, now, err := n.touchedRoots(ctx)
	switch {
	case err != nil:
	case then.Rows+now.Rows == 0:
		out.Segments = []warehouse.Stored{n.none()}
	case n.grouped:
		out, err = n.regroup(ctx, then, now)
	default:
		out, err = n.replaceRows(ctx, then, now)
	}
	if err != nil {
		return out, err
	}
	added := out.Segments[0]
	out.Segments[0].Schema, out.Removed.Schema = n.schema(true), n.previous.Schema
	out.Append, out.Incremental, out.Key, out.Facts, out.Recipe = true, true, n.visibleKey(), n.facts, job.Since.Recipe
	return out, n.prove(ctx, out, added)
}

// checkWorthwhile refuses what can be seen with no look at the rows.
func (n *increment) checkWorthwhile() error {
	var changed, all int64
	reason := tooManyChanges
	for _, s := range n.sources {
		if s.join == Right || s.join == Full {
			return wholeBecause("it has a right or full join")
		}
		for _, t := range s.tables {
			change := n.job.Since.Changes[t.ID]
			changed, all = changed+max(change.Added.Rows, change.Removed.Rows), all+n.rowCount(t)
			if change.Removed.Rows > 0 && change.Added.Rows >= n.rowCount(t) {
				reason = "a table that it reads was replaced or built whole"
			}
		}
	}
	if costly(changed, all) {
		return reason
	}
	return nil
}

// rowCount is that of an input. A view is taken to have as many rows as the table that is being built.
func (n *increment) rowCount(t input) int64 {
	s := n.job.Sources[slices.IndexFunc(n.job.Sources, func(s *origin.Source) bool { return s.Table.ID == t.ID })]
	if s.Stored == nil {
		return n.previous.Rows
	}
	return s.Stored.RowCount
}

// rebind binds each changed table to one relation of its change, and the others as they are in unchanged.
func (n *increment) rebind(pick func(origin.Change) warehouse.Relation, unchanged []warehouse.Binding) []warehouse.Binding {
	with := slices.Clone(unchanged)
	for i, s := range n.job.Sources {
		if change, changed := n.job.Since.Changes[s.Table.ID]; changed {
			with[i].Relation = pick(change)
		}
	}
	return with
}

func (n *increment) changed(s typedSource) bool {
	return slices.ContainsFunc(s.tables, func(t input) bool {
		_, changed := n.job.Since.Changes[t.ID]
		return changed
	})
}

// trackAsBefore gives the query its facts and its hidden columns, which must be those of the previous version.
// Rows that repeated then are taken to repeat still. That can only make a table downstream look at them.
func (n *increment) trackAsBefore(ctx context.Context) error {
	rows := joinedRows{n.evaluation, newProber(ctx, n.wh, n.with)}
	q, facts := n.track(stillRepeating{rows})
	if n.grouped || !storedFacts(q, facts).Equal(n.facts) {
		q, facts = n.track(rows)
	}
	if rows.probe.err != nil {
		return rows.probe.err
	}
	n.compiledQuery, n.facts = q, storedFacts(q, facts)
	recipe, err := n.recipe(ctx)
	if err != nil {
		return err
	}
	if recipe != n.job.Since.Recipe {
		return wholeBecause("a join has begun or ceased to repeat rows, or the warehouse or Vintage has been upgraded")
	}
	for i, s := range n.sources {
		if n.reads(s, rowID) && (i == 0 || n.changed(s)) {
			return wholeBecause("a join repeats the rows of a table that has no key")
		}
	}
	return nil
}

// stillRepeating is the inspector that does not look for rows that repeat.
type stillRepeating struct{ joinedRows }

func (stillRepeating) repeats(identity, *expr.Expr) bool { return true }

// none is no rows of the table.
func (n *increment) none() warehouse.Stored {
	return warehouse.Stored{Relation: warehouse.Relation{Schema: n.previous.Schema}}
}

// store writes the rows of a query that has the table's columns.
func (n *increment) store(ctx context.Context, e evaluation) (warehouse.Stored, error) {
	return n.sets.Build(ctx, *e.relation(n.previous.Schema).Query)
}

// over is the query with other rows for its root, and with the rest of its tables as they are bound.
func (n *increment) over(root warehouse.Stored, with []warehouse.Binding) evaluation {
	e := n.evaluation
	e.with = with
	return e.reading(0, root.Relation)
}

// replaceRows is the build of a query that does not group, from the touched root rows as they were and as they are.
func (n *increment) replaceRows(ctx context.Context, then, now warehouse.Stored) (out origin.Output, err error) {
	added, removed := n.none(), n.none()
	if now.Rows > 0 {
		if added, err = n.store(ctx, n.over(now, n.with)); err != nil {
			return out, err
		}
	}
	if then.Rows > 0 {
		if removed, err = n.store(ctx, n.over(then, n.before)); err != nil {
			return out, err
		}
	}
	if added, removed, err = n.sets.Net(ctx, added, removed); err != nil {
		return out, err
	}
	out = origin.Output{Segments: []warehouse.Stored{added}, Removed: removed, RemovedBy: n.key}
	if n.keyGiven || removed.Rows == 0 {
		return out, nil
	}
	// With no key, a mask hides other rows too, and those are added again.
	out.RemovedBy = n.nearKey()
	if out.Removed, err = n.sets.Store(ctx, n.sets.Matching(n.previous.Relation, removed.Relation, out.RemovedBy), 0); err != nil {
		return out, err
	}
	out.Segments[0], err = n.sets.Minus(ctx, compare.Union(added.Relation, out.Removed.Relation), removed.Relation)
	if err == nil && out.Segments[0].Rows != added.Rows+out.Removed.Rows-removed.Rows {
		return out, errors.New("the previous version lacks rows that its inputs give")
	}
	return out, err
}

// nearKey lists columns in which few rows agree: those that have the root's key, or else all.
func (n *increment) nearKey() []string {
	if columns := n.columnsWithKeyOf(0, n.columns); columns != nil {
		return columns
	}
	return n.previous.Schema.Names()
}

// prove makes the proofs of the stored rows. What holds of each row, or between rows that agree, can fail only by added ones.
func (n *increment) prove(ctx context.Context, out origin.Output, added warehouse.Stored) error {
	rows := out.Result(n.wh, n.job.Previous)
	if n.keyGiven && !n.keyFollows() && added.Rows > 0 {
		rivals := warehouse.Stored{Relation: n.sets.Matching(rows.Relation, added.Relation, n.key)}
		if err := n.job.CheckKey(ctx, rivals, n.key); err != nil {
			return err
		}
	}
	visible := rows.Relation
	visible.Schema = n.schema(true)
	if !n.facts.Equal(n.job.Previous.Stored.Facts) {
		return n.proveMeasures(ctx, visible, n.facts, nil)
	}
	return n.proveMeasures(ctx, visible, n.facts, &added.Relation)
}

// checksLeft leaves out the checks of single rows that the previous version had to pass, if the added rows pass them too.
func (e evaluation) checksLeft(ctx context.Context, job *origin.Job, added warehouse.Stored) []typedCheck {
	run := &checkRun{held: hold(e.wh, job.Sources, job.Started), job: job, built: added}
	return slices.DeleteFunc(slices.Clone(e.checks), func(c typedCheck) bool {
		if c.Warn || !slices.Contains([]CheckKind{NotNull, AcceptedValues, Condition}, c.Kind) {
			return false
		}
		problem, err := run.run(ctx, c)
		return err == nil && problem == ""
	})
}
