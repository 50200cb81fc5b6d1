package duckdb

import (
	"cmp"
	"context"
	"errors"
	"io"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
	"golang.org/x/sync/semaphore"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// rowGroupRows is DuckDB's unit of storage. One that is committed whole goes straight to the
	// file, where a part of one goes to the log and is compressed again later.
	rowGroupRows = 122_880
	// queueBytes bounds, by [warehouse.Row.Size], the rows that wait while the engine stores others.
	queueBytes = 64 << 20
)

// filled is a chunk on its way to the engine. Whoever holds it destroys it.
type filled struct {
	chunk mapping.DataChunk
	rows  int
	size  int64
}

// Append reads the rows in the caller's goroutine, while another has the engine store them.
func (d *driver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conn, err := d.borrow(ctx)
	if err != nil {
		return err
	}
	queue, room := make(chan filled, rowGroupRows/engine.GetDataChunkCapacity()), semaphore.NewWeighted(queueBytes)
	stored := make(chan error)
	go func() {
		err := fault.Catch(func() error { return store(ctx, conn, name, queue, room) })
		if err != nil {
			fail(err)
		}
		for left := range queue {
			mapping.DestroyDataChunk(&left.chunk)
		}
		stored <- err
	}()
	err = fault.Catch(func() error {
		return fillChunks(ctx, rows, func(f filled) error {
			f.size = min(f.size, queueBytes)
			if room.Acquire(ctx, f.size) != nil {
				mapping.DestroyDataChunk(&f.chunk)
				return context.Cause(ctx)
			}
			queue <- f
			return nil
		})
	})
	if err != nil {
		fail(err)
	}
	close(queue)
	if cmp.Or(<-stored, err) != nil {
		err = context.Cause(ctx) // It is the first failure of either.
	}
	return cmp.Or(err, conn.release(err == nil))
}

// fillChunks hands each chunk over to send.
func fillChunks(ctx context.Context, rows warehouse.Reader, send func(filled) error) error {
	schema, capacity := rows.Schema(), engine.GetDataChunkCapacity()
	types := make([]mapping.LogicalType, len(schema))
	for i, c := range schema {
		types[i] = logicalType(c.Type)
		defer mapping.DestroyLogicalType(&types[i])
	}
	var f filled
	var vectors []vector
	handOver := func() error {
		full := f
		if f = (filled{}); full.rows == 0 {
			return nil
		}
		for i := range vectors {
			vectors[i].settle()
		}
		mapping.DataChunkSetSize(full.chunk, mapping.IdxT(full.rows))
		return send(full)
	}
	defer mapping.DestroyDataChunk(&f.chunk)
	for {
		batch, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return handOver()
		}
		for i := 0; err == nil && i < len(batch); i++ {
			if f.rows == 0 {
				f.chunk = mapping.CreateDataChunk(types)
				vectors = vectorsOf(f.chunk, schema, vectors)
			}
			writeRow(batch[i], vectors, f.rows)
			if f.rows, f.size = f.rows+1, f.size+int64(batch[i].Size()); f.rows == capacity {
				err = handOver()
			}
		}
		if err != nil {
			return err
		}
	}
}

// store commits a row group at a time, and the rest once the queue is closed, unless ctx has ended.
func store(ctx context.Context, conn *lowConn, name warehouse.Name, queue <-chan filled, room *semaphore.Weighted) error {
	var appender mapping.Appender
	check := func(state mapping.State) error {
		if state != mapping.StateError {
			return context.Cause(ctx)
		}
		failure := mapping.AppenderErrorData(appender)
		defer mapping.DestroyErrorData(&failure)
		return classify(ctx, &engine.Error{Type: engine.ErrorType(mapping.ErrorDataErrorType(failure)), Msg: mapping.ErrorDataMessage(failure)})
	}
	defer func() {
		mapping.AppenderClear(appender) // Or destroying it would commit what it holds.
		mapping.AppenderDestroy(&appender)
	}()
	if err := check(mapping.AppenderCreateExt(conn.handle, database, name.Schema, name.Table, &appender)); err != nil {
		return err
	}
	rows := 0
	for f := range queue {
		err := check(mapping.AppendDataChunk(appender, f.chunk))
		mapping.DestroyDataChunk(&f.chunk)
		room.Release(f.size)
		if rows += f.rows; err == nil && rows%rowGroupRows == 0 {
			err = check(mapping.AppenderFlush(appender))
		}
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return check(mapping.AppenderFlush(appender))
}
