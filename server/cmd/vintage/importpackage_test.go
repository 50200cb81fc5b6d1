package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportPackageTakesAnotherToolsPackage(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	require.NoError(t, os.MkdirAll(filepath.Join(s.dir, "theirs", "rows"), 0o700))
	s.file("theirs/rows/prices.csv", "day;price\n03.04.2026;1.200,5\n")
	s.file("theirs/schema.json", `{"fields": [{"name": "day", "type": "date", "format": "%d.%m.%Y"},
		{"name": "price", "type": "number", "decimalChar": ",", "groupChar": "."}]}`)
	s.file("theirs/datapackage.json", `{"resources": [{"path": "rows/prices.csv", "schema": "schema.json"}, {"path": "README.md"}]}`)
	require.Contains(t, s.ok("import-package", filepath.Join(s.dir, "theirs", "datapackage.json")), "version 1, 1 row")
	require.Equal(t, []string{"2026-04-03,1200.5"}, s.csv("SELECT * FROM prices"))
	require.Contains(t, s.refused("verify", filepath.Join(s.dir, "theirs")), "no digests")
}
