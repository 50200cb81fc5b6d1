package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

// graph is layers of models over a layer of sources, defined in a catalog and as bare statements.
// Each model joins two tables of the layer before on their key.
type graph struct {
	layers, width, rows int

	cat  *catalog.Catalog
	runs []catalog.Run
	bare *sql.DB
}

func newGraph(l *lab) *graph {
	side := min(10, max(2, l.scaled(100)))
	return &graph{layers: side, width: side, rows: l.scaled(10_000)}
}

func (g *graph) table(layer, i int) string { return fmt.Sprintf("t%d_%d", layer, i%g.width) }

func (g *graph) sourceSQL(i int) string {
	return fmt.Sprintf(`SELECT n AS id, (n * %d) %% 1000 AS quantity, CAST(n %% 9973 + %[1]d AS DECIMAL(18, 2)) AS amount,
		'item ' || (n + %[1]d) %% 500 AS label FROM range(%d) AS r(n)`, i+1, g.rows)
}

func (g *graph) model(layer, i int) model.Model {
	return model.Model{
		Name: g.table(layer, i),
		Sources: []model.Source{
			{Alias: "a", Table: g.table(layer-1, i)},
			{Alias: "b", Table: g.table(layer-1, i+1), Parent: "a", Join: model.Inner, Condition: "b.id = a.id"},
		},
		Columns: []model.Column{
			{Name: "id", Expr: "a.id", Key: true}, {Name: "quantity", Expr: "a.quantity + b.quantity"},
			{Name: "amount", Expr: "a.amount"}, {Name: "label", Expr: "b.label"},
		},
	}
}

// define opens a new catalog, with the sources loaded and the models saved but not built.
func (g *graph) define(ctx context.Context, l *lab) (err error) {
	if g.cat, err = l.catalog(ctx); err != nil {
		return err
	}
	models, err := model.Open(ctx, g.cat)
	if err != nil {
		return err
	}
	var definitions []model.Definition
	for i := range g.width {
		if err := makeTable(ctx, g.cat, g.table(0, i), g.sourceSQL(i), "id"); err != nil {
			return err
		}
		for layer := 1; layer <= g.layers; layer++ {
			definitions = append(definitions, g.model(layer, i))
		}
	}
	_, err = models.SaveAll(ctx, member, catalog.DefaultSpace, definitions, catalog.SaveOptions{})
	return err
}

func (g *graph) build(ctx context.Context) (err error) {
	g.runs, err = runner.New(g.cat, runner.Config{}).Build(ctx, member, runner.Request{})
	return err
}

// defineBare opens a new DuckDB file that holds the sources.
func (g *graph) defineBare(ctx context.Context, l *lab) (err error) {
	if g.bare, err = l.duckDB(); err != nil {
		return err
	}
	return repeat(g.width, func(i int) error { return execAll(ctx, g.bare, "CREATE TABLE "+g.table(0, i)+" AS "+g.sourceSQL(i)) })
}

func (g *graph) buildBare(ctx context.Context) error {
	return repeat(g.layers*g.width, func(n int) error {
		layer, i := 1+n/g.width, n%g.width
		return execAll(ctx, g.bare, fmt.Sprintf(`CREATE TABLE %s AS SELECT a.id, a.quantity + b.quantity AS quantity, a.amount, b.label
			FROM %s AS a JOIN %s AS b ON b.id = a.id`, g.table(layer, i), g.table(layer-1, i), g.table(layer-1, i+1)))
	})
}

// check wants a run in the given state for every model, and compares the last layer, which depends
// on all the others.
func (g *graph) check(ctx context.Context, state catalog.RunState) error {
	if len(g.runs) != g.layers*g.width {
		return fmt.Errorf("there were %d runs for %d models", len(g.runs), g.layers*g.width)
	}
	for _, run := range g.runs {
		if run.State != state {
			return fmt.Errorf("the run of %s was %s, not %s", run.Table, run.State, state)
		}
	}
	return repeat(g.width, func(i int) error { return sameRows(ctx, g.cat, g.bare, g.table(g.layers, i), "*") })
}

func prepareColdGraph(_ context.Context, l *lab) (trial, error) {
	g := newGraph(l)
	return trial{
		reset: l.eachRound(func(ctx context.Context, round *lab) error {
			if err := g.define(ctx, round); err != nil {
				return err
			}
			return g.defineBare(ctx, round)
		}),
		work: g.build, baseline: g.buildBare,
		check: func(ctx context.Context) error { return g.check(ctx, catalog.Succeeded) },
	}, nil
}

func prepareUnchangedGraph(ctx context.Context, l *lab) (trial, error) {
	g := newGraph(l)
	if err := g.define(ctx, l); err != nil {
		return trial{}, err
	}
	return trial{
		reset: l.eachRound(g.defineBare), work: g.build, baseline: g.buildBare,
		check: func(ctx context.Context) error { return g.check(ctx, catalog.Skipped) },
	}, g.build(ctx)
}
