package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// captureRun is one run of a capture, or its preview.
type captureRun struct {
	*Connections
	Capture
	job *origin.Job
	// history is the version that the rows are added to, or nil.
	history *warehouse.Relation
}

// Build implements [origin.Builder].
func (o capturedOrigin) Build(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	r := &captureRun{Connections: o.Connections, job: job}
	if err := json.Unmarshal(job.Definition, &r.Capture); err != nil {
		return out, err
	}
	if r.Mode == Append && job.Previous != nil && job.Previous.Relation.Schema.Index(capturedAt) >= 0 {
		r.history = &job.Previous.Relation
	}
	connection, err := o.linked(ctx, job.Table.Space, r.Capture.Connection)
	if err != nil {
		return out, err
	}
	if err := o.checkUpgraded(ctx, connection, job.Table.Space); err != nil {
		return out, err
	}
	limit := cmp.Or(time.Duration(r.Timeout), runTime)
	late := fault.TooLarge("the capture passed its time limit of %s: make its query do less, or raise its timeout", limit)
	timed, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	err = o.use(connection, func(s *session) (err error) {
		out, err = r.capture(timed, s, connection)
		return err
	})
	switch {
	case err != nil:
		return out, err
	case job.Limit > 0:
		return r.preview(ctx, out)
	}
	if err := job.CheckKey(ctx, out.Whole(), out.Key); err != nil || r.history == nil {
		return out, err
	}
	return r.extend(ctx, out)
}

// capture runs the query and stores its rows. It approves the query again first, since what its names
// mean and what is exposed can both have changed.
func (r *captureRun) capture(ctx context.Context, s *session, connection *connectionRow) (out origin.Output, err error) {
	var warnings driverWarnings
	defer warnings.report(s.redact, r.job.Warn)
	q := Query{Text: r.Query, Warn: warnings.add}
	var tables []TableName
	if q.Columns, tables, err = r.approve(ctx, s, r.job.Who, connection, r.job.Table.Space, r.Query, r.admit); err != nil {
		return out, err
	}
	if r.job.Previous != nil {
		q.Previous = r.withoutStamp(r.job.Previous.Relation.Schema)
	}
	var sc scan
	if q.Columns != nil {
		if sc, err = r.plan(ctx, q.Columns, r.job.Table.Columns); err != nil {
			return out, err
		}
		if sc.references, err = r.references(ctx, connection, sc.fields, q.Columns, tables); err != nil {
			return out, err
		}
		q.Tests = sc.tests()
		q.Filters, q.Limit = sc.pushed()
		sc.fields.overrideTypes(q.Columns)
	}
	rows, err := s.Driver.(Capturer).Capture(ctx, q) // It has approved the query.
	if err != nil {
		return out, s.failure(ctx, err)
	}
	if q.Columns == nil {
		// This source tells its columns only by running the query. Those of the history are kept.
		var saved warehouse.Schema
		if r.history != nil {
			saved = r.history.Schema
		}
		q.Columns = distinguishRepeats(sourceColumns(rows.Schema()))
		if sc, err = r.plan(ctx, q.Columns, saved); err != nil {
			_ = rows.Close() // The other error says more.
			return out, err
		}
		sc.fields.overrideTypes(q.Columns)
	}
	stored, err := s.load(ctx, r.job.Lease, rows, q.Columns, sc, r.stamp)
	return origin.Output{Segments: []warehouse.Stored{stored}, Key: r.key(sc.fields)}, err
}

// references finds the fields that hold a foreign key of a table that the query reads.
func (r *captureRun) references(
	ctx context.Context, connection *connectionRow, all fields, columns []SourceColumn, reads []TableName,
) ([]reference, error) {
	if !slices.ContainsFunc(all, field.comparedAtSource) {
		return nil, nil
	}
	if err := r.rediscoverUpgraded(ctx, connection); err != nil {
		return nil, err
	}
	tables, err := r.tablesBehind(ctx, connection.ID, reads)
	if err != nil {
		return nil, err
	}
	return r.openReferences(ctx, connection.ID, r.job.Table.Space, all.references(columns, tables))
}

// admit passes only the tables that the catalog has checked for this run.
func (r *captureRun) admit(e exposureRow) error {
	if !slices.ContainsFunc(r.job.Sources, func(s *origin.Source) bool { return s.Table.ID == e.TableID }) {
		return fault.Invalid("", "it now reads %s, which it did not when it was saved: change it and save it again", e.Name)
	}
	return nil
}

// withoutStamp leaves out the column that appending adds.
func (r *captureRun) withoutStamp(schema warehouse.Schema) warehouse.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(c warehouse.Column) bool { return r.Mode == Append && c.Name == capturedAt })
}

// plan returns the scan for a run. It yields only the saved columns, if there are any.
func (r *captureRun) plan(ctx context.Context, columns []SourceColumn, saved warehouse.Schema) (sc scan, err error) {
	if sc.fields, err = r.fields(columns, r.job.KnownColumns); err != nil {
		return sc, err
	}
	saved = r.withoutStamp(saved)
	if len(saved) > 0 {
		gained := len(sc.fields) > len(saved)
		if sc.fields, err = sc.fields.pick(saved); err != nil {
			return sc, fault.Conflict("the query's result has changed shape (%v): fix the capture", err)
		}
		if gained {
			r.job.Warn("the query has gained columns since it was saved, and they are left out")
		}
	}
	sc.limit, sc.maxRows = r.job.Limit, r.MaxRows
	if sc.limit > 0 && sc.maxRows > 0 {
		sc.limit, sc.maxRows = min(sc.limit, sc.maxRows+1), 0
	}
	if r.Cursor == "" || r.job.Limit > 0 {
		return sc, nil
	}
	cursor, err := sc.fields.find(r.Cursor)
	if err != nil {
		return sc, fault.At("cursor", err)
	}
	last, err := r.lastCursor(ctx, cursor.Column)
	if !last.IsNull() {
		sc.conditions = []condition{{*cursor, ">", last, captureCursor}}
	}
	return sc, err
}

// stamp adds captured_at to the rows of an appending capture.
func (r *captureRun) stamp(rows warehouse.Reader) warehouse.Reader {
	if r.Mode != Append {
		return rows
	}
	return stampedReader{rows, r.job.Started}
}

type stampedReader struct {
	warehouse.Reader
	at time.Time
}

func (r stampedReader) Schema() warehouse.Schema {
	return append(slices.Clip(r.Reader.Schema()), capturedAtColumn)
}

func (r stampedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	at, err := warehouse.TimestampValue(r.at)
	if err != nil {
		return nil, err
	}
	batch, err := r.Reader.Next(ctx)
	for i, row := range batch {
		batch[i] = append(slices.Clip(row), at)
	}
	return batch, err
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
