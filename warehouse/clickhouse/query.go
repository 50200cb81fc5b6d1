package clickhouse

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Query(ctx context.Context, s warehouse.Statement) (warehouse.Reader, error) {
	if err := d.checkServer(ctx); err != nil {
		return nil, err
	}
	s, err := d.exactly(ctx, s)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	sent, id := d.prepare(running, reading, s.SQL, s.Params)
	rows, err := d.conn.Query(sent, conform(s))
	if err != nil {
		stop()
		return nil, explainMisfit(d.finish(ctx, id, err), s.Schema)
	}
	cells, targets := make([]cell, len(s.Schema)), make([]any, len(s.Schema))
	for i, c := range s.Schema {
		cells[i] = newCell(c.Type)
		targets[i] = cells[i].target
	}
	ended := false // on the server
	next := func() (warehouse.Row, error) {
		if !rows.Next() {
			err := rows.Err()
			ended = err == nil || ctx.Err() == nil
			if err != nil {
				return nil, explainMisfit(d.classify(ctx, err), s.Schema)
			}
			return nil, io.EOF
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		return takeRow(cells, s.Schema)
	}
	return warehouse.NewReader(s.Schema, next, func() error {
		if !ended {
			stop()
			defer d.kill(ctx, id)
		}
		_ = rows.Close() // It repeats what next has reported, or reports the stop.
		stop()
		return nil
	}), nil
}

func takeRow(cells []cell, schema warehouse.Schema) (row warehouse.Row, err error) {
	row = make(warehouse.Row, len(cells))
	for i, c := range cells {
		if row[i], err = c.take(); err != nil {
			return nil, fault.Invalid("", "column %s: %v", schema[i].Name, err)
		}
	}
	return row, nil
}
