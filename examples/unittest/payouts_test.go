package unittest

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
)

type trip struct {
	Courier string
	Fee     decimal.Decimal
	Ended   time.Time
}

func TestPayoutsLeaveOutEarlierTrips(t *testing.T) {
	env := catalogtest.New(t)
	today, money := env.Clock.Now(), decimal.RequireFromString
	catalogtest.Load(env, "trips", []trip{
		{"bike-1", money("0.10"), today},
		{"bike-1", money("0.20"), today.Add(time.Hour)},
		{"van-7", money("8.00"), today},
		{"van-7", money("99.00"), today.Add(-time.Microsecond)},
	})

	payouts, err := Payouts(t.Context(), env.Catalog, env.Member, today)
	require.NoError(t, err)
	require.Equal(t, []Payout{{"van-7", money("8.00")}, {"bike-1", money("0.30")}}, payouts)
}

func TestPayoutsAreKeptFromThoseWhoMayNotReadTrips(t *testing.T) {
	env := catalogtest.New(t)
	catalogtest.Load(env, "trips", []trip{{"van-7", decimal.NewFromInt(8), env.Clock.Now()}})
	_, err := env.Restrict(t.Context(), env.Admin, catalog.Ref{Name: "trips"}, true)
	require.NoError(t, err)

	_, err = Payouts(t.Context(), env.Catalog, env.Colleague, time.Time{})
	require.ErrorIs(t, err, catalog.ErrNotFound)
}
