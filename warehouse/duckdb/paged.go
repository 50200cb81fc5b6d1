package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// pagedReader reads a new table a part at a time, since the engine copies the whole of a result.
type pagedReader struct {
	engine      *driver
	name        warehouse.Name
	schema      warehouse.Schema
	count, read int64
	page        warehouse.Reader
}

func (r *pagedReader) Schema() warehouse.Schema { return r.schema }

func (r *pagedReader) Next(ctx context.Context) (batch warehouse.Batch, err error) {
	const pageRows = 60 * bulk.BatchRows // One of the engine's row groups.
	if r.read == r.count {
		return nil, io.EOF
	}
	if r.page == nil {
		// The columns are renamed, in case one is called rowid.
		aliases := make([]string, len(r.schema))
		for i := range aliases {
			aliases[i] = fmt.Sprint("c", i)
		}
		sql := fmt.Sprintf("SELECT * FROM %s AS t(%s) WHERE rowid >= %d AND rowid < %d",
			r.engine.target(r.name), strings.Join(aliases, ", "), r.read, r.read+pageRows)
		if r.page, err = r.engine.Query(ctx, warehouse.Statement{SQL: sql, Schema: r.schema, Exact: true}); err != nil {
			return nil, err
		}
	}
	batch, err = r.page.Next(ctx)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("DuckDB returned %d of a new table's %d rows", r.read, r.count)
	}
	r.read += int64(len(batch))
	if err == nil && r.read%pageRows == 0 {
		err = r.Close()
	}
	return batch, err
}

func (r *pagedReader) Close() error {
	page := r.page
	r.page = nil
	if page == nil {
		return nil
	}
	return page.Close()
}
