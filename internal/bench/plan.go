package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

// plannedGraph is a graph that is built, with a plan for one model of its last layer.
type plannedGraph struct {
	*graph
	// changes counts the plans so far. Each adds its number to every quantity, so none can reuse another's rows.
	changes int
	plan    catalog.Plan
}

func buildPlannedGraph(ctx context.Context, l *lab, rows int) (*plannedGraph, error) {
	g := &plannedGraph{graph: newGraph(l)}
	g.rows = rows
	if err := g.define(ctx, l); err != nil {
		return nil, err
	}
	return g, g.build(ctx)
}

func (g *plannedGraph) makePlan(ctx context.Context) error {
	g.changes++
	changed := g.model(g.layers, 0)
	changed.Columns[1] = model.Column{Name: "quantity", Expr: fmt.Sprint("a.quantity + b.quantity + ", g.changes)}
	definition, err := changed.Definition()
	if err == nil {
		g.plan, err = g.cat.CreatePlan(ctx, member, catalog.PlanRequest{Definitions: []catalog.Definition{definition}})
	}
	return err
}

func (g *plannedGraph) promote(ctx context.Context) error {
	_, err := g.cat.Promote(ctx, member, "", g.plan.ID)
	return err
}

// checkPlan wants a report of one table, all of whose rows have changed.
func (g *plannedGraph) checkPlan() error {
	if p := g.plan; p.State != catalog.PlanReady || len(p.Tables) != 1 || p.Tables[0].Changed != int64(g.rows) || p.Tables[0].Reused {
		return fmt.Errorf("the plan is not of one table with %d rows changed: %+v", g.rows, p)
	}
	return nil
}

// checkPromoted wants the total that the plan reported.
func (g *plannedGraph) checkPromoted(ctx context.Context) error {
	if err := g.checkPlan(); err != nil {
		return err
	}
	sums, err := catalog.Select[int64](ctx, g.cat, member, catalog.Query{SQL: "SELECT sum(quantity) FROM " + g.table(g.layers, 0)})
	if want := *g.plan.Tables[0].Totals[0].After; err == nil && fmt.Sprint(sums[0]) != want {
		return fmt.Errorf("the promoted quantities add up to %d, and the plan's to %s", sums[0], want)
	}
	return err
}

func preparePlanLast(ctx context.Context, l *lab) (trial, error) {
	cold := newGraph(l)
	g, err := buildPlannedGraph(ctx, l, cold.rows)
	if err != nil {
		return trial{}, err
	}
	return trial{
		reset: l.eachRound(cold.define), work: g.makePlan, baseline: cold.build,
		check: func(context.Context) error { return g.checkPlan() },
	}, nil
}

func preparePromoteScale(ctx context.Context, l *lab) (trial, error) {
	rows := newGraph(l).rows
	small, err := buildPlannedGraph(ctx, l, rows)
	if err != nil {
		return trial{}, err
	}
	large, err := buildPlannedGraph(ctx, l, 10*rows)
	if err != nil {
		return trial{}, err
	}
	return trial{
		reset: func(ctx context.Context) error { return errors.Join(small.makePlan(ctx), large.makePlan(ctx)) },
		work:  large.promote, baseline: small.promote,
		check: func(ctx context.Context) error {
			return errors.Join(small.checkPromoted(ctx), large.checkPromoted(ctx))
		},
	}, nil
}
