package duckdb

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

var counted = warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}

func randomRow(t *testing.T, random *rand.Rand) warehouse.Row {
	at := time.UnixMicro(random.Int64N(315537897600e6) - 62135596800e6).UTC()
	number, numberErr := warehouse.UnscaledValue(int64(random.Uint64())>>(2+random.IntN(90)), random.Uint64(), 3)
	day, dayErr := warehouse.DateValue(at.Truncate(24 * time.Hour))
	stamp, stampErr := warehouse.TimestampValue(at)
	require.NoError(t, errors.Join(numberErr, dayErr, stampErr))
	text := strings.Repeat([]string{"a", "é", "\x00", "xyz"}[random.IntN(4)], random.IntN(16)<<(random.IntN(500)/499*12))
	row := warehouse.Row{
		warehouse.BoolValue(random.IntN(2) == 0), warehouse.IntValue(int64(random.Uint64())), number, warehouse.FloatValue(math.Float64frombits(random.Uint64())),
		warehouse.StringValue(text), warehouse.BytesValue([]byte("\xff" + text)), day, stamp,
	}
	if at := random.IntN(3 * len(row)); at < len(row) {
		row[at] = warehouse.Value{}
	}
	return row
}

// Rows are written by duckdb-go's appender and read from vectors, so each checks the other.
func TestAppendedValuesAreReadBackExactly(t *testing.T) {
	wh, random := mustOpen(t, Config{}), rand.New(rand.NewPCG(6, 6))
	want := make([]warehouse.Row, 2*bulk.BatchRows+77)
	schema := make(warehouse.Schema, 8)
	for i := range want {
		want[i] = randomRow(t, random)
		for at, v := range want[i] {
			if !v.IsNull() {
				schema[at] = warehouse.Column{Name: v.Type().Kind.String(), Type: v.Type()}
			}
		}
	}
	stored, err := wh.Load(t.Context(), warehouse.Name{Schema: "s", Table: "t"}, warehouse.FromRows(schema, want...))
	require.NoError(t, err)
	plain, prepared := wh.Scan(stored.Relation), wh.Scan(stored.Relation)
	prepared.SQL, prepared.Params = prepared.SQL+" WHERE $1", []warehouse.Value{warehouse.BoolValue(true)}
	for _, q := range []warehouse.Query{plain, prepared} {
		got, err := wh.QueryAll(t.Context(), q)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for i := range want {
			if !slices.Equal(want[i], got[i]) {
				require.Equal(t, want[i], got[i], "row %d", i)
			}
		}
	}
}

func drain(ctx context.Context, rows warehouse.Reader) (count int, err error) {
	for err == nil {
		var batch warehouse.Batch
		batch, err = rows.Next(ctx)
		count += len(batch)
	}
	return count, errors.Join(err, rows.Close())
}

func TestAStreamThatFailsLateDoesNotSeemWhole(t *testing.T) {
	const sql = "SELECT CASE WHEN n = 2000000 THEN error('too far') ELSE n END FROM range(3000000) AS r(n)"
	rows, err := mustOpen(t, Config{Threads: 1}).Query(t.Context(), warehouse.Query{SQL: sql, Schema: counted})
	require.NoError(t, err)
	count, err := drain(t.Context(), rows)
	require.Positive(t, count)
	require.ErrorIs(t, err, warehouse.ErrInvalid)
	require.ErrorContains(t, err, "too far")
}

func TestAStreamCanBeLeftOrCancelled(t *testing.T) {
	wh, endless := mustOpen(t, Config{}), warehouse.Query{SQL: "FROM range(1000000000000)", Schema: counted}
	rows, err := wh.Query(t.Context(), endless)
	require.NoError(t, err)
	require.NoError(t, rows.Close())

	ctx, cancel := context.WithCancel(t.Context())
	rows, err = wh.Query(ctx, endless)
	require.NoError(t, err)
	cancel()
	_, err = drain(t.Context(), rows)
	require.ErrorIs(t, err, context.Canceled)

	ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = wh.Query(ctx, warehouse.Query{SQL: "SELECT max(hash(n)) % 2 FROM range(1000000000000) AS r(n)", Schema: counted})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, wh.Ping(t.Context()))
}

func TestAppendingPastARowGroupKeepsTheOrderOrTheFailure(t *testing.T) {
	const last = 2*rowGroupRows + 5000
	wh, broken := mustOpen(t, Config{}), errors.New("the source broke")
	load := func(table string, end error) (warehouse.Stored, error) {
		var n int64
		return wh.Load(t.Context(), warehouse.Name{Schema: "s", Table: table}, warehouse.NewReader(counted, func() (warehouse.Row, error) {
			if n++; n > last {
				return nil, end
			}
			return warehouse.Row{warehouse.IntValue(n)}, nil
		}, nil))
	}
	_, err := load("broken", broken)
	require.ErrorIs(t, err, broken)
	stored, err := load("whole", io.EOF)
	require.NoError(t, err)
	q := wh.Scan(stored.Relation)
	q.SQL, q.Schema = "SELECT count(*) FROM (FROM t QUALIFY n = row_number() OVER ())", counted
	got, err := wh.QueryAll(t.Context(), q)
	require.NoError(t, err)
	require.Equal(t, []warehouse.Row{{warehouse.IntValue(last)}}, got)

	_, err = wh.Append(t.Context(), warehouse.Name{Schema: "s", Table: "missing"}, warehouse.FromRows(counted, got...))
	require.ErrorIs(t, err, warehouse.ErrInvalid)
}
