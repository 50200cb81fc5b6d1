package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

const sortedLines = "(FROM lines ORDER BY l_orderkey, l_linenumber)"

// exportLines compares an export of TPC-H's lineitem, with its key and stored in some order, with a
// COPY of a source.
func exportLines(order, source string) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		t, err := l.tpch(ctx)
		if err != nil {
			return trial{}, err
		}
		lines := "SELECT * FROM generated.lineitem" + order
		if err := makeTable(ctx, t.cat, "lines", lines, "l_orderkey", "l_linenumber"); err != nil {
			return trial{}, err
		}
		if order != "" {
			if err := execAll(ctx, t.bare, "CREATE TABLE lines AS FROM lineitem"+order); err != nil {
				return trial{}, err
			}
		}
		d, err := digested(ctx, t.cat, "lines")
		var exported, copied string
		return trial{
			reset: l.eachRound(func(_ context.Context, round *lab) error {
				exported, copied = round.path("export"), round.path("lines.parquet")
				return nil
			}),
			work:     func(ctx context.Context) error { return d.export(ctx, release.Parquet, exported) },
			baseline: func(ctx context.Context) error { return execAll(ctx, t.bare, "COPY "+source+" TO "+literal(copied)) },
			check: func(ctx context.Context) error {
				return sameInBare(ctx, t.bare, "FROM "+literal(filepath.Join(exported, "lines.parquet")), "FROM "+literal(copied))
			},
		}, err
	}
}

// sameInBare fails unless two queries have rows, as many of them, and the same sum of their hashes.
func sameInBare(ctx context.Context, bare *sql.DB, work, baseline string) error {
	const summary = "(SELECT count(*) || ' rows, sum ' || sum(hash(t)) FROM (%s) AS t)"
	var got, want string
	err := bare.QueryRowContext(ctx, fmt.Sprintf("SELECT "+summary+", "+summary, work, baseline)).Scan(&got, &want)
	if err == nil && got != want {
		err = fmt.Errorf("the work gave %s and the baseline %s", got, want)
	}
	return err
}

// digested releases one table, and records its digest.
func digested(ctx context.Context, cat *catalog.Catalog, table string) (*dataset, error) {
	d, err := newDataset(ctx, cat, []string{table})
	if err == nil {
		err = d.release(ctx)
	}
	if err == nil {
		_, err = d.releases.RecordDigests(ctx, member, d.first())
	}
	return d, err
}

func (d *dataset) first() catalog.Ref { return catalog.Ref{Name: d.name + "@1"} }

func (d *dataset) export(ctx context.Context, format release.Format, dir string) error {
	export, err := d.releases.Export(ctx, member, d.first(), format)
	if err != nil {
		return err
	}
	return export.WriteFolder(ctx, dir)
}
