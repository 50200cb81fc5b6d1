package ahead_test

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/release/internal/ahead"
	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counting gives last rows and then end.
func counting(last int64, end error, closed *bool) warehouse.Reader {
	var n int64
	return warehouse.NewReader(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}, func() (warehouse.Row, error) {
		if n++; n > last {
			return nil, end
		}
		return warehouse.Row{warehouse.IntValue(n)}, nil
	}, func() error {
		*closed = true
		return nil
	})
}

func TestRowsAndFailuresArriveInOrder(t *testing.T) {
	var closed bool
	want, err := warehouse.ReadAll(t.Context(), counting(5000, io.EOF, new(bool)))
	require.NoError(t, err)
	got, err := warehouse.ReadAll(t.Context(), ahead.Read(t.Context(), counting(5000, io.EOF, &closed)))
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.True(t, closed)

	broken := errors.New("the source broke")
	_, err = warehouse.ReadAll(t.Context(), ahead.Read(t.Context(), counting(5000, broken, &closed)))
	require.ErrorIs(t, err, broken)
}

func TestClosingEarlyEndsTheReading(t *testing.T) {
	var closed bool
	rows := ahead.Read(t.Context(), counting(1<<60, io.EOF, &closed))
	require.NoError(t, rows.Close())
	require.True(t, closed)
	_, err := rows.Next(t.Context())
	require.EqualError(t, err, "the reader is closed")
}

func TestAPanicReachesTheReader(t *testing.T) {
	rows := ahead.Read(t.Context(), warehouse.NewReader(nil, func() (warehouse.Row, error) { panic("a fault") }, nil))
	require.Panics(t, func() { _, _ = rows.Next(t.Context()) })
	require.NoError(t, rows.Close())
}
