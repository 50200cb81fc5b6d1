package clickhouse

import (
	"context"
	"errors"
	"io"

	"github.com/vintage-data/vintage/warehouse"
)

// insertBytes is about how much is gathered for one INSERT. Each makes a part on the server, so
// they should be few; and none is open while a slow source is awaited, so none times out.
const insertBytes = 32 << 20

func (d *driver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	if err := d.checkServer(ctx); err != nil {
		return err
	}
	for {
		gathered, err := gather(ctx, rows)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		if len(gathered) > 0 {
			if err := d.insert(ctx, name, gathered); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
	}
}

// gather reads the rows for one INSERT. With the last of them it returns io.EOF.
func gather(ctx context.Context, rows warehouse.Reader) ([]warehouse.Row, error) {
	var gathered []warehouse.Row
	for size := 0; size < insertBytes; {
		batch, err := rows.Next(ctx)
		if err != nil {
			return gathered, err
		}
		gathered = append(gathered, batch...)
		for _, row := range batch {
			size += row.Size()
		}
	}
	return gathered, nil
}

func (d *driver) insert(ctx context.Context, name warehouse.Name, rows []warehouse.Row) error {
	sent, id := d.prepare(ctx, writing, "", nil)
	batch, err := d.conn.PrepareBatch(sent, "INSERT INTO "+d.Qualify(name))
	if err != nil {
		return d.classify(ctx, err)
	}
	values := make([]any, len(rows[0]))
	for _, row := range rows {
		for i, v := range row {
			values[i] = native(v)
		}
		if err := batch.Append(values...); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	return d.finish(ctx, id, batch.Send())
}
