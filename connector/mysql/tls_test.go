package mysql

import (
	"cmp"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
)

func TestTLSIsVerifiedOffThisMachine(t *testing.T) {
	_, file := sourcetest.Authority(t)
	for address, want := range map[string]string{
		"db.invalid/d": "verified", "192.0.2.1/d?tls=": "verified", "db.invalid?sslrootcert=" + file: "private",
		"db.invalid?tls=false": "false", "db.invalid?tls=skip-verify": "skip-verify",
		"localhost/d": "preferred", "127.0.0.1?tls=true": "verified", "[::1]?sslrootcert=" + file: "private",
	} {
		cfg, err := configure(connector.Settings{URL: "mysql://u@" + address})
		require.NoError(t, err, address)
		assert.Equal(t, want, cmp.Or(cfg.TLSConfig, sourcetest.Security(cfg.TLS)), address)
	}
	sourcetest.RefusesURLs(t, Kind(), "mysql://u@127.0.0.1?tls=false&sslrootcert="+file, "mysql://u@127.0.0.1?sslrootcert="+file+".gone")
}

func TestARefusalOverTLSSaysWhatToWrite(t *testing.T) {
	// This greets as a server of protocol 4.1 that has no TLS.
	const greeting = "\x0a8.0\x00" + "\x01\x00\x00\x00" + "12345678\x00" + "\x00\x02"
	server := sourcetest.Listen(t, func(conn net.Conn) {
		_, _ = conn.Write(append([]byte{byte(len(greeting)), 0, 0, 0}, greeting...))
	})
	assert.Regexp(t, "does not support TLS.*sslrootcert=FILE.*tls=false", sourcetest.Unreachable(t, Kind(), "mysql://u@"+server+"?tls=true"))
}
