package duckdb

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"io"

	engine "github.com/duckdb/duckdb-go/v2"

	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	return d.raw(ctx, func(conn *engine.Conn) error {
		appender, err := engine.NewAppender(conn, database, name.Schema, name.Table)
		if err != nil {
			return classify(ctx, err)
		}
		if err := appendAll(ctx, appender, rows); err != nil {
			// The caller drops the table, so what these two report no longer matters.
			_, _ = appender.Clear(), appender.Close()
			return err
		}
		return classify(ctx, appender.CloseWithCancel(ctx))
	})
}

func appendAll(ctx context.Context, appender *engine.Appender, rows warehouse.Reader) error {
	values := make([]sqldriver.Value, len(rows.Schema()))
	for {
		batch, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, row := range batch {
			for i, v := range row {
				values[i] = native(v)
			}
			if err := appender.AppendRow(values...); err != nil {
				return classify(ctx, err)
			}
		}
	}
}

// raw lends fn one of the engine's own connections.
func (d *driver) raw(ctx context.Context, fn func(*engine.Conn) error) error {
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return classify(ctx, err)
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return fn(raw.(*engine.Conn)) })
}
