package clickhouse

import (
	"crypto/tls"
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
		"db.invalid/d": "verified db.invalid:9440", "192.0.2.1:9000": "verified 192.0.2.1:9000",
		"db.invalid?sslrootcert=" + file: "private db.invalid:9440", "db.invalid?skip_verify=true": "unverified db.invalid:9440",
		"db.invalid?secure=false": "plain db.invalid:9000", "localhost": "plain localhost:9000",
	} {
		options, err := configure(connector.Settings{URL: "clickhouse://u@" + address})
		require.NoError(t, err, address)
		assert.Equal(t, want, sourcetest.Security(options.TLS)+" "+options.Addr[0], address)
		assert.Empty(t, options.Settings, address)
	}
}

func TestARefusalOverTLSSaysWhatToWrite(t *testing.T) {
	const advice = ".*sslrootcert=FILE.*secure=false"
	config, file := sourcetest.Authority(t)
	plain := sourcetest.Listen(t, func(net.Conn) {})
	private := sourcetest.Listen(t, func(conn net.Conn) { _ = tls.Server(conn, config).HandshakeContext(t.Context()) })
	assert.Regexp(t, "9440"+advice, sourcetest.Unreachable(t, Kind(), "clickhouse://u@"+plain+"?secure=true"))
	assert.Regexp(t, "certificate"+advice, sourcetest.Unreachable(t, Kind(), "clickhouse://u@"+private+"?secure=true"))
	trusted := sourcetest.Unreachable(t, Kind(), "clickhouse://u@"+private+"?sslrootcert="+file)
	assert.NotRegexp(t, advice, trusted, "it is trusted, and hangs up")
}
