package duckdb

import (
	"cmp"
	"context"
	"errors"
	"io"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// streamReader reads a result while the engine computes it.
type streamReader struct {
	ctx    context.Context
	conn   *lowConn
	schema warehouse.Schema
	result *mapping.Result

	chunk    mapping.DataChunk
	vectors  []vector
	at, size int
	texts    texts
	err      error
}

// stream runs SQL that casts each column to its type in the schema.
func (d *driver) stream(ctx context.Context, sql string, schema warehouse.Schema) (warehouse.Reader, error) {
	conn, err := d.borrow(ctx)
	if err != nil {
		return nil, err
	}
	r := &streamReader{ctx: ctx, conn: conn, schema: schema, result: new(mapping.Result)}
	var statement mapping.PreparedStatement
	if mapping.Prepare(conn.handle, sql, &statement) == mapping.StateError {
		r.err = classify(ctx, engineError(mapping.PrepareError(statement)))
	} else if bindings.ExecutePreparedStreaming(statement, r.result) == mapping.StateError { // Deprecated in C, but nothing else streams.
		r.err = r.failure()
	} else {
		r.err = r.fetch()
	}
	if mapping.DestroyPrepare(&statement); r.err != nil && !errors.Is(r.err, io.EOF) {
		err := r.err
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *streamReader) failure() error {
	return classify(r.ctx, engineError(mapping.ResultError(r.result)))
}

// fetch moves to the next chunk. The engine gives none both at the end and after a failure.
func (r *streamReader) fetch() error {
	mapping.DestroyDataChunk(&r.chunk)
	if r.chunk = mapping.FetchChunk(*r.result); r.chunk.Ptr != nil {
		r.vectors, r.at, r.size = vectorsOf(r.chunk, r.schema, r.vectors), 0, int(mapping.DataChunkGetSize(r.chunk))
		return nil
	}
	if mapping.ResultError(r.result) != "" || r.ctx.Err() != nil {
		return r.failure()
	}
	return io.EOF
}

func (r *streamReader) Schema() warehouse.Schema { return r.schema }

func (r *streamReader) Next(ctx context.Context) (warehouse.Batch, error) {
	// Wide rows end a batch early, so that memory stays bounded.
	const maxBytes, slabValues = 8 << 20, 512
	if r.err == nil {
		r.err = cmp.Or(context.Cause(ctx), context.Cause(r.ctx))
	}
	for r.err == nil && r.at == r.size {
		r.err = r.fetch()
	}
	if r.err != nil {
		return nil, r.err
	}
	batch, width := make(warehouse.Batch, 0, r.size-r.at), len(r.schema)
	var slab warehouse.Row
	for size := 0; r.at < r.size && size < maxBytes; r.at++ {
		if len(slab) == 0 {
			slab = make(warehouse.Row, width*min(r.size-r.at, max(1, slabValues/width)))
		}
		row := slab[:width:width]
		if column, err := readRow(row, r.vectors, r.at, &r.texts); err != nil {
			r.err = fault.Invalid("", "column %s: %v", r.schema[column].Name, err)
			return nil, r.err
		}
		batch, slab, size = append(batch, row), slab[width:], size+row.Size()
	}
	return batch, nil
}

func (r *streamReader) Close() error {
	conn, finished := r.conn, errors.Is(r.err, io.EOF)
	if r.conn, r.err = nil, errors.New("the reader is closed"); conn == nil {
		return nil
	}
	mapping.DestroyDataChunk(&r.chunk)
	mapping.DestroyResult(r.result)
	return conn.release(finished)
}
