package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

func TestAStepThatIsNotCountedIsRefused(t *testing.T) {
	memory, err := catalogdb.Memory()
	require.NoError(t, err)
	defer memory.Close()
	db, err := store.New(memory)
	require.NoError(t, err)
	require.ErrorContains(t, db.Migrate(t.Context(), "audit", make([]string, 1000)), "lastSteps")
	require.ErrorContains(t, db.Migrate(t.Context(), "future", make([]string, 1)), "lastSteps")
}
