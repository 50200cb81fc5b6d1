package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
)

func openConnections(t *testing.T, cat *catalog.Catalog) *connector.Connections {
	connections, err := connector.Open(t.Context(), cat, connector.Config{})
	require.NoError(t, err)
	return connections
}
