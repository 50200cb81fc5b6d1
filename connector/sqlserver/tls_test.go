package sqlserver

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
)

func TestTLSIsVerified(t *testing.T) {
	_, file := sourcetest.Authority(t)
	for options, want := range map[string]string{
		"": "verified", "sslrootcert=" + file: "private", "trustservercertificate=true": "unverified", "encrypt=disable": "plain",
	} {
		cfg, err := configure(connector.Settings{URL: "sqlserver://u@db.invalid?" + options})
		require.NoError(t, err, options)
		assert.Equal(t, want, sourcetest.Security(cfg.TLSConfig), options)
	}
}

func TestARefusalOverTLSSaysWhatToWrite(t *testing.T) {
	// This answers the first packet with one option, which says that encryption is not supported.
	const answer = "\x04\x01\x00\x0f\x00\x00\x01\x00" + "\x01\x00\x06\x00\x01\xff" + "\x02"
	server := sourcetest.Listen(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 512))
		_, _ = conn.Write([]byte(answer))
	})
	assert.Regexp(t, "support encryption.*sslrootcert=FILE.*encrypt=disable", sourcetest.Unreachable(t, Kind(), "sqlserver://u@"+server))
}
