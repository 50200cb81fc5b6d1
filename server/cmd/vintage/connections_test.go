package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

func TestAConnectionFromFileToQueryAndDoctor(t *testing.T) {
	address := enginetest.PostgresURL(t)
	source, err := catalogdb.Postgres(address)
	require.NoError(t, err)
	defer source.Close()
	table := enginetest.PrivateName()
	_, err = source.ExecContext(t.Context(), "CREATE TABLE "+table+" AS SELECT 7 AS minutes")
	require.NoError(t, err)
	t.Setenv("OPS_DB_URL", strings.Replace(address, "@", ":hunter2@", 1))

	s := newShell(t)
	assert.Contains(t, s.ok("doctor"), "no connections")
	const connection = "connections:\n  - name: ops\n    kind: postgres\n    url: ${OPS_DB_URL}\n    spaces: [default]\n"
	s.ok("apply", s.file("ops.yaml", connection))
	stuck := s.run("doctor", table)
	assert.Equal(t, 1, stuck.status)
	assert.Contains(t, stuck.out, "hidden, at stage 3 (expose)")

	s.ok("apply", s.file("ops.yaml", connection+"    expose: [{table: "+table+", as: incidents}]\n"))
	assert.Equal(t, []string{"7"}, s.csv("SELECT minutes FROM incidents"))
	assert.Contains(t, s.ok("doctor"), "connection ops: ok")

	key, err := os.Stat(filepath.Join(s.dir, "data", "secrets.key"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), key.Mode())
	stored, err := os.ReadFile(filepath.Join(s.dir, "data", "catalog.sqlite"))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hunter2")
	t.Setenv("VINTAGE_SECRETS_KEY_FILE", filepath.Join(s.dir, "another.key"))
	assert.Contains(t, s.refused("query", "SELECT * FROM incidents"), "another secrets key")
}
