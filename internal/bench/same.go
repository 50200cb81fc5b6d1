package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// sameRows fails unless two tables, each in a DuckDB, have rows, as many of them, and the same sum of
// the MD5 of each row's text. A row is the given expressions, or "*".
func sameRows(ctx context.Context, cat *catalog.Catalog, bare *sql.DB, table, columns string) error {
	query := fmt.Sprintf(`SELECT count(*) || ' rows, sum ' || sum(CAST('0x' || substr(md5(CAST(t AS VARCHAR)), 1, 15) AS BIGINT)) AS summary
		FROM (SELECT %s FROM %s) AS t`, columns, table)
	return sameAnswer(ctx, cat, bare, query)
}

// sameAnswer fails unless a query for one string, which is not NULL, gets the same from both sides.
func sameAnswer(ctx context.Context, cat *catalog.Catalog, bare *sql.DB, query string) error {
	var want string
	if err := bare.QueryRowContext(ctx, query).Scan(&want); err != nil {
		return fmt.Errorf("check the baseline: %w", err)
	}
	got, err := catalog.Select[string](ctx, cat, admin, catalog.Query{SQL: query})
	if err != nil {
		return fmt.Errorf("check the work: %w", err)
	}
	if !slices.Equal(got, []string{want}) {
		return fmt.Errorf("the work gave %v and the baseline %s, for %s", got, want, query)
	}
	return nil
}

// sameValues fails unless there are rows, and the same ones in the same order.
func sameValues(got, want []warehouse.Row) error {
	if len(got) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
		return fmt.Errorf("the work gave %.200s in place of %.200s", fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

// makeTable makes a table of what a SELECT in the warehouse's dialect gives. It is for making data
// quickly, and never part of the timed work.
func makeTable(ctx context.Context, cat *catalog.Catalog, table, query string, key ...string) error {
	return makeTableAs(ctx, cat, origin.Attempt{Who: member}, table, query, key...)
}

func makeTableAs(ctx context.Context, cat *catalog.Catalog, as origin.Attempt, table, query string, key ...string) error {
	_, err := (*core.Catalog)(cat).Parts().Runs.Load(ctx, as, connector.OriginLanded, table, catalog.LoadOptions{Key: key},
		func(ctx context.Context, job *origin.Job) (origin.Output, error) {
			stored, err := job.Build(ctx, warehouse.Query{SQL: query})
			return origin.Rows(stored), err
		})
	return err
}
