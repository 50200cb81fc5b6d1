package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	liveSumSQL   = "SELECT sum(o_totalprice) FROM %s WHERE o_orderstatus IN ('F', 'P') AND o_orderdate >= DATE '1994-01-01'"
	liveGroupSQL = "SELECT o_orderpriority, count(*), sum(o_totalprice) FROM %s GROUP BY 1 ORDER BY 1"

	// liveAllowance is the time that a query may take beyond the ratio's target. It is taken off the work's.
	liveAllowance = 20 * time.Millisecond
)

// askLive compares a query of a live table with the same query at its source.
func askLive(sql string) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		server, err := l.server("VINTAGE_TEST_POSTGRES")
		if err != nil {
			return trial{}, err
		}
		conn, table, err := ordersInPostgres(ctx, l, server.String(), 2_000_000)
		if err != nil {
			return trial{}, err
		}
		cat, err := l.catalog(ctx)
		if err != nil {
			return trial{}, err
		}
		_, err = exposeOrders(ctx, l, cat, server.String(), table)
		var got, want []warehouse.Row
		var work, baseline time.Duration
		return trial{
			work: func(ctx context.Context) error {
				start := time.Now()
				rows, err := cat.Query(ctx, member, catalog.Query{SQL: fmt.Sprintf(sql, "live_orders")})
				if err == nil {
					got, err = warehouse.ReadAll(ctx, rows)
				}
				work = time.Since(start)
				return err
			},
			baseline: func(ctx context.Context) (err error) {
				start := time.Now()
				want, err = askSource(ctx, conn, fmt.Sprintf(sql, table))
				baseline = time.Since(start)
				return err
			},
			check: func(context.Context) error {
				for _, row := range got {
					for i, v := range row {
						row[i] = warehouse.StringValue(v.String())
					}
				}
				return sameValues(got, want)
			},
			times: func() (_, _ time.Duration) { return max(work-liveAllowance, time.Microsecond), baseline },
		}, err
	}
}

// askSource returns each value as the text that PostgreSQL sends.
func askSource(ctx context.Context, conn *pgx.Conn, sql string) (rows []warehouse.Row, _ error) {
	result := conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	for _, values := range result.Rows {
		var row warehouse.Row
		for _, text := range values {
			row = append(row, warehouse.StringValue(string(text)))
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}
