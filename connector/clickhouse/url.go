package clickhouse

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"fmt"
	"net"
	"time"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

const dialTimeout = 10 * time.Second

func (d *driver) open(settings connector.Settings) (*sql.DB, error) {
	options, err := configure(settings)
	if err != nil {
		return nil, err
	}
	d.allDatabases = options.Auth.Database == ""
	return engine.OpenDB(options), nil
}

func configure(settings connector.Settings) (*engine.Options, error) {
	address, err := sqlsource.ParseURL(settings, "clickhouse://USER:PASSWORD@HOST:PORT/DATABASE",
		[]string{"clickhouse"}, []string{"secure", "skip_verify", "tls_server_name", sqlsource.OptionAuthority, "compress"})
	if err != nil {
		return nil, err
	}
	query := address.Query()
	if !query.Has("secure") && sqlsource.VerifiesByDefault(address) {
		query.Set("secure", "true")
	}
	authority := query.Get(sqlsource.OptionAuthority)
	query.Del(sqlsource.OptionAuthority) // It would be sent as a setting.
	address.RawQuery = query.Encode()
	options, err := engine.ParseDSN(address.String())
	if err != nil {
		// The parser's message can quote a part of the password.
		return nil, fault.Invalid("url", "an option of the URL has a value that was not understood")
	}
	port := "9000"
	if options.TLS != nil {
		port, options.DialContext = "9440", dialTLS(options.TLS)
	}
	options.Addr = []string{net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))}
	options.DialTimeout = dialTimeout
	// This bounds a whole statement, which is its context's job. Keep-alives notice a dead server.
	options.ReadTimeout = 365 * 24 * time.Hour
	return options, sqlsource.TrustAuthority(options.TLS, authority)
}

// dialTLS names TLS in each failure, since a server without it only refuses the port or hangs up.
func dialTLS(config *tls.Config) func(context.Context, string) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: config}
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, fmt.Errorf("connecting with TLS, whose usual port is 9440: %w", err)
		}
		return conn, nil
	}
}
