package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// readRelease compares the TPC-H queries at a release with the same on the bare tables of a schema.
func readRelease(schema string) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		t, err := l.tpch(ctx)
		if err != nil {
			return trial{}, err
		}
		var members []string
		for _, table := range tpchTables {
			members = append(members, table.name)
		}
		d, err := newDataset(ctx, t.cat, members)
		if err != nil {
			return trial{}, err
		}
		t.bare.SetMaxOpenConns(1) // USE holds for one connection.
		if err := errors.Join(d.release(ctx), execAll(ctx, t.bare, "USE "+schema)); err != nil {
			return trial{}, err
		}
		queries, err := readBare(ctx, t.bare, "SELECT query FROM tpch_queries() ORDER BY query_nr")
		got, want := make([][]warehouse.Row, len(queries)), make([][][]any, len(queries))
		return trial{
			work: func(ctx context.Context) error {
				return repeat(len(queries), func(i int) (err error) {
					got[i], err = d.query(ctx, fmt.Sprint(queries[i][0]))
					return err
				})
			},
			baseline: func(ctx context.Context) error {
				return repeat(len(queries), func(i int) (err error) {
					want[i], err = readBare(ctx, t.bare, fmt.Sprint(queries[i][0]))
					return err
				})
			},
			check: func(context.Context) error {
				for i := range queries {
					if err := sameResult(got[i], want[i]); err != nil {
						return fmt.Errorf("query %d: %w", i+1, err)
					}
				}
				return nil
			},
		}, err
	}
}

// readBare returns the cells of a result as the driver gives them.
func readBare(ctx context.Context, db *sql.DB, query string) (all [][]any, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		cells, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, cells)
	}
	return all, rows.Err()
}

// sameResult compares rows in order. Floats may differ by rounding, as their sums do between runs.
func sameResult(got []warehouse.Row, want [][]any) error {
	if len(got) != len(want) {
		return fmt.Errorf("the work gave %d rows and the baseline %d", len(got), len(want))
	}
	for i, row := range got {
		if !slices.EqualFunc(row, want[i], sameCell) {
			return fmt.Errorf("the work gave %v and the baseline %v", row, want[i])
		}
	}
	return nil
}

func sameCell(got warehouse.Value, want any) bool {
	switch want := want.(type) {
	case nil:
		return got.IsNull()
	case float64:
		return math.Abs(got.Float()-want) <= 1e-9*math.Abs(want)
	case time.Time:
		return got.Time().Equal(want)
	}
	parsed, err := warehouse.Parse(got.Type(), fmt.Sprint(want))
	return err == nil && parsed == got
}

// dataset is tables of one catalog that are released together.
type dataset struct {
	releases *release.Releases
	members  []string
	// name changes at each renew, since a release that repeats the latest is refused.
	name   string
	latest release.Release
}

func newDataset(ctx context.Context, cat *catalog.Catalog, members []string) (*dataset, error) {
	releases, err := release.Open(ctx, cat)
	if err != nil {
		return nil, err
	}
	d := &dataset{releases: releases, members: members}
	return d, d.renew(ctx)
}

func (d *dataset) renew(ctx context.Context) error {
	d.name = "d" + naming.NewID()
	_, err := d.releases.SaveDataset(ctx, member, catalog.DefaultSpace, release.Definition{Name: d.name, Members: d.members})
	return err
}

func (d *dataset) release(ctx context.Context) (err error) {
	d.latest, err = d.releases.Create(ctx, member, catalog.Ref{Name: d.name}, "")
	return err
}

func (d *dataset) query(ctx context.Context, sql string) ([]warehouse.Row, error) {
	rows, err := d.releases.Query(ctx, member, d.name+"@1", catalog.Query{SQL: sql})
	if err != nil {
		return nil, err
	}
	return warehouse.ReadAll(ctx, rows)
}

// holds fails unless the release has every member, and the last of them that many rows.
func (d *dataset) holds(ctx context.Context, rows int) error {
	if len(d.latest.Members) != len(d.members) {
		return fmt.Errorf("the release has %d members of %d", len(d.latest.Members), len(d.members))
	}
	counted, err := d.query(ctx, "SELECT count(*) FROM "+d.members[len(d.members)-1])
	if err != nil {
		return err
	}
	return sameValues(counted, []warehouse.Row{{warehouse.IntValue(int64(rows))}})
}

func fillDataset(ctx context.Context, l *lab, rows int) (*dataset, error) {
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	members := make([]string, min(100, l.scaled(3000)))
	for i := range members {
		members[i] = fmt.Sprint("t", i)
		query := fmt.Sprintf("SELECT n AS id, n %% %d AS part FROM range(%d) AS r(n)", i+2, rows)
		if err := makeTable(ctx, cat, members[i], query); err != nil {
			return nil, err
		}
	}
	return newDataset(ctx, cat, members)
}

func prepareReleaseScale(ctx context.Context, l *lab) (trial, error) {
	rows := l.scaled(10_000)
	small, err := fillDataset(ctx, l, rows)
	if err != nil {
		return trial{}, err
	}
	large, err := fillDataset(ctx, l, 10*rows)
	if err != nil {
		return trial{}, err
	}
	return trial{
		reset: func(ctx context.Context) error { return errors.Join(large.renew(ctx), small.renew(ctx)) },
		work:  large.release, baseline: small.release,
		check: func(ctx context.Context) error { return errors.Join(large.holds(ctx, 10*rows), small.holds(ctx, rows)) },
	}, nil
}
