package sourcetest

import (
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/warehouse"
)

// Security says in a word what a configuration does.
func Security(config *tls.Config) string {
	switch {
	case config == nil:
		return "plain"
	case config.InsecureSkipVerify:
		return "unverified"
	case config.RootCAs != nil:
		return "private"
	}
	return "verified"
}

// Authority returns what a server on loopback needs, and the file that makes a client trust it.
func Authority(t *testing.T) (_ *tls.Config, file string) {
	t.Helper()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	file = filepath.Join(t.TempDir(), "authority.pem")
	require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return &tls.Config{Certificates: server.TLS.Certificates}, file
}

// Listen returns an address on loopback, where each connection is served and then closed.
func Listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			_ = conn.Close() // The client may have gone.
		}
	}()
	return listener.Addr().String()
}

// Unreachable returns the message for a source that cannot be reached.
func Unreachable(t *testing.T, kind connector.Kind, address string) string {
	t.Helper()
	err := connectortest.Open(t, kind, connector.Settings{URL: address, Secret: "hunter2"}).Ping(t.Context())
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
	assert.NotContains(t, err.Error(), "hunter2")
	return err.Error()
}
