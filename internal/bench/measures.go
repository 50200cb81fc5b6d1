package main

import (
	"context"
	"database/sql"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// The question asks for a sum over lines, and for one over the orders that those lines repeat.
var question = model.Question{Model: "order_lines", Measures: []string{"revenue", "ordered"}, By: []string{"o_orderpriority"}}

const (
	orderLinesSQL = `CREATE TABLE order_lines AS
		SELECT o_orderkey, o_orderpriority, o_totalprice, l_extendedprice FROM lineitem JOIN orders ON o_orderkey = l_orderkey`
	questionSQL = `SELECT o_orderpriority, CAST(revenue AS VARCHAR), CAST(ordered AS VARCHAR)
		FROM (SELECT o_orderpriority, sum(l_extendedprice) AS revenue FROM order_lines GROUP BY 1)
		JOIN (SELECT o_orderpriority, sum(o_totalprice) AS ordered
			FROM (SELECT DISTINCT o_orderpriority, o_orderkey, o_totalprice FROM order_lines) GROUP BY 1) USING (o_orderpriority)
		ORDER BY 1`
)

// askQuestion compares a question with SQL that counts each order once by hand. The model has a rollup if one is given.
func askQuestion(rollups ...model.Definition) func(context.Context, *lab) (trial, error) {
	return func(ctx context.Context, l *lab) (trial, error) {
		t, err := l.tpch(ctx)
		if err != nil {
			return trial{}, err
		}
		models, err := buildOrderLines(ctx, t, rollups)
		var got, want []warehouse.Row
		return trial{
			work: func(ctx context.Context) error {
				answer, err := models.Measure(ctx, member, catalog.DefaultSpace, question)
				if err == nil {
					got, err = warehouse.ReadAll(ctx, answer)
				}
				return err
			},
			baseline: func(ctx context.Context) (err error) {
				want, err = answerByHand(ctx, t.bare)
				return err
			},
			check: func(context.Context) error {
				for _, row := range got {
					row[1], row[2] = warehouse.StringValue(row[1].String()), warehouse.StringValue(row[2].String())
				}
				return sameValues(got, want)
			},
		}, err
	}
}

var byPriority = model.Rollup{
	Name: "by_priority", Model: question.Model,
	Dimensions: []model.Column{{Name: "o_orderpriority"}}, Measures: []model.Column{{Name: "revenue"}, {Name: "ordered"}},
}

func buildOrderLines(ctx context.Context, t tpch, rollups []model.Definition) (*model.Models, error) {
	models, err := model.Open(ctx, t.cat)
	if err != nil {
		return nil, err
	}
	lines := model.Model{
		Name: question.Model, Published: true,
		Sources: []model.Source{
			{Table: "lineitem"}, {Table: "orders", Parent: "lineitem", Join: model.Inner, Condition: "o_orderkey = l_orderkey"},
		},
		Columns: []model.Column{{Name: "o_orderpriority"}, {Name: "o_totalprice"}, {Name: "l_extendedprice"}},
		Measures: []model.Measure{
			{Name: "revenue", Expr: "l_extendedprice", Aggregate: model.Sum}, {Name: "ordered", Expr: "o_totalprice", Aggregate: model.Sum},
		},
	}
	saved, err := models.SaveAll(ctx, member, catalog.DefaultSpace, append([]model.Definition{lines}, rollups...), catalog.SaveOptions{})
	if err != nil {
		return nil, err
	}
	if _, err := models.Build(ctx, member, saved[len(saved)-1].Table.Ref()); err != nil {
		return nil, err
	}
	return models, execAll(ctx, t.bare, orderLinesSQL)
}

func answerByHand(ctx context.Context, db *sql.DB) (answer []warehouse.Row, _ error) {
	rows, err := db.QueryContext(ctx, questionSQL)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var priority, revenue, ordered string
		if err := rows.Scan(&priority, &revenue, &ordered); err != nil {
			return nil, err
		}
		answer = append(answer,
			warehouse.Row{warehouse.StringValue(priority), warehouse.StringValue(revenue), warehouse.StringValue(ordered)})
	}
	return answer, rows.Err()
}
