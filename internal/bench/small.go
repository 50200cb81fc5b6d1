package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/catalog"
)

const (
	smallCallers = 32
	// smallTable has 10,000 orders of 1,000 customers.
	smallTable = `SELECT i AS id, i % 1000 AS customer, 'region ' || (i % 7) AS region, CAST(i / 4 AS DECIMAL(38,2)) AS amount
		FROM range(10000) AS t(i)`
	smallQuery = "SELECT count(*) || ' for ' || sum(amount) AS total FROM orders WHERE customer = ? AND id < ?"
)

// askSmallQueries has many goroutines total one customer's orders. A dashboard repeats its 20 queries. Otherwise each
// query has a parameter that none had before.
func askSmallQueries(dashboard bool) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		cat, err := l.catalog(ctx)
		if err != nil {
			return trial{}, err
		}
		bare, err := l.duckDB()
		if err != nil {
			return trial{}, err
		}
		bare.SetMaxIdleConns(smallCallers)
		if err := errors.Join(makeTable(ctx, cat, "orders", smallTable), execAll(ctx, bare, "CREATE TABLE orders AS "+smallTable)); err != nil {
			return trial{}, err
		}
		count, round := smallCallers*l.scaled(50), 0
		got, want := make([]string, count), make([]string, count)
		params := func(i int) []any {
			if dashboard {
				return []any{i % 20, 10_000}
			}
			return []any{i % 1000, 10_000 + round*count + i}
		}
		// A colleague reads by a grant, which is checked at each query.
		colleague := member
		colleague.ID = "colleague"
		return trial{
			reset: func(context.Context) error { round++; return nil },
			work: func(ctx context.Context) error {
				return amongCallers(count, func(i int) error {
					totals, err := catalog.Select[string](ctx, cat, colleague, catalog.Query{SQL: smallQuery, Params: params(i)})
					if err == nil {
						got[i] = totals[0]
					}
					return err
				})
			},
			baseline: func(ctx context.Context) error {
				return amongCallers(count, func(i int) error { return bare.QueryRowContext(ctx, smallQuery, params(i)...).Scan(&want[i]) })
			},
			check: func(context.Context) error {
				if !slices.Equal(got, want) {
					return fmt.Errorf("the work gave %.200s in place of %.200s", fmt.Sprint(got), fmt.Sprint(want))
				}
				return nil
			},
		}, nil
	}
}

// amongCallers divides the calls for 0 to n-1 among smallCallers goroutines.
func amongCallers(n int, do func(i int) error) error {
	var callers sync.WaitGroup
	failures := make([]error, smallCallers)
	for caller := range smallCallers {
		callers.Go(func() {
			failures[caller] = repeat(n/smallCallers, func(i int) error { return do(i*smallCallers + caller) })
		})
	}
	callers.Wait()
	return errors.Join(failures...)
}
