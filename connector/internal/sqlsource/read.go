package sqlsource

import (
	"context"
	"database/sql"
	"io"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Read implements [connector.TableReader].
func (s *Source) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return s.stream(ctx, s.Dialect.TableSQL(r), r, r.Table.TableName)
}

// Stream runs the SQL of a capture. The tables that it reads are for [Dialect.Admit].
func (s *Source) Stream(ctx context.Context, query string, q connector.Query, tables ...connector.TableName) (warehouse.Reader, error) {
	return s.stream(ctx, query, connector.Read{Columns: q.Columns, Tests: q.Tests, Warn: q.Warn}, tables...)
}

func (s *Source) stream(ctx context.Context, query string, r connector.Read, tables ...connector.TableName) (warehouse.Reader, error) {
	session, err := s.Begin(ctx, OneRead)
	if err != nil {
		return nil, err
	}
	return session.stream(ctx, query, r, session.release, tables...)
}

// Snapshot implements [connector.Snapshotter], for a source whose sessions see a consistent snapshot.
func (s *Source) Snapshot(ctx context.Context) (connector.Snapshot, error) {
	session, err := s.Begin(ctx, SeveralReads)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Read implements [connector.Snapshot].
func (s *Session) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return s.stream(ctx, s.Source.Dialect.TableSQL(r), r, func() {}, r.Table.TableName)
}

// stream calls done when the reader is closed, or if there is none.
func (s *Session) stream(
	ctx context.Context, query string, read connector.Read, done func(), tables ...connector.TableName,
) (warehouse.Reader, error) {
	if admit := s.Source.Dialect.Admit; admit != nil {
		if err := admit(ctx, s, tables); err != nil {
			done()
			return nil, err
		}
	}
	if err := s.checkTypes(ctx, read); err != nil {
		done()
		return nil, err
	}
	read.Columns = WithAnswers(read.Columns, Answered(read))
	running, stop := context.WithCancel(ctx)
	r := &result{session: s, Read: read, targets: make([]any, len(read.Columns))}
	release := func() error {
		stop() // First, or closing would wait for the rest of the rows.
		r.close()
		done()
		return nil
	}
	if err := r.start(s.Decorate(running), query); err != nil {
		_ = release()
		return nil, s.Source.classify(ctx, err)
	}
	for i := range r.targets {
		r.targets[i] = cell{r, i}
	}
	return warehouse.NewReader(connector.Schema(r.Columns), func() (warehouse.Row, error) { return r.next(ctx) }, release), nil
}

// result is a query that is being read.
type result struct {
	connector.Read
	session  *Session
	prepared *sql.Stmt
	rows     *sql.Rows
	targets  []any
	// row is being scanned. Each of its values that did not fit has an entry in badValues.
	row       warehouse.Row
	badValues []badValue
	// panicked holds a panic until database/sql has let go of the rows, which could otherwise never close.
	panicked fault.Panic
}

type badValue struct {
	at  int
	err error
}

//nolint:rowserrcheck // next checks it.
func (r *result) start(ctx context.Context, query string) (err error) {
	if !r.session.Source.Dialect.Prepare {
		r.rows, err = r.session.conn.QueryContext(ctx, query)
		return err
	}
	if r.prepared, err = r.session.conn.PrepareContext(ctx, query); err != nil {
		return err
	}
	r.rows, err = r.prepared.QueryContext(ctx)
	return err
}

func (r *result) next(ctx context.Context) (warehouse.Row, error) {
	for r.rows.Next() {
		r.row, r.badValues = make(warehouse.Row, len(r.Columns)), nil
		if err := r.rows.Scan(r.targets...); err != nil {
			return nil, r.session.Source.classify(ctx, err)
		}
		r.panicked.Raise()
		if r.badValues == nil {
			return r.row, nil
		}
		if err := r.refuse(); err != nil {
			return nil, err
		}
	}
	if err := r.rows.Err(); err != nil {
		return nil, r.session.Source.classify(ctx, err)
	}
	if err := r.finish(ctx); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// refuse is the error for a row with a bad value. A source can send rows that fail the filters, such as
// another tenant's: those are no error, and a value is shown only from a row that surely passes.
func (r *result) refuse() error {
	passes := true
	for _, f := range r.Filters {
		at := slices.Index(r.Columns, f.Column)
		if at < 0 || f.Op != "=" && f.Op != "<>" || slices.ContainsFunc(r.badValues, func(m badValue) bool { return m.at == at }) {
			passes = false
		} else if r.row[at].IsNull() || (r.row[at] == f.Value) != (f.Op == "=") {
			return nil
		}
	}
	const advice = "override the column's type to read it"
	first := r.badValues[0]
	column := r.Columns[first.at]
	if !passes {
		return fault.Invalid("", "column %s has a value that does not fit the type %s; %s", column.Name, column.Type, advice)
	}
	return fault.Invalid("", "column %s: %v; %s", column.Name, first.err, advice)
}

func (r *result) finish(ctx context.Context) error {
	if err := r.rows.Close(); err != nil {
		return r.session.Source.classify(ctx, err)
	}
	if finish := r.session.Source.Dialect.Finish; finish != nil {
		if err := finish(ctx, r.session); err != nil {
			return err
		}
	}
	return r.session.confirm(ctx)
}

// close ignores errors: they repeat what next has reported, or report the stop.
func (r *result) close() {
	if r.rows != nil {
		_ = r.rows.Close()
	}
	if r.prepared != nil {
		_ = r.prepared.Close()
	}
}

// cell takes one column's value straight from the driver's buffer.
type cell struct {
	*result
	at int
}

func (c cell) Scan(raw any) error {
	defer c.panicked.Catch()
	if raw != nil {
		value, err := c.session.Source.Dialect.Decode(raw, c.Columns[c.at], c.Warn)
		c.row[c.at] = value
		if err != nil {
			c.badValues = append(c.badValues, badValue{c.at, err})
		}
	}
	return nil
}
