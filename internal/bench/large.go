package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

// design is one large model, as a definition and as bare SQL.
type design struct {
	// columns stand before those that every design has, and sql is the same for the bare statement.
	columns []model.Column
	sql     string
	key     string
}

var (
	// copied computes nothing, and has a key of integers.
	copied = design{
		columns: []model.Column{
			{Name: "l_orderkey", Key: true}, {Name: "l_linenumber", Key: true}, {Name: "l_quantity"}, {Name: "l_extendedprice"},
			{Name: "l_discount"},
		},
		sql: "l_orderkey, l_linenumber, l_quantity, l_extendedprice, l_discount", key: "l_orderkey, l_linenumber",
	}
	// computed has arithmetic on decimals, and a key of text.
	computed = design{
		columns: []model.Column{
			{Name: "line", Expr: "concat(l_orderkey, '-', l_linenumber)", Key: true}, {Name: "l_quantity"},
			{Name: "revenue", Expr: "l_extendedprice * (1 - l_discount)"}, {Name: "discount", Expr: "l_extendedprice * l_discount"},
		},
		sql: `concat(l_orderkey, '-', l_linenumber) AS line, l_quantity,
			l_extendedprice * (1 - l_discount) AS revenue, l_extendedprice * l_discount AS discount`,
		key: "line",
	}
)

func (d design) selectSQL() string {
	return "SELECT " + d.sql + `, l_shipdate, l_returnflag, o_orderdate, o_orderpriority, c_name, c_mktsegment, n_name
	FROM lineitem JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey JOIN nation ON n_nationkey = c_nationkey`
}

func (d design) model() model.Model {
	return model.Model{
		Name: salesRef.Name, Published: true,
		Sources: []model.Source{
			{Table: "lineitem"},
			{Table: "orders", Parent: "lineitem", Join: model.Inner, Condition: "o_orderkey = l_orderkey"},
			{Table: "customer", Parent: "orders", Join: model.Inner, Condition: "c_custkey = o_custkey"},
			{Table: "nation", Parent: "customer", Join: model.Inner, Condition: "n_nationkey = c_nationkey"},
		},
		Columns: slices.Concat(d.columns, []model.Column{
			{Name: "l_shipdate"}, {Name: "l_returnflag"}, {Name: "o_orderdate"}, {Name: "o_orderpriority"},
			{Name: "c_name"}, {Name: "c_mktsegment"}, {Name: "n_name"},
		}),
	}
}

// buildBare makes the table sales by a statement that starts with fill, and looks for repeated keys.
func (d design) buildBare(ctx context.Context, db *sql.DB, fill string) error {
	if err := execAll(ctx, db, fill+" "+d.selectSQL()); err != nil {
		return err
	}
	var repeated int
	err := db.QueryRowContext(ctx, "SELECT count(*) FROM (SELECT 1 FROM sales GROUP BY "+d.key+" HAVING count(*) > 1)").Scan(&repeated)
	if err == nil && repeated > 0 {
		err = fmt.Errorf("%d keys repeat", repeated)
	}
	return err
}

// sales is a large model in one catalog.
type sales struct {
	design
	cat    *catalog.Catalog
	models *model.Models
}

var salesRef = catalog.Ref{Name: "sales"}

func (d design) open(ctx context.Context, cat *catalog.Catalog) (sales, error) {
	models, err := model.Open(ctx, cat)
	return sales{d, cat, models}, err
}

// define saves the model anew, without the rows of the round before.
func (s sales) define(ctx context.Context) error {
	err := s.cat.Delete(ctx, member, salesRef)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	_, err = s.models.Save(ctx, member, catalog.DefaultSpace, s.model(), catalog.SaveOptions{})
	return err
}

func (s sales) build(ctx context.Context) error {
	run, err := s.models.Build(ctx, member, salesRef)
	if err == nil && !run.Changed {
		err = errors.New("the build made no version")
	}
	return err
}

// rebuild is a forced build that must find the rows unchanged.
func (s sales) rebuild(ctx context.Context) error {
	runs, err := runner.New(s.cat, runner.Config{}).Build(ctx, member, runner.Request{Tables: []string{salesRef.Name}, Force: true})
	if err == nil && (runs[0].State != catalog.Succeeded || runs[0].Changed || runs[0].Incremental) {
		err = errors.New("the rebuild was not a whole one that found the same rows")
	}
	return err
}

// Hashing each row's text would take longer than both builds.
const hashedSalesSQL = "SELECT count(*) || ' rows, sum ' || sum(hash(sales)) FROM sales"

// buildLarge measures the first build of a design, or with again a later one that yields the same rows.
func buildLarge(d design, again bool) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		t, err := l.tpch(ctx)
		if err != nil {
			return trial{}, err
		}
		s, err := d.open(ctx, t.cat)
		if err != nil {
			return trial{}, err
		}
		drop := func(ctx context.Context) error { return execAll(ctx, t.bare, "DROP TABLE IF EXISTS sales") }
		first := trial{
			reset:    func(ctx context.Context) error { return errors.Join(s.define(ctx), drop(ctx)) },
			work:     s.build,
			baseline: func(ctx context.Context) error { return d.buildBare(ctx, t.bare, "CREATE TABLE sales AS") },
			check:    func(ctx context.Context) error { return sameAnswer(ctx, t.cat, t.bare, hashedSalesSQL) },
		}
		if !again {
			return first, nil
		}
		return trial{reset: drop, work: s.rebuild, baseline: first.baseline, check: first.check}, errors.Join(s.define(ctx), s.build(ctx))
	}
}

// preparePageDuringBuild reads pages, one after another, during a build. It compares the slowest
// with the time of that build, so a page that had to wait for it would give about 1.
func preparePageDuringBuild(ctx context.Context, l *lab) (trial, error) {
	t, err := l.tpch(ctx)
	if err != nil {
		return trial{}, err
	}
	s, err := copied.open(ctx, t.cat)
	var slowest, building time.Duration
	var during, idle catalog.RowPage
	read := func(ctx context.Context, page *catalog.RowPage) (err error) {
		*page, err = t.cat.Rows(ctx, member, catalog.Ref{Name: "customer"}, 0, catalog.Paging{})
		return err
	}
	return trial{
		reset: s.define,
		work: func(ctx context.Context) (err error) {
			slowest, building, err = slowestDuring(func() error { return s.build(ctx) }, func() error { return read(ctx, &during) })
			return err
		},
		baseline: func(ctx context.Context) error { return read(ctx, &idle) },
		times:    func() (work, baseline time.Duration) { return slowest, building },
		check:    func(context.Context) error { return sameValues(during.Items, idle.Items) },
	}, err
}
