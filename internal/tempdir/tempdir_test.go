package tempdir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSweepRemovesOnlyWhatTheDeadHaveLeft(t *testing.T) {
	parent := t.TempDir()
	live, err := New(parent)
	require.NoError(t, err)
	dead, err := New(parent)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dead.Path, "catalog.sqlite"), nil, 0o600))
	require.NoError(t, dead.lock.Close())

	inUse, err := Sweep(parent)
	require.NoError(t, err)
	require.Equal(t, 1, inUse)
	require.DirExists(t, live.Path)
	require.NoError(t, live.Close())
	left, err := os.ReadDir(parent)
	require.NoError(t, err)
	require.Empty(t, left)
}
