package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/pgwire"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// tlsConfig is nil if no certificate was given.
func (cmd *serveCommand) tlsConfig() (*tls.Config, error) {
	if cmd.TLSCert == "" && cmd.TLSKey == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cmd.TLSCert, cmd.TLSKey)
	if err != nil {
		return nil, usageError{fmt.Errorf("--tls-cert and --tls-key: %w", err)}
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// listen refuses an address on which tokens would cross a network in the clear.
func (cmd *serveCommand) listen(ctx context.Context, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, usageError{err}
	}
	if !resolved.IP.IsLoopback() && cmd.TLSCert == "" && !cmd.BehindProxy {
		const advice = "give serve --tls-cert and --tls-key, or --behind-proxy if a proxy in front does the TLS"
		return nil, usageError{fmt.Errorf("tokens would reach %s in the clear: %s", address, advice)}
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}

// sqlListener serves PostgreSQL's protocol. A nil one does nothing.
type sqlListener struct {
	server   *pgwire.Server
	listener net.Listener
	engine   *warehouse.Warehouse
}

func (cmd *serveCommand) listenForSQL(ctx context.Context, cfg server.Config, secure *tls.Config) (_ *sqlListener, err error) {
	if cmd.PgAddr == "" {
		return nil, nil
	}
	l := &sqlListener{}
	if l.listener, err = cmd.listen(ctx, cmd.PgAddr); err != nil {
		return nil, err
	}
	if l.engine, err = duckdb.Open(ctx, duckdb.Config{MemoryLimit: 512 << 20, Threads: 1}); err != nil {
		return nil, errors.Join(err, l.listener.Close())
	}
	options := pgwire.Options{SystemEngine: l.engine, TLS: secure, BehindProxy: cmd.BehindProxy, Connections: cmd.PgConnections}
	if l.server, err = pgwire.New(cfg, options); err != nil {
		l.close()
		return nil, err
	}
	cfg.Logger.InfoContext(ctx, "speaking PostgreSQL's protocol", "address", l.listener.Addr().String())
	return l, nil
}

func (l *sqlListener) serve(ctx context.Context) error {
	if l == nil {
		return nil
	}
	return l.server.Serve(ctx, l.listener)
}

func (l *sqlListener) close() {
	if l != nil {
		_, _ = l.listener.Close(), l.engine.Close() // Neither holds anything that could be lost.
	}
}
