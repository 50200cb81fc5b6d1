package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

// tenfold compares some work on 2 million rows with the same on a tenth of them. Each size is a
// trial with no baseline.
func tenfold(name string, prepare func(ctx context.Context, l *lab, rows int) (trial, error)) benchmark {
	return benchmark{name: name, target: 12, heapTarget: 1.5, prepare: func(ctx context.Context, l *lab) (trial, error) {
		rows := l.scaled(200_000)
		small, err := prepare(ctx, l, rows)
		if err != nil {
			return trial{}, err
		}
		large, err := prepare(ctx, l, 10*rows)
		return trial{
			reset: func(ctx context.Context) error { return errors.Join(small.prepareRound(ctx), large.prepareRound(ctx)) },
			work:  large.work, baseline: small.work,
			check: func(ctx context.Context) error { return errors.Join(small.check(ctx), large.check(ctx)) },
		}, err
	}}
}

func growLoad(ctx context.Context, l *lab, rows int) (trial, error) {
	path, err := ordersCSV(ctx, l, rows, plainCSV)
	var g loading
	return trial{
		reset: l.eachRound(g.open),
		work:  func(ctx context.Context) error { return importCSV(ctx, g.cat, path) },
		check: func(ctx context.Context) error {
			if err := execAll(ctx, g.bare, "CREATE VIEW orders AS FROM read_csv("+literal(path)+")"); err != nil {
				return err
			}
			return g.check(ctx)
		},
	}, err
}

// itemsSQL gives rows of the usual types. Of each hundred, the first has the given quantity.
func itemsSQL(rows, quantity int) string {
	return fmt.Sprintf(`SELECT n AS id, CASE WHEN n %% 100 = 0 THEN %d ELSE n %% 50 END AS quantity,
		CAST(n %% 9973 * 0.25 AS DECIMAL(18, 2)) AS amount,
		DATE '2020-01-01' + CAST(n %% 2000 AS INTEGER) AS day, 'item ' || n %% 500 AS label, md5(CAST(n AS VARCHAR)) AS note
		FROM range(%d) AS r(n)`, quantity, rows)
}

func releasedItems(ctx context.Context, l *lab, rows int) (*catalog.Catalog, *dataset, error) {
	cat, err := l.catalog(ctx)
	if err == nil {
		err = makeTable(ctx, cat, "items", itemsSQL(rows, 0), "id")
	}
	if err != nil {
		return nil, nil, err
	}
	d, err := digested(ctx, cat, "items")
	return cat, d, err
}

func growExport(format release.Format) func(context.Context, *lab, int) (trial, error) {
	return func(ctx context.Context, l *lab, rows int) (trial, error) {
		_, d, err := releasedItems(ctx, l, rows)
		if err != nil {
			return trial{}, err
		}
		bare, err := l.duckDB()
		var dir string
		return trial{
			reset: l.eachRound(func(_ context.Context, round *lab) error {
				dir = round.path("export")
				return nil
			}),
			work: func(ctx context.Context) error { return d.export(ctx, format, dir) },
			check: func(ctx context.Context) error {
				const items = "SELECT * REPLACE (CAST(amount AS DECIMAL(38, 2)) AS amount) FROM "
				return sameInBare(ctx, bare, items+literal(filepath.Join(dir, "items."+string(format))), items+"("+itemsSQL(rows, 0)+")")
			},
		}, err
	}
}

func growDiff(ctx context.Context, l *lab, rows int) (trial, error) {
	cat, d, err := releasedItems(ctx, l, rows)
	if err != nil {
		return trial{}, err
	}
	var found []release.TableDiff
	return trial{
		work: func(ctx context.Context) (err error) {
			found, err = d.releases.Diff(ctx, member, catalog.Ref{Name: d.name}, release.Span{From: "1"})
			return err
		},
		check: func(context.Context) error {
			if changed := int64(rows+99) / 100; len(found) != 1 || found[0].Changed != changed || found[0].Added+found[0].Removed != 0 {
				return fmt.Errorf("the diff is %+v, where %d rows changed", found, changed)
			}
			return nil
		},
	}, makeTable(ctx, cat, "items", itemsSQL(rows, 1), "id")
}

// growDigest verifies a release, which computes its digest again.
func growDigest(ctx context.Context, l *lab, rows int) (trial, error) {
	_, d, err := releasedItems(ctx, l, rows)
	var checks []release.Check
	return trial{
		work: func(ctx context.Context) (err error) {
			checks, err = d.releases.Verify(ctx, member, d.first())
			return err
		},
		check: func(context.Context) error {
			if len(checks) != 1 || checks[0].Verdict != "ok" {
				return fmt.Errorf("verifying gave %+v", checks)
			}
			return nil
		},
	}, err
}
