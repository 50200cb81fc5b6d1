package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// captureRun is one run of a capture, or its preview.
type captureRun struct {
	*Connections
	Capture
	job        *origin.Job
	connection *connectionRow
	sets       *sets
	// previous has the rows that the run builds on, or is nil.
	previous *warehouse.Relation
	// last is the state that came with those rows, or nil, and next is what this run leaves.
	last *captureState
	next captureState
	// stampTime goes in captured_at, valid_from and valid_to.
	stampTime time.Time
	// readingTime is what remains of the time limit, which only reading the source uses up.
	readingTime time.Duration
}

// Build implements [origin.Builder].
func (o capturedOrigin) Build(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	r := &captureRun{Connections: o.Connections, job: job, sets: &sets{wh: o.wh, d: o.wh.Dialect(), lease: job.Lease}}
	if err := r.prepare(ctx); err != nil {
		return out, err
	}
	in, err := r.read(ctx, true)
	if err == nil && (in.doubtful || r.keyComesAgain(ctx, in)) {
		in, err = r.read(ctx, false)
	}
	if err != nil {
		return out, err
	}
	out, changed := origin.Output{Segments: []warehouse.Stored{in.rows}, Key: in.key}, true
	if job.Limit > 0 {
		return r.preview(ctx, out)
	}
	r.next.Basis = in.basis
	r.next.setChecksums(in.checksums)
	switch {
	case r.previous == nil:
		err = job.CheckKey(ctx, in.rows, in.key)
	case r.Mode == Merge && (r.last == nil || r.last.Basis != in.basis):
		out, changed, err = r.mergeAnew(ctx, in)
	default:
		out, changed, err = r.accumulate(ctx, in)
	}
	switch {
	case err != nil:
		return out, err
	case r.Mode.replaces():
		return out, r.dropStates(ctx)
	}
	return out, r.saveState(ctx, changed)
}

// prepare finds the run's definition, its connection, and what earlier runs have left.
func (r *captureRun) prepare(ctx context.Context) (err error) {
	job := r.job
	if err := json.Unmarshal(job.Definition, &r.Capture); err != nil {
		return err
	}
	if r.connection, err = r.linked(ctx, job.Table.Space, r.Capture.Connection); err != nil {
		return err
	}
	if err := r.checkUpgraded(ctx, r.connection, job.Table.Space); err != nil {
		return err
	}
	r.stampTime, r.readingTime = job.Started, r.timeLimit()
	r.next.Query, r.next.Formulas = digestOf(r.Query, r.Types), formulasOf(r.Query)
	for _, source := range job.Sources {
		r.next.Reads = append(r.next.Reads, source.Table.ID)
	}
	if job.Previous == nil {
		return nil
	}
	builds := r.Mode.stamped(job.Previous.Relation.Schema)
	if r.Mode == Merge && job.Limit == 0 {
		builds = !job.PreviousDamaged
	}
	if !builds {
		return nil
	}
	r.previous = &job.Previous.Relation
	if err := r.loadState(ctx); err != nil || r.last == nil {
		return err
	}
	r.next.Restarted = r.last.Restarted
	// A stamp is part of the table's key, so no two runs may share one, whatever the clock does.
	if r.next.Stamp = r.last.Stamp; !r.stampTime.After(r.last.Stamp) {
		r.stampTime = r.last.Stamp.Add(time.Microsecond)
	}
	return nil
}

func (r *captureRun) timeLimit() time.Duration { return cmp.Or(time.Duration(r.Timeout), runTime) }

func (r *captureRun) stampValue() warehouse.Value {
	at, _ := warehouse.TimestampValue(r.stampTime) // The catalog's clock gives whole microseconds.
	return at
}

// accumulate makes the next version from the previous one and the rows that were read.
func (r *captureRun) accumulate(ctx context.Context, in reading) (out origin.Output, changed bool, _ error) {
	c, err := newChange(ctx, r.sets, warehouse.Stored{Relation: *r.previous, Rows: r.job.Previous.Stored.RowCount}, in.rows.Schema)
	switch {
	case err != nil:
		return out, false, err
	case r.Mode == Append:
		return r.appendRows(ctx, c, in)
	}
	return r.follow(ctx, c, in)
}

// rereads tells whether a run may read rows that it has already, which max_rows does not count.
func (r *captureRun) rereads() bool { return r.Cursor != "" && r.previous != nil && r.job.Limit == 0 }

// checkAdded applies max_rows to a run that [captureRun.rereads].
func (r *captureRun) checkAdded(fresh warehouse.Stored) error {
	if r.MaxRows == 0 || fresh.Rows <= int64(r.MaxRows) {
		return nil
	}
	return fault.TooLarge("the source has %d new rows, more than the %d that max_rows allows, and a part of them is never kept: "+
		"raise max_rows", fresh.Rows, r.MaxRows)
}

// preview cuts the rows to MaxRows, and warns that a run would fail for having more.
func (r *captureRun) preview(ctx context.Context, out origin.Output) (_ origin.Output, err error) {
	if r.MaxRows == 0 || out.Whole().Rows <= int64(r.MaxRows) {
		return out, nil
	}
	r.job.Partial = true
	r.job.Warn("this preview is partial: the query has more than the %d rows that max_rows allows, so a run would fail", r.MaxRows)
	q := r.wh.Scan(out.Whole().Relation)
	q.SQL += fmt.Sprintf(" LIMIT %d", r.MaxRows)
	out.Segments[0], err = r.job.Build(ctx, q)
	return out, err
}
