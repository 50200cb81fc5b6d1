package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

// salesSQL is the model of [sales] as a bare statement.
const salesSQL = `SELECT l_orderkey, l_linenumber, l_quantity, l_extendedprice, l_discount, l_shipdate, l_returnflag,
	o_orderdate, o_orderpriority, c_name, c_mktsegment, n_name
	FROM lineitem JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey JOIN nation ON n_nationkey = c_nationkey`

const repeatedKeysSQL = `SELECT count(*) FROM (SELECT 1 FROM sales GROUP BY l_orderkey, l_linenumber HAVING count(*) > 1)`

// sales is the large model in one catalog.
type sales struct {
	cat    *catalog.Catalog
	models *model.Models
}

var salesRef = catalog.Ref{Name: "sales"}

func openSales(ctx context.Context, cat *catalog.Catalog) (sales, error) {
	models, err := model.Open(ctx, cat)
	return sales{cat, models}, err
}

// define saves the model anew, without the rows of the round before.
func (s sales) define(ctx context.Context) error {
	err := s.cat.Delete(ctx, member, salesRef)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	m := model.Model{
		Name: salesRef.Name, Published: true,
		Sources: []model.Source{
			{Table: "lineitem"},
			{Table: "orders", Parent: "lineitem", Join: model.Inner, Condition: "o_orderkey = l_orderkey"},
			{Table: "customer", Parent: "orders", Join: model.Inner, Condition: "c_custkey = o_custkey"},
			{Table: "nation", Parent: "customer", Join: model.Inner, Condition: "n_nationkey = c_nationkey"},
		},
		Columns: []model.Column{
			{Name: "l_orderkey", Key: true}, {Name: "l_linenumber", Key: true}, {Name: "l_quantity"}, {Name: "l_extendedprice"},
			{Name: "l_discount"}, {Name: "l_shipdate"}, {Name: "l_returnflag"}, {Name: "o_orderdate"}, {Name: "o_orderpriority"},
			{Name: "c_name"}, {Name: "c_mktsegment"}, {Name: "n_name"},
		},
	}
	_, err = s.models.Save(ctx, member, catalog.DefaultSpace, m, catalog.SaveOptions{})
	return err
}

func (s sales) build(ctx context.Context) error {
	run, err := s.models.Build(ctx, member, salesRef)
	if err == nil && !run.Changed {
		err = errors.New("the build made no version")
	}
	return err
}

// buildBare runs the statements that make the table sales, and looks for repeated keys.
func buildBare(ctx context.Context, db *sql.DB, statements ...string) error {
	if err := execAll(ctx, db, statements...); err != nil {
		return err
	}
	var repeated int
	err := db.QueryRowContext(ctx, repeatedKeysSQL).Scan(&repeated)
	if err == nil && repeated > 0 {
		err = fmt.Errorf("%d keys repeat", repeated)
	}
	return err
}

func prepareLargeBuild(ctx context.Context, l *lab) (trial, error) {
	t, err := l.tpch(ctx)
	if err != nil {
		return trial{}, err
	}
	s, err := openSales(ctx, t.cat)
	return trial{
		reset: func(ctx context.Context) error {
			return errors.Join(s.define(ctx), execAll(ctx, t.bare, "DROP TABLE IF EXISTS sales"))
		},
		work:     s.build,
		baseline: func(ctx context.Context) error { return buildBare(ctx, t.bare, "CREATE TABLE sales AS "+salesSQL) },
		check: func(ctx context.Context) error {
			// Hashing each row's text would take longer than both builds.
			return sameAnswer(ctx, t.cat, t.bare, "SELECT count(*) || ' rows, sum ' || sum(hash(sales)) FROM sales")
		},
	}, err
}

// preparePageDuringBuild reads pages, one after another, during a build. It compares the slowest
// with the time of that build, so a page that had to wait for it would give about 1.
func preparePageDuringBuild(ctx context.Context, l *lab) (trial, error) {
	t, err := l.tpch(ctx)
	if err != nil {
		return trial{}, err
	}
	s, err := openSales(ctx, t.cat)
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
