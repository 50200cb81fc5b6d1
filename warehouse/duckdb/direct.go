package duckdb

import (
	"context"
	"errors"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/warehouse"
)

// direct runs a statement with no parameters to its end, and returns its rows, which must have the
// schema's types. It plans once, where database/sql would plan to prepare and again to run: on a
// small table, planning is most of the work.
func (d *driver) direct(ctx context.Context, sql string, schema warehouse.Schema) (warehouse.Reader, error) {
	conn, err := d.borrow(ctx)
	if err != nil {
		return nil, err
	}
	r := &streamReader{ctx: ctx, conn: conn, schema: schema, result: new(mapping.Result)}
	if mapping.Query(conn.handle, sql, r.result) == mapping.StateError {
		return nil, errors.Join(r.failure(), r.Close())
	}
	return r, nil
}

// all returns every row of a short result whose columns have these kinds.
func (d *driver) all(ctx context.Context, sql string, params []warehouse.Value, kinds ...warehouse.Kind) ([]warehouse.Row, error) {
	schema := make(warehouse.Schema, len(kinds))
	for i, kind := range kinds {
		schema[i].Type.Kind = kind
	}
	rows, err := d.run(ctx, sql, params, schema)
	if err != nil {
		return nil, err
	}
	return warehouse.ReadAll(ctx, rows)
}
