package store_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

func TestOnlyATransactionHasTheLimitOnIdleTime(t *testing.T) {
	address := enginetest.PostgresURL(t)
	for option, want := range map[string][]string{"": {"1min", "0"}, "&idle_in_transaction_session_timeout=5min": {"5min", "5min"}} {
		pool, err := catalogdb.Postgres(address + option)
		require.NoError(t, err)
		pool.SetMaxOpenConns(1)
		db, err := store.New(pool)
		require.NoError(t, err)
		var limits []string
		note := func(ctx context.Context) error {
			found, err := store.Query[string](ctx, db, "SELECT current_setting('idle_in_transaction_session_timeout')")
			limits = append(limits, found...)
			return err
		}
		require.NoError(t, db.Update(t.Context(), "a lock", note))
		require.NoError(t, note(t.Context()))
		require.NoError(t, pool.Close())
		require.Equal(t, want, limits)
	}
}
