package main

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
)

// The store on PostgreSQL with ClickHouse is kept as the SQL that makes it again.
const (
	serversFolder = "servers"
	catalogDump   = "catalog.sql"
	warehouseDump = "warehouse.sql"
	// placeholder stands in the dumps for the schema, and for the prefix of the databases.
	placeholder = "KEPT_STORE"
)

// keptServers is an empty part of each server.
type keptServers struct {
	t              *testing.T
	stores         settings
	schema, prefix string
}

func newKeptServers(t *testing.T) keptServers {
	k := keptServers{t: t, stores: settings{Data: "data", Catalog: enginetest.PostgresURL(t), Warehouse: enginetest.ClickHouseURL(t)}}
	postgres, err := url.Parse(k.stores.Catalog)
	clickHouse, other := url.Parse(k.stores.Warehouse)
	require.NoError(t, errors.Join(err, other))
	k.schema, k.prefix = postgres.Query().Get("search_path"), clickHouse.Path[1:]
	return k
}

func (k keptServers) shell(dir string) *shell {
	return &shell{k.t, dir, []string{"--data", "data", "--catalog", k.stores.Catalog, "--warehouse", k.stores.Warehouse}}
}

func (k keptServers) dump() {
	t := k.t
	address, _, _ := strings.Cut(k.stores.Catalog, "?")
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--schema", k.schema, address).Output()
	require.NoError(t, err)
	// What goes is comments, psql's own commands, the session's settings, and the schema itself.
	dump = regexp.MustCompile(`(?m)^(--|\\(un)?restrict |SET |SELECT pg_catalog.set_config|CREATE SCHEMA ).*\n+`).ReplaceAll(dump, nil)
	require.NoError(t, os.WriteFile(catalogDump, []byte(strings.ReplaceAll(string(dump), k.schema, placeholder)), 0o600))

	db := clickhousetest.Connect(t)
	list := func(query string, args ...any) (lines []string) {
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT groupArray(line) FROM ("+query+")", args...).Scan(&lines))
		return lines
	}
	const ours = " FROM system.tables WHERE startsWith(database, ?) "
	statements := list("SELECT DISTINCT 'CREATE DATABASE ' || database AS line"+ours, k.prefix)
	statements = append(statements, list("SELECT create_table_query AS line"+ours+"ORDER BY engine = 'View', name", k.prefix)...)
	for _, table := range list("SELECT database || '.`' || name || '`' AS line"+ours+"AND engine <> 'View' AND total_rows > 0", k.prefix) {
		rows := list("SELECT formatRowNoNewline('Values', *) AS line FROM " + table)
		statements = append(statements, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
	}
	require.NoError(t, os.WriteFile(warehouseDump, []byte(strings.ReplaceAll(strings.Join(statements, "\n"), k.prefix, placeholder)), 0o600))
}

func (k keptServers) restore() { k.restoreFrom(".") }

func (k keptServers) restoreFrom(folder string) {
	t := k.t
	read := func(file, name string) string {
		dump, err := os.ReadFile(filepath.Join(folder, file))
		require.NoError(t, err)
		return strings.ReplaceAll(string(dump), placeholder, name)
	}
	postgres, err := openDatabase(k.stores)
	require.NoError(t, err)
	_, err = postgres.DB.ExecContext(t.Context(), read(catalogDump, k.schema))
	require.NoError(t, errors.Join(err, postgres.Close()))
	clickHouse := clickhousetest.Connect(t)
	for statement := range strings.Lines(read(warehouseDump, k.prefix)) {
		_, err := clickHouse.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}
