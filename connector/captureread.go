package connector

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// reading is the rows that one run of a capture's query gave, stored and stamped.
type reading struct {
	rows   warehouse.Stored
	fields fields
	// columns names the fields, and key is the table's.
	columns, key []string
	cursor       warehouse.Column
	// basis is a digest of all that decides what the rows are.
	basis string

	// partial says that only some ranges of the cursor were read, since the source's other rows have not changed.
	partial bool
	ranges  []Range
	// checksums describe all of the source's rows, or are empty.
	checksums checksums
	// doubtful says that the rows of a partial reading did not match the source's checksums.
	doubtful bool
}

// within returns those of r's rows that the reading covers. The column has their cursor.
func (in reading) within(s *sets, r warehouse.Relation, column string) warehouse.Relation {
	if !in.partial {
		return r
	}
	return s.where(r, s.inRanges(column, in.ranges))
}

// read runs the query and stores its rows: all of them, unless byRanges is set and the source can tell what has changed.
func (r *captureRun) read(ctx context.Context, byRanges bool) (in reading, err error) {
	late := fault.TooLarge("the capture passed its time limit of %s: make its query do less, or raise its timeout", r.timeLimit())
	deadline := time.Now().Add(r.readingTime)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, late)
	defer cancel()
	err = r.use(r.connection, func(s *session) (err error) {
		var warnings driverWarnings
		defer warnings.report(s.redact, r.job.Warn)
		q, sc, err := r.request(ctx, s)
		if err != nil {
			return err
		}
		q.Warn = warnings.add
		if byRanges && q.Columns != nil {
			if in, err = r.readRanges(ctx, s, q, sc); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
		}
		in, err = r.readAll(ctx, s, q, sc)
		return err
	})
	r.readingTime = time.Until(deadline)
	return in, err
}

// request approves the query again, since what its names mean and what is exposed can both have changed. The
// scan is empty if only running the query tells its columns.
func (r *captureRun) request(ctx context.Context, s *session) (q Query, sc scan, err error) {
	q = Query{Text: r.Query}
	var tables []TableName
	if q.Columns, tables, err = r.approve(ctx, s, r.job.Who, r.connection, r.job.Table.Space, r.Query, r.admit); err != nil {
		return q, sc, err
	}
	if r.job.Previous != nil {
		q.Previous = r.withoutStamps(r.job.Previous.Relation.Schema)
	}
	if q.Columns == nil {
		return q, sc, nil
	}
	if sc, err = r.plan(q.Columns, r.job.Table.Columns); err != nil {
		return q, sc, err
	}
	if sc.references, err = r.references(ctx, r.connection, sc.fields, q.Columns, tables); err != nil {
		return q, sc, err
	}
	if sc.strays, err = r.strays(ctx, s, r.connection.ID, r.job.Table.Space, sc, tables); err != nil {
		return q, sc, err
	}
	q.Tests = sc.tests()
	q.Filters, q.Limit = sc.pushed()
	sc.fields.overrideTypes(q.Columns)
	return q, sc, nil
}

func (r *captureRun) readAll(ctx context.Context, s *session, q Query, sc scan) (in reading, err error) {
	rows, err := s.Driver.(Capturer).Capture(ctx, q) // It has approved the query.
	if err != nil {
		return in, s.failure(ctx, err)
	}
	if q.Columns == nil {
		q.Columns = distinguishRepeats(sourceColumns(rows.Schema()))
		if sc, err = r.plan(q.Columns, r.gathered(q.Columns)); err != nil {
			_ = rows.Close() // The other error says more.
			return in, err
		}
		sc.fields.overrideTypes(q.Columns)
	}
	in = r.newReading(q, sc)
	in.rows, err = s.load(ctx, r.job.Lease, rows, q.Columns, sc, r.stamp)
	return in, err
}

// readRanges reads the ranges of the cursor whose checksums have changed. It returns [errors.ErrUnsupported] if the
// source has no checksums for this cursor.
func (r *captureRun) readRanges(ctx context.Context, s *session, q Query, sc scan) (in reading, err error) {
	in = r.newReading(q, sc)
	source, sums := s.Driver.(RangeCapturer)
	at := sc.fields.schema().Index(in.cursor.Name)
	// A source could order any other type, or one that is overridden, otherwise than the warehouse does.
	ordered := []warehouse.Kind{warehouse.Integer, warehouse.Decimal, warehouse.Date, warehouse.Timestamp}
	if !sums || at < 0 || r.job.Limit > 0 || sc.fields[at].overridden() || !slices.Contains(ordered, in.cursor.Type.Kind) {
		return in, errors.ErrUnsupported
	}
	var last checksums
	var wanted []Range
	if r.last != nil && r.last.Basis == in.basis {
		if last, err = r.last.checksums(in.cursor.Type); err != nil {
			return in, err
		}
		if wanted, err = r.expiring(ctx, in.cursor); err != nil {
			return in, err
		}
	}
	at, q.Limit = slices.Index(q.Columns, sc.fields[at].asked()), 0
	snapshot, err := source.CaptureRanges(ctx, q, at)
	if err != nil {
		return in, s.failure(ctx, err)
	}
	defer snapshot.Close()
	told, err := snapshot.Sum(ctx, last.bounds)
	if errors.Is(err, fault.ErrInvalid) {
		return in, errors.ErrUnsupported
	}
	if err != nil {
		return in, s.failure(ctx, err)
	}
	check := newRangeCheck(last, told, wanted)
	in.ranges, in.partial = check.told.ranges(check.read), slices.Contains(check.read, false)
	if len(in.ranges) == 0 {
		in.rows, err = r.job.Load(ctx, r.stamp(warehouse.FromRows(sc.fields.schema())))
		in.checksums = last
		return in, err
	}
	rows, err := snapshot.Read(ctx, in.ranges)
	if err != nil {
		return in, s.failure(ctx, err)
	}
	rows = summingReader{rows, check.seen, at, len(q.Columns), in.cursor.Type}
	if in.rows, err = s.load(ctx, r.job.Lease, rows, q.Columns, sc, r.stamp); err != nil {
		return in, err
	}
	var agree bool
	in.checksums, agree = check.result()
	in.doubtful = !agree && in.partial
	return in, nil
}

func (r *captureRun) newReading(q Query, sc scan) reading {
	schema := sc.fields.schema()
	in := reading{fields: sc.fields, columns: schema.Names(), key: r.key(sc.fields)}
	if cursor, err := sc.fields.find(r.Cursor); r.Cursor != "" && err == nil {
		in.cursor = warehouse.Column{Name: cursor.Name, Type: cursor.Type}
	}
	types := make([]warehouse.Type, len(schema))
	for i, c := range schema {
		types[i] = c.Type
	}
	in.basis = digestOf(r.next.Query, r.next.Reads, r.connection.ID, r.Mode, in.columns, types, in.key, in.cursor.Name, q.Columns)
	return in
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

// withoutStamps leaves out the columns that the mode adds.
func (r *captureRun) withoutStamps(schema warehouse.Schema) warehouse.Schema {
	stamps := r.Mode.stamps()
	return slices.DeleteFunc(slices.Clone(schema), func(c warehouse.Column) bool { return stamps.Index(c.Name) >= 0 })
}

// gathered returns the columns that a run must yield, from a source that tells its own only by running the query.
// They are those of the history, if there is one, and any that an edit of the query has added.
func (r *captureRun) gathered(columns []SourceColumn) warehouse.Schema {
	if r.previous == nil || r.Mode == Merge {
		return nil
	}
	all, err := r.fields(columns, r.job.KnownColumns)
	if err != nil || r.job.Table.Revision == r.job.Previous.Stored.Revision {
		return r.previous.Schema
	}
	return withOthers(r.previous.Schema, all.schema())
}

// plan returns the scan for a run. It yields only the saved columns, if there are any.
func (r *captureRun) plan(columns []SourceColumn, saved warehouse.Schema) (sc scan, err error) {
	if sc.fields, err = r.fields(columns, r.job.KnownColumns); err != nil {
		return sc, err
	}
	saved = r.withoutStamps(saved)
	if len(saved) > 0 {
		gained := len(sc.fields) > len(saved)
		if sc.fields, err = sc.fields.pick(saved); err != nil {
			return sc, fault.Conflict("the query's result has changed shape (%v): fix the capture", err)
		}
		if gained {
			r.job.Warn("the query has gained columns since it was saved, and they are left out")
		}
	}
	if sc.limit = r.job.Limit; !r.rereads() {
		sc.maxRows = r.MaxRows
	}
	if sc.limit > 0 && sc.maxRows > 0 {
		sc.limit, sc.maxRows = min(sc.limit, sc.maxRows+1), 0
	}
	if _, err := sc.fields.find(r.Cursor); r.Cursor != "" && err != nil {
		return sc, fault.At("cursor", err)
	}
	return sc, nil
}

// stamp adds the mode's columns to the rows. The first has the run's time, and any other is NULL.
func (r *captureRun) stamp(rows warehouse.Reader) warehouse.Reader {
	stamps := r.Mode.stamps()
	if len(stamps) == 0 {
		return rows
	}
	values := make(warehouse.Row, len(stamps))
	values[0] = r.stampValue()
	return stampedReader{rows, stamps, values}
}

type stampedReader struct {
	warehouse.Reader
	stamps warehouse.Schema
	values warehouse.Row
}

func (r stampedReader) Schema() warehouse.Schema { return slices.Concat(r.Reader.Schema(), r.stamps) }

func (r stampedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	for i, row := range batch {
		batch[i] = slices.Concat(row, r.values)
	}
	return batch, err
}
