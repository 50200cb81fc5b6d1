package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// orderColumns are the same values on both sides, though read_csv takes the price for a float.
const orderColumns = "* REPLACE (CAST(o_totalprice AS DECIMAL(38, 2)) AS o_totalprice)"

func literal(text string) string { return warehouse.DuckDB.Literal(warehouse.StringValue(text)) }

// csvStyle is a way to write the orders, as the SQL that writes them so and the options that read them back.
type csvStyle struct{ price, writing, reading string }

var (
	plainCSV       = csvStyle{price: "o_totalprice", writing: "HEADER"}
	spreadsheetCSV = csvStyle{
		price:   "replace(CAST(o_totalprice AS VARCHAR), '.', ',')",
		writing: `HEADER, DELIMITER ';', NEW_LINE '\r\n', DATEFORMAT '%d.%m.%Y'`,
		reading: `, delim = ';', decimal_separator = ',', dateformat = '%d.%m.%Y'`,
	}
)

// ordersCSV writes a file of TPC-H's orders.
func ordersCSV(ctx context.Context, l *lab, count int, style csvStyle) (string, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return "", err
	}
	defer db.Close()
	// Making orders makes their lines too, which is slow, so past this many they repeat under new keys.
	made, path := min(150_000, max(1500, count)), l.path("orders.csv")
	return path, execAll(ctx, db, fmt.Sprintf("CALL dbgen(sf = %g)", float64(made)/1.5e6),
		fmt.Sprintf(`COPY (SELECT o.* REPLACE (o_orderkey + n * %d AS o_orderkey, %s AS o_totalprice)
			FROM range(%d) AS r(n), orders AS o ORDER BY 1 LIMIT %d) TO %s (%s)`,
			4*made, style.price, count/made+1, count, literal(path), style.writing))
}

func importCSV(ctx context.Context, cat *catalog.Catalog, path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = file.Import(ctx, cat, member, catalog.Ref{Name: "orders"}, content, file.Options{Name: "orders.csv"})
	return err
}

// loading is a catalog and a bare DuckDB, both new, which are each to get a table of orders.
type loading struct {
	cat  *catalog.Catalog
	bare *sql.DB
}

func (g *loading) open(ctx context.Context, l *lab) (err error) {
	if g.cat, err = l.catalog(ctx); err != nil {
		return err
	}
	g.bare, err = l.duckDB()
	return err
}

func (g *loading) readCSV(ctx context.Context, path string, style csvStyle) error {
	return execAll(ctx, g.bare, "CREATE TABLE orders AS FROM read_csv("+literal(path)+style.reading+")")
}

func (g *loading) check(ctx context.Context) error {
	return sameRows(ctx, g.cat, g.bare, "orders", orderColumns)
}

func loadCSV(style csvStyle) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		path, err := ordersCSV(ctx, l, l.scaled(1_000_000), style)
		var g loading
		return trial{
			reset:    l.eachRound(g.open),
			work:     func(ctx context.Context) error { return importCSV(ctx, g.cat, path) },
			baseline: func(ctx context.Context) error { return g.readCSV(ctx, path, style) },
			check:    g.check,
		}, err
	}
}

// ordersInPostgres makes a schema that holds the orders, until the lab is closed.
func ordersInPostgres(ctx context.Context, l *lab, url string, rows int) (_ *pgx.Conn, table string, err error) {
	path, err := ordersCSV(ctx, l, l.scaled(rows), plainCSV)
	if err != nil {
		return nil, "", err
	}
	content, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer content.Close()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, "", err
	}
	schema, lasting := "vintage_bench_"+naming.NewID(), context.WithoutCancel(ctx)
	l.later(func() error {
		_, err := conn.Exec(lasting, "DROP SCHEMA IF EXISTS "+schema+" CASCADE")
		return errors.Join(err, conn.Close(lasting))
	})
	table = schema + ".orders"
	_, err = conn.Exec(ctx, "CREATE SCHEMA "+schema+"; CREATE TABLE "+table+` (o_orderkey bigint, o_custkey bigint, o_orderstatus text,
		o_totalprice numeric(15, 2), o_orderdate date, o_orderpriority text, o_clerk text, o_shippriority integer, o_comment text)`)
	if err == nil {
		_, err = conn.PgConn().CopyFrom(ctx, content, "COPY "+table+" FROM STDIN (FORMAT csv, HEADER)")
	}
	if err == nil {
		_, err = conn.Exec(ctx, "VACUUM (FREEZE, ANALYZE) "+table)
	}
	return conn, table, err
}

func copyToFile(ctx context.Context, conn *pgx.Conn, table, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<20)
	_, err = conn.PgConn().CopyTo(ctx, buffered, "COPY "+table+" TO STDOUT (FORMAT csv, HEADER)")
	return errors.Join(err, buffered.Flush(), out.Close())
}

// exposeOrders makes a table of PostgreSQL the live table live_orders, of the connection shop.
func exposeOrders(ctx context.Context, l *lab, cat *catalog.Catalog, url, table string) (*connector.Connections, error) {
	cfg := connector.Config{Kinds: []connector.Kind{postgres.Kind()}, SecretsKey: connector.KeyFile(l.path("secrets.key"))}
	connections, err := connector.Open(ctx, cat, cfg)
	if err != nil {
		return nil, err
	}
	l.later(connections.Close)
	shop := connector.Definition{Name: "shop", Kind: "postgres", URL: url, Spaces: []string{catalog.DefaultSpace}}
	if _, err := connections.Save(ctx, admin, shop); err != nil {
		return nil, err
	}
	live := []connector.Exposure{{Table: table, As: "live_orders"}}
	if _, err := connections.Expose(ctx, admin, catalog.DefaultSpace, "shop", live, catalog.SaveOptions{}); err != nil {
		return nil, err
	}
	return connections, nil
}

// defineCapture saves a capture of all of a table.
func (g *loading) defineCapture(ctx context.Context, l *lab, url, table string) error {
	connections, err := exposeOrders(ctx, l, g.cat, url, table)
	if err != nil {
		return err
	}
	capture := connector.Capture{Name: "orders", Connection: "shop", Query: "SELECT * FROM " + table}
	_, err = connections.SaveCapture(ctx, member, catalog.DefaultSpace, capture, catalog.SaveOptions{})
	return err
}

func prepareLoadPostgres(ctx context.Context, l *lab) (trial, error) {
	server, err := l.server("VINTAGE_TEST_POSTGRES")
	if err != nil {
		return trial{}, err
	}
	conn, table, err := ordersInPostgres(ctx, l, server.String(), 1_000_000)
	var g loading
	var copied string
	return trial{
		reset: l.eachRound(func(ctx context.Context, round *lab) error {
			if err := g.open(ctx, round); err != nil {
				return err
			}
			copied = round.path("orders.csv")
			return g.defineCapture(ctx, round, server.String(), table)
		}),
		work: func(ctx context.Context) error {
			_, err := runner.New(g.cat, runner.Config{}).Build(ctx, member, runner.Request{Tables: []string{"orders"}})
			return err
		},
		baseline: func(ctx context.Context) error {
			if err := copyToFile(ctx, conn, table, copied); err != nil {
				return err
			}
			return g.readCSV(ctx, copied, plainCSV)
		},
		check: g.check,
	}, err
}
