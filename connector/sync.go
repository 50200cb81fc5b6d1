package connector

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// importedOrigin is the origin of imported, loaded and synced tables. It builds only the synced ones,
// which name a connection.
type importedOrigin struct{ exposedOrigin }

// Describe implements [origin.Origin].
func (o importedOrigin) Describe(ctx context.Context, p *origin.Proposal) (origin.Shape, error) {
	switch {
	case connectionIn(p.Definition) != "":
		return o.exposedOrigin.Describe(ctx, p)
	case connectionIn(p.Saved) != "":
		return origin.Shape{}, fault.Invalid("connection", "%s is synced from a connection, and cannot stop being so: hide it instead", p.Name)
	}
	return origin.Shape{}, nil
}

// Build implements [origin.Builder]. It copies the whole table, with the columns that it has now.
func (o importedOrigin) Build(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runTime, fault.TooLarge("the sync passed its time limit of %s", runTime))
	defer cancel()
	b, err := o.bound(ctx, job.Table, job.Definition)
	if err != nil {
		return out, err
	}
	tables, err := o.rediscover(ctx, b.connection)
	if err != nil {
		return out, err
	}
	at := slices.IndexFunc(tables, func(t SourceTable) bool { return t.identity() == b.row.Source })
	if at < 0 {
		return out, goneFromSource(job.Table.Name)
	}
	b.source.Described = tables[at]

	remembered := b.row.Meanings
	var l *layout
	var copied warehouse.Stored
	err = o.use(b.connection, func(s *session) (err error) {
		l, copied, err = o.copyTable(ctx, s, job, b)
		return err
	})
	if err != nil {
		return out, err
	}
	if names := l.all.names(); !maps.Equal(names, b.row.ColumnNames) || !slices.Equal(l.known, b.row.KnownColumns) {
		b.row.ColumnNames, b.row.KnownColumns = names, l.known
		if err := o.saveLocked(ctx, b.row, "column_names", "known_columns"); err != nil {
			return out, err
		}
	}
	// Having the definition described again lets the table's columns follow the source's.
	out = origin.Output{Segments: []warehouse.Stored{copied}, Key: l.key(), Definition: job.Definition}
	if err := job.CheckKey(ctx, copied, out.Key); err != nil || maps.Equal(remembered, b.row.Meanings) {
		return out, err
	}
	return out, o.saveLocked(ctx, b.row, "meanings")
}

// copyTable reads the source's table into the warehouse, and returns the layout that it was read with.
// It updates the meanings of b's row, and leaves saving them to the caller.
func (o importedOrigin) copyTable(
	ctx context.Context, s *session, job *origin.Job, b *binding,
) (l *layout, stored warehouse.Stored, err error) {
	var warnings driverWarnings
	defer warnings.report(s.redact, job.Warn)
	table := &b.source.Described
	r := Read{Table: *table, Warn: warnings.add}
	if len(table.Columns) > 0 {
		if l, err = b.layOut(); err != nil {
			return nil, stored, changedShape(job.Table.Name, err)
		}
		r = l.scan().request(*table, warnings.add)
	}
	if job.Previous != nil {
		r.Previous = job.Previous.Relation.Schema
	}
	r.File = b.File
	rows, err := s.Driver.(Discoverer).Read(ctx, r) // The table was discovered through it.
	reread := func(opts warehouse.FileOptions) (err error) {
		r.File = &opts
		rows, err = s.Driver.(Discoverer).Read(ctx, r)
		return err
	}
	opts := *cmp.Or(b.File, &warehouse.FileOptions{})
	err = o.imports.RetryAsGuessed(ctx, job.Table, opts, err, reread, func(note string) { job.Warn("%s", note) })
	if err != nil {
		return nil, stored, scan{withholds: len(b.Filters) > 0}.hideValue(s.failure(ctx, err))
	}
	if l == nil {
		table.Columns = sourceColumns(rows.Schema())
		if l, err = b.layOut(); err != nil {
			_ = rows.Close() // The other error says more.
			return nil, stored, err
		}
		// The reader has every column, and the scan converts those whose type is overridden.
		r.Columns = slices.Clone(table.Columns)
		l.all.overrideTypes(r.Columns)
	}
	if l, err = o.followText(ctx, b, l, &r, rows); err != nil {
		return nil, stored, err
	}
	if b.row.Meanings, err = b.followUnits(job, l, rows); err != nil {
		_ = rows.Close() // The other error says more.
		return nil, stored, err
	}
	stored, err = s.load(ctx, job.Lease, rows, r.Columns, l.scan(), nil)
	return l, stored, err
}

// sourceColumns describes the columns of a source that tells them only by being read.
func sourceColumns(schema warehouse.Schema) []SourceColumn {
	columns := make([]SourceColumn, len(schema))
	for i, c := range schema {
		// Native tells apart two columns that have one heading.
		columns[i] = SourceColumn{Name: cmp.Or(c.Label, c.Name), Native: c.Name, Type: c.Type}
	}
	return columns
}
