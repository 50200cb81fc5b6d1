package warehouse_test

import (
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

type stamped struct{ CreatedAt time.Time }

type order struct {
	stamped
	OrderID   uint64
	HTTPCode  int16
	Day       time.Time `vintage:"sold_on,date"`
	UnitPrice decimal.Decimal
	Weight    float32
	Note      *string
	Photo     []byte
	Paid      bool
	Skipped   chan int `vintage:"-"`
}

func TestStructsReadBack(t *testing.T) {
	note, day := "", time.Date(1955, 4, 2, 0, 0, 0, 0, time.UTC)
	orders := []order{
		{stamped{day.Add(time.Microsecond)}, math.MaxUint64, -404, day, decimal.New(1250, -3), 0.1, &note, []byte{}, true, nil},
		{UnitPrice: decimal.New(7, -3)},
	}
	rows, err := warehouse.FromStructs(orders)
	require.NoError(t, err)
	var columns []string
	for _, c := range rows.Schema() {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	require.Equal(t, []string{
		"created_at timestamp", "order_id decimal(38,0)", "http_code integer", "sold_on date", "unit_price decimal(38,3)",
		"weight float", "note string", "photo bytes", "paid boolean",
	}, columns)
	back, err := warehouse.Collect[order](t.Context(), rows)
	require.NoError(t, err)
	require.Equal(t, orders, back)
}

func TestStructsYieldValuesOfTheirColumnsTypes(t *testing.T) {
	rows, err := warehouse.FromStructs([]struct{ Price decimal.Decimal }{{decimal.New(5, 0)}, {decimal.New(125, -2)}})
	require.NoError(t, err)
	prices, err := warehouse.Collect[string](t.Context(), rows)
	require.NoError(t, err)
	require.Equal(t, []string{"5.00", "1.25"}, prices)
}

func refusal[T any](structs ...T) error {
	_, err := warehouse.FromStructs(structs)
	return err
}

func TestStructsThatNoTableCanHold(t *testing.T) {
	type fixed struct {
		Price decimal.Decimal `vintage:",scale=2"`
	}
	type misTagged struct {
		N int `vintage:",date"`
	}
	for reason, err := range map[string]error{
		"not a struct":        refusal(1),
		"no column can hold":  refusal(struct{ Tags []string }{}),
		"at least one column": refusal(struct{}{}),
		"named twice":         refusal(struct{ UserID, UserId int }{}), //nolint:revive // The collision is the point.
		"does not apply":      refusal(misTagged{}),
		"row 1, column price": refusal(fixed{decimal.New(1005, -3)}),
		"microsecond":         refusal(stamped{time.Unix(0, 1)}),
	} {
		require.ErrorIs(t, err, warehouse.ErrInvalid, reason)
		require.ErrorContains(t, err, reason)
	}
}

func collect[T any](t *testing.T, row ...warehouse.Value) error {
	var schema warehouse.Schema
	for i, v := range row {
		schema = append(schema, warehouse.Column{Name: []string{"user_id", "userid"}[i], Type: v.Type()})
	}
	_, err := warehouse.Collect[T](t.Context(), warehouse.FromRows(schema, row))
	return err
}

func TestCollectRefusesWhatAFieldCannotHold(t *testing.T) {
	one := warehouse.IntValue(1)
	for reason, err := range map[string]error{
		"make the field a pointer": collect[int](t, warehouse.Value{}),
		"128 does not fit":         collect[int8](t, warehouse.IntValue(128)),
		"-1 does not fit":          collect[uint64](t, warehouse.IntValue(-1)),
		"0.1 does not fit":         collect[float32](t, warehouse.FloatValue(0.1)),
		"not a whole number":       collect[int](t, value(t, "decimal(38,1)", "1.5")),
		"use a struct":             collect[int](t, one, one),
		"no field for":             collect[stamped](t, one),
		"one field for both":       collect[struct{ UserID int }](t, one, one),
	} {
		require.ErrorIs(t, err, warehouse.ErrInvalid, reason)
		require.ErrorContains(t, err, reason)
	}
}

func TestCollectReadsAFloatAsADecimal(t *testing.T) {
	schema := warehouse.Schema{{Name: "mean", Type: typeOf(t, "float")}}
	got, err := warehouse.Collect[decimal.Decimal](t.Context(), warehouse.FromRows(schema, warehouse.Row{warehouse.FloatValue(2.5)}))
	require.NoError(t, err)
	require.Equal(t, "2.5", got[0].String())
}

func TestReaderIsClosedOnceAndItsFailureKept(t *testing.T) {
	cut := errors.New("cut")
	for _, c := range []struct{ end, closing error }{{cut, nil}, {io.EOF, cut}} {
		closes := 0
		rows := warehouse.NewReader(nil, func() (warehouse.Row, error) { return nil, c.end }, func() error { closes++; return c.closing })
		_, err := warehouse.ReadAll(t.Context(), rows)
		require.ErrorIs(t, err, cut)
		require.NoError(t, rows.Close())
		require.Equal(t, 1, closes)
	}
}

type growth struct {
	Money       int `vintage:"Growth $"`
	Share       int `vintage:"Growth %"`
	Quantity    int `vintage:"数量"`
	ЦенаЗаШтуку int
}

func integers(namesAndLabels ...string) (schema warehouse.Schema) {
	for pair := range slices.Chunk(namesAndLabels, 2) {
		schema = append(schema, warehouse.Column{Name: pair[0], Label: pair[1], Type: warehouse.Type{Kind: warehouse.Integer}})
	}
	return schema
}

func TestFieldsAndTagsFollowTheRuleForNames(t *testing.T) {
	rows, err := warehouse.FromStructs([]growth{{900, 5, 3, 100}})
	require.NoError(t, err)
	require.Equal(t, integers("growth__", "Growth $", "growth___2", "Growth %", "数量", "", "цена_за_штуку", ""), rows.Schema())
	back, err := warehouse.Collect[growth](t.Context(), rows)
	require.NoError(t, err)
	require.Equal(t, []growth{{900, 5, 3, 100}}, back)

	read := func(schema warehouse.Schema) ([]growth, error) {
		row := warehouse.Row{warehouse.IntValue(1), warehouse.IntValue(2), warehouse.IntValue(3)}
		return warehouse.Collect[growth](t.Context(), warehouse.FromRows(schema, row[:len(schema)]))
	}
	back, err = read(integers("growth__", "Growth %", "growth___2", "Growth $", "__", "数量"))
	require.NoError(t, err)
	require.Equal(t, []growth{{Share: 1, Money: 2, Quantity: 3}}, back)
	for _, schema := range []warehouse.Schema{integers("__", "単価"), integers("growth__", "Growth €"), integers("growth__", "")} {
		_, err := read(schema)
		require.ErrorIs(t, err, warehouse.ErrInvalid, schema)
	}
}

func TestFieldsKeepTheColumnsThatFormat1MadeForThem(t *testing.T) {
	type old struct {
		Share       int `vintage:"Growth %"`
		Quantity    int `vintage:"数量"`
		ЦенаЗаШтуку int
		UnitPrice   int
	}
	previous := integers("growth__", "", "__", "", "___________", "", "unit_price", "")
	for range 2 {
		rows, err := warehouse.FromStructsAfter([]old{}, previous)
		require.NoError(t, err)
		require.Equal(t, integers("growth__", "Growth %", "__", "数量", "___________", "ЦенаЗаШтуку", "unit_price", ""), rows.Schema())
		require.Equal(t, rows.Schema(), rows.Schema().NormalizeAfter(previous), "a load names them again")
		previous = rows.Schema()
	}
}
