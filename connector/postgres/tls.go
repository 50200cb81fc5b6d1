package postgres

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// parseURL makes verify-full the default sslmode, unless every host is this machine.
func parseURL(address string) (*pgx.ConnConfig, error) {
	cfg, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	remote := func(server *pgconn.FallbackConfig) bool {
		network, _ := pgconn.NetworkAddress(server.Host, server.Port)
		return network != "unix" && !sqlsource.IsLoopback(server.Host)
	}
	if !remote(&pgconn.FallbackConfig{Host: cfg.Host}) && !slices.ContainsFunc(cfg.Fallbacks, remote) {
		return cfg, nil
	}
	// A URL with several hosts is none to net/url. Its password may hold a question mark, and its last sslmode counts.
	scheme, rest, _ := strings.Cut(address, "://")
	hosts := 0
	if at := strings.IndexAny(rest, "@/"); at >= 0 && rest[at] == '@' {
		hosts = at
	}
	place, options, _ := strings.Cut(rest[hosts:], "?")
	return pgx.ParseConfig(scheme + "://" + rest[:hosts] + place + strings.TrimSuffix("?sslmode=verify-full&"+options, "&"))
}
