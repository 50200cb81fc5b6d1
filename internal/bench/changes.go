package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

var lineKey = []string{"l_orderkey", "l_linenumber"}

// byNation is a rollup of [sales], and byNationSQL the same as a bare statement.
var byNation = model.Rollup{
	Name: "by_nation", Model: salesRef.Name,
	Dimensions: []model.Column{{Name: "n_name"}, {Name: "month", Expr: "date_trunc('month', o_orderdate)"}},
	Measures:   []model.Column{{Name: "revenue", Expr: "sum(l_extendedprice)"}, {Name: "lines", Expr: "count(*)"}},
}

const byNationSQL = `SELECT n_name, CAST(date_trunc('month', o_orderdate) AS DATE) AS month, sum(l_extendedprice) AS revenue,
	count(*) AS lines FROM sales GROUP BY ALL`

// pipeline is the TPC-H tables with the large model and its rollup, built.
type pipeline struct {
	tpch
	sales  sales
	rounds int
}

func (l *lab) pipeline(ctx context.Context) (p *pipeline, err error) {
	p = &pipeline{}
	if p.tpch, err = l.tpch(ctx); err != nil {
		return nil, err
	}
	if err := makeTable(ctx, p.cat, "lineitem", "SELECT * FROM generated.lineitem", lineKey...); err != nil {
		return nil, err
	}
	if p.sales, err = copied.open(ctx, p.cat); err != nil {
		return nil, err
	}
	if err := p.sales.define(ctx); err != nil {
		return nil, err
	}
	if _, err := p.sales.models.Save(ctx, member, catalog.DefaultSpace, byNation, catalog.SaveOptions{}); err != nil {
		return nil, err
	}
	_, err = p.sales.models.Build(ctx, member, catalog.Ref{Name: byNation.Name})
	return p, err
}

// change makes a version of a table from what fill writes.
func change(
	ctx context.Context, cat *catalog.Catalog, table string, mode catalog.LoadMode, fill func(*origin.Job) (origin.Output, error),
) error {
	_, err := (*core.Catalog)(cat).Parts().Runs.Load(ctx, origin.Attempt{Who: member}, connector.OriginLanded, table,
		catalog.LoadOptions{Mode: mode}, func(_ context.Context, job *origin.Job) (origin.Output, error) { return fill(job) })
	return err
}

func load(ctx context.Context, cat *catalog.Catalog, table string, mode catalog.LoadMode, query string) error {
	return change(ctx, cat, table, mode, func(job *origin.Job) (origin.Output, error) {
		stored, err := job.Build(ctx, warehouse.Query{SQL: query})
		return origin.Rows(stored), err
	})
}

// addOrders appends a copy of the orders up to a key, and of their lines, under new keys. Keys are four apart on average.
func (p *pipeline) addOrders(ctx context.Context, upTo int, bareToo bool) error {
	p.rounds++
	for table, key := range map[string]string{"orders": "o_orderkey", "lineitem": "l_orderkey"} {
		query := fmt.Sprintf("SELECT * REPLACE (%[1]s + %[2]d AS %[1]s) FROM generated.%[3]s WHERE %[1]s <= %[4]d",
			key, p.rounds*10_000_000, table, upTo)
		err := load(ctx, p.cat, table, catalog.LoadAppend, query)
		if err == nil && bareToo {
			err = execAll(ctx, p.bare, "INSERT INTO "+table+" "+query)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scatter updates one line in 2,000 and deletes as many, all over the table, as a capture that merges would.
func (p *pipeline) scatter(ctx context.Context) error {
	p.rounds++
	picked := func(n int) string { return fmt.Sprintf("(l_orderkey * 7 + l_linenumber) %% 2003 = %d", 2*p.rounds+n) }
	err := change(ctx, p.cat, "lineitem", "", func(job *origin.Job) (out origin.Output, err error) {
		rows := func(sql string) (warehouse.Stored, error) {
			lines := job.Previous.Relation
			return job.Build(ctx, warehouse.Query{SQL: sql, With: []warehouse.Binding{{Name: "t", Relation: lines}}, Schema: lines.Schema})
		}
		updated, err := rows("SELECT * REPLACE (l_extendedprice + 1 AS l_extendedprice) FROM t WHERE " + picked(0))
		if err != nil {
			return out, err
		}
		removed, err := rows("SELECT * FROM t WHERE " + picked(0) + " OR " + picked(1))
		return origin.Output{Segments: []warehouse.Stored{updated}, Append: true, Removed: removed, RemovedBy: lineKey}, err
	})
	return errors.Join(err, execAll(ctx, p.bare,
		"UPDATE lineitem SET l_extendedprice = l_extendedprice + 1 WHERE "+picked(0), "DELETE FROM lineitem WHERE "+picked(1)))
}

func (p *pipeline) build(ctx context.Context) error {
	_, err := p.sales.models.Build(ctx, member, catalog.Ref{Name: byNation.Name})
	return err
}

func (p *pipeline) rebuildBare(ctx context.Context) error {
	return execAll(ctx, p.bare, "CREATE TABLE sales AS "+copied.selectSQL(), "CREATE TABLE by_nation AS "+byNationSQL)
}

// prepareChange compares the builds that follow a change with building both tables again.
func prepareChange(do func(context.Context, *lab, *pipeline) error) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		p, err := l.pipeline(ctx)
		return trial{
			reset: func(ctx context.Context) error {
				return errors.Join(do(ctx, l, p), execAll(ctx, p.bare, "DROP TABLE IF EXISTS sales", "DROP TABLE IF EXISTS by_nation"))
			},
			work: p.build, baseline: p.rebuildBare,
			check: func(ctx context.Context) error {
				const hashed = "SELECT count(*) || ' rows, sum ' || sum(hash(t)) FROM %s AS t"
				return errors.Join(sameAnswer(ctx, p.cat, p.bare, fmt.Sprintf(hashed, "sales")),
					sameAnswer(ctx, p.cat, p.bare, "SELECT count(*) || ' ' || sum(hash(n_name, month, revenue::VARCHAR, lines)) FROM by_nation"))
			},
		}, err
	}
}

func addOnePercent(ctx context.Context, l *lab, p *pipeline) error {
	return p.addOrders(ctx, l.scaled(60_000), true)
}

func scatterChanges(ctx context.Context, _ *lab, p *pipeline) error { return p.scatter(ctx) }

// prepareFixedBatch appends the same orders to a pipeline and to one a tenth of its size, and builds each.
func prepareFixedBatch(ctx context.Context, l *lab) (trial, error) {
	tenth := &lab{scale: l.scale / 10, root: l.root, data: l.data, made: 1000}
	l.later(tenth.close)
	large, err := l.pipeline(ctx)
	if err != nil {
		return trial{}, err
	}
	small, err := tenth.pipeline(ctx)
	batch := func(p *pipeline) func(context.Context) error {
		return func(ctx context.Context) error {
			return errors.Join(p.addOrders(ctx, l.scaled(6_000), false), p.build(ctx))
		}
	}
	return trial{work: batch(large), baseline: batch(small), check: func(ctx context.Context) error {
		const whole = "SELECT (SELECT sum(l_extendedprice) FROM lineitem) = (SELECT sum(revenue) FROM by_nation)"
		for _, p := range []*pipeline{large, small} {
			if same, err := catalog.Select[bool](ctx, p.cat, member, catalog.Query{SQL: whole}); err != nil || !same[0] {
				return errors.Join(err, errors.New("the rollup does not have the lines' total"))
			}
		}
		return nil
	}}, err
}

// readMerged compares a query of a table that has had many small merges with the same of a copy that was made at once.
func readMerged(sweep bool) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		cat, err := l.catalog(ctx)
		if err != nil {
			return trial{}, err
		}
		const rows = "SELECT id, id %% 25 AS kind, CAST((id + %d) %% 1000 AS DECIMAL(38,2)) AS amount FROM (SELECT %s AS id FROM range(%d))"
		size := l.scaled(2_000_000)
		err = makeTable(ctx, cat, "merged", fmt.Sprintf(rows, 0, "range", size), "id")
		for i := 1; i <= l.scaled(1000) && err == nil; i++ {
			// A fiftieth of these keys are new.
			err = load(ctx, cat, "merged", catalog.LoadMerge, fmt.Sprintf(rows, i, fmt.Sprintf("range * %d + %d", size/49, i), 50))
		}
		if err == nil {
			err = copyTable(ctx, cat, "merged", "whole")
		}
		if err == nil && sweep {
			_, err = cat.Sweep(ctx, admin)
		}
		const query = "SELECT kind, sum(amount), count(*) FROM TABLE GROUP BY kind ORDER BY kind"
		return compareQueries(cat, strings.Replace(query, "TABLE", "merged", 1), cat, strings.Replace(query, "TABLE", "whole", 1)), err
	}
}

func copyTable(ctx context.Context, cat *catalog.Catalog, from, to string) error {
	rows, err := cat.Read(ctx, member, catalog.Ref{Name: from}, 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	return change(ctx, cat, to, "", func(job *origin.Job) (origin.Output, error) {
		stored, err := job.Load(ctx, rows)
		return origin.Rows(stored), err
	})
}

// compareQueries times two queries that must give the same rows. Each is too short to time alone.
func compareQueries(workIn *catalog.Catalog, work string, baselineIn *catalog.Catalog, baseline string) trial {
	var got, want []warehouse.Row
	ask := func(cat *catalog.Catalog, sql string, answer *[]warehouse.Row) func(context.Context) error {
		return func(ctx context.Context) error {
			return repeat(10, func(int) error {
				rows, err := cat.Query(ctx, member, catalog.Query{SQL: sql})
				if err == nil {
					*answer, err = warehouse.ReadAll(ctx, rows)
				}
				return err
			})
		}
	}
	return trial{
		work: ask(workIn, work, &got), baseline: ask(baselineIn, baseline, &want),
		check: func(context.Context) error { return sameValues(got, want) },
	}
}
