package postgres

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/internal/sourcetest"
)

func TestTLSIsVerifiedOffThisMachine(t *testing.T) {
	t.Setenv("PGSSLMODE", "prefer")
	_, file := sourcetest.Authority(t)
	for address, want := range map[string]string{
		"u@db.invalid":                         "verified",
		"u:a?b@192.0.2.1/d?application_name=a": "verified",
		"/d?host=db.invalid&user=a@b":          "verified",
		"u@localhost,db.invalid/d":             "verified verified",
		"u@db.invalid/d?sslrootcert=" + file:   "private",
		"u@db.invalid/d?sslmode=disable":       "plain",
		"u@db.invalid/d?sslmode=require":       "unverified",
		"u@localhost/d":                        "unverified plain",
		"u@[::1]/d":                            "unverified plain",
		"u@/d?host=/sockets":                   "plain",
	} {
		cfg, err := parseURL("postgres://" + address)
		require.NoError(t, err, address)
		got := sourcetest.Security(cfg.TLSConfig)
		for _, fallback := range cfg.Fallbacks {
			got += " " + sourcetest.Security(fallback.TLSConfig)
		}
		assert.Equal(t, want, got, address)
	}
}

func TestARefusalOverTLSSaysWhatToWrite(t *testing.T) {
	config, _ := sourcetest.Authority(t)
	for answer, cause := range map[string]string{"N": "refused TLS", "S": "certificate"} {
		server := sourcetest.Listen(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 8))
			_, _ = conn.Write([]byte(answer))
			_ = tls.Server(conn, config).HandshakeContext(t.Context())
		})
		message := sourcetest.Unreachable(t, Kind(), "postgres://u@"+server+"/d?sslmode=verify-full")
		assert.Regexp(t, cause+".*sslrootcert=FILE.*sslmode=disable", message)
	}
}
