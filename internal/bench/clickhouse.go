package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

// clickHouse opens a new catalog on the server, and a bare connection, with the server's own
// settings, to an empty database beside it.
func (l *lab) clickHouse(ctx context.Context, address url.URL) (*catalog.Catalog, *sql.DB, error) {
	prefix := "bench" + naming.NewID()[20:]
	address.Path = "/"
	server, err := l.openSQL("clickhouse", address.String())
	if err != nil {
		return nil, nil, err
	}
	for _, database := range []string{prefix, prefix + "_" + pairing.StorageSchema, prefix + "_" + catalog.DefaultSpace} {
		l.later(func() error {
			return execAll(context.WithoutCancel(ctx), server, "DROP DATABASE IF EXISTS "+database+" SYNC")
		})
	}
	if err := execAll(ctx, server, "CREATE DATABASE "+prefix); err != nil {
		return nil, nil, err
	}
	address.Path = "/" + prefix
	bare, err := l.openSQL("clickhouse", address.String())
	if err != nil {
		return nil, nil, err
	}
	wh, err := clickhouse.Open(ctx, clickhouse.Config{URL: address.String()})
	if err != nil {
		return nil, nil, err
	}
	cat, err := l.catalogAt(ctx, l.path("catalog.sqlite"), wh)
	return cat, bare, err
}

// salesColumns are all that the large model reads.
var salesColumns = map[string]string{
	"lineitem": "l_orderkey, l_linenumber, l_quantity, l_extendedprice, l_discount, l_shipdate, l_returnflag",
	"orders":   "o_orderkey, o_custkey, o_orderdate, o_orderpriority",
	"customer": "c_custkey, c_nationkey, c_name, c_mktsegment",
	"nation":   "n_nationkey, n_name",
}

func createBareSQL(table catalog.Table) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY tuple() SETTINGS fsync_after_insert = 1, fsync_part_directory = 1",
		table.Name, columnsSQL(warehouse.ClickHouse, table.Columns))
}

// copyToClickHouse loads one table into the catalog there, and copies that to a bare table.
func copyToClickHouse(ctx context.Context, from, to *catalog.Catalog, bare *sql.DB, name string, key []string) error {
	rows, err := from.Query(ctx, member, catalog.Query{SQL: "SELECT " + salesColumns[name] + " FROM " + name})
	if err != nil {
		return err
	}
	ref := catalog.Ref{Name: name}
	if _, err := connector.Load(ctx, to, member, ref, rows, catalog.LoadOptions{Key: key}); err != nil {
		return err
	}
	table, err := to.Table(ctx, member, ref)
	if err != nil {
		return err
	}
	stable := (*core.Catalog)(to).Parts().Meta.Warehouse.Qualify(warehouse.Name{Schema: catalog.DefaultSpace, Table: name})
	return execAll(ctx, bare, createBareSQL(table), "INSERT INTO "+name+" SELECT * FROM "+stable)
}

func (d design) buildOnClickHouse(ctx context.Context, l *lab) (trial, error) {
	address, err := l.server("VINTAGE_TEST_CLICKHOUSE")
	if err != nil {
		return trial{}, err
	}
	cat, bare, err := l.clickHouse(ctx, *address)
	if err != nil {
		return trial{}, err
	}
	t, err := l.tpch(ctx)
	if err != nil {
		return trial{}, err
	}
	for _, table := range tpchTables {
		if salesColumns[table.name] == "" {
			continue
		}
		if err := copyToClickHouse(ctx, t.cat, cat, bare, table.name, table.key); err != nil {
			return trial{}, err
		}
	}
	s, err := d.open(ctx, cat)
	return trial{
		reset: func(ctx context.Context) error {
			if err := s.define(ctx); err != nil {
				return err
			}
			table, err := cat.Table(ctx, member, salesRef)
			return errors.Join(err, execAll(ctx, bare, "DROP TABLE IF EXISTS sales SYNC", createBareSQL(table)))
		},
		work:     s.build,
		baseline: func(ctx context.Context) error { return d.buildBare(ctx, bare, "INSERT INTO sales") },
		check: func(ctx context.Context) error {
			return sameAnswer(ctx, cat, bare,
				"SELECT concat(toString(count()), ' rows, sum ', toString(sum(toUInt128(cityHash64(tuple(*)))))) FROM sales")
		},
	}, err
}
