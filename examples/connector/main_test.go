package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
)

func folder(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"a.txt": {Data: []byte("one")}, "deep/b.txt": {Data: []byte("three")}, "c.go": {Data: []byte("//")},
	}))
	return dir
}

func TestItIsAConnector(t *testing.T) {
	connectortest.Basics(t, kind, connector.Settings{URL: folder(t)})
}

func TestItTotalsBytesByExtension(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report(t.Context(), folder(t), &out))
	require.Equal(t, ".txt 8\n.go 2\n", out.String())
}
