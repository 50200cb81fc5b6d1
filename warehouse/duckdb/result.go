package duckdb

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/runaway"
	"github.com/vintage-data/vintage/warehouse"
)

const maxRowBytes = 64 << 20

// resultReader reads a result a chunk at a time. It holds its connection until it is closed.
type resultReader struct {
	ctx    context.Context
	conn   mapping.Connection
	schema warehouse.Schema
	result *mapping.Result
	// stop interrupts the statement, and release frees its result and its connection.
	stop    func()
	release func(finished bool)
	// released is set once release has run, or is left to a call of the engine that could not be stopped.
	released bool
	// limitRows is set for a user's query, which could name one large value in each of its columns.
	limitRows bool

	chunk    mapping.DataChunk
	vectors  []vector
	at, size int
	texts    texts
	err      error
}

// run starts SQL whose columns have exactly the schema's types. With stream, the engine computes
// rows as they are read. Without, it computes all of them first, in memory that its limit does not count.
func (d *driver) run(ctx context.Context, s warehouse.Statement, stream bool) (warehouse.Reader, error) {
	r, err := d.connect(ctx, s)
	if err != nil {
		return nil, err
	}
	r.err = r.await(func() error { return r.execute(s, stream) })
	if err := r.err; err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// connect returns the reader of a statement that has not started.
func (d *driver) connect(ctx context.Context, s warehouse.Statement) (*resultReader, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := d.defineMacros(ctx, s.SQL); err != nil {
		return nil, err
	}
	conn, err := d.queries.get()
	if err != nil {
		return nil, classify(ctx, err)
	}
	r := &resultReader{conn: conn, schema: s.Schema, result: new(mapping.Result), limitRows: s.Approved}
	r.ctx, r.stop = d.memory.watch(ctx, strings.Contains(s.SQL, "vintage_room"))
	stopInterrupting := interruptOnCancel(r.ctx, conn)
	r.release = func(finished bool) {
		stopInterrupting()
		r.stop()
		mapping.DestroyDataChunk(&r.chunk)
		mapping.DestroyResult(r.result)
		d.queries.put(conn, finished)
	}
	return r, nil
}

// await makes a call of the engine, unless that goes on long after the statement was interrupted.
func (r *resultReader) await(call func() error) error {
	var err error
	if runaway.Do(r.ctx, func() { err = call() }, func() { r.release(false) }) {
		return err
	}
	r.released = true
	return context.Cause(r.ctx)
}

// all returns every row of a short result whose columns have these kinds.
func (d *driver) all(ctx context.Context, sql string, params []warehouse.Value, kinds ...warehouse.Kind) ([]warehouse.Row, error) {
	s := warehouse.Statement{SQL: sql, Params: params, Schema: make(warehouse.Schema, len(kinds))}
	for i, kind := range kinds {
		s.Schema[i].Type.Kind = kind
	}
	rows, err := d.run(ctx, s, false)
	if err != nil {
		return nil, err
	}
	return warehouse.ReadAll(ctx, rows)
}

// integer returns the one value of a statement's result.
func (d *driver) integer(ctx context.Context, sql string, params ...warehouse.Value) (int64, error) {
	rows, err := d.all(ctx, sql, params, warehouse.Integer)
	if err != nil {
		return 0, err
	}
	return rows[0][0].Int(), nil
}

// execute runs s as far as its first chunk. It returns io.EOF if there is none.
func (r *resultReader) execute(s warehouse.Statement, stream bool) error {
	if !stream && len(s.Params) == 0 {
		// Preparing would plan the statement twice, and on a small table planning is most of the work.
		return r.start(mapping.Query(r.conn, s.SQL, r.result))
	}
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.Prepare(r.conn, s.SQL, &statement) == mapping.StateError {
		return classify(r.ctx, engineError(mapping.PrepareError(statement)))
	}
	for i, v := range s.Params {
		if bind(statement, i+1, v) == mapping.StateError {
			return fault.Invalid("", "DuckDB does not accept the value of parameter %d", i+1)
		}
	}
	if stream {
		return r.start(bindings.ExecutePreparedStreaming(statement, r.result)) // Deprecated in C, but nothing else streams.
	}
	return r.start(bindings.ExecutePrepared(statement, r.result))
}

// bind sets $n, if the statement has it. Decimals and times go as text, which their placeholders cast.
func bind(statement mapping.PreparedStatement, n int, v warehouse.Value) mapping.State {
	var at mapping.IdxT
	if mapping.BindParameterIndex(statement, &at, strconv.Itoa(n)) == mapping.StateError {
		return mapping.StateSuccess
	}
	switch v.Type().Kind {
	case 0:
		return mapping.BindNull(statement, at)
	case warehouse.Boolean:
		return mapping.BindBoolean(statement, at, v.Bool())
	case warehouse.Integer:
		return mapping.BindInt64(statement, at, v.Int())
	case warehouse.Float:
		return mapping.BindDouble(statement, at, v.Float())
	case warehouse.Bytes:
		return mapping.BindBlob(statement, at, v.Bytes())
	case warehouse.String:
		if number, ok := wouldRound(statement, at, v.String()); ok {
			hi, lo := number.Unscaled()
			exact := mapping.NewDecimal(warehouse.MaxDigits, uint8(number.Type().Scale), mapping.NewHugeInt(lo, hi))
			return mapping.BindDecimal(statement, at, exact)
		}
	}
	return mapping.BindVarchar(statement, at, v.String())
}

// wouldRound returns text as a decimal if it stands where DuckDB expects a number with fewer digits after the point.
func wouldRound(statement mapping.PreparedStatement, at mapping.IdxT, text string) (warehouse.Value, bool) {
	_, fraction, _ := strings.Cut(text, ".")
	number, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Decimal, Scale: min(len(fraction), warehouse.MaxDigits)}, text)
	if err != nil || fraction == "" {
		return number, false
	}
	switch mapping.ParamType(statement, at) {
	case mapping.TypeInteger, mapping.TypeBigInt, mapping.TypeHugeInt:
		return number, true
	case mapping.TypeDecimal:
		expected := mapping.ParamLogicalType(statement, at)
		defer mapping.DestroyLogicalType(&expected)
		return number, int(mapping.DecimalScale(expected)) < len(fraction)
	}
	return number, false
}

func (r *resultReader) start(executed mapping.State) error {
	if executed == mapping.StateError {
		return r.failure()
	}
	return r.fetch()
}

func (r *resultReader) failure() error {
	return classify(r.ctx, engineError(mapping.ResultError(r.result)))
}

// fetch moves to the next chunk. The engine gives none both at the end and after a failure.
func (r *resultReader) fetch() error {
	mapping.DestroyDataChunk(&r.chunk)
	r.chunk = mapping.FetchChunk(*r.result)
	if r.chunk.Ptr != nil {
		r.vectors, r.at, r.size = vectorsOf(r.chunk, r.schema), 0, int(mapping.DataChunkGetSize(r.chunk))
		return nil
	}
	if mapping.ResultError(r.result) != "" || r.ctx.Err() != nil {
		return r.failure()
	}
	return io.EOF
}

func (r *resultReader) Schema() warehouse.Schema { return r.schema }

func (r *resultReader) Next(ctx context.Context) (warehouse.Batch, error) {
	// Wide rows end a batch early, so that memory stays bounded. Several rows share one allocation.
	const maxBytes, slabValues = 8 << 20, 512
	if r.err == nil {
		r.err = cmp.Or(context.Cause(ctx), context.Cause(r.ctx))
	}
	for r.err == nil && r.at == r.size {
		r.err = r.await(r.fetch)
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
		if r.limitRows && textBytes(r.vectors, r.at) > maxRowBytes {
			r.err = fault.TooLarge("a row of a query's result has at most %d MiB", maxRowBytes>>20)
			return nil, r.err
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

func (r *resultReader) Close() error {
	finished := errors.Is(r.err, io.EOF)
	switch {
	case r.released:
	case finished:
		r.release(true)
	default:
		r.stop()
		runaway.Do(r.ctx, func() { r.release(false) }, func() {}) // It waits for the engine's other threads.
	}
	r.released, r.err = true, errors.New("the reader is closed")
	return nil
}
