package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestOneCertificateServesBothProtocols(t *testing.T) {
	t.Parallel()
	// The standard library's test server has a certificate for 127.0.0.1, and a client that trusts it.
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s := newShell(t)
	certificate := s.file("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	keyFile := s.file("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.ok("import", "orders", s.file("orders.csv", "id\n7\n"))
	token := strings.TrimSpace(s.ok("user", "token", "admin"))

	s.served(func(address, said string) {
		response, err := issuer.Client().Get(address + "/healthz")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.NotNil(t, response.TLS)

		host := regexp.MustCompile(`protocol" address=(\S+)`).FindStringSubmatch(said)[1]
		conn, err := pgx.Connect(t.Context(), "postgres://admin:"+token+"@"+host+"/default?sslmode=verify-full&sslrootcert="+certificate)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		var table string
		require.NoError(t, conn.QueryRow(t.Context(), "SELECT tablename FROM pg_tables").Scan(&table))
		require.Equal(t, "orders", table)
	}, "--pg-addr", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", keyFile)
}

func TestServeTakesNoTokenInTheClearBeyondLoopback(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, flags := range [][]string{{"--addr", ":0"}, {"--addr", "127.0.0.1:0", "--pg-addr", "0.0.0.0:0"}} {
		got := s.run(append([]string{"serve"}, flags...)...)
		require.Equal(t, 2, got.status)
		require.Contains(t, got.err, "--behind-proxy")
	}
}
