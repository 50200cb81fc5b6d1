package main

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/pgwire"
)

// prepareReadOverProtocol compares reading a million orders through pgx from Vintage, and from PostgreSQL itself.
func prepareReadOverProtocol(ctx context.Context, l *lab) (trial, error) {
	address, err := l.server("VINTAGE_TEST_POSTGRES")
	if err != nil {
		return trial{}, err
	}
	postgres, table, err := ordersInPostgres(ctx, l, address.String(), 1_000_000)
	if err != nil {
		return trial{}, err
	}
	cat, err := l.catalog(ctx)
	if err != nil {
		return trial{}, err
	}
	if err := storeOrders(ctx, l, cat, address.String(), table); err != nil {
		return trial{}, err
	}
	vintage, err := serveProtocol(ctx, l, cat)
	var got, want uint64
	seed := maphash.MakeSeed()
	return trial{
		work:     func(ctx context.Context) error { return scanOrders(ctx, vintage, "orders", seed, &got) },
		baseline: func(ctx context.Context) error { return scanOrders(ctx, postgres, table, seed, &want) },
		check: func(context.Context) error {
			if got != want || got == 0 {
				return errors.New("the work gave other rows than the baseline")
			}
			return nil
		},
	}, err
}

// storeOrders copies a table of PostgreSQL to the stored table orders.
func storeOrders(ctx context.Context, l *lab, cat *catalog.Catalog, url, table string) error {
	if _, err := exposeOrders(ctx, l, cat, url, table); err != nil {
		return err
	}
	rows, err := cat.Read(ctx, member, catalog.Ref{Name: "live_orders"}, 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	_, err = connector.Load(ctx, cat, member, catalog.Ref{Name: "orders"}, rows, catalog.LoadOptions{})
	return err
}

// serveProtocol returns a connection to a server that lasts as long as the lab.
func serveProtocol(ctx context.Context, l *lab, cat *catalog.Catalog) (*pgx.Conn, error) {
	s, err := pgwire.New(server.Config{Catalog: cat}, pgwire.Options{
		Authenticate: func(context.Context, string, string) (access.Principal, error) { return member, nil },
	})
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	serving, stop := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- s.Serve(serving, listener) }()
	l.later(func() error { stop(); return <-done })
	conn, err := pgx.Connect(ctx, fmt.Sprintf("postgres://member@%s/default?sslmode=disable", listener.Addr()))
	if err != nil {
		return nil, err
	}
	l.later(func() error { return conn.Close(context.WithoutCancel(ctx)) })
	_, err = conn.Exec(ctx, "SELECT 1") // That waits for the parser to start.
	return conn, err
}

// scanOrders reads every row into Go values, and sets sum to the sum of their hashes.
func scanOrders(ctx context.Context, conn *pgx.Conn, table string, seed maphash.Seed, sum *uint64) error {
	var order struct {
		key, customer, cents, day, shipping int64
		status, priority, clerk, comment    string
	}
	var price pgtype.Numeric
	var day time.Time
	rows, _ := conn.Query(ctx, "SELECT * FROM "+table) // The rows report the error.
	*sum = 0
	targets := []any{&order.key, &order.customer, &order.status, &price, &day, &order.priority, &order.clerk, &order.shipping, &order.comment}
	_, err := pgx.ForEachRow(rows, targets, func() error {
		order.cents, order.day = price.Int.Int64()<<8+int64(price.Exp), day.Unix()
		*sum += maphash.Comparable(seed, order)
		return nil
	})
	return err
}
