package store_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/store"
)

func TestEveryPackageMustGiveItsMigrations(t *testing.T) {
	_, err := store.CollectMigrations(t.Context(), func(context.Context) error { return nil })
	require.ErrorContains(t, err, "was not opened")
}
