package sqlsource

import (
	"context"
	"database/sql"
	"io"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Read implements [connector.TableReader].
func (s *Source) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return s.Stream(ctx, s.Dialect.SQL(s.Dialect.Table(r)), r.Columns, r.Warn)
}

// Stream runs a query whose result has these columns, in a session of its own.
func (s *Source) Stream(ctx context.Context, query string, columns []connector.SourceColumn, warn connector.Warn) (warehouse.Reader, error) {
	session, err := s.Begin(ctx, OneRead)
	if err != nil {
		return nil, err
	}
	return session.stream(ctx, query, columns, warn, session.release)
}

// Snapshot is for a source whose sessions see one moment.
func (s *Source) Snapshot(ctx context.Context) (connector.Snapshot, error) {
	session, err := s.Begin(ctx, SeveralReads)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Read implements [connector.Snapshot].
func (s *Session) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	dialect := s.source.Dialect
	return s.stream(ctx, dialect.SQL(dialect.Table(r)), r.Columns, r.Warn, func() {})
}

// stream calls done when the reader is closed, or if there is none.
func (s *Session) stream(ctx context.Context, query string, columns []connector.SourceColumn, warn connector.Warn, done func()) (warehouse.Reader, error) {
	running, stop := context.WithCancel(ctx)
	r := &result{session: s, columns: columns, warn: warn, targets: make([]any, len(columns))}
	release := func() error {
		stop() // First, or closing would wait for the rest of the rows.
		r.close()
		done()
		return nil
	}
	if err := r.start(s.Decorate(running), query); err != nil {
		_ = release()
		return nil, s.source.classify(ctx, err)
	}
	for i := range r.targets {
		r.targets[i] = cell{r, i}
	}
	return warehouse.NewReader(connector.Schema(columns), func() (warehouse.Row, error) { return r.next(ctx) }, release), nil
}

// result is a query that is being read.
type result struct {
	session  *Session
	columns  []connector.SourceColumn
	warn     connector.Warn
	prepared *sql.Stmt
	rows     *sql.Rows
	targets  []any
	// row is being scanned, and misfit is about a value that it cannot hold.
	row    warehouse.Row
	misfit error
}

//nolint:rowserrcheck // next checks it.
func (r *result) start(ctx context.Context, query string) (err error) {
	if !r.session.source.Dialect.Prepare {
		r.rows, err = r.session.conn.QueryContext(ctx, query)
	} else if r.prepared, err = r.session.conn.PrepareContext(ctx, query); err == nil {
		r.rows, err = r.prepared.QueryContext(ctx)
	}
	return err
}

func (r *result) next(ctx context.Context) (warehouse.Row, error) {
	source := r.session.source
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return nil, source.classify(ctx, err)
		}
		if err := r.finish(ctx); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	r.row = make(warehouse.Row, len(r.columns))
	if err := r.rows.Scan(r.targets...); err != nil {
		return nil, source.classify(ctx, err)
	}
	return r.row, r.misfit
}

func (r *result) finish(ctx context.Context) error {
	if err := r.rows.Close(); err != nil {
		return r.session.source.classify(ctx, err)
	}
	if finish := r.session.source.Dialect.Finish; finish != nil {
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
	if raw == nil || c.misfit != nil {
		return nil
	}
	column := c.columns[c.at]
	value, err := c.session.source.Dialect.Decode(raw, column, c.warn)
	if c.row[c.at] = value; err != nil {
		c.misfit = fault.Invalid("", "column %s: %v; override the column's type to read it", column.Name, err)
	}
	return nil
}
